"""The family of curves for the position bias. A curve is the array `[eta, decay, trust]`.

    propensity = rank^-eta * e^(-decay * (rank - 1)),  and for a booking, times rank^trust

The power law is the position-based model, in which a guest sees each rank with a chance of its own.
The decay is the cascade model, in which a guest goes down the page and may stop after any result
(Craswell et al., "An experimental comparison of click position-bias models", 2008). Guests also
click on top results just because they are on top, but do not book them for that. This trust bias
makes the clicks' curve steeper than the bookings'.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rankloop_core.arrays import Floats

MAX_ETA = 3.0

_MAX_WEIGHT = 1_000
"""Weights are clipped, lest one click far down a long list decide."""


def terms(rank: ArrayLike, booked: ArrayLike) -> Floats:
    """A curve times these three is the log propensity. An unknown rank, 0, counts as 1."""
    rank, booked = np.broadcast_arrays(np.maximum(rank, 1), booked)
    return np.array([-np.log(rank), 1.0 - rank, np.log(rank) * booked])


def weights(curves: ArrayLike, rank: ArrayLike, booked: ArrayLike) -> Floats:
    """The inverse propensities, with a row for each curve if there are several.

    >>> curves = [[1, 0, 0], [0, np.log(2), 0], [1, 0, 0.5]]
    >>> weights(curves, rank=[1, 4, 4], booked=[0, 0, 1]).round(6).tolist()
    [[1.0, 4.0, 4.0], [1.0, 8.0, 8.0], [1.0, 4.0, 2.0]]
    """
    logs = -np.asarray(curves) @ terms(rank, booked)
    return np.asarray(np.exp(np.minimum(logs, np.log(_MAX_WEIGHT))))


@dataclass(frozen=True)
class Fit:
    """A curve by maximum likelihood."""

    curve: Floats
    covariance: Floats
    eta: float
    """Of the power law that fits best by itself. It says in one number how steep the curve is."""
    standard_error: float
    """Of that number."""

    @property
    def bends(self) -> Floats:
        """One standard error of the decay and one of the trust, each with what goes along."""
        errors = np.sqrt(np.diag(self.covariance))[:, None]
        return np.asarray(self.covariance / np.where(errors > 0, errors, 1))[1:]
