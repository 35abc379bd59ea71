"""Reads a file of guests' ids: a bare list, or any table with a column of them."""

import csv
import re
from collections.abc import Sequence
from itertools import islice, product
from pathlib import Path

from rankloop_core.config.columns import column_key
from rankloop_core.config.logs import USUAL_NOTATION
from rankloop_core.errors import RefusedError
from rankloop_core.sql import open_engine
from rankloop_ingest.tables.files import Plain, cut_off
from rankloop_ingest.tables.header import header_in
from rankloop_ingest.tables.reader import load_plain
from rankloop_ingest.tables.strict import require_file, whole_source, with_rows
from rankloop_ingest.tables.unpack import unpack

USUAL_COLUMNS = ("guest", "guest_id", "user_id")
_LINES_SEARCHED = 100


def read_ids(path: Path, columns: Sequence[str], required: bool) -> list[str]:
    """From the first of these columns that it has. Unless one is `required`, it may have none."""
    require_file(path)
    with open_engine() as engine:
        file = unpack(path, path.name, engine.scratch)
        if file.format == "delimited":
            column = columns[0] if required else _heading(file, columns)
            if column is None:
                return _listed(file)
            load_plain(engine, file, [column], USUAL_NOTATION)
        else:
            found = load_plain(engine, file, columns if required else (), USUAL_NOTATION)
            named = (name for name in columns if column_key(name) in found)
            if not (column := next(named, found[0] if len(found) == 1 else None)):
                raise _which_column(file.name)
        return list(with_rows(whole_source(engine, file.name)).ids(column).to_pylist())


def _heading(file: Plain, columns: Sequence[str]) -> str | None:
    with file.path.open(encoding="utf-8", errors="replace") as text:
        lines = list(islice(text, _LINES_SEARCHED))
    for name, (at, line) in product(columns, enumerate(lines)):
        if header := header_in(line, [name]):
            words = (above.replace('"', "").split() for above in lines[:at])
            if len(header.names) == 1 and 1 in map(len, words):  # a title has several
                raise RefusedError(
                    f'Line {at + 1} of {file.name}, "{name}", may be a heading or one more id. '
                    "Delete it, or the lines above it if they are no ids."
                )
            return name
    return None


def _listed(file: Plain) -> list[str]:
    """A title or an unknown heading is taken for one more id, which is then found nowhere."""
    if file.cut:
        raise cut_off(file.name)
    try:
        lines = file.path.read_text(encoding="utf-8").split("\n")
    except UnicodeDecodeError:
        raise RefusedError(f"{file.name} is not UTF-8 text. Save it as that.") from None
    ids = []
    for line in filter(None, (line.strip("\ufeff ,;\t") for line in lines)):
        if "\0" in line or re.search(r"[,;\t]", re.sub(r'"[^"]*"', "", line)):
            raise _which_column(file.name)
        ids += next(csv.reader([line]))
    if not any(ids):
        raise RefusedError(f"{file.name} has no ids. Check the export.", code="empty_file")
    return list(filter(None, ids))


def _which_column(name: str) -> RefusedError:
    return RefusedError(
        f"{name} is not a list with one id on each line, and no column is called as the logs' "
        "guest is. Name the column with --column."
    )
