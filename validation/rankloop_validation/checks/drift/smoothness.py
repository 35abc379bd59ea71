"""Spikes and second humps that have been there all along, so that no day is unusual for them.

Real data has many: zero for "none", dear and cheap markets. So they are noted, and fail only where
no honest reading is left.
"""

import re
from dataclasses import dataclass

import numpy as np

from rankloop_core.config.columns import ENGINE_INPUTS
from rankloop_core.wording import rounded_percent
from rankloop_validation.checks.expected import Expected, between, measured
from rankloop_validation.checks.series.feature_series import FeatureSeries
from rankloop_validation.checks.statistics.sketches import (
    POINTS,
    Flags,
    Floats,
    is_continuous,
    pooled,
    within,
)

_GAP_IN_IQRS = 1.2
_SPIKE_POINTS = 7
_MIN_CASES = 10
_PRICE_FACTOR = 15
"""A market's prices differ by up to ten times. A month has 30 nights, and a dollar 100 cents."""


@dataclass(frozen=True)
class Bump:
    low: float
    high: float
    share: float
    middle: float
    rest: float
    """The medians of the bump and of the other values."""

    @property
    def factor(self) -> float:
        return abs(self.middle / self.rest) if self.middle and self.rest else 1

    @property
    def is_sentinel(self) -> bool:
        return self.low == self.high and bool(re.fullmatch(r"-?9{3,}", f"{self.low:.0f}"))

    def __str__(self) -> str:
        shape = "a spike at" if self.low == self.high else "a second hump at about"
        return f"{shape} {self.middle:.5g} in {rounded_percent(self.share)} of rows"


def bump_of(points: Floats) -> Bump | None:
    """In a sketch: values set apart from the rest by a gap, or else one that is far too common.

    >>> from rankloop_validation.checks.statistics.sketches import sketch
    >>> prices = np.exp(np.random.default_rng(0).normal(4.6, 0.5, 10_000))
    >>> bump_of(sketch(prices)), bump_of(sketch(prices.round(-1))), bump_of(sketch(prices // 50))
    (None, None, None)
    >>> print(bump_of(sketch(np.append(prices, [9999] * 300))))
    a spike at 9999 in 3.1% of rows
    """
    if np.isnan(points).any() or not points.any():
        return None
    scaled = np.arcsinh(points / (0.1 * np.median(np.abs(points[points != 0]))))  # like a logarithm
    split = 2 + int(np.diff(scaled)[1:-1].argmax())
    apart = np.arange(POINTS) < split if split < POINTS / 2 else np.arange(POINTS) >= split
    spread = np.subtract(*np.quantile(scaled[~apart], [0.75, 0.25]))
    if scaled[split] - scaled[split - 1] > _GAP_IN_IQRS * spread:
        bump = _bump(points, apart)
        if bump.is_sentinel or len(np.unique(points[~apart])) > np.count_nonzero(~apart) / 3:
            return bump
    values, counts = np.unique(points, return_counts=True)
    value = values[counts.argmax()]
    is_round = value > 0 and (value % 5 == 0 or value % 10 == 9)
    if is_continuous(points) and counts.max() >= _SPIKE_POINTS and not is_round:
        return _bump(points, points == value)
    return None


def persistent_bump(feature: FeatureSeries) -> Expected | str | None:
    """One that no data should have, a note or nothing."""
    series, location = feature.series, feature.series.recipe.features.location
    days = series.unaccepted(feature.name) & (feature.present[:, 0] > 0)
    exempt = *series.recipe.checks.ranges, *ENGINE_INPUTS  # exploration brings up low ones
    if not feature.numeric or feature.name in exempt or not days.any():
        return None
    points = pooled(feature.sketches[:, :1], days)[0]
    if points[0] == points[-1] and feature.cases[days, 0].sum() >= _MIN_CASES:
        return f"{feature.name} is {points[0]:g} in all or nearly all rows."
    if feature.is_price and (failure := _mixed_prices(feature, days)):
        return failure
    bump = bump_of(points)
    if bump is None or (location and feature.name in location.coordinates and not bump.is_sentinel):
        return None
    shares, weights = _shares(feature.sketches, bump), feature.present * days[:, None]
    rows = shares * series.rows * weights
    if (shares * feature.cases * weights)[:, 0].sum() < _MIN_CASES:
        return None
    if (rows * _accepted(feature))[:, 1:].sum() > 0.8 * rows[:, 0].sum():
        return None
    sources = np.flatnonzero(rows[:, 1:].sum(axis=0) > 0.8 * rows[:, 0].sum()) + 1
    is_local = (
        len(sources) and series.rows[days, sources[0]].sum() < 0.8 * series.rows[days, 0].sum()
    )
    segment = int(sources[0]) if is_local else 0
    if bump.is_sentinel:
        advice = "If it stands for missing, list it in logs.null"
        return _failure(feature, bump, segment, days, shares[:, 0], points, advice)
    source = f", from market {series.market(segment)}" if segment else ""
    return f"{feature.name} has {bump}{source}. The rest is about {bump.rest:.5g}."


