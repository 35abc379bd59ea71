"""Learns what is usual for many daily series at once, and finds the days that depart from it.

Every learned check is put as a share of so many independent cases, which may not rise much. A fall
is a rise of the rest, and a count is a tiny share of a huge number.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from rankloop_validation.checks.profile import Flags, Floats, median, ratio

ALARM = 15.0
"""The log likelihood ratio at which a series fails. Chance gives it about once in 50 million."""
SITE_ALARM = 10.0
"""The same for traffic and bookings, which are a few series and not thousands."""

_MEMORY_DAYS = 10
_MEMORY_CASES = 500
_SEED_DAYS = 7
_SPREADS = 4.5
_MAD_TO_SD = 1.4826
_MIN_DIFFERENCES = 6
_MAX_FAULTS = 4

T = TypeVar("T")


@dataclass(frozen=True)
class Series:
    """One row a day and one column a series, or what broadcasts to that."""

    share: Floats
    cases: Floats
    odds: Floats | float
    """The factor by which the share's odds may always rise."""
    slack: Floats | float = 0.0
    """The part of the remaining cases that may join the share besides."""
    learned: Floats | None = None
    """What a day teaches, if that is not `share`: a check with a margin learns without it."""
    resets: Flags | bool = False
    """The days from which what is usual is learned anew."""
    barred: Flags | bool = False
    """Days that are judged, but teach nothing."""
    alarm: float = ALARM


@dataclass(frozen=True)
class _Tolerance:
    odds: Floats
    slack: Floats
    habit: Floats
    """The part of the remaining cases that joins the share on that weekday."""

    def allowed(self, usual: Floats, day: int | slice = slice(None)) -> Floats:
        expected, odds = usual + self.habit[day] * (1 - usual), self.odds[day]
        raised = expected * odds / (1 - expected + expected * odds)
        return np.asarray(raised + self.slack[day] * (1 - raised))


def departures(series: Series, days: Sequence[date], passed: Flags) -> tuple[Flags, Floats]:
    """Which days of which series are bad, and what was usual before each.

    `passed` marks the days that an earlier run found sound. What is usual starts from those, or
    else from the middle of the first week, so that a bad first day is found too.
    """
    taught = series.share if series.learned is None else series.learned
    share, learned, cases, odds, slack, resets = np.broadcast_arrays(
        series.share, taught, series.cases, series.odds, series.slack, series.resets
    )
    teaches = ~np.reshape(series.barred, (-1, 1))
    bad, usual = np.zeros(share.shape, bool), np.zeros(share.shape)
    # Most series never leave what their lowest day allows, and need no closer look.
    lowest = np.where(cases > 0, learned, 1).min(axis=0, initial=1)
    floor = _Tolerance(odds, slack, np.zeros(1)).allowed(lowest)
    close = ((share > floor) & (cases > 0)).any(axis=0)
    if not close.any():
        return bad, usual
    share, learned, cases, odds, slack = (a[:, close] for a in (share, learned, cases, odds, slack))
    tolerance = _learned_tolerance(odds, slack, learned, share, cases, days)
    # A weekday that is always low must not lower what is allowed on the others.
    dips = np.fmax(-weekly(np.where(cases > 0, learned, np.nan), days), 0)
    learned = np.minimum(learned + dips, 1)
    epochs = np.cumsum(resets[:, close], axis=0)
    for epoch in np.unique(epochs):
        own = np.where(epochs == epoch, cases, 0)
        seed = _seed(learned, own * teaches, tolerance, passed)
        found, before = _walk(share, learned, own, tolerance, seed, teaches, series.alarm)
        bad[:, close] |= found
        usual[:, close] += np.where(epochs == epoch, before, 0)
    return bad, usual


def settled(judge: Callable[[Flags], tuple[Flags, T]], days: int) -> tuple[Flags, T]:
    """What `judge` finds once the days of each fault, earliest first, are barred in every series.

    A fault raises some shares and so lowers others. If those learned from it, they would fail the
    sound days after it.
    """
    barred = np.zeros(days, bool)
    for _ in range(_MAX_FAULTS):
        bad, rest = judge(barred)
        new = bad & ~barred[:, None]
        barred = barred | bad[:, new[new.any(axis=1).argmax()]].any(axis=1)
        if not (bad & ~barred[:, None]).any():
            break
    return bad, rest


def evidence(
    share: ArrayLike, cases: ArrayLike, allowed: ArrayLike, known_from: ArrayLike = 1e15
) -> Floats:
    """The log likelihood ratio for a share above `allowed`, itself known from so many cases.

    >>> evidence(np.array([0.4, 1.0]), 10, 0.5).round(2)  # ten heads in a row: 10 * log(2)
    array([0.  , 6.93])
    """
    found, limit, count, known = map(np.asarray, (share, allowed, cases, known_from))
    both = np.clip(ratio(found * count + limit * known, count + known), 1e-15, 1 - 1e-15)

    def distance(one: Floats) -> Floats:
        return np.asarray(rel_entr(one, both) + rel_entr(np.maximum(1 - one, 0), 1 - both))

    return np.where(found > limit, count * distance(found) + known * distance(limit), 0)


