"""The honest reasons for which a distribution changes overnight."""

import numpy as np

from rankloop_validation.checks.departure import Departure
from rankloop_validation.checks.probes import PRICE_MARGIN
from rankloop_validation.checks.same_listings import SameListings
from rankloop_validation.checks.track import Track, within

_TELLING_CASES = 30
_MIN_PAIRS = 20
_FEW_LISTINGS = 2.5


def is_benign(track: Track, one: Departure, listings: SameListings) -> bool:
    """Whether the listings that were shown both before and at its start have not changed so."""
    kind, (low, high) = one.probe.kind, one.bounds
    if kind in ("stray", "repriced"):  # these compare listings with themselves already
        return False
    if kind == "renamed" and predecessor(track, one) is None:
        return True  # new categories do come
    if kind in ("spike", "far") and _is_of_few_listings(track, one):
        return True
    if kind == "spike" and track.numeric and _has_only_moved(track, one):
        return True
    counted = np.cumsum(one.cases * one.bad * one.excess)
    start = one.bad & (np.append(0, counted[:-1]) < _TELLING_CASES)
    sound = track.history.usable(track.name) & ~one.bad & (one.cases > 0)
    before, after = listings.values(track, one.segment, sound, start)
    if kind == "level":
        both = (before > 0) & (after > 0)
        if both.sum() < _MIN_PAIRS:
            return False
        change = np.median(np.log(after[both] / before[both]))
        return bool((change if high == np.inf else -change) < np.log(PRICE_MARGIN))
    if kind == "missing":
        gained = np.isnan(after).sum() - np.isnan(before).sum()
        expected = len(after) * one.excess
    else:
        was, now = (((values >= low) & (values <= high)).sum() for values in (before, after))
        gained = now - was
        expected = np.count_nonzero(after == after) * one.excess
    return bool(expected >= 3 and gained < expected / 4)


def _has_only_moved(track: Track, one: Departure) -> bool:
    """A city's centre, or a mean that fills gaps, is a spike that moves a little each day."""
    value, margin = np.full((1, 1), one.bounds[0]), track.margin[one.segment]
    near = within(track.sketches[:, [one.segment]], value - margin, value + margin)[:, 0, 0]
    before, after = one.compared(track, near, one.cases)
    return bool(after - before < one.excess / 3)


def _is_of_few_listings(track: Track, one: Departure) -> bool:
    """One odd listing at the top of every page is several per cent of the rows."""
    bounds = (np.full((1, 1), end) for end in one.bounds)
    shares = within(track.listed[:, [one.segment]], *bounds)[:, 0, 0]
    listings = track.history.listings[:, one.segment] * track.present[:, one.segment]
    before, after = one.compared(track, shares, listings)
    gain = after - before
    return bool(gain < one.excess / 4 or gain * listings[one.bad].max() < _FEW_LISTINGS)


def predecessor(track: Track, new: Departure) -> float | None:
    """The category that has vanished just as an unknown one of about its share has come."""
    shares, rows = new.probe.share[:, new.segment], track.history.rows[:, new.segment]
    before, after = new.compared(track, shares, rows)
    gaps = np.where(after < before / 4, np.abs(before - new.excess), np.inf)
    gone = float(new.probe.low[new.segment, gaps.argmin()])
    return gone if gaps.min() < 0.6 * max(new.excess, before[gaps.argmin()]) else None
