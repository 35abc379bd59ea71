"""Rules on bookings: that none are lost or doubled."""

from collections.abc import Iterator

import great_expectations.expectations as gxe
import numpy as np

from rankloop_core.wording import rounded_percent
from rankloop_validation.checks.expected import Expected, as_usual, measured, untold
from rankloop_validation.checks.series.booking_rates import judge_rates
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.statistics.expected_range import Judged, ShareSeries
from rankloop_validation.checks.statistics.likelihood_ratio import (
    ALARM,
    SITE_ALARM,
    effective_cases,
)
from rankloop_validation.checks.statistics.sketches import Flags, Floats, ratio

# Even at one booking in a hundred searches, so many without one is no accident.
_SEARCHES_WITH_A_BOOKING = 1_000
_OTHER_ROWS = 30


def check(series: ProfileSeries) -> Iterator[Expected]:
    """On a site with clicks alone, a click takes the place of a booking."""
    counts = series.by_segment(lambda profile: profile.bookings, 3)
    booked, labelled = counts[..., 0], _labelled(series, counts[:, 0, 0])
    rates = judge_rates(series, booked, series.searches, labelled)
    found = (
        *_none(series, booked[:, 0], labelled),
        *_all(series, booked[:, 0]),
        _rate(series, booked, series.searches, rates, "are neither lost nor doubled"),
        _pairs(series, counts[:, :1, 1], counts[:, :1, 2]),
        *_first_bookings(series),
        *_in_the_control(series),
    )
    yield from untold(found)


def _labelled(series: ProfileSeries, booked: Floats) -> Flags:
    """A waiting day has had time enough too, if a later one has its usual bookings already."""
    old, searches = ~series.on(series.window.waiting), series.searches[:, 0]
    baseline = ratio(booked[old].sum(), searches[old].sum())
    complete = (baseline > 0) & (booked - 2 * np.sqrt(booked) > 0.85 * baseline * searches)
    return np.asarray(old | (np.cumsum(complete[::-1])[::-1] > 0))


def _noun(series: ProfileSeries) -> str:
    return f"{series.recipe.goal.capitalize()}s"


def _step(series: ProfileSeries) -> str:
    return f"Check how {series.recipe.goal}s are joined to the logs"


def _none(series: ProfileSeries, booked: Floats, labelled: Flags) -> Iterator[Expected]:
    name, noun = series.recipe.goal_column, _noun(series)
    days = series.unaccepted(name) & (series.rows[:, 0] > 0) & labelled
    if (searches := series.searches[days, 0].sum()) >= _SEARCHES_WITH_A_BOOKING:
        hint = '. If the site has clicks alone, set logs.goal = "click"'
        step = _step(series) + hint * (series.recipe.goal == "booking")
        words = f"is never true in {searches:,.0f} searches", "", step
        failure = series.failure("labels", name, 0, series.plot(noun, booked, days), 0, *words)
        expectation = gxe.ExpectColumnSumToBeBetween(
            column="observed", min_value=1, description=f"{noun} are logged."
        )
        table = measured(series, noun, np.where(days, booked, np.nan))
        yield Expected(table, expectation, [] if booked[days].any() else [failure])


def _all(series: ProfileSeries, booked: Floats) -> Iterator[Expected]:
    """A day of a few searches with one result each may well have them all booked."""
    name, rows = series.recipe.goal_column, series.rows[:, 0]
    days = series.unaccepted(name) & (rows > 0)
    every, failures = days & (booked == rows), []
    if (rows - series.searches[:, 0])[every].sum() < _OTHER_ROWS:
        days &= ~every
    else:
        words = f"is true in all {rows[every].sum():,.0f} rows", "", _step(series)
        plot = series.plot(_noun(series), booked, every)
        failures.append(series.failure("labels", name, 0, plot, booked[every].sum(), *words))
    expectation = gxe.ExpectColumnValuesToBeBetween(
        column="observed", max_value=1, strict_max=True, description=f"{name} is not always true."
    )
    table = measured(series, "Share of rows", np.where(days, ratio(booked, rows), np.nan))
    yield Expected(table, expectation, failures)


