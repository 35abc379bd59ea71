"""Encoded searches in flat arrays, with no padding: what every kind of model learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]
Indexes = NDArray[np.int32]

BOOKED = 5
"""The grade of a booking."""
NOT_HELD = -1


@dataclass(frozen=True)
class StaticInputs:
    """The inputs of each version of a listing. A row carries one index in their place."""

    dense: Singles
    ids: Indexes


NO_STATIC_INPUTS = StaticInputs(np.zeros((1, 0), np.float32), np.zeros((1, 0), np.int32))


@dataclass(frozen=True)
class Searches:
    sizes: Indexes
    folds: Indexes
    """For each search, the member that is validated on it and does not learn it, or NOT_HELD."""
    dense: Singles
    ids: Indexes
    """For each categorical feature, the row of its embedding."""
    static_row: Indexes
    grades: NDArray[np.uint8]
    weights: Singles
    ranks: Indexes
    """As logged, from 1. It is 1 throughout if the logs have no positions."""
    long_views: NDArray[np.bool_]

    @classmethod
    def unlabelled(cls, sizes: Indexes, dense: Singles, ids: Indexes) -> "Searches":
        """Searches to score, all of whose inputs are in `dense` and `ids`."""
        zeros = np.zeros(len(dense), np.int32)
        folds = np.full(len(sizes), NOT_HELD, np.int32)
        labels = zeros.astype(np.uint8), np.ones(len(dense), np.float32), zeros + 1, zeros > 0
        return cls(sizes, folds, dense, ids, zeros, *labels)

    @classmethod
    def joined(cls, parts: Sequence["Searches"]) -> "Searches":
        return cls(*(np.concatenate([vars(p)[each.name] for p in parts]) for each in fields(cls)))

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def starts(self) -> Indexes:
        return np.asarray(np.cumsum(self.sizes) - self.sizes, np.int32)

    @property
    def search(self) -> NDArray[np.int64]:
        """Each row's search, numbered from 0."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def take(self, chosen: NDArray[np.bool_]) -> "Searches":
        rows = np.repeat(chosen, self.sizes)
        return Searches(
            **{
                name: values[chosen if name in ("sizes", "folds") else rows]
                for name, values in vars(self).items()
            }
        )

    def labels_only(self) -> "Searches":
        """Without the inputs, which are most of the memory."""
        return replace(self, dense=self.dense[:, :0].copy(), ids=self.ids[:, :0].copy())

    def widened(self, static: StaticInputs) -> "Searches":
        """With the static inputs looked up, after the others."""
        return replace(
            self,
            dense=np.hstack([self.dense, static.dense[self.static_row]]),
            ids=np.hstack([self.ids, static.ids[self.static_row]]),
            static_row=np.zeros_like(self.static_row),
        )
