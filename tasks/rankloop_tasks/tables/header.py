"""Finds a delimited file's header: the first line that names the columns we need."""

import csv
import difflib
import gzip
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from rankloop_core.config.columns import column_key
from rankloop_core.errors import RefusedError
from rankloop_tasks.tables.values import Values

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 100
_LINE_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    lines_above: int
    encoding: str


def find_header(path: Path, name: str, needed: Sequence[str], encoding: str) -> Header | None:
    """None for a file with nothing in it."""
    opener = gzip.open if name.lower().endswith(".gz") else open
    if encoding == "latin-1":
        # Any bytes are Latin-1, so a UTF-8 file among such files would be garbled without an error.
        with suppress(UnicodeDecodeError), opener(path, "rt", encoding="utf-8") as file:
            while file.read(_LINE_CHARACTERS):
                pass
            encoding = "utf-8"
    codec = "utf-16-le" if encoding == "utf-16" else encoding  # the only one that DuckDB reads
    with opener(path, "rt", encoding=codec, errors="replace") as file:
        lines = list(islice(iter(lambda: file.readline(_LINE_CHARACTERS), ""), _LINES_SEARCHED))
    if not needed:
        return _likeliest(list(_candidates(lines, encoding)), name)
    best: Header | None = None
    for header in _candidates(lines, encoding):
        if not _absent(needed, header.names):
            return header
        if best is None or len(_absent(needed, header.names)) < len(_absent(needed, best.names)):
            best = header
    if not any(line.strip("\ufeff").strip() for line in lines):
        return None
    if best is None or len(_absent(needed, best.names)) == len(needed):
        raise RefusedError(
            f"{name} has no header that names {', '.join(needed)}. It begins with "
            f"{lines[0][:60]!r}. It must be {encoding.upper()} text (see logs.encoding), separated "
            "by commas, semicolons, tabs or bars; Parquet and JSON Lines files need the ending "
            ".parquet or .jsonl."
        )
    return best


def _likeliest(candidates: Sequence[Header], name: str) -> Header | None:
    """With no name to look for: the first full line of the shape that holds the most cells."""
    cells = Counter[tuple[str, int]]()
    for line in candidates:
        cells[line.separator, len(line.names)] += len(line.names) - 1
    for shape, _ in cells.most_common(1):
        for line in candidates:
            filled = [cell for cell in line.names if cell.strip()]
            if (line.separator, len(line.names)) == shape and len(filled) > max(shape[1] / 2, 1):
                if not any("\0" in cell or "\ufffd" in cell for cell in filled):
                    return line
                break
        raise RefusedError(
            f"{name} has no header. It must be text in UTF-8 (see logs.encoding), separated by "
            "commas, semicolons, tabs or bars, or else end in .parquet or .jsonl."
        )
    return None


def _candidates(lines: Sequence[str], encoding: str) -> Iterator[Header]:
    for above, line in enumerate(line.lstrip("\ufeff") for line in lines):
        for separator in _SEPARATORS if line.strip() else "":
            with suppress(csv.Error):  # a cell too long to be a name
                yield Header(
                    next(csv.reader([line], delimiter=separator)), separator, above, encoding
                )


def require_columns(name: str, needed: Sequence[str], found: Sequence[str]) -> None:
    for column in _absent(needed, found):
        close = difflib.get_close_matches(column_key(column), map(column_key, found), n=1)
        hint = f'Is it "{close[0]}"?' if close else f"It has: {', '.join(found[:30]) or 'none'}."
        raise RefusedError(
            f'{name} has no column "{column}". {hint} Mend the file or the name given for it.'
        )


def _absent(needed: Sequence[str], found: Sequence[str]) -> list[str]:
    values = Values(set(map(column_key, found)))
    return [column for column in needed if not values.has(column)]
