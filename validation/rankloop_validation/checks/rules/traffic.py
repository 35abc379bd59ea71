"""Rules on the number of searches: by day, by hour and by market. More than usual is no fault."""

from collections.abc import Iterator

import great_expectations.expectations as gxe
import numpy as np
import pandas as pd

from rankloop_core.records.decisions import TRAFFIC
from rankloop_core.wording import rounded_percent
from rankloop_validation.checks.expected import Expected, as_usual, measured
from rankloop_validation.checks.findings import Failure, when
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.statistics.expected_range import ShareSeries
from rankloop_validation.checks.statistics.likelihood_ratio import SITE_ALARM, effective_cases
from rankloop_validation.checks.statistics.seasonality import running_median, weekday_effect
from rankloop_validation.checks.statistics.sketches import Flags, Floats, median, ratio

_DAY_FALL = 1.45
_UNSEEN_WEEKDAY_FALL = 10
_PART_FALL = 5
_STRETCHES = np.array([(at, at + hours) for hours in (6, 12) for at in range(0, 25 - hours, 2)])
_STRETCH = "between {:02}:00 and {:02}:00 UTC"
_LARGE_MARKET = 0.2
_RARE = 1e-5
"""A count is judged as a share: so small a one, of so many more cases."""
_STEP = "Look for logs that have not arrived"


def check(series: ProfileSeries) -> Iterator[Expected]:
    """A short day is reported only if no lost hours or lost markets explain it."""
    hours, markets, days = _hours(series), _markets(series), _days(series)
    parts = [*(hours.failures or ()), *(markets.failures or ())]

    def is_unexplained(whole: Failure) -> bool:
        alike = [part for part in parts if part.overlaps(whole)]
        in_markets = sum(_shortfall(part) for part in alike if part.segment)
        return all(part.segment for part in alike) and in_markets < 2 / 3 * _shortfall(whole)

    yield days._replace(failures=list(filter(is_unexplained, days.failures or ())))
    yield from (hours, markets)


def any_rows(series: ProfileSeries) -> Iterator[Expected | str]:
    """The only check of a window without rows. A site that has never had any is merely new."""
    if series.is_new:
        yield "There are no logs yet, so nothing was checked."
        return
    days = series.dates(series.in_window)
    dates = f" {when(days)}" if days else ": all its days are excluded"
    advice = "Check the day and logs.path, and that the logs have arrived."
    cause = f"The window has no rows{dates}."
    failure = Failure(check="volume", feature=TRAFFIC, cause=cause, advice=advice)
    expectation = gxe.ExpectColumnSumToBeBetween(
        column="observed", min_value=1, description="The window has rows."
    )
    table = measured(series, "Rows", series.rows[:, 0]) if days else pd.DataFrame({"observed": [0]})
    yield Expected(table, expectation, [failure])


def _shortfall(failure: Failure) -> float:
    """Searches that a bad day lacks."""
    assert failure.plot
    searches, bad = np.array(failure.plot.values, float), np.array(failure.plot.bad)
    return float(np.median(searches[~bad]) - searches[bad].mean()) if not bad.all() else 0


def _site_resets(series: ProfileSeries) -> Flags:
    """A small market that closes is no reason to learn the whole site's traffic anew."""
    begins = series.resets(TRAFFIC, by_markets=False)
    shares = ratio(series.searches, series.searches[:, :1])
    large = np.maximum.accumulate(shares, axis=0) > _LARGE_MARKET
    return np.asarray((begins & large).any(axis=1, keepdims=True) | begins[:, :1])


def _days(series: ProfileSeries) -> Expected:
    searches = series.searches[:, :1]
    begun = _begun(series)[:, :1] & series.usable(TRAFFIC)[:, None]
    logs = np.where(begun & (searches > 0), np.log(searches + 5), np.nan)
    rhythm = weekday_effect(logs, series.days)
    weekday = np.array([day.weekday() for day in series.days])
    weeks = np.bincount(weekday, ~np.isnan(logs[:, 0]), 7)[weekday, None]
    # Of fewer than three others, one busy day would pass for the weekday's effect.
    factor = np.exp(np.nan_to_num(np.where(weeks > 3, rhythm, np.minimum(rhythm, 0))))
    middle = max(float(np.median(searches[begun])), 1)
    # A rush must not raise the baseline, or the days after it would look short.
    level = np.where(begun, searches / factor, np.nan)
    learned = np.nan_to_num(np.fmin(level, 1.15 * _lasting(level) + 2 * np.sqrt(middle)))
    unit = _RARE / middle
    watched = ShareSeries(
        share=np.maximum(1 - unit * searches / factor, 0),
        cases=begun * factor * effective_cases(np.asarray(middle)) / _RARE,
        odds=np.where(np.isnan(rhythm), _UNSEEN_WEEKDAY_FALL, _DAY_FALL),
        learned=np.maximum(1 - unit * learned, 0),
        resets=_site_resets(series),
        alarm=SITE_ALARM,
    )
    judged, failures = series.judge(TRAFFIC, watched), []
    usual = (1 - judged.baseline) / unit * factor
    if (bad := judged.bad).any():
        found, expected = searches[bad].sum(), usual[bad].sum()
        plot = series.plot("Searches", searches[:, 0], bad[:, 0], expected / bad.sum())
        words = f"is {found:,.0f} searches", f", where {expected:,.0f} are usual", _STEP
        failures.append(series.failure("volume", TRAFFIC, 0, plot, found / expected, *words))
    observed = np.where(begun, searches, np.nan)
    table = measured(series, "Searches", observed, expected=usual.round(), evidence=judged.evidence)
    return as_usual("No day lacks its usual searches.", [table], SITE_ALARM, failures)


