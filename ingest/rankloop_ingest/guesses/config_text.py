"""Writes the settings that `init` chose as TOML, with the reasons as comments."""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.items import Array, Table

_WIDTH = 100

Comments = Mapping[str, list[str]]


def config_text(settings: Mapping[str, Any], comments: Comments) -> str:
    """`comments` are by dotted key, and "" is the file's own. Empty settings are left out."""
    return tomlkit.dumps(_table("", settings, comments))


def _table(path: str, settings: Mapping[str, Any], comments: Comments) -> Table:
    table = tomlkit.table(is_super_table=False)
    _comment(table, comments.get(path, []))
    # A value that followed a table would belong to it.
    for key, value in sorted(settings.items(), key=lambda item: _has_tables(item[1])):
        dotted = f"{path}.{key}" if path else key
        if isinstance(value, Mapping):
            table.add(key, _table(dotted, value, comments))
        elif value not in (None, []):
            _comment(table, comments.get(dotted, []))
            item = tomlkit.item(value)
            if isinstance(item, Array):
                item.multiline(len(item.as_string()) > _WIDTH - 20)
            table.add(key, item)
    return table


def _has_tables(value: object) -> bool:
    return isinstance(value[0] if isinstance(value, list) and value else value, Mapping)


def _comment(table: Table, paragraphs: list[str]) -> None:
    for paragraph in paragraphs:
        plain = re.sub(r"[\x00-\x1f\x7f]", " ", paragraph)  # a column's name cannot end a comment
        indent = "  " if plain.startswith("- ") else ""
        for line in textwrap.wrap(plain, _WIDTH - 2, subsequent_indent=indent):
            table.add(tomlkit.comment(line))
