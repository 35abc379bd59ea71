"""Reads one day's dataset files back into arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rankloop_core.datasets import Dataset
from rankloop_core.proto import dataset_pb2 as pb
from rankloop_core.rows import Columns, Rows, columns_from
from rankloop_model.runtime import load_tensorflow


@dataclass(frozen=True)
class Block:
    rows: Rows
    grades: NDArray[np.uint8]
    static_rows: NDArray[np.int32]

    @classmethod
    def parse(cls, record: bytes) -> "Block":
        message = pb.Block.FromString(record)
        grades = np.frombuffer(message.grades, np.uint8)
        return cls(
            Rows.from_message(message.rows), grades, np.frombuffer(message.static_rows, "<i4")
        )

    def columns(self, static: Columns) -> Columns:
        """The block's own columns, and each row's values of these static ones."""
        looked_up = {name: values[self.static_rows] for name, values in static.items()}
        return {**self.rows.columns, **looked_up}

    @property
    def useful(self) -> NDArray[np.bool_]:
        """Which searches have two different grades, and so a pair to learn from."""
        starts = np.cumsum(self.rows.sizes) - self.rows.sizes
        lowest, highest = (
            extreme.reduceat(self.grades, starts) for extreme in (np.minimum, np.maximum)
        )
        return np.asarray(lowest < highest)


@dataclass(frozen=True)
class DatasetFiles:
    dataset: Dataset
    blocks_path: Path
    static_path: Path

    def static_columns(self) -> Columns:
        return columns_from(pb.StaticTable.FromString(self.static_path.read_bytes()).columns)

    def blocks(self) -> Iterator[Block]:
        records = load_tensorflow().data.TFRecordDataset(str(self.blocks_path))
        return map(Block.parse, records.as_numpy_iterator())
