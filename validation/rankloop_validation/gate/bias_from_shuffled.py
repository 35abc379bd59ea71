"""Fits the position bias to searches in random order."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize

from rankloop_core.arrays import Floats
from rankloop_validation.gate.evidence import MIN_UNITS, Hashes, ShuffledPositives, count_units
from rankloop_validation.gate.position_bias import MAX_ETA, Fit, terms

# With a wider standard error than this, the plausible range says as much as the estimate.
_MAX_STANDARD_ERROR = 0.2
# One over the priors' variances. Lists of two results cannot tell a decay from a power law, and
# with few bookings their curve stays near the clicks'.
_RIDGE = np.diag([1e-3, 1, 0.25**-2])


@dataclass(frozen=True)
class PositionBias(Fit):
    """With each positive's part in the estimate, from which a resample's estimate follows."""

    unit: Hashes
    gradient: Floats
    """Of the positive's log-likelihood, with a row for each number of the curve."""


def fit_position_bias(shuffled: ShuffledPositives) -> PositionBias | None:
    """Maximum likelihood, or None if the searches say too little.

    In a shuffled list of n results every rank holds an equally good one, so a click falls on rank
    r with chance `p(r) / sum(p(k) for k in 1..n)`. Comparing ranks within a search keeps short
    lists and keen guests from passing for a steep bias.
    """
    if count_units(shuffled.unit[shuffled.results > 1]) < MIN_UNITS:
        return None
    observed, longest = terms(shuffled.rank, shuffled.booked), int(shuffled.results.max())
    kind = shuffled.booked * longest + shuffled.results - 1
    total, lists = observed.sum(axis=1), np.bincount(kind, minlength=2 * longest)

    def loss(curve: Floats) -> tuple[float, Floats]:
        log_sums, mean, _ = _moments(curve, longest)
        value = log_sums @ lists - curve @ total + curve @ _RIDGE @ curve / 2
        return value, mean @ lists - total + _RIDGE @ curve

    def slope(eta: float) -> float:
        return float(loss(np.array([eta, 0, 0]))[1][0])

    if slope(0) >= 0:
        eta = 0.0
    elif slope(MAX_ETA) <= 0:
        eta = MAX_ETA
    else:
        eta = brentq(slope, 0, MAX_ETA)
    power_law = np.array([eta, 0, 0])
    error = float((_moments(power_law, longest)[2][0, 0] @ lists) ** -0.5)
    if error > _MAX_STANDARD_ERROR:
        return None
    bounds = (-MAX_ETA, MAX_ETA), (-1, 1), (-MAX_ETA, MAX_ETA)
    curve = minimize(loss, power_law, jac=True, bounds=bounds, tol=1e-12).x
    _, mean, information = _moments(curve, longest)
    covariance = np.asarray(np.linalg.inv(information @ lists + _RIDGE), np.float64)
    return PositionBias(curve, covariance, eta, error, shuffled.unit, observed - mean[:, kind])


def _moments(curve: Floats, longest: int) -> tuple[Floats, Floats, Floats]:
    """The log of `sum(p)`, and the mean and covariance of a positive's terms.

    The last axis has each length of list for a click, and then each for a booking.
    """
    each = terms(np.arange(1, longest + 1), [[False], [True]])
    chances = np.exp(np.minimum(np.tensordot(curve, each, 1), 500))
    sums, first, second = (
        np.cumsum(chances * power, axis=-1).reshape(*np.shape(power)[:-2], -1)
        for power in (1, each, each * each[:, None])
    )
    mean = first / sums
    return np.log(sums), mean, second / sums - mean * mean[:, None]
