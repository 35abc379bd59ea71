"""Learns a baseline for many daily series at once, and finds the days above their expected range.

Every learned check is put as a share of so many independent cases, which may not rise much. A fall
is a rise of the rest, and a count is a tiny share of a huge number.

The baseline is an exponentially weighted mean of the good days. As in a CUSUM chart, days above
the range are pooled until their log likelihood ratio raises an alarm, or they fall back into it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TypeVar

import numpy as np

from rankloop_validation.checks.statistics.likelihood_ratio import ALARM, log_likelihood_ratio
from rankloop_validation.checks.statistics.seasonality import weekday_effect
from rankloop_validation.checks.statistics.sketches import Flags, Floats, median, ratio

_MEMORY_DAYS = 10
_MEMORY_CASES = 500
_SEED_DAYS = 7
_SPREADS = 4.5
_MAD_TO_SD = 1.4826
_MIN_DIFFERENCES = 6
_MAX_FAULTS = 4

T = TypeVar("T")


@dataclass(frozen=True)
class ShareSeries:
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
    """The days from which the baseline is learned anew."""
    barred: Flags | bool = False
    """Days that are judged, but teach nothing."""
    dispersion: Floats | float = 1.0
    """For each series, the multiple of the binomial variance that still passes for chance."""
    fading: Floats | float = 0.0
    """For each series: an alarm ends on a day with less than this part of the excess that raised
    it. A series with no margin needs one, since half of its good days lie above the baseline."""
    resolution: Floats | float = 0.0
    """For each series, the share below which it only flickers, so that its steps are no swings."""
    alarm: float = ALARM


@dataclass(frozen=True)
class Judged:
    """What was found of each day of each series."""

    evidence: Floats
    """The log likelihood ratio that the day, or the days that it is pooled with, lie too high."""
    baseline: Floats
    alarm: float

    @property
    def bad(self) -> Flags:
        return self.evidence > self.alarm

    def only(self, where: Flags) -> "Judged":
        """Elsewhere a rise has an honest reason, and is no evidence of a fault."""
        return replace(self, evidence=self.evidence * where)

    def each(self, change: Callable[[Floats], Floats]) -> "Judged":
        return Judged(change(self.evidence), change(self.baseline), self.alarm)


@dataclass(frozen=True)
class _ExpectedRange:
    """How far a share may rise above its baseline b, in three steps.

    e = b + weekday (1 - b), then r = e odds / (1 - e + e odds), and the limit is r + slack (1 - r).
    """

    odds: Floats
    slack: Floats
    weekday: Floats
    """The part of the remaining cases that joins the share on that weekday."""

    def allowed(self, baseline: Floats, day: int | slice = slice(None)) -> Floats:
        expected, odds = baseline + self.weekday[day] * (1 - baseline), self.odds[day]
        raised = expected * odds / (1 - expected + expected * odds)
        return np.asarray(raised + self.slack[day] * (1 - raised))


def out_of_range(watched: ShareSeries, days: Sequence[date], passed: Flags) -> Judged:
    """Which days of which series are bad, and the baseline before each.

    `passed` marks the days that an earlier run found good. The baseline starts from those, or
    else from the middle of the first week, so that a bad first day is found too.
    """
    taught = watched.share if watched.learned is None else watched.learned
    share, learned, cases, odds, slack, resets = np.broadcast_arrays(
        watched.share, taught, watched.cases, watched.odds, watched.slack, watched.resets
    )
    teaches = ~np.reshape(watched.barred, (-1, 1))
    evidence = np.zeros(share.shape)
    baseline = evidence + ratio((learned * cases).sum(axis=0), cases.sum(axis=0))
    # Most series never leave what their lowest day allows, and need no closer look.
    lowest = np.where(cases > 0, learned, 1).min(axis=0, initial=1)
    floor = _ExpectedRange(odds, slack, np.zeros(1)).allowed(lowest)
    close = ((share > floor) & (cases > 0)).any(axis=0)
    if not close.any():
        return Judged(evidence, baseline, watched.alarm)
    share, learned, cases, odds, slack = (a[:, close] for a in (share, learned, cases, odds, slack))
    dispersion = np.broadcast_to(watched.dispersion, close.shape)[close]
    fading = np.broadcast_to(watched.fading, close.shape)[close]
    floor = np.broadcast_to(watched.resolution, close.shape)[close]
    steady, tested = np.maximum(learned, floor), np.maximum(share, floor)
    expected = _expected_range(odds, slack, dispersion, steady, tested, cases, days)
    # A weekday that is always low must not lower what is allowed on the others.
    dips = np.fmax(-weekday_effect(np.where(cases > 0, learned, np.nan), days), 0)
    learned = np.minimum(learned + dips, 1)
    epochs, baseline[:, close] = np.cumsum(resets[:, close], axis=0), 0
    for epoch in np.unique(epochs):
        own = np.where(epochs == epoch, cases, 0)
        seed = _seed(learned, own * teaches, expected, passed)
        found, before = _walk(share, learned, own, expected, seed, teaches, fading, watched.alarm)
        evidence[:, close] += found
        baseline[:, close] += np.where(epochs == epoch, before, 0)
    return Judged(evidence, baseline, watched.alarm)


def without_contamination(judge: Callable[[Flags], tuple[Flags, T]], days: int) -> tuple[Flags, T]:
    """What `judge` finds once the days of each fault, earliest first, are barred in every series.

    A fault raises some shares and so lowers others. If those learned from it, they would fail the
    good days after it.
    """
    barred = np.zeros(days, bool)
    for _ in range(_MAX_FAULTS):
        bad, rest = judge(barred)
        new = bad & ~barred[:, None]
        barred = barred | bad[:, new[new.any(axis=1).argmax()]].any(axis=1)
        if not (bad & ~barred[:, None]).any():
            break
    return bad, rest


def _expected_range(
    odds: Floats,
    slack: Floats,
    dispersion: Floats,
    share: Floats,
    tested: Floats,
    cases: Floats,
    days: Sequence[date],
) -> _ExpectedRange:
    """Allows for weekday effects, and for overdispersion: swings that chance does not explain.

    The variance of a series' log odds is (1.4826 median |step|)^2 / 2, from steps of a day or of a
    week, whichever is less. Less the binomial variance, its root is the swing, and the odds may
    rise by exp(4.5 swing).
    """
    hits, misses = share * cases + 0.5, (1 - share) * cases + 0.5
    logits = np.where(cases > 0, np.log(hits / misses), np.nan)
    variance = np.full(share.shape[1], np.inf)
    for lag in (lag for lag in (1, 7) if len(days) >= lag + _MIN_DIFFERENCES):
        steps = np.abs(logits[lag:] - logits[:-lag])
        enough = (~np.isnan(steps)).sum(axis=0) >= _MIN_DIFFERENCES
        spread = np.where(enough, (_MAD_TO_SD * median(steps)) ** 2 / 2, np.nan)
        variance = np.fmin(variance, spread)
    chance = dispersion * median(np.where(cases > 0, 1 / hits + 1 / misses, np.nan))
    swing = np.sqrt(np.fmax(np.where(np.isfinite(variance), variance, 0) - chance, 0))
    # A margin allows for swings already, so only what exceeds it is added.
    margin = np.log(hits / misses * ((1 - tested) * cases + 0.5) / (tested * cases + 0.5))
    widest = np.exp(np.clip(_SPREADS * swing - margin, np.log(odds), 30))
    remaining = np.where(cases > 0, np.log(misses / (cases + 0.5)), np.nan)
    return _ExpectedRange(widest, slack, -np.expm1(-np.fmax(weekday_effect(-remaining, days), 0)))


def _seed(learned: Floats, cases: Floats, expected: _ExpectedRange, passed: Flags) -> Flags:
    """The days that the baseline starts from: the first few, less those unlike their median."""
    vouched = (cases > 0) & passed[:, None]
    usable = np.where(vouched.any(axis=0), vouched, cases > 0)
    odd_count = np.minimum((usable.sum(axis=0) - 1) // 2 * 2 + 1, _SEED_DAYS)
    first = usable & (np.cumsum(usable, axis=0) <= odd_count)
    middle = np.nan_to_num(median(np.where(first, learned, np.nan)))
    known = np.broadcast_to((cases * first).sum(axis=0), first.shape)[first]
    plain = replace(expected, weekday=np.zeros(1))
    most, most_of_rest = expected.allowed(middle)[first], plain.allowed(1 - middle)[first]
    above = log_likelihood_ratio(learned[first], cases[first], most, known)
    below = log_likelihood_ratio(1 - learned[first], cases[first], most_of_rest, known)
    first[first.copy()] = above + below < ALARM / 2
    return np.asarray(first)


def _walk(
    share: Floats,
    learned: Floats,
    cases: Floats,
    expected: _ExpectedRange,
    seed: Flags,
    teaches: Flags,
    fading: Floats,
    alarm: float,
) -> tuple[Floats, Floats]:
    """Day by day. Days above what is allowed are pooled, and held back until they are decided.

    So thin days add up to an alarm that names the first of them, and teach nothing meanwhile.
    """
    memory = np.stack([learned * cases * seed, cases * seed]).sum(axis=1)
    new = cases * (teaches & ~seed)
    evidence, baseline = np.zeros((2, *share.shape))
    pool, (excess, raised_by) = np.zeros((5, share.shape[1])), np.zeros((2, share.shape[1]))
    start, alarmed = np.zeros(share.shape[1], int), np.zeros(share.shape[1], bool)
    for day in np.flatnonzero(cases.any(axis=1)).tolist():
        count, seen = cases[day], cases[day] > 0
        baseline[day] = ratio(memory[0], memory[1])
        allowed = expected.allowed(baseline[day], day)
        today = np.stack(
            [share[day] * count, allowed * count, count, learned[day] * new[day], new[day]]
        )
        start = np.where(pool[2] > 0, start, day)
        pool += today
        alarmed &= ~seen | (share[day] + learned[day] > 2 * (allowed + fading * excess))
        if (over := np.flatnonzero(seen & (share[day] > allowed))).size:
            hits, limit, size = np.stack([today[:3, over], pool[:3, over]], axis=1)
            alone, together = log_likelihood_ratio(hits / size, size, limit / size, memory[1, over])
            afresh = over[alone > together]
            pool[:, afresh], start[afresh] = today[:, afresh], day
            evidence[day, over] = np.maximum(alone, together)
            for at in np.flatnonzero((evidence[day] > alarm) & ~alarmed):
                evidence[start[at] : day, at] = raised_by[at] = evidence[day, at]
                alarmed[at] = True
                excess[at] = (pool[0, at] - pool[1, at]) / pool[2, at]
        evidence[day] = np.maximum(evidence[day], raised_by * alarmed)
        # A pool that outgrows the memory could never be decided.
        good = seen & ~alarmed & ((pool[0] <= pool[1]) | (pool[2] > 3 * memory[1] + _MEMORY_CASES))
        memory *= np.where(good & (memory[1] > _MEMORY_CASES), 1 - 1 / _MEMORY_DAYS, 1)
        memory += pool[3:] * good
        pool *= ~(good | alarmed)
    return evidence * (cases > 0), baseline