def _mixed_prices(feature: FeatureSeries, days: Flags) -> Expected | None:
    """Two units among the prices of one market. Whole markets may differ, as euros and yen do."""
    series, found = feature.series, []
    judged = days[:, None] & ~_accepted(feature)
    for segment in range(len(series.logged_markets) > 1, len(series.markets) + 1):
        points = pooled(feature.sketches[:, [segment]], judged[:, segment])[0]
        bump = bump_of(points)
        if bump and not bump.is_sentinel and not 1 / _PRICE_FACTOR < bump.factor < _PRICE_FACTOR:
            shares, listed = (
                _shares(s, bump)[:, segment] for s in (feature.sketches, feature.listed)
            )
            cases = (feature.cases * feature.present * judged)[:, segment]
            is_wide = listed @ cases > shares @ cases / 4  # else a palace or two, often shown
            if is_wide and not _came_later(feature, segment, shares):
                found.append((shares @ cases, segment, bump, shares, points))
    if sum(one[0] for one in found) < _MIN_CASES:
        return None
    _, segment, bump, shares, points = max(found, key=lambda one: one[0])
    advice = "Check its currency and unit upstream"
    if not series.recipe.logs.columns.market:
        advice += "; if each market has its own currency, set logs.columns.market"
    where = segment if len(found) == 1 else 0
    return _failure(feature, bump, where, judged[:, segment], shares, points, advice)


def _came_later(feature: FeatureSeries, segment: int, shares: Floats) -> bool:
    """Then the drift rules have judged it, which know cents from cheap listings newly shown."""
    cases = (feature.cases * feature.present)[:, segment] * feature.series.usable(feature.name)
    typical = float(np.average(shares, weights=cases))
    first = cases * (cases.cumsum() - cases < _MIN_CASES / max(typical, 1 / POINTS))
    return bool(np.average(shares, weights=first) < typical / 4)


def _accepted(feature: FeatureSeries) -> Flags:
    """(days, segments) from the day on which a change was accepted there."""
    accepted = np.cumsum(feature.series.resets(feature.name), axis=0) > 0
    return np.asarray(accepted & (np.arange(accepted.shape[1]) > 0))


def _shares(sketches: Floats, bump: Bump) -> Floats:
    column = np.ones((sketches.shape[1], 1))
    return within(sketches, bump.low * column, bump.high * column)[..., 0]


def _failure(
    feature: FeatureSeries,
    bump: Bump,
    segment: int,
    days: Flags,
    shares: Floats,
    points: Floats,
    advice: str,
) -> Expected:
    plot = feature.series.plot("Share of rows", shares, days & (shares > 0))
    plot = plot.model_copy(update={"shapes": {"All days": tuple(points.tolist())}})
    words = f"has {bump}", f", where the rest is about {bump.rest:.5g}", advice
    failure = feature.series.failure("smoothness", feature.name, segment, plot, bump.share, *words)
    measure = f"Share from {bump.low:.5g} to {bump.high:.5g}"
    table = measured(feature.series, measure, np.where(days, shares, np.nan), expected=0)
    claim = "has no value that stands for missing" if bump.is_sentinel else "has one unit"
    return between(
        f"{feature.name} {claim}.", table.assign(market=failure.segment), [failure], high=0
    )


def _bump(points: Floats, where: Flags) -> Bump:
    own, rest = points[where], points[~where]
    middles = float(np.median(own)), float(np.median(rest))
    return Bump(float(own[0]), float(own[-1]), len(own) / POINTS, *middles)
