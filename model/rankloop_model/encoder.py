"""Turns raw columns into the network's inputs."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rankloop_core.config.columns import sentinels
from rankloop_core.proto import model_pb2 as pb
from rankloop_core.rows import Categories, Columns
from rankloop_model.location import with_location
from rankloop_model.transforms import FIRST_KNOWN, MISSING, UNSEEN, category_key, numeric_inputs


class Encoder:
    """Features in the order in which the network takes them."""

    def __init__(
        self,
        numeric: Sequence[pb.NumericFeature],
        categorical: Sequence[pb.CategoricalFeature],
        missing_spellings: Sequence[str],
        location: pb.Location | None = None,
    ) -> None:
        self.location = location
        self.numeric = numeric
        self.categorical = categorical
        self.missing_spellings = missing_spellings

    @property
    def dense_width(self) -> int:
        return sum(1 + feature.flag_missing for feature in self.numeric)

    @property
    def embedding_rows(self) -> list[int]:
        return [FIRST_KNOWN + len(feature.vocabulary) for feature in self.categorical]

    def part(self, static_names: Collection[str], *, static: bool) -> "Encoder":
        """For the static features, or for the others. Location is among the others."""
        return Encoder(
            [feature for feature in self.numeric if (feature.name in static_names) == static],
            [feature for feature in self.categorical if (feature.name in static_names) == static],
            self.missing_spellings,
            None if static else self.location,
        )

    def encode(self, columns: Columns, rows: int) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
        """The dense inputs, and each categorical feature's row of its embedding."""
        columns = self._without_sentinels(columns)
        if self.location:
            derived = with_location(self.location, columns, self.missing_spellings)
            columns = self._without_sentinels(derived)
        return self._dense(columns, rows), self._ids(columns, rows)

    def _without_sentinels(self, columns: Columns) -> Columns:
        marks = np.array(sentinels(self.missing_spellings), np.float32)
        return {
            name: values
            if isinstance(values, Categories)
            else np.where(np.isin(values, marks), np.nan, values)
            for name, values in columns.items()
        }

    def _dense(self, columns: Columns, rows: int) -> NDArray[np.float32]:
        inputs = []
        for feature in self.numeric:
            inputs += numeric_inputs(feature, np.asarray(columns[feature.name]))
        return np.array(inputs, np.float32).reshape(self.dense_width, rows).T

    def _ids(self, columns: Columns, rows: int) -> NDArray[np.int32]:
        ids = np.empty((rows, len(self.categorical)), np.int32)
        for at, (feature, known) in enumerate(
            zip(self.categorical, self._rows_by_key, strict=True)
        ):
            column = columns[feature.name]
            assert isinstance(column, Categories)
            by_code = [self._row(name, known) for name in column.names]
            ids[:, at] = np.array([*by_code, MISSING])[column.codes]  # code -1 takes the last
        return ids

    def _row(self, name: str, known: dict[str, int]) -> int:
        key = category_key(name, self.missing_spellings)
        return known.get(key, UNSEEN) if key else MISSING

    @cached_property
    def _rows_by_key(self) -> list[dict[str, int]]:
        return [
            {key: row for row, key in enumerate(feature.vocabulary, FIRST_KNOWN)}
            for feature in self.categorical
        ]
