"""Counts what shows only within a page: how it is ordered, and what singles out its bookings."""

import numpy as np
from numpy.typing import NDArray

from rankloop_validation.checks.profile import LEAKS
from rankloop_validation.checks.statistics.sketches import Flags, Floats

# Among fewer, an honest feature often puts the booked listing first.
_MIN_OTHERS = 4


def count_orders(values: Floats, search: NDArray[np.integer]) -> Floats:
    """A profile's `orders`. `values` has a row a feature. A page's rows are in its order."""
    tops = np.flatnonzero(np.diff(search, prepend=-1))
    top, bottom = (
        values.take(tops, axis=1),
        values.take(np.append(tops[1:], len(search)) - 1, axis=1),
    )
    counts = np.ones_like(top, bool), top > bottom, top < bottom
    return np.asarray(np.stack(counts, axis=1).sum(axis=2), float)


def count_leaks(
    values: Floats, categorical: Flags, search: NDArray[np.integer], booked: Flags
) -> tuple[Floats, Floats]:
    """A profile's `leaks` and `lower_leaks`."""
    sizes, bookings = np.bincount(search), np.bincount(search, booked)
    judged = ((bookings > 0) & (sizes - bookings >= _MIN_OTHERS))[search]
    if not judged.any():
        none = np.zeros((len(values), 1 + len(LEAKS)))
        return none, none
    rows, rest = np.flatnonzero(judged & booked), np.flatnonzero(judged & ~booked)
    chosen, others = values.take(rows, axis=1), values.take(rest, axis=1)
    for at in np.flatnonzero(categorical):  # it has no order, but may be what bookings mostly have
        kinds, often = np.unique(chosen[at], return_counts=True)
        for side in (chosen[at], others[at]):
            side[:] = np.where(np.isnan(side), np.nan, side == kinds[often.argmax()])
    starts = np.flatnonzero(np.diff(search[rest], prepend=-1))
    own = np.searchsorted(search[rest[starts]], search[rows])
    highest = np.fmax.reduceat(others, starts, axis=1)[:, own]
    lowest = np.fmin.reduceat(others, starts, axis=1)[:, own]
    gaps = np.logical_or.reduceat(np.isnan(others), starts, axis=1)[:, own]
    missing = np.isnan(chosen)
    ways = chosen > highest, chosen < lowest, ~missing & np.isnan(highest), missing & ~gaps
    counts = np.stack([np.ones_like(missing), *ways], axis=1)
    is_lower = rows > search.searchsorted(search[rows])
    return counts.sum(axis=2, dtype=float), counts[..., is_lower].sum(axis=2, dtype=float)
