"""Divides a window's pieces into units of work: a day, or a share of a large day's searches."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankloop_core.naming import name_of
from rankloop_ingest.logs.actions import Outcomes
from rankloop_ingest.sources.catalog import Catalog
from rankloop_ingest.sources.listing_files import Versions
from rankloop_ingest.sources.pieces import PART, Piece

# A merge holds its shard in memory, about three times over.
_SHARD_BYTES = 400_000_000


@dataclass(frozen=True)
class Input:
    file: str
    piece: Piece


@dataclass(frozen=True)
class StoredFile:
    """A Parquet file of pieces. Rows of a part that is no input were replaced or dropped."""

    key: str
    day: date
    age_of_part: dict[int | None, int]

    def ages(self, rows: pa.Table) -> NDArray[np.int32]:
        """For each row, the place of its log file among the inputs, or -1. It reads `PART`."""
        if None in self.age_of_part:
            return np.full(len(rows), self.age_of_part[None], np.int32)
        known = pc.index_in(rows[PART], pa.array(self.age_of_part, pa.int32()))
        return np.asarray(np.take([*self.age_of_part.values(), -1], known.fill_null(-1)), np.int32)


def stored_files(inputs: Sequence[Input]) -> list[StoredFile]:
    """Each once, and again for each copy of a log file. A file's pieces of a day have one age."""
    files: dict[tuple[str, int], StoredFile] = {}
    copies, ages = Counter[tuple[str, int | None]](), dict[tuple[str, date], int]()
    for place, found in enumerate(inputs):
        key, day, part = found.piece.key, found.piece.day, found.piece.part
        file = files.setdefault((key, copies[key, part]), StoredFile(key, day, {}))
        file.age_of_part[part] = ages.setdefault((found.file, day), place)
        copies[key, part] += 1
    return list(files.values())


@dataclass(frozen=True)
class Shard:
    day: date
    index: int
    of: int
    inputs: tuple[Input, ...]
    """A later file wins. The days on both sides are here for searches that cross midnight."""
    outcomes: Outcomes | None
    """None for a table that has all its labels in its rows."""
    versions: tuple[Versions, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.day} ({self.index + 1} of {self.of})" if self.of > 1 else str(self.day)

    @property
    def digest(self) -> str:
        """Changes when any of the rows that go into the shard may have."""
        versions = [each.digest for each in self.versions]
        return name_of(self.index, self.of, self.inputs, self.outcomes, versions)


def shards_of(
    catalog: Catalog, days: Iterable[date], shard_rows: int, outcomes: Mapping[date, Outcomes]
) -> list[Shard]:
    """Enough for each day that none has over `shard_rows` rows. A day without rows has none."""
    by_day: dict[date, list[tuple[int, Input]]] = defaultdict(list)
    for age, (name, file) in enumerate(catalog.by_precedence):
        for piece in file.source.pieces:
            by_day[piece.day].append((age, Input(name, piece)))

    shards = []
    for day in days:
        rows = sum(found.piece.rows for _, found in by_day[day])
        size = sum(found.piece.bytes for _, found in by_day[day])
        count = math.ceil(max(rows / shard_rows, size / _SHARD_BYTES))
        near = [item for offset in (-1, 0, 1) for item in by_day[day + timedelta(offset)]]
        inputs = tuple(found for _, found in sorted(near, key=lambda item: item[0]))
        shards += [Shard(day, index, count, inputs, outcomes.get(day)) for index in range(count)]
    return shards
