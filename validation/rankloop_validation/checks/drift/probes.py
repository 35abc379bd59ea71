"""The ways in which a feature's distribution is watched. Each is a set of daily shares."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit

from rankloop_core.config.columns import ENGINE_RANK
from rankloop_validation.checks.drift.paired_listings import relative_values
from rankloop_validation.checks.series.feature_series import FeatureSeries
from rankloop_validation.checks.statistics.likelihood_ratio import ALARM, effective_cases
from rankloop_validation.checks.statistics.sketches import (
    POINTS,
    Floats,
    log_moments,
    pooled,
    ratio,
    within,
)

Kind = Literal["missing", "spike", "renamed", "paired", "level", "shift", "far", "stray"]

OF_THE_BULK = ("level", "paired", "shift")

LEVEL_MARGIN = 1.25
"""A feature's level may move by this factor overnight, however sure we are that it did."""
_PRICE_MARGIN = 1.13
"""The same for the prices of the same listings, which no mix of listings blurs."""

_SPIKES = 8
_CATEGORIES = 32
_IGNORED = 0.05
_MOST_LISTINGS = 0.4
_MIN_LOG_VARIANCE = 1e-4


@dataclass(frozen=True)
class Probe:
    """Shares are (days, segments, tests). A test counts the values from `low` to `high`.

    `cases`, `odds`, `slack`, `learned`, `dispersion` and `fading` are those of a `ShareSeries`.
    """

    kind: Kind
    share: Floats
    cases: Floats
    odds: Floats | float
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
    dispersion: float = 1
    fading: float = 0
    levels: Floats | None = None
    """(days, segments) the logarithm of the feature's level, for a probe of its unit."""


def probes_of(feature: FeatureSeries) -> Iterator[Probe]:
    """Those that suit the feature's type and settings."""
    yield _missing(feature)
    settings = feature.series.recipe.checks
    # The engine's rank of what is shown says only how far the ranker departs from the engine.
    exempt = *settings.volatile, *settings.ranges, ENGINE_RANK
    if feature.name in exempt or _follows_the_calendar(feature):
        return
    if not feature.numeric:
        yield from _categories(feature)
        return
    yield from (_spikes(feature), _far(feature), _shifts(feature))
    yield from (_level(feature), _paired(feature))
    if feature.is_price:
        yield _stray_prices(feature)


def _missing(feature: FeatureSeries) -> Probe:
    # A feature may begin late, and in the middle of a day.
    with_values = np.cumsum(feature.present[:, 0] > 0)
    late = (feature.series.rows[with_values == 0, 0] > 0).any()
    cases = feature.cases * (with_values > late)[:, None]
    return _plain("missing", 1 - feature.present, cases, feature.series.rows, slack=0.05)


def _spikes(feature: FeatureSeries) -> Probe:
    """A count's commonest value moves with guests' habits, and so may rise much further."""
    values = _repeated(feature, _SPIKES)
    return _equal_to(values, feature, odds=4, slack=0.02 if feature.continuous else 0.1)


def _categories(feature: FeatureSeries) -> Iterator[Probe]:
    values = _repeated(feature, _CATEGORIES)
    stuck = _equal_to(values, feature, odds=10, slack=0.6)
    yield from (stuck, replace(stuck, kind="renamed", odds=20, slack=0.002))


def _shifts(feature: FeatureSeries) -> Probe:
    cuts = feature.overall[:, [2, 12, 38, 64, 89, 115, 125]]
    margin = feature.margin[:, None]
    low, high = _beyond(cuts - margin, cuts + margin)
    share = within(feature.sketches, low, high)
    learned = within(feature.sketches, *_beyond(cuts, cuts))
    odds, slack, cases = 4, 0.07, _cases(feature)
    return Probe(
        "shift", share, cases, odds, slack, low, high, feature.sketches, learned, ignored=_IGNORED
    )


def _far(feature: FeatureSeries) -> Probe:
    """Values far outside the bulk. They are rare, so it matters how many searches have one."""
    first, last = feature.overall[:, [6]], feature.overall[:, [-7]]
    reach = 3 * np.where(last > first, last - first, np.maximum(np.abs(last), 1))
    floor = np.where(first >= 0, np.maximum(first - reach, first / 8), first - reach)
    low, high = _beyond(np.hstack([floor, np.minimum(floor, 0)]), last + reach)
    share = within(feature.sketches, low, high)
    lowest, highest = feature.extremes[:, :, 0], feature.extremes[:, :, 1]
    ends = within(lowest, low[:, :2], high[:, :2]), within(highest, low[:, 2:], high[:, 2:])
    touched = np.concatenate(ends, axis=2) * _cases(feature)
    rows = np.minimum(feature.series.rows, 4 * feature.series.listings)
    most = (rows * feature.present)[..., None]
    cases = np.where(share > 0, np.clip(ratio(touched, share), _cases(feature), most), most)
    odds, slack = 4, 0.003
    return Probe("far", share, cases, odds, slack, low, high, feature.sketches)


