"""Quantile sketches: a distribution told as evenly spaced quantiles.

Point i of n is the quantile (i + 1/2) / n. So the share of a distribution that lies beyond any
value is the share of its points there, to within 1 / (2n).
"""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

POINTS = 128
_CONTINUOUS_POINTS = 48

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]
Places = NDArray[np.intp]


def sketch(values: Floats, points: int = POINTS) -> Floats:
    """Along the last axis, leaving NaN out. All NaN where there is nothing else.

    >>> sketch(np.array([4, np.nan, 1, 2, 3]), 2)
    array([2., 4.])
    """
    return sketch_in_place(values.copy(), points)[0]


def sketch_in_place(values: Floats, points: int = POINTS) -> tuple[Floats, Places]:
    """The same, and how many values are not NaN. It saves a copy, and leaves them sorted."""
    values.sort(axis=-1)
    gappy = np.isnan(values[..., -1])  # NaN sorts last
    counts = np.full(values.shape[:-1], values.shape[-1])
    counts[gappy] -= np.isnan(values[gappy]).sum(axis=-1, dtype=np.uint32)
    places = counts[..., None] * (np.arange(points) + 0.5) / points
    return np.take_along_axis(values, places.astype(np.intp), axis=-1), counts


def sketch_groups(
    values: Floats, groups: Places, count: int, points: int = POINTS
) -> tuple[Floats, Places]:
    """A sketch of the positive values in each of `count` groups, and the size of each group.

    >>> sketch_groups(np.array([5.0, 7, 1, 3]), np.array([0, 2, 0, 0]), 3, points=1)[0].ravel()
    array([ 3., nan,  7.], dtype=float32)
    """
    # The bits of positive floats sort as the floats do, so one sort of integers orders it all.
    keys = np.sort(groups.astype(np.uint64) << 32 | values.astype(np.float32).view(np.uint32))
    ordered = keys.astype(np.uint32).view(np.float32)
    sizes = np.bincount(groups, minlength=count)
    filled = sizes[sizes > 0, None]
    places = filled.cumsum(axis=0) - filled + filled * (np.arange(points) + 0.5) / points
    sketches = np.full((len(sizes), points), np.nan, np.float32)
    sketches[sizes > 0] = ordered[places.astype(np.intp)]
    return sketches, sizes


def mixture(sketches: Floats, weights: Floats) -> Floats:
    """The sketch of sum(w_k F_k) / sum(w_k), for distributions F_k along the first axis.

    >>> mixture(np.array([[1.0, 2, 3, 4], [9, 9, 9, 9]]), np.array([2, 1]))
    array([1., 3., 4., 9.])
    """
    points = sketches.shape[-1]
    masses = np.concatenate(weights[..., None] * ~np.isnan(sketches), axis=-1)
    values = np.where(masses > 0, np.concatenate(sketches, axis=-1), np.nan)
    order = values.argsort(axis=-1)
    below = np.take_along_axis(masses, order, axis=-1).cumsum(axis=-1, dtype=float)
    share = np.where(below[..., -1:] > 0, ratio(below, below[..., -1:]), 1)
    repeats = np.diff(np.ceil(share * points - 0.5).astype(np.intp), axis=-1, prepend=0)
    ordered = np.take_along_axis(values, order, axis=-1)
    return np.repeat(ordered, repeats.ravel()).reshape(sketches.shape[1:])


def log_moments(sketches: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean and the variance of ln |x| over the points that are not 0, and their share."""
    known = np.abs(sketches) > 0
    logs, count = np.log(np.where(known, np.abs(sketches), 1), dtype=float), known.sum(axis=-1)
    mean = ratio(logs.sum(axis=-1), count)
    variance = np.where(count > 0, ratio((logs**2).sum(axis=-1), count) - mean**2, np.nan)
    return mean, variance, count / sketches.shape[-1]


def median(values: Floats) -> Floats:
    """Along the first axis, leaving NaN out. Of two in the middle, the higher."""
    return sketch(np.moveaxis(values, 0, -1), 1)[..., 0]


def ratio(top: Floats, bottom: Floats) -> Floats:
    """0 where `bottom` is 0."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


def pooled(sketches: Floats, days: Flags) -> Floats:
    """These days as one, each counting alike: (days, segments, points) to (segments, points)."""
    known = np.where(days[:, None, None], sketches, np.nan)
    return sketch(known.swapaxes(0, 1).reshape(sketches.shape[1], -1))


def within(sketches: Floats, low: Floats, high: Floats) -> Floats:
    """The shares from `low` to `high`, both included.

    Shapes: (days, segments, points) and two (segments, tests) give (days, segments, tests).
    """
    low, high = (np.broadcast_to(end, (sketches.shape[1], end.shape[-1])) for end in (low, high))
    counts = np.zeros((len(sketches), *low.shape), np.uint8)
    for segment, own in enumerate(sketches.swapaxes(0, 1)):
        days = ~np.isnan(own).all(axis=-1)  # a small market has searches on few days
        points = own[days, None, :]
        inside = (points >= low[segment, :, None]) & (points <= high[segment, :, None])
        counts[days, segment] = inside.view(np.uint8).sum(axis=-1, dtype=np.uint8)
    return np.asarray(counts / sketches.shape[-1])


def dominance(one: Floats, other: Floats) -> float:
    """P(one > other) - P(one < other) for two sketches, which is Cliff's delta.

    >>> dominance(np.array([2.0, 4]), np.array([1.0, 3]))
    0.5
    """
    return float((one[:, None] > other).mean() - (one[:, None] < other).mean())


def probit(delta: float) -> float:
    """The distance, in standard deviations, of two normal distributions with that dominance."""
    return 2**0.5 * NormalDist().inv_cdf((1 + min(max(delta, -0.995), 0.995)) / 2)


def is_continuous(points: Floats) -> bool:
    """Counts are not: many rows with the same count are no fault."""
    return len(np.unique(points)) >= _CONTINUOUS_POINTS and bool((points % 1 > 0).any())
