"""Hosts' files of events, which are rewritten with every other event left as it was spelt."""

import gzip
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from rankloop_core.arrays import Flags
from rankloop_core.errors import RefusedError
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import Store, Stored
from rankloop_ingest.sieve import ACTION, Sieve
from rankloop_ingest.tables.unpack import unpack

_KINDS = ("search", "click", "view", "booking", "cancellation")
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_NEXT = re.compile(r"[^\s,\[\]\ufeff\x1e]")
_FIELD = re.compile(r'"(id|time|guest|search|booking)"\s*:\s*"?([^"{,}\s][^",}]*)')
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class _File:
    stored: Stored
    texts: list[str]
    theirs: Flags


def has_their_events(store: Store, sieve: Sieve, key: str) -> bool:
    file = _read(store, sieve, key)
    return file is not None and bool(file.theirs.any())


def remove_their_events(store: Store, sieve: Sieve, key: str) -> int:
    """Returns how many there were."""
    while (file := _read(store, sieve, key)) and file.theirs.any():
        kept = (f"{text}\n" for text, gone in zip(file.texts, file.theirs, strict=True) if not gone)
        data = "".join(kept).encode(errors="surrogateescape")
        packed = gzip.compress(data, 6, mtime=0) if key.endswith(".gz") else data
        if not data:
            store.delete(key)
        if not data or store.swap(key, packed, file.stored.tag):
            return int(file.theirs.sum())
    return 0


def _read(store: Store, sieve: Sieve, key: str) -> _File | None:
    if (stored := store.read(key)) is None:
        return None
    texts, rows, places = list[str](), [], defaultdict(list)
    day = _day_in(key) or date.min
    for text, event in _events(_unpacked(stored.data, store.address(key))):
        day = _day_in(str(event.get("time"))) or day
        places[day].append(len(texts))
        texts.append(text)
        rows.append(_as_action(event))
    theirs = np.zeros(len(texts), bool)
    for day, own in sorted(places.items()):
        columns = [
            pa.array(each, pa.string()) for each in zip(*(rows[at] for at in own), strict=True)
        ]
        theirs[own] = sieve.theirs("actions", day, pa.table(columns, ACTION))
    return _File(stored, texts, theirs)


def _unpacked(data: bytes, address: str) -> str:
    with scratch_folder() as scratch:
        (path := scratch / "events").write_bytes(data)
        plain = unpack(path, address, scratch)
        if plain.format == "parquet":
            raise RefusedError(f"{address} is no file of events.")
        return plain.path.read_bytes().decode(errors="surrogateescape")


def _events(text: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each with its text. Of a line that is no JSON object, whatever fields can be made out."""
    end = 0
    while found := _NEXT.search(text, end):
        start, event = found.start(), None
        line_end = stop if (stop := text.find("\n", start)) >= 0 else len(text)
        # Only an indented object goes on below its line. A failure takes time for all the text.
        spans = text[start:line_end].strip() == "{"
        with suppress(ValueError, RecursionError):
            if spans:
                event, end = _DECODER.raw_decode(text, start)
            else:
                event, length = _DECODER.raw_decode(text[start:line_end])
                end = start + length
        if not isinstance(event, dict):
            end, fields = line_end, dict(_FIELD.findall(text, start, line_end)[::-1])
            kind = next((kind for kind in _KINDS[::-1] if f'"{kind}"' in text[start:end]), "click")
            event = fields | {kind: fields}
        yield text[start:end], event


def _as_action(event: Mapping[str, Any]) -> list[str | None]:
    """A search counts as an action that names itself."""
    kind = next((kind for kind in _KINDS if isinstance(event.get(kind), dict)), None)
    own = event[kind] if kind else {}
    search = event.get("id") if kind == "search" else own.get("search")
    cells = kind, event.get("id"), event.get("guest"), search, own.get("booking")
    return [
        cell.encode(errors="replace").decode() if isinstance(cell, str) else None for cell in cells
    ]


def _day_in(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(found[0]) if (found := _DAY.search(text)) else None
    return None
