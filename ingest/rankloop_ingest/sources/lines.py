"""Text with one row on each line, which can be cut at a line's end or joined to its like."""

import json
import mmap
import re
import uuid
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from rankloop_core.config.logs import LogLayout
from rankloop_ingest.sources.formats import Layout
from rankloop_ingest.tables.files import Plain, folder_columns
from rankloop_ingest.tables.header import header_in
from rankloop_ingest.tables.summary_rows import is_summary_label

_CHUNK = 2**22
_NOT_AN_OBJECT_A_LINE = re.compile(rb"\n(?:[^{]|(?<!}\n)(?<!}\r\n))")
# A file's decimal mark is told from its own numbers, so one that may have commas is read alone.
_QUOTED_COMMA = re.compile(rb'"[^\w"\n\[{]*\d[\d., ]*,\d+[^\w"\n]*"')
_BARE_COMMA = re.compile(rb",(?<=\d,)\d")


@dataclass(frozen=True)
class Lines:
    """The rows of a file from one byte to another."""

    file: Plain
    header: bytes
    start: int
    end: int
    count: int
    shape: Hashable
    """The same for those that can be joined."""


def lines_of(file: Plain, table: Layout, start: int = 0) -> Lines | None:
    """None unless they are our events or rows of impressions, and look regular at a glance."""
    if not isinstance(table, LogLayout) or table.format not in ("events", "impressions"):
        return None
    if file.cut or file.format == "parquet" or table.results or file.path.stat().st_size <= start:
        return None
    with file.path.open("rb") as raw, mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as text:
        header = text.readline() if file.format == "delimited" else b""
        start, end = max(start, len(header)), len(text)
        if start == end or (start and text[start - 1 : start] != b"\n"):
            return None
        look = _columns_of_csv if header else _columns_of_json
        if (columns := look(text, start, table)) is None:
            return None
        count = sum(text[at : at + _CHUNK].count(b"\n") for at in range(start, end, _CHUNK))
        count += text[-1:] != b"\n"
    shape = () if table.is_events else (columns, *folder_columns(file.name).items())
    return Lines(file, header, start, end, count, shape)


@contextmanager
def joined(parts: Sequence[Lines]) -> Iterator[Plain]:
    """One file with the first one's name and header, and the rows of all."""
    first = parts[0].file
    path = first.path.with_name(uuid.uuid4().hex)
    try:
        with path.open("wb") as target:
            target.write(parts[0].header)
            for part in parts:
                with part.file.path.open("rb") as source:
                    source.seek(part.start)
                    for at in range(part.start, part.end, _CHUNK):
                        target.write(chunk := source.read(min(_CHUNK, part.end - at)))
                target.write(b"" if chunk.endswith(b"\n") else b"\n")
        yield replace(first, path=path)
    finally:
        path.unlink(missing_ok=True)


def _columns_of_csv(text: mmap.mmap, start: int, logs: LogLayout) -> Hashable:
    line = text[: text.find(b"\n", 0) + 1]
    header = header_in(line.decode(errors="replace"), [logs.columns.time])
    if logs.is_events or header is None or text[-1:] != b"\n":
        return None
    if (_QUOTED_COMMA if header.separator == "," else _BARE_COMMA).search(text, start):
        return None
    cells = _last_line(text).decode(errors="replace").split(header.separator)
    return None if any(map(is_summary_label, cells)) else line


def _columns_of_json(text: mmap.mmap, start: int, logs: LogLayout) -> Hashable:
    if text[start : start + 1] != b"{" or _NOT_AN_OBJECT_A_LINE.search(text, start):
        return None
    try:
        last = json.loads(_last_line(text))
    except (ValueError, RecursionError):
        return None
    if any(isinstance(value, str) and is_summary_label(value) for value in last.values()):
        return None
    return frozenset(last)


def _last_line(text: mmap.mmap) -> bytes:
    return text[text.rfind(b"\n", 0, len(text) - 1) + 1 :]
