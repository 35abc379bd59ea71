"""Merges the days' static tables into the one that the network holds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rankloop_model.blocks import DatasetFiles
from rankloop_model.encoder import Encoder


class StaticTable:
    """One row for each distinct version of a listing, so a search sees the values of its day."""

    def __init__(self, days: Sequence[DatasetFiles], encoder: Encoder) -> None:
        self._encoder = encoder
        self._rows = np.unique(self._encode(days[0]))
        for day in days[1:]:
            self._rows = np.union1d(self._rows, self._encode(day))

    @property
    def dense(self) -> NDArray[np.float32]:
        return self._matrix[:, 1 : 1 + self._encoder.dense_width]

    @property
    def ids(self) -> NDArray[np.int32]:
        return self._matrix[:, 1 + self._encoder.dense_width :].astype(np.int32)

    def places(self, day: DatasetFiles) -> NDArray[np.int32]:
        """Where each row of the day's own table lies in the merged one."""
        return np.searchsorted(self._rows, self._encode(day)).astype(np.int32)

    @property
    def _matrix(self) -> NDArray[np.float32]:
        return self._rows.view(np.float32).reshape(len(self._rows), -1)

    def _encode(self, day: DatasetFiles) -> NDArray[np.void]:
        """Each row's inputs as one sortable value. A leading 0 keeps it from being empty."""
        columns, rows = day.static_columns(), day.dataset.static_rows
        parts = np.zeros((rows, 1)), *self._encoder.encode(columns, rows)
        matrix = np.ascontiguousarray(np.hstack(parts), np.float32)
        return matrix.view(np.dtype((np.void, matrix.shape[1] * matrix.itemsize))).ravel()
