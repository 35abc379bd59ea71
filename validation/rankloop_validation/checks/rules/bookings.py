"""Rules on bookings: that none are lost or doubled."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rankloop_core.wording import rounded_percent
from rankloop_validation.checks.findings import Failure
from rankloop_validation.checks.series.ordering import is_reordered
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.statistics.expected_range import ShareSeries, without_contamination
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
# Even at one booking in a hundred searches, so many without one is no accident.
_SEARCHES_WITH_A_BOOKING = 1_000
_STEP = "Check how bookings are joined to the logs"


def bookings(series: ProfileSeries) -> Iterator[Failure]:
    """One fault trips several of the rules, and only the first to find it is reported."""
    counts = series.by_segment(lambda profile: profile.bookings, 3)
    labelled = _labelled(series, counts[:, 0, 0])
    told: list[Failure] = []
    for failure in (
        *_all_or_none(series, counts[:, 0, 0], labelled),
        *_rate(series, counts[..., 0], series.searches, labelled),
        *_pairs(series, counts[:, :1, 1], counts[:, :1, 2]),
        *_first_bookings(series),
        *_in_the_control(series),
    ):
        if not any(
            one.overlaps(failure) and one.segment in (None, failure.segment) for one in told
        ):
            told.append(failure)
    yield from told


def _labelled(series: ProfileSeries, booked: Floats) -> Flags:
    """A waiting day has had time enough too, if a later one has its usual bookings already."""
    old = np.array([day not in series.window.waiting for day in series.days], bool)
    searches = series.searches[:, 0]
    baseline = ratio(booked[old].sum(), searches[old].sum())
    complete = (baseline > 0) & (booked - 2 * np.sqrt(booked) > 0.85 * baseline * searches)
    return np.asarray(old | (np.cumsum(complete[::-1])[::-1] > 0))


def _all_or_none(series: ProfileSeries, booked: Floats, labelled: Flags) -> Iterator[Failure]:
    name, rows, searches = series.recipe.goal_column, series.rows, series.searches
    days = series.unaccepted(name) & (rows[:, 0] > 0)
    every, none = days & (booked == rows[:, 0]), days & labelled
    if (rows - searches)[every, 0].sum() >= 30:
        bad, finding = every, f"is true in all {rows[every, 0].sum():,.0f} rows"
    elif not booked[none].any() and searches[none, 0].sum() >= _SEARCHES_WITH_A_BOOKING:
        bad, finding = none, f"is never true in {searches[none, 0].sum():,.0f} searches"
    else:
        return
    plot = series.plot("Bookings", booked, bad)
    yield series.failure("labels", name, 0, plot, booked[bad].sum(), finding, "", _STEP)


def _rate(
    series: ProfileSeries, booked: Floats, searches: Floats, labelled: Flags
) -> Iterator[Failure]:
    """Bookings a search, on the site and then in each market. Too many is a fault on any day."""
    name, rate = series.recipe.goal_column, ratio(booked, searches)
    share, cases = np.minimum(_RARE * rate, 1), effective_cases(searches) / _RARE
    segments = rate.shape[1]
    in_market = np.arange(segments) > 0
    watched = ShareSeries(
        share=np.hstack([1 - share, share]),
        cases=np.hstack([cases * labelled[:, None], cases]),
        odds=np.hstack([np.where(in_market, _MARKET_FACTOR, site) for site in (_FALL, _RISE)]),
        resets=np.tile(series.resets(name)[:, :segments], 2),
        alarm=SITE_ALARM,
    )

    def judge(barred: Flags) -> tuple[Flags, Floats]:
        """Where a new ranker has moved the rate, its baseline is learned anew."""
        resets = np.array(watched.resets)
        for _ in range(_MAX_RANKERS):
            bad, baseline = series.judge(name, replace(watched, barred=barred, resets=resets))
            baseline[:, :segments] = 1 - baseline[:, :segments]
            usual = np.where(watched.cases > 0, baseline / _RARE, np.nan)
            moved = [
                (days, at % segments)
                for at in np.flatnonzero(bad.any(axis=0))
                for days in [_first_stretch(bad[:, at], watched.cases[:, at] > 0)]
                if _is_of_a_ranker(series, days, rate[:, at % segments], usual[:, at])
            ]
            if not moved:
                break
            for days, segment in moved:
                edges = np.flatnonzero(np.diff(days, prepend=False))[[0, -1]]
                resets[edges[:, None], [segment, segment + segments]] = True
        return bad, baseline

    bad, baseline = without_contamination(judge, len(rate))
    for at in sorted(np.flatnonzero(bad.any(axis=0)), key=lambda at: at % segments):
        own, segment = bad[:, at], int(at % segments)
        before = float(baseline[own.argmax(), at] / _RARE)
        found, among = booked[own, segment].sum(), searches[own, segment].sum()
        values = np.where(watched.cases[:, at] > 0, rate[:, segment], np.nan)
        plot = series.plot("Bookings a search", values, own, before)
        finding = f"is true {found:,.0f} times in {among:,.0f} searches"
        words = finding, f", where {before * among:,.0f} are usual", _STEP
        yield series.failure("labels", name, segment, plot, found / max(before * among, 1), *words)


def _first_stretch(bad: Flags, judged: Flags) -> Flags:
    begun = bad.cumsum() > 0
    return np.asarray(begun & ((begun & judged & ~bad).cumsum() == 0))


def _is_of_a_ranker(series: ProfileSeries, days: Flags, rate: Floats, usual: Floats) -> bool:
    """Whether another ranker has ordered the pages of these days, and can have had this effect.

    It may raise the rate. It may lower it to what an earlier ranker or the control had, as a
    rollback does, or further if the control keeps its own.
    """
    first, others = days.argmax(), ~days & (usual > 0) & series.usable(_label(series))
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


def _label(series: ProfileSeries) -> str:
    return series.recipe.goal_column


def _in_the_control(series: ProfileSeries) -> Iterator[Failure]:
    """A better ranker can make up for lost bookings among all searches, but not there."""
    if control := series.control:
        booked = control.by_segment(lambda profile: profile.bookings[:, 0])
        labelled = ~control.on(control.window.waiting)
        yield from (
            one.of_the_control() for one in _rate(control, booked, control.searches, labelled)
        )


def _pairs(series: ProfileSeries, booked: Floats, twice: Floats) -> Iterator[Failure]:
    """A join that doubles bookings shows here long before it does in their rate."""
    name, share = series.recipe.goal_column, ratio(twice, booked)
    resets = series.resets(name)[:, :1]
    watched = ShareSeries(share, effective_cases(booked), odds=4, slack=0.1, resets=resets)
    bad, baseline = series.judge(name, watched)
    if bad.any():
        found, before = twice[bad].sum() / booked[bad].sum(), float(baseline[bad][0])
        plot = series.plot("Share of booked searches", share[:, 0], bad[:, 0], before)
        finding = f"is true twice or more in {rounded_percent(found)} of booked searches"
        words = finding, f", against {rounded_percent(before)} usually", _STEP
        yield series.failure("labels", name, 0, plot, found, *words)


def _first_bookings(series: ProfileSeries) -> Iterator[Failure]:
    """A waiting day's bookings are not all in, so it is compared with other days at its age."""
    if series.window.waiting and series.day in series.first_bookings:
        counts = np.array([series.first_bookings.get(day, (0, 0)) for day in series.days], float)
        found = _rate(series, counts[:, :1], counts[:, 1:], counts[:, 1] > 0)
        yield from (
            failure
            for failure in found
            if failure.last_day == series.day and (failure.size or 0) < 1
        )
