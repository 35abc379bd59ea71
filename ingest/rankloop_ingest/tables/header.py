"""Finds a delimited file's header: the first row that names the columns we need."""

import csv
import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from statistics import mode

from rankloop_core.config.columns import column_for, column_key
from rankloop_core.errors import RefusedError
from rankloop_ingest.tables.files import Plain, not_a_table

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 100
_LINE_CHARACTERS = 1_000_000
_TEXT = "UTF-8 text (see logs.encoding)"


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    lines_above: int
    end: int
    """The offset of the byte after it."""
    quoted_title: bool
    """Whether the lines above have a quotation mark."""


def find_header(file: Plain, needed: Sequence[str]) -> Header | None:
    """None for a file with nothing in it. Else it has the columns that are `needed`."""
    with file.path.open(encoding="utf-8", errors="surrogateescape", newline="") as text:
        lines = list(islice(iter(lambda: text.readline(_LINE_CHARACTERS), ""), _LINES_SEARCHED))
    if not any(line.strip("\ufeff \t\r\n") for line in lines):
        return None
    candidates = sorted(_candidates(lines), key=lambda each: each.lines_above)
    header = _naming(needed, candidates) if needed else _likeliest(candidates)
    if header is None:
        which = f" that names {', '.join(needed)}" if needed else ""
        raise not_a_table(
            f"{file.name} has no header{which}. It begins {lines[0][:100]!r}. It must be Parquet, "
            f"JSON objects, or {_TEXT} separated by commas, semicolons, tabs or bars."
        )
    if re.search("[\0\udc80-\udcff]", shown := header.separator.join(header.names)):
        raise RefusedError(f"{file.name} must be {_TEXT}, but its header is {shown[:200]!r}.")
    require_columns(file.name, needed, header.names)
    return _with_spare_cells(header, lines)


def header_in(line: str, needed: Sequence[str]) -> Header | None:
    """The line as a header, if it names all the columns that are `needed`."""
    return next((row for row in _candidates([line]) if not _absent(needed, row.names)), None)


def _candidates(lines: Sequence[str]) -> Iterator[Header]:
    """A cell in quotation marks may span lines."""
    ends = list(accumulate(len(line.encode(errors="surrogateescape")) for line in lines))
    for separator in _SEPARATORS:
        rows, above = csv.reader((line.lstrip("\ufeff") for line in lines), delimiter=separator), 0
        with suppress(csv.Error):  # a cell too long to be a name
            for cells in rows:
                if cells:
                    quoted = any('"' in line for line in lines[:above])
                    yield Header(cells, separator, above, ends[rows.line_num - 1], quoted)
                above = rows.line_num


def _naming(needed: Sequence[str], candidates: Sequence[Header]) -> Header | None:
    """The first row that has all the names, or else most of them."""
    best, fewest = None, len(needed)
    for row in candidates:
        if fewest and (absent := len(_absent(needed, row.names))) < fewest:
            best, fewest = row, absent
    return best


def _likeliest(candidates: Sequence[Header]) -> Header | None:
    """With no name to look for: the first full row of the shape that holds the most cells.

    But a first line whose shape all rows have is the header, whatever lists their cells hold.
    """
    widths = defaultdict(set)
    for row in candidates[: -len(_SEPARATORS)]:  # the last may be cut off
        widths[row.separator].add(len(row.names))
    firsts = [row for row in candidates if not row.lines_above and len(row.names) > 2]
    regular = [row for row in firsts if len(widths[row.separator]) == 1 and all(row.names)]
    if regular:
        return max(regular, key=lambda row: len(row.names))
    cells = Counter[tuple[str, int]]()
    for row in candidates:
        cells[row.separator, len(row.names)] += len(row.names) - 1
    for shape, _ in cells.most_common(1):
        for row in candidates:
            filled = sum(bool(cell.strip()) for cell in row.names)
            if (row.separator, len(row.names)) == shape and filled > max(shape[1] / 2, 1):
                return row
    return None


def _with_spare_cells(header: Header, lines: Sequence[str]) -> Header:
    """Some exports end every row, but not the header, with a separator."""
    width, rows = len(header.names), list[list[str]]()
    with suppress(csv.Error):
        rows += filter(any, csv.reader(lines[header.lines_above :], delimiter=header.separator))
    spare = [len(cells) - width for cells in rows[1:] if not any(cells[width:])]
    if not spare or 0 in spare:
        return header
    return replace(header, names=header.names + [""] * mode(spare))


def require_columns(name: str, needed: Sequence[str], found: Sequence[str]) -> None:
    """Refuse, with the likeliest spelling, unless each needed column is among those found."""
    if absent := _absent(needed, found):
        close = difflib.get_close_matches(column_key(absent[0]), map(column_key, found), n=1)
        hint = f'Is it "{close[0]}"?' if close else f"It has: {', '.join(found[:30]) or 'none'}."
        message = (
            f'{name} has no column "{absent[0]}". {hint} Fix the file or the name given for it.'
        )
        raise not_a_table(message) if len(absent) == len(needed) else RefusedError(message)


def _absent(needed: Sequence[str], found: Sequence[str]) -> list[str]:
    keys = set(map(column_key, found))
    return [column for column in needed if not column_for(column, keys)]
