"""Encoded searches in flat arrays, with no padding: what every kind of model learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

Float32s = NDArray[np.float32]
Indexes = NDArray[np.int32]

NO_FOLD = -1
"""The fold of a search that is for training only."""


@dataclass(frozen=True)
class StaticInputs:
    """The inputs of each version of a listing. A row carries one index in their place."""

    dense: Float32s
    ids: Indexes


NO_STATIC_INPUTS = StaticInputs(np.zeros((1, 0), np.float32), np.zeros((1, 0), np.int32))


@dataclass(frozen=True)
class Searches:
    """`sizes` and `folds` have one value a search, and the other fields one a row."""

    sizes: Indexes
    folds: Indexes
    """For each search, the ensemble member that validates on it and does not train on it."""
    dense: Float32s
    ids: Indexes
    """For each categorical feature, the row of its embedding."""
    static_row: Indexes
    grades: NDArray[np.uint8]
    weights: Float32s
    ranks: Indexes
    """As logged, from 1. It is 1 throughout if the logs have no positions."""
    long_views: NDArray[np.bool_]
    offsets: Float32s
    """What another model gives the row. Training adds it to the score, and learns the rest."""

    @classmethod
    def unlabelled(cls, sizes: Indexes, dense: Float32s, ids: Indexes) -> "Searches":
        """Searches to score, all of whose inputs are in `dense` and `ids`."""
        zeros = np.zeros(len(dense), np.int32)
        folds = np.full(len(sizes), NO_FOLD, np.int32)
        labels = zeros.astype(np.uint8), np.ones(len(dense), np.float32), zeros + 1, zeros > 0
        return cls(sizes, folds, dense, ids, zeros, *labels, zeros.astype(np.float32))

    @classmethod
    def concatenate(cls, parts: Sequence["Searches"]) -> "Searches":
        return cls(*(np.concatenate([vars(p)[each.name] for p in parts]) for each in fields(cls)))

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def starts(self) -> Indexes:
        """Each search's first row."""
        return np.asarray(np.cumsum(self.sizes) - self.sizes, np.int32)

    @property
    def search(self) -> NDArray[np.int64]:
        """Each row's search, numbered from 0."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def take(self, chosen: NDArray[np.bool_]) -> "Searches":
        """The searches for which `chosen` is true."""
        rows = self._with_rows(np.repeat(chosen, self.sizes))
        return replace(rows, sizes=self.sizes[chosen], folds=self.folds[chosen])

    def shuffled(self, random: np.random.Generator) -> "Searches":
        """With each search's rows in a random order. They are stored in the order shown."""
        return self._with_rows(np.lexsort((random.random(len(self.grades)), self.search)))

    def truncated(self, rows: int, positives: int, random: np.random.Generator) -> "Searches":
        """A longer search keeps its best positives, and a sample of its other rows."""
        if self.sizes.max(initial=0) <= rows:
            return self
        search = self.search
        order = np.lexsort((random.random(len(search)), -self.grades.astype(int), search))
        place = np.argsort(order) - self.starts[search]
        among_others = place - np.bincount(search, self.grades > 0)[search]
        kept = np.where(self.grades > 0, place < positives, among_others < rows - positives)
        kept |= (self.sizes <= rows)[search]
        return replace(self._with_rows(kept), sizes=np.bincount(search[kept]).astype(np.int32))

    def _with_rows(self, rows: np.ndarray) -> "Searches":
        of_rows = vars(self).keys() - {"sizes", "folds"}
        return replace(self, **{name: vars(self)[name][rows] for name in of_rows})

    def labels_only(self) -> "Searches":
        """Without the inputs, which are most of the memory."""
        return replace(self, dense=self.dense[:, :0].copy(), ids=self.ids[:, :0].copy())

    def with_static_inputs(self, static: StaticInputs) -> "Searches":
        """With the static inputs looked up, after the others."""
        return replace(
            self,
            dense=np.hstack([self.dense, static.dense[self.static_row]]),
            ids=np.hstack([self.ids, static.ids[self.static_row]]),
            static_row=np.zeros_like(self.static_row),
        )