def _level(feature: FeatureSeries) -> Probe:
    """A change of unit, which a long tail hides from the quantiles. It adds ln(factor) to ln |x|.

    The share is the logistic function of the day's mean of ln |x|, so that its odds are the
    geometric mean. The log odds of half of n cases have the variance 4 / n. So a mean with the
    standard error s counts as 4 / s^2 cases.
    """
    series, days = feature.series, feature.series.usable(feature.name)
    levels, _, nonzero = log_moments(feature.sketches)
    centre, of_rows, _ = log_moments(feature.overall)
    # The rows of a search are alike. Its lowest and its highest value each vary more than its mean.
    ends = (log_moments(pooled(feature.extremes[:, :, end], days))[1] for end in (0, 1))
    rows = series.rows * feature.present * nonzero
    of_searches = np.fmin(np.fmin(*ends) + of_rows * ratio(series.searches, rows), of_rows)
    searches = effective_cases(series.searches * feature.present * nonzero)
    precision = (searches / np.fmax(of_searches, _MIN_LOG_VARIANCE))[..., None]
    # The test itself allows sqrt(2 ALARM) standard errors. The odds add what the margin has more.
    room = np.log(LEVEL_MARGIN) - np.sqrt(2 * ALARM / np.maximum(precision, 1))
    rise = np.clip(expit(levels - centre), 1e-6, 1 - 1e-6)
    low, high = _beyond(*[feature.overall[:, [POINTS // 2]]] * 2)
    share, odds = np.stack([1 - rise, rise], axis=2), np.exp(np.maximum(room, 0))
    return Probe(
        kind="level",
        share=share,
        cases=4 * precision,
        odds=odds,
        slack=0,
        low=low,
        high=high,
        weights=rows,
        dispersion=2,
        fading=1 / 3,
        levels=levels,
    )


def _paired(feature: FeatureSeries) -> Probe:
    """A listing's value over its own median varies far less than listings do among themselves.

    A price fails if some listings have changed so, and any other feature if most have.
    """
    relative, counts = relative_values(feature)
    margin = _PRICE_MARGIN if feature.is_price else LEVEL_MARGIN
    cuts = pooled(relative, feature.series.usable(feature.name))[:, [16, 40, 64, 87, 111]]
    low, high = _beyond(cuts / margin, cuts * margin)
    return Probe(
        kind="paired",
        share=within(relative, low, high),
        cases=effective_cases(np.minimum(counts, feature.series.searches))[..., None],
        odds=1.2,
        slack=0,
        low=low,
        high=high,
        sketches=relative,
        learned=within(relative, *_beyond(cuts, cuts)),
        weights=counts,
        ignored=_IGNORED if feature.is_price else _MOST_LISTINGS,
        levels=None if feature.is_price else log_moments(relative)[0],
    )


def _stray_prices(feature: FeatureSeries) -> Probe:
    """A stay's total hides among nightly prices, but not among those of its own listing."""
    compared, stray, cases = feature.series.by_segment(lambda p: p.strays, 3).transpose(2, 0, 1)
    cases = np.where(stray > 0, compared * ratio(effective_cases(cases), stray), compared)
    return _plain("stray", ratio(stray, compared), cases, compared, slack=0.003)


def _plain(kind: Kind, share: Floats, cases: Floats, weights: Floats, slack: float) -> Probe:
    nothing = np.full((share.shape[1], 1), np.nan)
    return Probe(
        kind, share[..., None], cases[..., None], 3, slack, nothing, nothing, weights=weights
    )


def _equal_to(values: Floats, feature: FeatureSeries, odds: float, slack: float) -> Probe:
    share = within(feature.sketches, values, values)
    return Probe("spike", share, _cases(feature), odds, slack, values, values, feature.sketches)


def _cases(feature: FeatureSeries) -> Floats:
    return (feature.cases * feature.present)[..., None]


def _beyond(floors: Floats, ceilings: Floats) -> tuple[Floats, Floats]:
    """The intervals strictly below each floor, then those strictly above each ceiling."""
    bottom, top = np.full_like(floors, -np.inf), np.full_like(ceilings, np.inf)
    below, above = np.nextafter(floors, bottom), np.nextafter(ceilings, top)
    return np.hstack([bottom, above]), np.hstack([below, top])


def _repeated(feature: FeatureSeries, count: int) -> Floats:
    """The values that the most cases ever shared on one day, for each segment."""
    of_cells = _cases(feature)[..., 0]
    points = feature.sketches[of_cells > 0]
    ends = np.ones(points.shape, bool)
    ends[..., :-1] = points[..., 1:] != points[..., :-1]
    last = np.flatnonzero(ends)
    cases = (np.diff(last, prepend=-1) - 1) * of_cells[of_cells > 0][last // POINTS]
    values = points.ravel()[last[cases > 0]][np.argsort(-cases[cases > 0], kind="stable")]
    first = np.sort(np.unique(values, return_index=True)[1])[:count]
    return np.tile(values[first], (of_cells.shape[1], 1))


def _follows_the_calendar(feature: FeatureSeries) -> bool:
    """The month, the weekday or the time: it changes once a day at most, or is new every day."""
    days = feature.series.usable(feature.name) & (feature.present[:, 0] > 0)
    steps = feature.series.by_day(feature.own(lambda profile, at: profile.steps[at] > 1))
    sketches = feature.sketches[days & (feature.series.searches[:, 0] >= 30), 0]
    before, after, middle = sketches[:-1], sketches[1:], sketches[1:, POINTS // 2]
    few = ((np.diff(sketches) > 0).sum(axis=1) < 3).all()
    moved = few & ((after != before).mean(axis=1) > 0.5) | (middle > before[:, -1])
    return not steps[days].any() or (len(moved) > 2 and moved.mean() > 0.75)
