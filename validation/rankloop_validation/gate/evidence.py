"""What the gate needs to know of scored searches. It is small: only positives have a share."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from rankloop_core.arrays import Flags, Floats, Ints
from rankloop_core.config.metric import USUAL_METRIC, Metric
from rankloop_core.ndcg import discounts

Hashes = NDArray[np.uint64]

MIN_UNITS = 30
"""With fewer independent guests or searches, bootstrap bounds are too narrow to trust."""
LEAST_NDCG = 1e-9
"""What a change is divided by, if a cut-off leaves the baseline nothing."""
Z_95 = 1.645
"""Standard errors from an estimate to its one-sided 95% bound."""


@dataclass(frozen=True)
class Labels:
    """What was logged of some whole searches, a row an impression."""

    search: Ints
    """Numbered from 0, a search's rows together."""
    unit: Hashes
    """A hash of the guest, or of the search where there is none. Units are independent."""
    grade: NDArray[np.uint8]
    rank: Ints
    """As logged, from 1. 0 where the logs have no positions."""
    booked: Flags


@dataclass(frozen=True)
class Positives:
    """The clicked and booked impressions of the holdout, and what each adds to both NDCGs."""

    unit: Hashes
    rank: Ints
    booked: Flags
    opens_search: Flags
    """True for one positive of each search."""
    candidate: Floats
    baseline: Floats

    @classmethod
    def of(
        cls,
        labels: Labels,
        candidate: Floats,
        baseline: Floats,
        metric: Metric = USUAL_METRIC,
        worth: Floats | None = None,
    ) -> "Positives":
        """From each row's NDCG discount under both rankers, which costs a sort a model.

        A row adds `(2^grade - 1) * discount / IDCG`, where IDCG is its search's best DCG.
        Its `worth` multiplies that afterwards, or it would cancel itself.
        """
        rows = np.flatnonzero(labels.grade > 0)
        search, gains = labels.search[rows], np.exp2(np.take(metric.ladder, labels.grade[rows])) - 1
        shares = (
            gains / np.bincount(search, gains * discounts(search, gains, metric.cutoff))[search]
        )
        if worth is not None:
            shares *= worth[rows]
        return cls(
            labels.unit[rows],
            labels.rank[rows],
            labels.booked[rows],
            np.diff(search, prepend=-1) > 0,
            shares * candidate[rows],
            shares * baseline[rows],
        )


@dataclass(frozen=True)
class ShuffledPositives:
    """The clicked and booked impressions of searches that were shown in random order."""

    unit: Hashes
    rank: Ints
    booked: Flags
    results: Ints
    """How many the search showed."""

    @classmethod
    def of(cls, labels: Labels) -> "ShuffledPositives":
        rows = np.flatnonzero((labels.grade > 0) & (labels.rank > 0))
        return cls(
            labels.unit[rows],
            labels.rank[rows],
            labels.booked[rows],
            np.bincount(labels.search)[labels.search[rows]],
        )


def count_units(unit: Hashes) -> int:
    """How many are distinct. Sorting is several times quicker than `np.unique`'s hash table."""
    return int(np.count_nonzero(np.diff(np.sort(unit)))) + bool(len(unit))


def standard_error(residuals: Floats, unit: Hashes) -> float:
    """The cluster-robust standard error of a sum, from its terms less their expected values.

    It is `sqrt(n / (n - 1) * sum(t^2))`, where `t` is the total of each of the n units.
    """
    totals = np.bincount(np.unique(unit, return_inverse=True)[1], residuals)
    return float(np.sqrt(np.sum(totals**2) * len(totals) / max(len(totals) - 1, 1)))


Table = TypeVar("Table")


def joined(parts: Sequence[Table]) -> Table:
    """Dataclasses of equally long arrays, one after another."""
    kind: Any = type(parts[0])
    columns = ([getattr(part, field.name) for part in parts] for field in fields(kind))
    table: Table = kind(*map(np.concatenate, columns))
    return table
