"""Rules on the number of searches: by day, by hour and by market. More than usual is no fault."""

from collections.abc import Iterator

import numpy as np

from rankloop_core.records.decisions import TRAFFIC
from rankloop_core.wording import rounded_percent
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
_LARGE_MARKET = 0.2
_RARE = 1e-5
"""A count is judged as a share: so small a one, of so many more cases."""
_STEP = "Look for logs that have not arrived"


def traffic(series: ProfileSeries) -> Iterator[Failure]:
    """A short day is reported only if no lost hours or lost markets explain it."""
    if not series.rows[series.in_window].any():
        if series.is_new:
            return
        days = series.dates(series.in_window)
        dates = f" {when(days)}" if days else ": all its days are excluded"
        advice = "Check the day and logs.path, and that the logs have arrived."
        yield Failure(
            check="volume", feature=TRAFFIC, cause=f"The window has no rows{dates}.", advice=advice
        )
        return
    parts = [*_hours(series), *_markets(series)]
    yield from parts
    for whole in _days(series):
        alike = [part for part in parts if part.overlaps(whole)]
        in_markets = sum(_shortfall(part) for part in alike if part.segment)
        if all(part.segment for part in alike) and in_markets < 2 / 3 * _shortfall(whole):
            yield whole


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


def _days(series: ProfileSeries) -> Iterator[Failure]:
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
    bad, baseline = series.judge(TRAFFIC, watched)
    if bad.any():
        found, expected = searches[bad].sum(), ((1 - baseline) / unit * factor)[bad].sum()
        plot = series.plot("Searches", searches[:, 0], bad[:, 0], expected / bad.sum())
        words = f"is {found:,.0f} searches", f", where {expected:,.0f} are usual", _STEP
        yield series.failure("volume", TRAFFIC, 0, plot, found / expected, *words)


def _hours(series: ProfileSeries) -> Iterator[Failure]:
    """Hours without searches tell a lost part of the day from a quiet day."""
    hours, searches = series.by_day(lambda profile: profile.hours, 24), series.searches[:, :1]
    shares = ratio(np.stack([hours[:, a:b].sum(axis=1) for a, b in _STRETCHES], 1), searches)
    later = (np.cumsum(searches[:, 0] > 0) > 1)[:, None]  # logs may begin at any hour
    cases, resets = effective_cases(searches) * later, _site_resets(series)
    watched = ShareSeries(1 - shares, cases, _PART_FALL, resets=resets, alarm=SITE_ALARM)
    bad, baseline = series.judge(TRAFFIC, watched)
    if bad.any():
        first = bad.any(axis=1).argmax()
        worst = (bad[first] * (1 - baseline[first] - 2 * shares[first])).argmax()
        stretch = "between {:02}:00 and {:02}:00 UTC".format(*_STRETCHES[worst])
        share, before = shares[:, worst], 1 - baseline[first, worst]
        days = np.asarray(bad.any(axis=1))
        plot = series.plot(f"Share of searches {stretch}", share, days, before)
        finding = f"has {rounded_percent(share[first])} of its searches {stretch}"
        words = finding, f", against {rounded_percent(before)} usually", _STEP
        yield series.failure("volume", TRAFFIC, 0, plot, float(share[first]), *words)


def _markets(series: ProfileSeries) -> Iterator[Failure]:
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
    bad, baseline = series.judge(TRAFFIC, watched)
    # A rush elsewhere lowers a market's share too.
    own = np.nan_to_num(_lasting(np.where(~bad & (cases > 0), searches, np.nan)), nan=np.inf)
    bad &= searches < own / 3
    for segment in np.flatnonzero(bad[:, 1:].any(axis=0)) + 1:
        days = bad[:, segment]
        found = searches[days, segment].sum()
        expected = ((1 - baseline[:, segment]) * searches[:, 0])[days].sum()
        plot = series.plot("Searches", searches[:, segment], days, expected / days.sum())
        step = f"{_STEP}, or for a new name of the market"
        words = f"is {found:,.0f} searches", f", where {expected:,.0f} are usual", step
        yield series.failure("volume", TRAFFIC, int(segment), plot, found / expected, *words)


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
