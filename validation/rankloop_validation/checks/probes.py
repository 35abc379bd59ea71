"""The ways in which a feature's distribution is watched. Each is a set of daily shares."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rankloop_validation.checks.history import independent
from rankloop_validation.checks.profile import POINTS, Floats, ratio
from rankloop_validation.checks.same_listings import SameListings
from rankloop_validation.checks.track import Track, pooled, within

Kind = Literal["missing", "spike", "renamed", "repriced", "level", "shift", "far", "stray"]

PRICE_MARGIN = 1.13
"""A price level may move by this factor overnight, however sure we are that it did."""

_SPIKES = 8
_CATEGORIES = 32
_IGNORED = 0.05


@dataclass(frozen=True)
class Probe:
    """Shares are (days, segments, tests). A test counts the values from `low` to `high`.

    `cases`, `odds`, `slack` and `learned` are those of a `Series`.
    """

    kind: Kind
    share: Floats
    cases: Floats
    odds: float
    slack: float
    low: Floats
    high: Floats
    """Each (segments, tests)."""
    sketches: Floats | None = None
    learned: Floats | None = None
    weights: Floats | None = None
    """(days, segments) what the shares are of, if not the rows with a value."""
    ignored: float = 0
    """A rise of the share that is too small to be a shift, even from nearly all to all."""


def probes_of(track: Track, listings: SameListings) -> Iterator[Probe]:
    yield _missing(track)
    settings = track.history.recipe.checks
    if track.name in (*settings.volatile, *settings.ranges) or _follows_the_calendar(track):
        return
    if not track.numeric:
        yield from _categories(track)
        return
    yield from (_spikes(track), _far(track), _shifts(track))
    if track.is_price:
        yield from (*_price_levels(track, listings), _stray_prices(track))


def _missing(track: Track) -> Probe:
    # A feature may begin late, and in the middle of a day.
    with_values = np.cumsum(track.present[:, 0] > 0)
    late = (track.history.rows[with_values == 0, 0] > 0).any()
    cases = track.cases * (with_values > late)[:, None]
    return _plain("missing", 1 - track.present, cases, track.history.rows, slack=0.05)


def _spikes(track: Track) -> Probe:
    """A count's commonest value moves with guests' habits, and so may rise much further."""
    values = _repeated(track, _SPIKES)
    return _equal_to(values, track, odds=4, slack=0.02 if track.continuous else 0.1)


def _categories(track: Track) -> Iterator[Probe]:
    values = _repeated(track, _CATEGORIES)
    stuck = _equal_to(values, track, odds=10, slack=0.6)
    yield from (stuck, replace(stuck, kind="renamed", odds=20, slack=0.002))


def _shifts(track: Track) -> Probe:
    cuts = track.overall[:, [2, 12, 38, 64, 89, 115, 125]]
    margin = track.margin[:, None]
    low, high = _beyond(cuts - margin, cuts + margin)
    share, learned = within(track.sketches, low, high), within(track.sketches, *_beyond(cuts, cuts))
    odds, slack, cases = 4, 0.07, _cases(track)
    return Probe(
        "shift", share, cases, odds, slack, low, high, track.sketches, learned, ignored=_IGNORED
    )


def _far(track: Track) -> Probe:
    """Values far outside the bulk. They are rare, so it matters how many searches have one."""
    first, last = track.overall[:, [6]], track.overall[:, [-7]]
    reach = 3 * np.where(last > first, last - first, np.maximum(np.abs(last), 1))
    floor = np.where(first >= 0, np.maximum(first - reach, first / 8), first - reach)
    low, high = _beyond(np.hstack([floor, np.minimum(floor, 0)]), last + reach)
    share = within(track.sketches, low, high)
    lowest, highest = track.extremes[:, :, 0], track.extremes[:, :, 1]
    ends = within(lowest, low[:, :2], high[:, :2]), within(highest, low[:, 2:], high[:, 2:])
    touched = np.concatenate(ends, axis=2) * _cases(track)
    most = (np.minimum(track.history.rows, 4 * track.history.listings) * track.present)[..., None]
    cases = np.where(share > 0, np.clip(ratio(touched, share), _cases(track), most), most)
    odds, slack = 4, 0.003
    return Probe("far", share, cases, odds, slack, low, high, track.sketches)


def _price_levels(track: Track, listings: SameListings) -> Iterator[Probe]:
    """A small factor is lost in the spread of prices. Two things vary far less.

    One is a listing's price over its own median. The other, for listings that seldom return, is a
    search's mean price.
    """
    relative, counts = listings.relative_prices(track)
    searches = track.history.searches
    yield _level("repriced", track, relative, counts, independent(np.minimum(counts, searches)))
    means = track.history.sketched(lambda profile: profile.prices, POINTS)
    priced = ~np.isnan(means[..., 0])
    yield _level("level", track, means, searches * priced, track.cases * track.present * priced)


def _level(kind: Kind, track: Track, sketches: Floats, weights: Floats, cases: Floats) -> Probe:
    cuts = pooled(sketches, track.history.usable(track.name))[:, [16, 40, 64, 87, 111]]
    low, high = _beyond(cuts / PRICE_MARGIN, cuts * PRICE_MARGIN)
    share, learned = within(sketches, low, high), within(sketches, *_beyond(cuts, cuts))
    odds, slack, cases = 1.2, 0, cases[..., None]
    return Probe(kind, share, cases, odds, slack, low, high, sketches, learned, weights, _IGNORED)


def _stray_prices(track: Track) -> Probe:
    """A stay's total hides among nightly prices, but not among those of its own listing."""
    compared, stray, cases = track.history.by_segment(lambda p: p.strays, 3).transpose(2, 0, 1)
    cases = np.where(stray > 0, compared * ratio(independent(cases), stray), compared)
    return _plain("stray", ratio(stray, compared), cases, compared, slack=0.003)