def weekly(values: Floats, days: Sequence[date]) -> Floats:
    """How far each day's weekday lies, in other weeks, above the week around it. NaN if unseen.

    Medians throughout, so that neither a bad day nor a lasting change passes for a rhythm.
    """
    excess = values - running_median(values)
    weekday = np.array([day.weekday() for day in days])
    found = np.full(values.shape, np.nan)
    for same in (np.flatnonzero(weekday == at) for at in np.unique(weekday)):
        ordered = np.sort(excess[same], axis=0)
        known = ~np.isnan(excess[same])
        middle = (known.sum(axis=0) - known) // 2
        # Leaving a day out moves those above it down a place.
        there = np.take_along_axis(ordered, middle, axis=0)
        padded = np.concatenate([ordered, np.full_like(ordered[:1], np.nan)])
        above = np.take_along_axis(padded, middle + 1, axis=0)
        found[same] = np.where(excess[same] <= there, above, there)
    return found


def running_median(values: Floats) -> Floats:
    """Of the seven days around each, or of the first or last seven."""
    span = min(7, len(values))
    weeks = median(np.moveaxis(sliding_window_view(values, span, axis=0), -1, 0))
    return weeks[np.clip(np.arange(len(values)) - span // 2, 0, len(weeks) - 1)]


def _learned_tolerance(
    odds: Floats, slack: Floats, share: Floats, tested: Floats, cases: Floats, days: Sequence[date]
) -> _Tolerance:
    """Allows for each weekday's habit, and for series that swing by more than chance explains."""
    hits, misses = share * cases + 0.5, (1 - share) * cases + 0.5
    logits = np.where(cases > 0, np.log(hits / misses), np.nan)
    variance = np.full(share.shape[1], np.inf)
    for lag in (lag for lag in (1, 7) if len(days) >= lag + _MIN_DIFFERENCES):
        steps = np.abs(logits[lag:] - logits[:-lag])
        enough = (~np.isnan(steps)).sum(axis=0) >= _MIN_DIFFERENCES
        spread = np.where(enough, (_MAD_TO_SD * median(steps)) ** 2 / 2, np.nan)
        variance = np.fmin(variance, spread)
    chance = median(np.where(cases > 0, 1 / hits + 1 / misses, np.nan))
    swing = np.sqrt(np.fmax(np.where(np.isfinite(variance), variance, 0) - chance, 0))
    # A margin allows for swings already, so only what exceeds it is added.
    margin = np.log(hits / misses * ((1 - tested) * cases + 0.5) / (tested * cases + 0.5))
    widest = np.exp(np.clip(_SPREADS * swing - margin, np.log(odds), 30))
    remaining = np.where(cases > 0, np.log(misses / (cases + 0.5)), np.nan)
    return _Tolerance(widest, slack, -np.expm1(-np.fmax(weekly(-remaining, days), 0)))


def _seed(learned: Floats, cases: Floats, tolerance: _Tolerance, passed: Flags) -> Flags:
    """The days that what is usual starts from: the first few, less those unlike their median."""
    vouched = (cases > 0) & passed[:, None]
    usable = np.where(vouched.any(axis=0), vouched, cases > 0)
    odd_count = np.minimum((usable.sum(axis=0) - 1) // 2 * 2 + 1, _SEED_DAYS)
    first = usable & (np.cumsum(usable, axis=0) <= odd_count)
    middle = np.nan_to_num(median(np.where(first, learned, np.nan)))
    known = (cases * first).sum(axis=0)
    above = evidence(learned, cases, tolerance.allowed(middle), known)
    plain = replace(tolerance, habit=np.zeros(1))
    below = evidence(1 - learned, cases, plain.allowed(1 - middle), known)
    return np.asarray(first & (above + below < ALARM / 2))


def _walk(
    share: Floats,
    learned: Floats,
    cases: Floats,
    tolerance: _Tolerance,
    seed: Flags,
    teaches: Flags,
    alarm: float,
) -> tuple[Flags, Floats]:
    """Day by day. Days above what is allowed are pooled, and held back until they are decided.

    So thin days add up to an alarm that names the first of them, and teach nothing meanwhile.
    """
    memory = np.stack([learned * cases * seed, cases * seed]).sum(axis=1)
    new = cases * (teaches & ~seed)
    bad, usual = np.zeros(share.shape, bool), np.zeros(share.shape)
    pool = np.zeros((5, share.shape[1]))
    start, alarmed = np.zeros(share.shape[1], int), np.zeros(share.shape[1], bool)
    for day in np.flatnonzero(cases.any(axis=1)).tolist():
        count, seen = cases[day], cases[day] > 0
        usual[day] = ratio(memory[0], memory[1])
        allowed = tolerance.allowed(usual[day], day)
        today = np.stack(
            [share[day] * count, allowed * count, count, learned[day] * new[day], new[day]]
        )
        start = np.where(pool[2] > 0, start, day)
        pool += today
        alarmed &= ~seen | (share[day] + learned[day] > 2 * allowed)
        if (over := np.flatnonzero(seen & (share[day] > allowed))).size:
            hits, limit, size = np.stack([today[:3, over], pool[:3, over]], axis=1)
            alone, together = evidence(hits / size, size, limit / size, memory[1, over])
            afresh = over[alone > together]
            pool[:, afresh], start[afresh] = today[:, afresh], day
            for at in over[(np.maximum(alone, together) > alarm) & ~alarmed[over]]:
                bad[start[at] : day, at] = alarmed[at] = True
        bad[day] |= alarmed
        # A pool that outgrows the memory could never be decided.
        sound = seen & ~alarmed & ((pool[0] <= pool[1]) | (pool[2] > 3 * memory[1] + _MEMORY_CASES))
        memory *= np.where(sound & (memory[1] > _MEMORY_CASES), 1 - 1 / _MEMORY_DAYS, 1)
        memory += pool[3:] * sound
        pool *= ~(sound | alarmed)
    return bad & (cases > 0), usual
