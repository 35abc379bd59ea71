"""The paired percentile bootstrap of IPS-weighted NDCG, over guests.

See Efron and Tibshirani, "An Introduction to the Bootstrap" (1993).
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from rankloop_core.arrays import Floats, Ints
from rankloop_core.records.verdict import Comparison
from rankloop_validation.gate.bias_from_shuffled import PositionBias
from rankloop_validation.gate.evidence import LEAST_NDCG, Hashes, Positives
from rankloop_validation.gate.position_bias import weights

RESAMPLES = 2_000
# Beyond this many units, their hashes split them into groups, and the groups are resampled.
# Random groups of independent units are independent, so only the cost changes.
_MAX_GROUPS = 4_096


class Bootstrap:
    """One set of resamples, under which any position bias can be tried.

    A search's weighted NDCG is `sum(weight * share)` over its positives, so a resample's total
    is known from its total share at each logged rank, of clicks and of bookings.
    """

    def __init__(self, positives: Positives, bias: PositionBias | None) -> None:
        units = np.concatenate([positives.unit, bias.unit]) if bias else positives.unit
        groups = _groups(units)
        count = int(groups.max()) + 1
        self._draws = _draws(count)
        held, self._bias_groups = np.split(groups, [len(positives.unit)])
        self._bias = bias

        kinds, columns = np.unique(2 * positives.rank + positives.booked, return_inverse=True)
        self._ranks, self._booked = np.divmod(kinds, 2)
        self._searches = int(positives.opens_search.sum())
        cells, size = held * len(self._ranks) + columns, count * len(self._ranks)
        self._candidate, self._baseline = (
            self._draws @ np.bincount(cells, shares, size).reshape(count, -1)
            for shares in (positives.candidate, positives.baseline)
        )

    def compare(self, curve: ArrayLike, clicks: bool = True) -> Comparison:
        """The change and its bounds, with one curve for all resamples or with `redrawn_curves`."""
        weight = weights(curve, self._ranks, self._booked) * (self._booked | clicks)
        candidate = (self._candidate * weight).sum(axis=1)
        baseline = (self._baseline * weight).sum(axis=1)
        changes = (candidate - baseline) / np.maximum(baseline, LEAST_NDCG)
        low, high = np.quantile(changes[1:], [0.05, 0.95])
        return Comparison(
            candidate=candidate[0] / self._searches,
            baseline=baseline[0] / self._searches,
            change=changes[0],
            low=low,
            high=high,
        )

    def redrawn_curves(self) -> Floats:
        """Each resample's own estimate: one Newton step from that of all the data."""
        assert self._bias
        groups, count = self._bias_groups, self._draws.shape[1]
        gradient = [self._draws @ np.bincount(groups, part, count) for part in self._bias.gradient]
        steps = (self._bias.covariance @ gradient).T
        return np.asarray(self._bias.curve + steps - steps[0])


@lru_cache(maxsize=1)
def _draws(groups: int) -> Floats:
    """How often each resample takes each group. Row 0 takes each once, and gives the estimate."""
    drawn = np.random.default_rng(0).multinomial(groups, np.full(groups, 1 / groups), RESAMPLES)
    return np.vstack([np.ones(groups), drawn])


def _groups(units: Hashes) -> Ints:
    distinct, numbers = np.unique(units, return_inverse=True)
    return numbers if len(distinct) <= _MAX_GROUPS else (units % _MAX_GROUPS).astype(np.int64)