def _hours(series: ProfileSeries) -> Expected:
    """Hours without searches tell a lost part of the day from a quiet day."""
    hours, searches = series.by_day(lambda profile: profile.hours, 24), series.searches[:, :1]
    shares = ratio(np.stack([hours[:, a:b].sum(axis=1) for a, b in _STRETCHES], 1), searches)
    later = (np.cumsum(searches[:, 0] > 0) > 1)[:, None]  # logs may begin at any hour
    cases, resets = effective_cases(searches) * later, _site_resets(series)
    watched = ShareSeries(1 - shares, cases, _PART_FALL, resets=resets, alarm=SITE_ALARM)
    judged, failures = series.judge(TRAFFIC, watched), []
    bad, baseline = judged.bad, judged.baseline
    if bad.any():
        first = bad.any(axis=1).argmax()
        worst = (bad[first] * (1 - baseline[first] - 2 * shares[first])).argmax()
        stretch = _STRETCH.format(*_STRETCHES[worst])
        share, before = shares[:, worst], 1 - baseline[first, worst]
        days = np.asarray(bad.any(axis=1))
        plot = series.plot(f"Share of searches {stretch}", share, days, before)
        finding = f"has {rounded_percent(share[first])} of its searches {stretch}"
        words = finding, f", against {rounded_percent(before)} usually", _STEP
        failures.append(series.failure("volume", TRAFFIC, 0, plot, float(share[first]), *words))
    # The table has each day's stretch with the most evidence, or else with the greatest shortfall.
    doubt = judged.evidence + ratio(1 - baseline - shares, 1 - baseline) / 1e3
    shown = (np.arange(len(_STRETCHES)) == doubt.argmax(axis=1)[:, None]) & (cases > 0)
    table = measured(
        series,
        [f"Share of searches {_STRETCH.format(*ends)}" for ends in _STRETCHES],
        np.where(shown, shares, np.nan)[:, None],
        expected=1 - baseline[:, None],
        evidence=judged.evidence[:, None],
    )
    return as_usual("No part of a day lacks its usual searches.", [table], SITE_ALARM, failures)


def _markets(series: ProfileSeries) -> Expected:
    searches = series.searches
    shares = ratio(searches, searches[:, :1])
    typical = np.nan_to_num(median(np.where(searches > 0, searches, np.nan)))
    cases = searches[:, :1] * ratio(effective_cases(typical), typical) * _begun(series)
    lasting = np.nan_to_num(_lasting(np.where(cases > 0, shares, np.nan)))
    learned = np.minimum(shares, 2 * lasting + ratio(np.asarray(2.0), searches[:, :1]))
    watched = ShareSeries(
        share=1 - shares,
        cases=cases,
        odds=_PART_FALL,
        learned=1 - learned,
        resets=series.resets(TRAFFIC),
        alarm=SITE_ALARM,
    )
    judged, failures = series.judge(TRAFFIC, watched), []
    # A rush elsewhere lowers a market's share too.
    own = np.nan_to_num(_lasting(np.where(~judged.bad & (cases > 0), searches, np.nan)), nan=np.inf)
    judged, usual = judged.only(searches < own / 3), (1 - judged.baseline) * searches[:, :1]
    for segment in np.flatnonzero(judged.bad[:, 1:].any(axis=0)) + 1:
        days = judged.bad[:, segment]
        found, expected = searches[days, segment].sum(), usual[days, segment].sum()
        plot = series.plot("Searches", searches[:, segment], days, expected / days.sum())
        step = f"{_STEP}, or for a new name of the market"
        words = f"is {found:,.0f} searches", f", where {expected:,.0f} are usual", step
        size = found / expected
        failures.append(series.failure("volume", TRAFFIC, int(segment), plot, size, *words))
    observed = np.where((cases > 0) & (np.arange(cases.shape[1]) > 0), searches, np.nan)
    table = measured(series, "Searches", observed, expected=usual.round(), evidence=judged.evidence)
    return as_usual("No market lacks its usual searches.", [table], SITE_ALARM, failures)


def _begun(series: ProfileSeries) -> Flags:
    """A site or a market has begun once it reaches half the traffic of its first week."""
    searches = series.searches
    age = np.cumsum(np.cumsum(searches, axis=0) > 0, axis=0)
    first_week = median(np.where((age > 0) & (age <= 7), searches, np.nan))
    return np.asarray(np.cumsum((searches > 0) & (searches >= first_week / 2), axis=0) > 0)


def _lasting(values: Floats) -> Floats:
    """The level that has held for most of the last two weeks."""
    weeks = running_median(values)
    return np.asarray(np.fmin(weeks, weeks[np.maximum(np.arange(len(weeks)) - 7, 0)]))