def _plain(kind: Kind, share: Floats, cases: Floats, weights: Floats, slack: float) -> Probe:
    nothing = np.full((share.shape[1], 1), np.nan)
    return Probe(
        kind, share[..., None], cases[..., None], 3, slack, nothing, nothing, weights=weights
    )


def _equal_to(values: Floats, track: Track, odds: float, slack: float) -> Probe:
    share = within(track.sketches, values, values)
    return Probe("spike", share, _cases(track), odds, slack, values, values, track.sketches)


def _cases(track: Track) -> Floats:
    return (track.cases * track.present)[..., None]


def _beyond(floors: Floats, ceilings: Floats) -> tuple[Floats, Floats]:
    """The intervals strictly below each floor, then those strictly above each ceiling."""
    bottom, top = np.full_like(floors, -np.inf), np.full_like(ceilings, np.inf)
    below, above = np.nextafter(floors, bottom), np.nextafter(ceilings, top)
    return np.hstack([bottom, above]), np.hstack([below, top])


def _repeated(track: Track, count: int) -> Floats:
    """The values that the most cases ever shared on one day, for each segment."""
    points = track.sketches
    ends = np.ones(points.shape, bool)
    ends[..., :-1] = points[..., 1:] != points[..., :-1]
    last = np.flatnonzero(ends)
    cases = (np.diff(last, prepend=-1) - 1) * _cases(track).ravel()[last // POINTS]
    values = points.ravel()[last[cases > 0]][np.argsort(-cases[cases > 0], kind="stable")]
    first = np.sort(np.unique(values, return_index=True)[1])[:count]
    return np.tile(values[first], (points.shape[1], 1))


def _follows_the_calendar(track: Track) -> bool:
    """The month, the weekday or the time: it changes once a day at most, or is new every day."""
    days = track.history.usable(track.name) & (track.present[:, 0] > 0)
    steps = track.history.by_day(track.own(lambda profile, at: profile.steps[at] > 1))
    sketches = track.sketches[days & (track.history.searches[:, 0] >= 30), 0]
    before, after, middle = sketches[:-1], sketches[1:], sketches[1:, POINTS // 2]
    few = ((np.diff(sketches) > 0).sum(axis=1) < 3).all()
    moved = few & ((after != before).mean(axis=1) > 0.5) | (middle > before[:, -1])
    return not steps[days].any() or (len(moved) > 2 and moved.mean() > 0.75)
