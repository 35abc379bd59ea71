"""Fits the position curve: a result at rank r is seen with a chance proportional to r^-eta."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from rankloop_core.ndcg import Floats
from rankloop_validation.gate.evidence import MIN_UNITS, Hashes, Picks, count_units

MAX_ETA = 3.0

# With a wider standard error than this, the plausible range says as much as the estimate.
_MAX_STANDARD_ERROR = 0.2


@dataclass(frozen=True)
class Curve:
    """The estimate, and each pick's part in it, from which a resample's estimate follows."""

    eta: float
    unit: Hashes
    slope: Floats
    """Of the pick's log-likelihood, at `eta`."""
    information: Floats

    @property
    def standard_error(self) -> float:
        return float(self.information.sum() ** -0.5)


def fit_curve(picks: Picks) -> Curve | None:
    """Maximum likelihood, or None if the picks say too little.

    In a shuffled list of n results every rank holds an equally good one, so a pick falls on rank
    r with chance `r^-eta / sum(k^-eta for k in 1..n)`. Comparing ranks within a search keeps
    short lists and keen guests from passing for a steep curve.
    """
    if count_units(picks.unit[picks.results > 1]) < MIN_UNITS:
        return None
    log_ranks = np.log(picks.rank)

    def slope(eta: float) -> float:
        return float(np.sum(_log_rank_moments(eta, picks)[0] - log_ranks))

    if slope(0) <= 0:
        eta = 0.0
    elif slope(MAX_ETA) >= 0:
        eta = MAX_ETA
    else:
        eta = brentq(slope, 0, MAX_ETA)
    mean, variance = _log_rank_moments(eta, picks)
    curve = Curve(eta, picks.unit, mean - log_ranks, variance)
    return curve if curve.standard_error <= _MAX_STANDARD_ERROR else None


def _log_rank_moments(eta: float, picks: Picks) -> tuple[Floats, Floats]:
    """The mean and variance of a pick's log rank under the curve, for each pick's list length."""
    logs = np.log(np.arange(1, picks.results.max() + 1))
    chances = np.exp(-eta * logs)
    mean, square = (np.cumsum(chances * logs**power) / np.cumsum(chances) for power in (1, 2))
    return mean[picks.results - 1], (square - mean**2)[picks.results - 1]
