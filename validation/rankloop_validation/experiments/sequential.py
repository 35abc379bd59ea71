"""Intervals that stay valid however often an experiment is looked at.

A fixed 95% interval that is read every day for two weeks calls a winner in about a fifth of A/A
tests. These are normal-mixture confidence sequences: for an estimate of variance V, the radius

    sqrt(V * (V + t^2) / t^2 * (ln((V + t^2) / V) + 2 * ln(1 / alpha)))

covers the truth at all times at once with chance 1 - alpha, whatever t is. It is narrowest for
effects of about t. See Howard, Ramdas, McAuliffe and Sekhon, "Time-uniform, nonparametric,
nonasymptotic confidence sequences" (2021).
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from rankloop_core.arrays import Floats
from rankloop_core.records.readings import Interval

ALPHA = 0.05
MIN_GUESTS = 30
"""With fewer guests who did anything, the normal approximation is too poor for an interval."""

SMALL_EFFECT, LARGE_EFFECT = 0.05, 0.2
"""Values of t: for a test of half the guests, and for a holdback or interleaving."""

_EXCESS_ODDS = 1000


def radius(variance: float, tuned_for: float = SMALL_EFFECT, alpha: float = ALPHA) -> float:
    """Half the width of the confidence sequence, by the formula above.

    >>> round(radius(0.01**2) / 0.01, 2)  # in standard errors, against 1.96 for one look
    3.1
    """
    widened = 1 + variance / tuned_for**2
    return math.sqrt(variance * widened * math.log((1 + tuned_for**2 / variance) / alpha**2))


def lift(
    live: ArrayLike, challenger: ArrayLike, tuned_for: float = SMALL_EFFECT
) -> Interval | None:
    """The relative change in a mean. Each argument has one value a guest."""
    return ratio_lift((live, np.ones_like(live)), (challenger, np.ones_like(challenger)), tuned_for)


def ratio_lift(
    live: tuple[ArrayLike, ArrayLike],
    challenger: tuple[ArrayLike, ArrayLike],
    tuned_for: float = SMALL_EFFECT,
) -> Interval | None:
    """The relative change in `sum(amounts) / sum(counts)`, from each guest's amount and count."""
    logs, variance = [], 1e-12
    for arm in (live, challenger):
        amounts, counts = (np.asarray(values, np.float64) for values in arm)
        if np.count_nonzero(amounts) < MIN_GUESTS or amounts.sum() <= 0:
            return None
        logs.append(math.log(amounts.sum() / counts.sum()))
        # The delta method: each guest's influence on the log of the ratio.
        variance += float(np.sum((amounts / amounts.sum() - counts / counts.sum()) ** 2))
    return relative(logs[1] - logs[0], variance, tuned_for)


def relative(effect: float, variance: float, tuned_for: float) -> Interval:
    """The relative change whose logarithm is estimated as `effect`."""
    reach = radius(variance, tuned_for)
    low, change, high = np.expm1([effect - reach, effect, effect + reach])
    return Interval(change=change, low=low, high=high, effect=effect, variance=variance)


def preference(wins: ArrayLike) -> Interval | None:
    """The challenger's share of the guests who preferred either ranker, less a half."""
    decided = int(np.count_nonzero(wins))
    if decided < MIN_GUESTS:
        return None
    change, variance = float(np.sum(wins)) / decided / 2, 0.25 / decided
    reach = radius(variance)
    low, high = change - reach, change + reach
    return Interval(change=change, low=low, high=high, effect=change, variance=variance)


def interleaved_lift(votes: Floats, counts: Floats) -> Interval | None:
    """The relative change that interleaving points to: `2 * sum(votes) / sum(counts)`.

    Each argument has one value a guest, and a vote is +1 for the challenger's pick and -1 for the
    control's. Each ranker fills half the page, hence the 2. That is near the true change if the two
    show different listings, and overstates it, with the same sign, if they only order them anew.

    >>> round(interleaved_lift(np.repeat([1, -1, 0], [500, 400, 100]), np.ones(1000)).change, 2)
    0.2
    """
    if np.count_nonzero(counts) < MIN_GUESTS:
        return None
    scale = 2 / float(counts.sum())
    # With one vote more than was seen, so that no votes at all are not taken for certainty.
    change, variance = scale * float(votes.sum()), scale**2 * (float(votes @ votes) + 1)
    reach = radius(variance, LARGE_EFFECT)
    low, high = change - reach, change + reach
    return Interval(change=change, low=low, high=high, effect=change, variance=variance)


def excess(live: int, challenger: int, share: float) -> Literal["challenger", "live"] | None:
    """The arm with more than chance can explain, if each count is the challenger's with `share`.

    Exact for counts of any size, and valid at all times: it compares the likelihood under any
    share with that under this one, at odds of a thousand to one.
    """
    if not 0 < share < 1:
        return None
    any_share = (
        math.lgamma(challenger + 1) + math.lgamma(live + 1) - math.lgamma(live + challenger + 2)
    )
    this_share = challenger * math.log(share) + live * math.log1p(-share)
    if any_share - this_share < math.log(_EXCESS_ODDS):
        return None
    return "challenger" if challenger > share * (live + challenger) else "live"


def days_needed(
    variance: float, days: float, effect: float, tuned_for: float = SMALL_EFFECT
) -> int | None:
    """Further days at this traffic until the effect stands out. None if ten years would not do."""
    enough = (n for n in range(3650) if radius(variance * days / (days + n), tuned_for) < effect)
    return next(enough, None)
