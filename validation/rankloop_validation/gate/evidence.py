"""What the gate needs to know of scored searches. It is small: only positives have a share."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rankloop_core.ndcg import Floats, ndcg_shares

Ints = NDArray[np.int64]

MIN_UNITS = 30
"""With fewer independent guests or searches, bootstrap bounds are too narrow to trust."""


@dataclass(frozen=True)
class Labels:
    """What was logged of some whole searches, a row an impression."""

    search: Ints
    """Numbered from 0, a search's rows together."""
    unit: NDArray[np.uint64]
    """A hash of the guest, or of the search where there is none. Units are independent."""
    grade: NDArray[np.uint8]
    rank: Ints
    """As logged, from 1. 0 where the logs have no positions."""


@dataclass(frozen=True)
class Positives:
    """The clicked and booked impressions of the holdout, and what each adds to both NDCGs."""

    unit: NDArray[np.uint64]
    rank: Ints
    opens_search: NDArray[np.bool_]
    """True for one positive of each search."""
    candidate: Floats
    baseline: Floats

    @classmethod
    def of(
        cls, labels: Labels, candidate: NDArray[np.float32], baseline: NDArray[np.float32]
    ) -> "Positives":
        rows = np.flatnonzero(labels.grade > 0)
        return cls(
            labels.unit[rows],
            labels.rank[rows],
            np.diff(labels.search[rows], prepend=-1) > 0,
            ndcg_shares(labels.search, labels.grade, candidate)[rows],
            ndcg_shares(labels.search, labels.grade, baseline)[rows],
        )


@dataclass(frozen=True)
class Picks:
    """The clicked and booked impressions of searches that were shown in random order."""

    unit: NDArray[np.uint64]
    rank: Ints
    results: Ints
    """How many the search showed."""

    @classmethod
    def of(cls, labels: Labels) -> "Picks":
        rows = np.flatnonzero((labels.grade > 0) & (labels.rank > 0))
        return cls(
            labels.unit[rows], labels.rank[rows], np.bincount(labels.search)[labels.search[rows]]
        )


Table = TypeVar("Table", Positives, Picks)


def joined(parts: Sequence[Table]) -> Table:
    columns = ([getattr(part, field.name) for part in parts] for field in fields(parts[0]))
    return type(parts[0])(*map(np.concatenate, columns))
