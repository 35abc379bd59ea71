"""Tells what the files below a path are: one table, events in some format, or several tables."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

from rankloop_core.config.logs import Notation
from rankloop_core.config.sources import SourceLocation
from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.log_files import LogFolder
from rankloop_core.log_names import has_table_ending, why_left_out, without_endings
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import Entry, open_store
from rankloop_core.table_formats import table_folders
from rankloop_ingest.guesses.column import Column, words_of
from rankloop_ingest.guesses.opening import Opener
from rankloop_ingest.guesses.roles import ROLES, suits
from rankloop_ingest.guesses.sample import first_rows
from rankloop_ingest.sources.locations import kind_of_table
from rankloop_ingest.tables.unpack import unpack

_MAX_TABLES = 12
"""With more names than this, the files are the parts of one table."""

_FORMATS = {
    "metarank": r'"event"\s*:\s*"(ranking|item|user|interaction)"(?=.*"fields"|.*"items"|.*"type")'
    r'|"fields"\s*:\s*\[\s*\{\s*"name"',
    "ubi": r'"event_attributes"\s*:|"query_response_hit_ids"|"query_attributes"\s*:|"ubi_queries"',
    "events": r'"results"\s*:\s*\[\s*\{[^\]]*"listing"\s*:'
    r'|"(click|view|booking)"\s*:\s*\{[^{}]*"listing"\s*:',
}
# In this order, so that "order_items" are orders and "search_clicks" are clicks.
_NAMES = {
    "clicks": "click clicked tap",
    "bookings": "order booking purchase transaction conversion sale reservation checkout",
    "logs": "impression search searche result serp ranking exposure request querie shown log",
    "listings": "item listing product catalog catalogue hotel propertie inventory sku offer",
}
_COLUMNS = {
    "bookings": "order booking booked purchase purchased paid transaction",
    "clicks": "click clicked tap tapped",
}


@dataclass(frozen=True)
class Folder:
    logs: str
    format: str = "impressions"
    others: dict[str, str] = field(default_factory=dict)
    """The paths of "clicks", "bookings" and "listings", if it has them."""
    unused: tuple[str, ...] = ()


def survey(path: str, opener: Opener, notation: Notation) -> Folder:
    """`path` is absolute."""
    if kind_of_table(SourceLocation(path)):
        return Folder(path)
    root, names = path.rstrip("/"), _names_beside_lake_tables(path)
    if len(names) == 1:
        return Folder(f"{root}/{names[0]}")
    if not names:
        files = opener.files_at(path)
        root, names = files.files.address().rstrip("/"), list(files_by_table(files.entries))
        if len(names) == 1 or re.search(r"[*?\[]", path.removeprefix(root)):
            return Folder(path, _format(files))
    tables = {name: opener.files_at(f"{root}/{name}") for name in names}
    formats = {name: _format(table) for name, table in tables.items()}
    events = [name for name in names if formats[name] != "impressions"]
    columns = {name: _columns(tables[name], notation) for name in names if name not in events}
    kinds = _kinds({name: own for name, own in columns.items() if own}, bool(events))
    empty = [name for name, own in columns.items() if not own]
    kinds |= {name: None for name in empty if _by_name(name, _NAMES) not in (None, "logs")}
    main = events or [name for name, kind in kinds.items() if kind == "logs"]
    form = formats[events[0]] if events else "impressions"
    others = [name for name in kinds if name not in main]
    if not main or not others:
        return Folder(path, form)
    paths = {
        kind: f"{root}/{_pattern(own, names, kind)}"
        for kind in _NAMES
        if (own := main if kind == "logs" else [n for n in others if kinds[n] == kind])
    }
    return Folder(paths.pop("logs"), form, paths, tuple(n for n in others if not kinds[n]))


def _names_beside_lake_tables(path: str) -> list[str]:
    """The Delta and Iceberg tables below the folder, and the files beside them. Else none."""
    is_folder = path.startswith("s3://") or Path(path).is_dir()
    listed = open_store(path).entries("") if is_folder else []
    lake = table_folders(entry.key for entry in listed)
    inside = tuple(f"{name}/" for name in lake)
    plain = [e for e in listed if has_table_ending(e.key) and not e.key.startswith(inside)]
    return lake and sorted([*lake, *files_by_table([e for e in plain if not why_left_out(e.key)])])


def files_by_table(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """By a path or a pattern below the folder."""
    found = defaultdict(list)
    for entry in entries:
        parts, pattern = entry.key.split("/"), []
        for part in parts:
            pattern.append("*" if "=" in part else re.sub(r"\d([\d_:T.-]*\d)?", "*", part))
            if re.search(r"[^\W\d_]", without_endings(pattern[-1])):
                break
        below = ["**"] if len(pattern) < len(parts) and "*" in "".join(pattern) else []
        found["/".join(pattern + below)].append(entry)
    return dict(sorted(found.items())) if len(found) <= _MAX_TABLES else {"**": [*entries]}


def _format(files: LogFolder) -> str:
    """By the start of the last file."""
    entry = max(files.entries, key=lambda entry: (has_table_ending(entry.key), entry.key))
    if files.table or re.search(r"\.(csv|tsv|parquet|pq)(\.|$)", entry.key, re.IGNORECASE):
        return "impressions"
    with scratch_folder() as scratch:
        try:
            file = unpack(files.files.fetch(entry.key, scratch), entry.key, scratch)
        except RefusedError:  # whoever reads it as a table says why
            return "impressions"
        with file.path.open(encoding="utf-8", errors="replace") as text:
            start = text.read(2**16) if file.format == "json" else ""
    return next((name for name, mark in _FORMATS.items() if re.search(mark, start)), "impressions")


def _columns(files: LogFolder, notation: Notation) -> list[Column]:
    """No columns for what is no table, or has no rows."""
    try:
        return first_rows(files, notation).columns()
    except RefusedError as refusal:
        if refusal.fields.get("empty"):
            return []
        raise


def _kinds(tables: dict[str, list[Column]], has_events: bool) -> dict[str, str | None]:
    """What each table holds. Those that have the impressions' columns are impressions too."""
    kinds = {name: _by_name(name, _NAMES) for name in tables}
    lists = [name for name, columns in tables.items() if _lists_results(columns)]
    likely = [name for name in tables if kinds[name] == "logs"]
    likely = likely or [name for name in lists if kinds[name] in (None, "listings")]
    shown = max(likely, key=lambda name: (name in lists, len(tables[name])), default=None)
    usual = {column.name for column in tables[shown]} if shown and not has_events else None
    for name, columns in tables.items():
        own = {column.name for column in columns}
        is_labels = kinds[name] in _COLUMNS
        if usual and not is_labels and len(own & usual) > 0.7 * max(len(own), len(usual)):
            kinds[name] = "logs"
        elif kinds[name] in (None, "logs"):
            kinds[name] = _by_columns(columns, taken=set(kinds.values()))
    return kinds