def _rate(
    series: ProfileSeries, booked: Floats, searches: Floats, judged: Judged, claim: str
) -> Expected:
    """On the site, and then in each market."""
    name, rate, label = (
        series.recipe.goal_column,
        ratio(booked, searches),
        f"{_noun(series)} a search",
    )
    failures = []
    for segment, side in np.argwhere(judged.bad.any(axis=0)).tolist():
        days, usual = judged.bad[:, segment, side], judged.baseline[:, segment, side]
        before = float(usual[days.argmax()])
        found, among = booked[days, segment].sum(), searches[days, segment].sum()
        plot = series.plot(label, np.where(np.isnan(usual), np.nan, rate[:, segment]), days, before)
        finding = f"is true {found:,.0f} times in {among:,.0f} searches"
        words = finding, f", where {before * among:,.0f} are usual", _step(series)
        size = found / max(before * among, 1)
        failures.append(series.failure("labels", name, segment, plot, size, *words))
    rose = judged.evidence[..., 1] > judged.evidence[..., 0]
    table = measured(
        series,
        label,
        np.where(searches > 0, rate, np.nan),
        expected=np.where(rose, judged.baseline[..., 1], judged.baseline[..., 0]),
        evidence=judged.evidence.max(axis=2),
    )
    return as_usual(f"{_noun(series)} {claim}.", [table], SITE_ALARM, failures)


def _pairs(series: ProfileSeries, booked: Floats, twice: Floats) -> Expected:
    """A join that doubles bookings shows here long before it does in their rate."""
    name, share, goal = series.recipe.goal_column, ratio(twice, booked), series.recipe.goal
    resets = series.resets(name)[:, :1]
    watched = ShareSeries(share, effective_cases(booked), odds=4, slack=0.1, resets=resets)
    judged, label, failures = series.judge(name, watched), "Share with a second one", []
    if (bad := judged.bad).any():
        found, before = twice[bad].sum() / booked[bad].sum(), float(judged.baseline[bad][0])
        plot = series.plot(label, share[:, 0], bad[:, 0], before)
        finding = f"is true twice or more in {rounded_percent(found)} of searches with a {goal}"
        words = finding, f", against {rounded_percent(before)} usually", _step(series)
        failures.append(series.failure("labels", name, 0, plot, found, *words))
    observed = np.where(booked > 0, share, np.nan)
    table = measured(series, label, observed, expected=judged.baseline, evidence=judged.evidence)
    return as_usual(f"{_noun(series)} come in pairs no more than usual.", [table], ALARM, failures)


def _first_bookings(series: ProfileSeries) -> Iterator[Expected]:
    """A waiting day's bookings are not all in, so it is compared with other days at its age."""
    if series.window.waiting and series.day in series.first_bookings:
        counts = np.array([series.first_bookings.get(day, (0, 0)) for day in series.days], float)
        booked, searches = counts[:, :1], counts[:, 1:]
        judged = judge_rates(series, booked, searches, counts[:, 1] > 0)
        lacking_today = judged.bad[series.on([series.day])].any(axis=0) & np.array([True, False])
        claim = "of the run's own day are as many as other days had at that age"
        yield _rate(series, booked, searches, judged.only(lacking_today), claim)


def _in_the_control(series: ProfileSeries) -> Iterator[Expected]:
    """A better ranker can make up for lost bookings among all searches, but not there."""
    if control := series.control:
        booked = control.by_segment(lambda profile: profile.bookings[:, 0])
        judged = judge_rates(control, booked, control.searches, ~control.on(control.window.waiting))
        found = _rate(control, booked, control.searches, judged, "are as usual in the control")
        yield found._replace(failures=[one.of_the_control() for one in found.failures or ()])
