"""Tells a new ranker from a fault, where the same listings cannot.

A ranker chooses among values and changes none. But a value such as a text match belongs to a search
and a listing together, so even the same listings show other values under another ranker. Two things
speak for selection then: the control has not moved, or the pages are ordered in a new way.
"""

import numpy as np

from rankloop_validation.checks.drift.drift import Drift
from rankloop_validation.checks.drift.paired_listings import paired_values
from rankloop_validation.checks.drift.probes import LEVEL_MARGIN, OF_THE_BULK
from rankloop_validation.checks.series.feature_series import FeatureSeries
from rankloop_validation.checks.series.ordering import is_reordered, preference_change
from rankloop_validation.checks.statistics.sketches import (
    Flags,
    Floats,
    dominance,
    pooled,
    probit,
    ratio,
    within,
)

_TELLING_SEARCHES = 3_000
_MIN_PAIRS = 10
_STEADY = 0.4
_CASES_A_SEARCH = 4
_SHIFT_PER_PREFERENCE = 3
"""For normal values and a page of the best 16 of 200 it is 1.4. Deeper selection gives more."""
_ALL = 0.95


def is_selection(feature: FeatureSeries, one: Drift) -> bool:
    """Whether the drift comes from which candidates are shown."""
    kind, searches = one.probe.kind, feature.series.searches[:, 0] * one.bad
    good, start = (
        one.good_days(feature),
        one.bad & (searches.cumsum() - searches < _TELLING_SEARCHES),
    )
    if kind == "stray" or feature.is_of_the_search or not good.any():
        return False
    steady = _is_of_the_listing(feature, one.segment, good, start)
    if steady and kind == "paired":
        return False
    if _spares_the_control(feature, one, good, start):
        return True
    return not steady and _fits_a_new_order(feature, one, good, start)


def _is_of_the_listing(feature: FeatureSeries, segment: int, good: Flags, start: Flags) -> bool:
    """Whether listings keep their values, and enough are still shown to have had their say."""
    last = good & (good.cumsum() == good.sum())
    pairs = np.stack(paired_values(feature, segment, good & ~last, last))
    still_shown = len(paired_values(feature, segment, good, start)[0])
    if min(pairs.shape[1], still_shown) < _MIN_PAIRS:
        return False
    was, now = np.sort(pairs, axis=None).searchsorted(pairs)  # ranks
    return bool(np.abs(was - now).mean() <= _STEADY * np.abs(was - np.roll(now, 1)).mean())


def _spares_the_control(feature: FeatureSeries, one: Drift, good: Flags, start: Flags) -> bool:
    """Whether the control has moved less than half as far, and two standard errors less."""
    series, control, market = feature.series, feature.control, feature.series.market(one.segment)
    if control is None or market not in (None, *control.series.markets):
        return False
    segment = control.series.markets.index(market) + 1 if market else 0
    cases = control.cases[:, segment]
    before, after = (control.series.on(series.dates(days)) & (cases > 0) for days in (good, start))
    if not (before.any() and after.any()):
        return False
    rarity = 1 / cases[before].sum() + 1 / cases[after].sum()
    if one.probe.kind in OF_THE_BULK:
        shift = _shift(feature, one.segment, good, start)
        expected, moved = abs(shift), np.sign(shift) * _shift(control, segment, before, after)
        variance = rarity / 3  # of the Mann-Whitney statistic
    else:
        shares = _shares(control, segment, one)
        was, now = (float(np.average(shares[own], weights=cases[own])) for own in (before, after))
        expected, moved = min(one.excess, 1 - was), now - was
        variance = rarity / _CASES_A_SEARCH * (was + expected) * (1 - was - expected)
    return bool(expected - moved > max(expected / 2, 2 * np.sqrt(max(variance, 0))))


def _fits_a_new_order(feature: FeatureSeries, one: Drift, good: Flags, start: Flags) -> bool:
    """Whether the pages are ordered differently, in a way that can give this drift."""
    kind = one.probe.kind
    was, now = (_points(feature, one.segment, days) for days in (good, start))
    if kind in ("missing", "renamed"):
        return False
    # Values that are wrong may change their own feature's preference, but no other's.
    is_new = is_reordered(feature.series, good, start, but=feature.name)
    if kind == "spike" and (feature.continuous or one.share[start].max() > _ALL or not is_new):
        return False
    if kind == "far":
        return is_new and _is_a_tail(was, now, *one.bounds)
    if is_new and kind in OF_THE_BULK and _keeps_an_end(was, now):
        return True
    shift, change = dominance(now, was), preference_change(feature, good, start)
    is_clear = np.sign(shift) * change.size > 2.5 * change.error
    explained = _SHIFT_PER_PREFERENCE * abs(probit(change.now) - probit(change.was))
    return bool(is_clear and abs(shift) < _ALL and abs(probit(shift)) < explained)


def _is_a_tail(was: Floats, now: Floats, low: float, high: float) -> bool:
    """Whether the stretch between the old bulk and the far values has filled up as well."""
    start, end = (was[-7], low) if high == np.inf else (high, was[6])
    gained = [
        np.count_nonzero((now > a) & (now < b)) - np.count_nonzero((was > a) & (was < b))
        for a, b in ((start, end), (low, high))
    ]
    # Where the bulk lies close to 0 that stretch is narrow, and a tail runs on well past it.
    is_narrow = end - start < min(high - now[0], (was[-7] - was[6]) / 2) and high < np.inf
    return bool(gained[0] > (0 if is_narrow else gained[1] / 2))


def _keeps_an_end(was: Floats, now: Floats) -> bool:
    """Rankers that like a value all take its best. A new unit moves both ends."""
    before, after = was[[1, -2]], now[[1, -2]]
    factors = ratio(after * np.sign(before), np.abs(before))
    return bool(((factors > 1 / LEVEL_MARGIN) & (factors < LEVEL_MARGIN)).any())


def _shift(feature: FeatureSeries, segment: int, before: Flags, after: Flags) -> float:
    return dominance(_points(feature, segment, after), _points(feature, segment, before))


def _points(feature: FeatureSeries, segment: int, days: Flags) -> Floats:
    return np.asarray(pooled(feature.sketches[:, [segment]], days)[0])


def _shares(feature: FeatureSeries, segment: int, one: Drift) -> Floats:
    if one.probe.kind == "missing":
        return 1 - feature.present[:, segment]
    bounds = (np.full((1, 1), end) for end in one.bounds)
    return within(feature.sketches[:, [segment]], *bounds)[:, 0, 0]