def _by_name(name: str, kinds: dict[str, str]) -> str | None:
    words = {stem for word in words_of(name) for stem in (word, word.removesuffix("s"))}
    return next((kind for kind, own in kinds.items() if words & set(own.split())), None)


def _by_columns(columns: Sequence[Column], taken: set[str | None]) -> str | None:
    keys = [column for column in columns if column.is_time or column.words[-1:] == ("id",)]
    names_listing = any(suits(column, ROLES["listing"]) for column in columns)
    kind = _by_name(" ".join(column.name for column in keys), _COLUMNS)
    first = columns[0]
    if not kind and first.distinct == len(first.codes) and not suits(first, ROLES["guest"]):
        kind, names_listing = "listings", names_listing or first.words == ("id",)
    return kind if names_listing and kind not in taken else None


def _lists_results(columns: Sequence[Column]) -> bool:
    search = ROLES["search"]
    return any(suits(column, search) and search.fits(column, column.codes) for column in columns)


def _pattern(own: Sequence[str], names: Sequence[str], kind: str) -> str:
    """One pattern for these tables, which matches no other."""
    if len(own) == 1:
        return own[0]
    start = _common_start(own)
    end = _common_start([name[len(start) :][::-1] for name in own])[::-1]
    pattern = re.sub(r"(?<!/)\*+", "*", f"{start}*{end}")
    if any(fnmatchcase(name, pattern) != (name in own) for name in names) or not (start or end):
        raise UsageError(
            f"{' and '.join(own)} all look like {kind}, and no pattern names them alone. Move "
            "them into one folder, or move away those that are not wanted."
        )
    return pattern


def _common_start(names: Sequence[str]) -> str:
    same = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return "".join(letters[0] for letters in same)
