"""Finds the search from which guests' tastes have changed, if they have."""

import numpy as np
from scipy.special import chdtri

from rankloop_core.arrays import Floats

_LEAST_SEARCHES = 250
"""On either side of a change."""
_CUTS = 100
_FALSE_ALARM = 1e-4
"""At one cut. Near cuts agree, so over all of them it is about twenty times this."""


def change_point(gradients: Floats) -> int | None:
    """The first search after the likeliest change, by the sup-LM test (Andrews, 1993).

    `gradients` has a row for each search, in order of time: that of its loss, in the weights that
    were fitted to all. While tastes stay the same, their running sum is a Brownian bridge.

    >>> noise = np.random.default_rng(0).normal(size=(2_000, 3))
    >>> change_point(noise), round(change_point(noise + (np.arange(2_000) >= 1_500)[:, None]), -2)
    (None, 1500)
    """
    count = len(gradients)
    centred = gradients - gradients.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    varies = variances > 1e-9 * variances.max(initial=1)
    if count < 2 * _LEAST_SEARCHES or not varies.any():
        return None
    cuts = np.linspace(_LEAST_SEARCHES, count - _LEAST_SEARCHES, _CUTS).astype(int)
    sums = np.cumsum(centred, axis=0)[cuts - 1] @ axes[:, varies]
    statistic = (sums**2 / variances[varies]).sum(axis=1) / (cuts / count * (1 - cuts / count))
    best = int(statistic.argmax())
    return int(cuts[best]) if statistic[best] > chdtri(varies.sum(), _FALSE_ALARM) else None
