"""One day's dataset: blocks of searches with raw values, and a table of static features."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rankloop_core.proto import dataset_pb2 as pb
from rankloop_core.records.datasets import DATASET_FORMAT, Dataset
from rankloop_core.rows import Columns, Rows, columns_from
from rankloop_model.data.tfrecord import records_of

_ROW_FIELDS = {
    "grades": "u1",
    "static_rows": "<i4",
    "ranks": "<i4",
    "weights": "<f4",
    "long_views": "?",
}


@dataclass(frozen=True)
class Block:
    """dataset.proto describes the fields. The last three may be empty."""

    rows: Rows
    grades: NDArray[np.uint8]
    static_rows: NDArray[np.int32]
    ranks: NDArray[np.int32]
    weights: NDArray[np.float32]
    long_views: NDArray[np.bool_]

    @classmethod
    def parse(cls, record: bytes) -> "Block":
        message = pb.Block.FromString(record)
        arrays = (np.frombuffer(getattr(message, name), kind) for name, kind in _ROW_FIELDS.items())
        return cls(Rows.from_message(message.rows), *arrays)

    def to_bytes(self) -> bytes:
        arrays = {
            name: vars(self)[name].astype(kind).tobytes() for name, kind in _ROW_FIELDS.items()
        }
        message = pb.Block(format=DATASET_FORMAT, rows=self.rows.to_message(), **arrays)
        return message.SerializeToString()

    def whole_rows(self, static: Columns) -> Rows:
        """The block's own columns, and each row's values of these static ones."""
        looked_up = {name: values[self.static_rows] for name, values in static.items()}
        return Rows(self.rows.sizes, {**self.rows.columns, **looked_up})

    @property
    def useful(self) -> NDArray[np.bool_]:
        """Which searches have two different grades, and so a pair to learn from."""
        starts = np.cumsum(self.rows.sizes) - self.rows.sizes
        lowest, highest = (
            extreme.reduceat(self.grades, starts) for extreme in (np.minimum, np.maximum)
        )
        return np.asarray(lowest < highest)


class Day(Protocol):
    """What training needs of a dataset, wherever it lies."""

    @property
    def dataset(self) -> Dataset: ...

    def static_columns(self) -> Columns: ...

    def blocks(self) -> Iterator[Block]: ...


def useful_searches(days: Iterable[Day]) -> int:
    """How many searches have two different grades, and so something to learn from."""
    return sum(day.dataset.useful_searches for day in days)


@dataclass(frozen=True)
class DatasetFiles:
    """A `Day` in local files."""

    dataset: Dataset
    blocks_path: Path
    static_path: Path

    def static_columns(self) -> Columns:
        return static_columns_in(self.static_path)

    def blocks(self) -> Iterator[Block]:
        return blocks_in(self.blocks_path)


def static_columns_in(path: Path) -> Columns:
    return columns_from(pb.StaticTable.FromString(path.read_bytes()).columns)


def blocks_in(path: Path) -> Iterator[Block]:
    return map(Block.parse, records_of(path))
