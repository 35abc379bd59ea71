"""Rules on bookings: that none are lost or doubled, and that no feature gives them away."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rankloop_validation.checks.findings import Failure, percent
from rankloop_validation.checks.history import History, independent
from rankloop_validation.checks.leaks import blatant_leak
from rankloop_validation.checks.profile import LEAKS, Flags, Floats, checked_features, ratio
from rankloop_validation.checks.track import Track
from rankloop_validation.checks.usual import SITE_ALARM, Series, settled

_FALL = 1.4
_RISE = 1.5
_MARKET_FACTOR = 3
_RARE = 1e-4
"""A rate is judged as a share: so small a one, of so many more cases."""
# Even at one booking in a hundred searches, so many without one is no accident.
_SEARCHES_WITH_A_BOOKING = 1_000
_STEP = "Check how bookings are joined to the logs"


def bookings(history: History) -> Iterator[Failure]:
    counts = history.by_segment(lambda profile: profile.bookings, 3)
    labelled = _labelled(history, counts[:, 0, 0])
    told: list[Failure] = []
    for failure in (
        *_all_or_none(history, counts[:, 0, 0], labelled),
        *_rate(history, counts[..., 0], history.searches, labelled),
        *_pairs(history, counts[:, :1, 1], counts[:, :1, 2]),
        *_first_bookings(history),
    ):
        if not any(
            one.overlaps(failure) and one.segment in (None, failure.segment) for one in told
        ):
            told.append(failure)
    yield from told


def leaks(history: History) -> Iterator[Failure]:
    for name in checked_features(history.recipe).names:
        counts = Track(history, name).leaks
        shares, step = ratio(counts[:, 1:], counts[:, :1]), "Log it as it was before the search"
        resets = history.resets(name, by_markets=False)[:, :1]
        series = Series(shares, independent(counts[:, :1]), odds=4, slack=0.1, resets=resets)
        bad, usual = history.judge(name, series)
        days = history.unaccepted(name) & (counts[:, 0] > 0)
        if bad.any():
            way = int((bad * (shares - usual)).sum(axis=0).argmax())
            days, before = bad[:, way], float(usual[bad[:, way].argmax(), way])
            total = counts[days].sum(axis=0)
            contrast = (
                f": in {percent(total[1 + way] / total[0])} of {total[0]:,.0f} bookings, the "
                f"booked row's value is {LEAKS[way]}, against {percent(before)} usually"
            )
        elif leak := blatant_leak(total := counts[days].sum(axis=0)):
            way, contrast = int(total[1:].argmax()), f": {leak}"
            step += ", or take it out of [features]"
        else:
            continue
        values = np.where(counts[:, 0] > 0, shares[:, way], np.nan)
        plot = history.plot("Share of bookings that it singles out", values, days)
        size = total[1 + way] / total[0]
        yield history.failure("leak", name, 0, plot, size, "gives the label away", contrast, step)


def _labelled(history: History, booked: Floats) -> Flags:
    """A waiting day has had time enough too, if a later one has its usual bookings already."""
    old = np.array([day not in history.window.waiting for day in history.days], bool)
    searches = history.searches[:, 0]
    usual = ratio(booked[old].sum(), searches[old].sum())
    complete = (usual > 0) & (booked - 2 * np.sqrt(booked) > 0.85 * usual * searches)
    return np.asarray(old | (np.cumsum(complete[::-1])[::-1] > 0))


def _all_or_none(history: History, booked: Floats, labelled: Flags) -> Iterator[Failure]:
    name, rows, searches = history.recipe.logs.columns.booked, history.rows, history.searches
    days = history.unaccepted(name) & (rows[:, 0] > 0)
    every, none = days & (booked == rows[:, 0]), days & labelled
    if (rows - searches)[every, 0].sum() >= 30:
        bad, finding = every, f"is true in all {rows[every, 0].sum():,.0f} rows"
    elif not booked[none].any() and searches[none, 0].sum() >= _SEARCHES_WITH_A_BOOKING:
        bad, finding = none, f"is never true in {searches[none, 0].sum():,.0f} searches"
    else:
        return
    plot = history.plot("Bookings", booked, bad)
    yield history.failure("labels", name, 0, plot, booked[bad].sum(), finding, "", _STEP)


def _rate(history: History, booked: Floats, searches: Floats, labelled: Flags) -> Iterator[Failure]:
    """Bookings a search, on the site and then in each market. Too many is a fault on any day."""
    name, rate = history.recipe.logs.columns.booked, ratio(booked, searches)
    share, cases = np.minimum(_RARE * rate, 1), independent(searches) / _RARE
    segments = rate.shape[1]
    in_market = np.arange(segments) > 0
    series = Series(
        share=np.hstack([1 - share, share]),
        cases=np.hstack([cases * labelled[:, None], cases]),
        odds=np.hstack([np.where(in_market, _MARKET_FACTOR, site) for site in (_FALL, _RISE)]),
        resets=np.tile(history.resets(name)[:, :segments], 2),
        alarm=SITE_ALARM,
    )
    bad, usual = settled(lambda days: history.judge(name, replace(series, barred=days)), len(rate))
    usual[:, :segments] = 1 - usual[:, :segments]
    for at in sorted(np.flatnonzero(bad.any(axis=0)), key=lambda at: at % segments):
        own, segment = bad[:, at], int(at % segments)
        before = float(usual[own.argmax(), at] / _RARE)
        found, among = booked[own, segment].sum(), searches[own, segment].sum()
        values = np.where(series.cases[:, at] > 0, rate[:, segment], np.nan)
        plot = history.plot("Bookings a search", values, own, before)
        finding = f"is true {found:,.0f} times in {among:,.0f} searches"
        words = finding, f", where {before * among:,.0f} are usual", _STEP
        yield history.failure("labels", name, segment, plot, found / max(before * among, 1), *words)


def _pairs(history: History, booked: Floats, twice: Floats) -> Iterator[Failure]:
    """A join that doubles bookings shows here long before it does in their rate."""
    name, share = history.recipe.logs.columns.booked, ratio(twice, booked)
    resets = history.resets(name)[:, :1]
    series = Series(share, independent(booked), odds=4, slack=0.1, resets=resets)
    bad, usual = history.judge(name, series)
    if bad.any():
        found, before = twice[bad].sum() / booked[bad].sum(), float(usual[bad][0])
        plot = history.plot("Share of booked searches", share[:, 0], bad[:, 0], before)
        finding = f"is true twice or more in {percent(found)} of booked searches"
        words = finding, f", against {percent(before)} usually", _STEP
        yield history.failure("labels", name, 0, plot, found, *words)


def _first_bookings(history: History) -> Iterator[Failure]:
    """A waiting day's bookings are not all in, so it is compared with other days at its age."""
    if history.window.waiting and history.day in history.first_bookings:
        counts = np.array([history.first_bookings.get(day, (0, 0)) for day in history.days], float)
        found = _rate(history, counts[:, :1], counts[:, 1:], counts[:, 1] > 0)
        yield from (
            failure
            for failure in found
            if failure.last_day == history.day and (failure.size or 0) < 1
        )
