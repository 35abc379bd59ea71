"""Finds a delimited file's header: the first line that names the columns we need."""

import csv
import difflib
import gzip
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from rankloop_core.config.columns import column_key
from rankloop_core.errors import RefusedError

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 100
_LINE_CHARACTERS = 100_000


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    lines_above: int


def find_header(path: Path, name: str, needed: Sequence[str]) -> Header | None:
    """None for a file with nothing in it."""
    opener = gzip.open if name.lower().endswith(".gz") else open
    with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        lines = list(islice(iter(lambda: file.readline(_LINE_CHARACTERS), ""), _LINES_SEARCHED))
    candidates = [
        Header(next(csv.reader([line], delimiter=separator)), separator, above)
        for above, line in enumerate(lines)
        if line.strip()
        for separator in _SEPARATORS
    ]
    if not candidates:
        return None
    best = min(candidates, key=lambda header: len(_absent(needed, header.names)))
    if len(_absent(needed, best.names)) == len(needed):
        raise RefusedError(
            f"{name} has no header that names {', '.join(needed)}. It begins with "
            f"{lines[0][:60]!r}. It must be UTF-8 text, separated by commas, semicolons, tabs or "
            "bars; Parquet and JSON Lines files need the ending .parquet or .jsonl."
        )
    return best


def require_columns(name: str, needed: Sequence[str], found: Sequence[str]) -> None:
    for column in _absent(needed, found):
        close = difflib.get_close_matches(column_key(column), map(column_key, found), n=1)
        hint = f'Is it "{close[0]}"?' if close else f"It has: {', '.join(found[:30]) or 'none'}."
        raise RefusedError(
            f'{name} has no column "{column}". {hint} Mend the file or the name given for it.'
        )


def _absent(needed: Sequence[str], found: Sequence[str]) -> list[str]:
    keys = set(map(column_key, found))
    return [column for column in needed if column_key(column) not in keys]
