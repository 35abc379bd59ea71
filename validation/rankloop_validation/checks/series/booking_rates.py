"""Judges bookings a search, allowing for what a new ranker does to them."""

from dataclasses import replace

import numpy as np

from rankloop_validation.checks.series.ordering import is_reordered
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.statistics.expected_range import (
    Judged,
    ShareSeries,
    without_contamination,
)
from rankloop_validation.checks.statistics.likelihood_ratio import (
    SITE_ALARM,
    effective_cases,
    log_likelihood_ratio,
)
from rankloop_validation.checks.statistics.sketches import Flags, Floats, ratio

_FALL = 1.4
_RISE = 1.5
_MARKET_FACTOR = 3
_RANKER_FACTOR = 5
"""No ranker brings this many times the bookings of another."""
_MAX_RANKERS = 6
_RARE = 1e-4
"""A rate is judged as a share: so small a one, of so many more cases."""


def judge_rates(series: ProfileSeries, booked: Floats, searches: Floats, labelled: Flags) -> Judged:
    """(days, segments, 2): too few, then too many, which is a fault on any day.

    The baselines are rates, and NaN on the days that are not judged.
    """
    name, rate = series.recipe.goal_column, ratio(booked, searches)
    share, cases = np.minimum(_RARE * rate, 1), effective_cases(searches) / _RARE
    segments = rate.shape[1]
    in_market = np.arange(segments) > 0
    watched = ShareSeries(
        share=np.hstack([1 - share, share]),
        cases=np.hstack([cases * labelled[:, None], cases]),
        odds=np.hstack([np.where(in_market, _MARKET_FACTOR, site) for site in (_FALL, _RISE)]),
        alarm=SITE_ALARM,
    )

    def judge(barred: Flags) -> tuple[Flags, Judged]:
        """Where a new ranker has moved the rate, its baseline is learned anew."""
        resets = series.resets(name)[:, :segments]
        for _ in range(_MAX_RANKERS):
            found = series.judge(name, replace(watched, barred=barred, resets=np.tile(resets, 2)))
            shares = np.hstack([1 - found.baseline[:, :segments], found.baseline[:, segments:]])
            usual, known = np.where(watched.cases > 0, shares / _RARE, np.nan), resets.sum()
            for at in np.flatnonzero(found.bad.any(axis=0)):
                days = _first_stretch(found.bad[:, at], watched.cases[:, at] > 0)
                if _is_of_a_ranker(series, days, rate[:, at % segments], usual[:, at]):
                    resets[np.diff(days, prepend=False), at % segments] = True
            if resets.sum() == known:
                break
        return found.bad, replace(found, baseline=usual)

    found = without_contamination(judge, len(rate))[1]
    return found.each(lambda values: np.stack(np.hsplit(values, 2), axis=2))


def _first_stretch(bad: Flags, judged: Flags) -> Flags:
    begun = bad.cumsum() > 0
    return np.asarray(begun & ((begun & judged & ~bad).cumsum() == 0))


def _is_of_a_ranker(series: ProfileSeries, days: Flags, rate: Floats, usual: Floats) -> bool:
    """Whether another ranker has ordered the pages of these days, and can have had this effect.

    It may raise the rate. It may lower it to what an earlier ranker or the control had, as a
    rollback does, or further if the control keeps its own.
    """
    first, others = days.argmax(), ~days & (usual > 0) & series.usable(series.recipe.goal_column)
    earlier = others & (days.cumsum() == 0)
    near = earlier & (earlier[::-1].cumsum()[::-1] <= 7) if earlier.any() else others
    found = np.average(rate[days], weights=series.searches[days, 0])
    factor = found / max(usual[first], 1e-9)
    if not (1 / _RANKER_FACTOR < factor < _RANKER_FACTOR and is_reordered(series, near, days)):
        return False
    if factor > 1 or not earlier.any() or found > usual[earlier].min() / _FALL:
        return True
    if (control := series.control) is None:
        return False
    (booked, searches), (now, among) = (
        _totals(control, control.on(series.dates(own))) for own in (earlier, days)
    )
    site, of_control = ratio(*_totals(series, near)), ratio(booked, searches)
    lost = _RARE * of_control * factor
    is_spared = log_likelihood_ratio(
        _RARE * ratio(now, among), among / _RARE, lost, searches / _RARE
    )
    return bool(booked > 0 and (factor * site > of_control / _FALL or is_spared > SITE_ALARM / 2))


def _totals(series: ProfileSeries, days: Flags) -> tuple[Floats, Floats]:
    """Bookings and searches."""
    booked = series.by_day(lambda profile: profile.bookings[0, 0])
    return np.asarray(booked[days].sum()), np.asarray(series.searches[days, 0].sum())
