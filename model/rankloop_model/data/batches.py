"""Packs searches into batches of one shape, so that a step is compiled once.

A batch's rows lie end to end. Only the scores are padded to the longest search, for the loss; the
network, which is nearly all of the work, never sees that padding.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankloop_model.data.searches import Indexes, Searches

_TILE = 128


@dataclass(frozen=True)
class BatchShape:
    """The searches and rows that a batch holds, and the most rows and positives of one search."""

    searches: int
    rows: int
    longest: int
    max_positives: int

    @classmethod
    def of(cls, searches: int, sizes: Indexes, max_positives: int) -> "BatchShape":
        """Room for two standard deviations above the mean, which 98% of batches stay within."""
        rows = searches * sizes.mean() + 2 * sizes.std() * math.sqrt(searches)
        if rows > 10 * _TILE:  # or XLA pads a copy of each layer's inputs, for a GPU's products
            rows = math.ceil(rows / _TILE) * _TILE
        longest = int(sizes.max())
        return cls(searches, max(math.ceil(rows), longest), longest, max_positives)


class Batches(NamedTuple):
    """For each batch, its row numbers and its searches' sizes. A spare search has the size 0."""

    rows: Indexes
    sizes: Indexes


def make_batches(
    searches: Searches, order: NDArray[np.int64], shape: BatchShape, group: int = 1
) -> Batches:
    """Batches of these searches, in this order. Their number is a multiple of `group`.

    A search that its batch has no room left for sits this pass out.
    """
    count = math.ceil(len(order) / shape.searches / group) * group

    def batched(values: Indexes) -> Indexes:
        lacking = count * shape.searches - len(order)
        return np.pad(values[order], (0, lacking)).reshape(count, -1)

    sizes = batched(searches.sizes)
    sizes[np.cumsum(sizes, axis=1) > shape.rows] = 0
    # The spare rows of a batch count as one more run, of the first rows. They have no loss, but
    # batch normalisation sees them, so they must be as varied as any.
    runs = np.column_stack([sizes, shape.rows - sizes.sum(axis=1)])
    firsts = np.column_stack([batched(searches.starts), np.zeros(count, int)])
    shifts = (firsts - np.cumsum(runs, axis=1) + runs).astype(np.int32)
    rows = np.repeat(shifts.ravel(), runs.ravel()).reshape(count, -1)
    rows += np.arange(shape.rows, dtype=np.int32)
    total = np.int32(searches.sizes.sum())
    return Batches(rows % total if total < shape.rows else rows, sizes)
