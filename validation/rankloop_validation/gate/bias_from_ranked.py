"""Estimates the position bias from searches that were ranked, not shuffled.

Raw click rates by rank overstate eta, because better results are put on top. But a ranker knows
no more of a result than its score says. Of two results with one score, chance decides which has
stronger rivals and so a lower rank, and their click rates differ by position alone.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from rankloop_core.arrays import Flags, Floats, Ints
from rankloop_validation.gate.evidence import MIN_UNITS, Labels
from rankloop_validation.gate.position_bias import Fit, terms

MAX_ROWS = 1_000_000
"""More would add time, and nothing to an estimate that is trusted only so far anyway."""

_MIN_RESULTS = 3
# A search follows the score if that falls between so many of its neighbouring results, and hardly
# rises. So many searches must follow it. Else the ranker knew more than the score, if only of one
# result that it pinned to the top, and that knowledge would pass for position bias.
_IN_ORDER = 0.9
_FOLLOWING = 0.8
_ROUNDING = 0.01
"""How far the score may rise down a page, as a share of all its steps."""
_BENDS = (0.1, 0.5, 0.8, 0.95)
_NEWTON_STEPS = 25
_RIDGE = 1e-3


@dataclass(frozen=True)
class RankedSearches:
    """Whole searches with a click or a booking, shown in the order of a known score."""

    opens_search: Flags
    rank: Ints
    positive: Flags
    score: Floats
    """As a normal quantile among its day's, so that any model's scores have one scale."""

    @classmethod
    def of(cls, labels: Labels, score: Floats, ranked: Flags) -> "RankedSearches":
        """The searches that follow the score; none, if most of the `ranked` rows' do not."""
        search = labels.search
        sizes = np.bincount(search)
        steps = np.where(np.diff(search) == 0, np.diff(score), 0)
        falls, rise, moved = (
            np.bincount(search[1:], each, len(sizes))
            for each in (steps < 0, np.maximum(steps, 0), np.abs(steps))
        )
        follows = (falls >= _IN_ORDER * (sizes - 1)) & (rise <= _ROUNDING * moved)
        follows &= np.bincount(search, ~np.isfinite(score) | (labels.rank == 0)) == 0
        wanted = (np.bincount(search, ranked) == sizes) & (sizes >= _MIN_RESULTS)
        wanted &= np.bincount(search, labels.grade) > 0
        _, place, counts = np.unique(score, return_inverse=True, return_counts=True)
        trusted = (follows & wanted).sum() >= _FOLLOWING * wanted.sum()
        trusted &= len(counts) > 2 * sizes.max()  # else it is the rank under another name
        rows = np.flatnonzero((follows & wanted & trusted)[search])
        return cls(
            np.diff(search[rows], prepend=-1) > 0,
            labels.rank[rows],
            labels.grade[rows] > 0,
            ndtri((np.cumsum(counts) - counts / 2) / len(score))[place[rows]],
        )


def estimate_curve(searches: RankedSearches) -> Fit | None:
    """None if the searches do not fix it.

    A click falls on a result of its search with a chance proportional to `p(rank) * f(score)`.
    This conditional logit is fitted by Newton's method, with a piecewise linear `log f`. Clicks and
    bookings share the curve.
    """
    if searches.opens_search.sum() < MIN_UNITS:
        return None
    search = np.cumsum(searches.opens_search) - 1
    inputs = np.array([*terms(searches.rank, False)[:2], *_controls(search, searches.score)])
    start = np.append(0.7, np.zeros(len(inputs) - 2))
    power_law = _conditional_logit(searches, np.delete(inputs, 1, axis=0), start)
    both = power_law and _conditional_logit(searches, inputs, np.insert(power_law[0], 1, 0))
    if not (power_law and both):
        return None
    curve, covariance = np.pad(both[0][:2], (0, 1)), np.pad(both[1][:2, :2], (0, 1))
    return Fit(curve, covariance, float(power_law[0][0]), float(np.sqrt(power_law[1][0, 0])))


def _conditional_logit(
    searches: RankedSearches, inputs: Floats, coefficients: Floats
) -> tuple[Floats, Floats] | None:
    """The coefficients and their covariance, if the steps from the given ones come to an end."""
    starts, search = np.flatnonzero(searches.opens_search), np.cumsum(searches.opens_search) - 1
    positives = np.bincount(search, searches.positive)
    observed, ridge = inputs[:, searches.positive].sum(axis=1), _RIDGE * np.eye(len(inputs))
    for _ in range(_NEWTON_STEPS):
        logits = coefficients @ inputs
        odds = np.exp(logits - np.maximum.reduceat(logits, starts)[search])
        expected = inputs * (odds * (positives / np.add.reduceat(odds, starts))[search])
        totals = np.add.reduceat(expected, starts, axis=1)
        covariance = np.linalg.inv(expected @ inputs.T - (totals / positives) @ totals.T + ridge)
        step = covariance @ (observed - totals.sum(axis=1) - ridge @ coefficients)
        coefficients = coefficients + step / max(1, np.abs(step).max())
        if np.abs(step).max() < 0.01:
            return coefficients, covariance
    return None


def _controls(search: Ints, score: Floats) -> list[Floats]:
    """The score as it is, and in units of its search's spread.

    A score's level and scale may mean nothing from one search to the next. Rank would then stand
    in for the second form, and eta would come out too high.
    """
    sizes = np.bincount(search)
    centred = score - (np.bincount(search, score) / sizes)[search]
    relative = centred / np.sqrt(np.bincount(search, centred**2) / sizes)[search]
    return [
        np.maximum(form, bend)
        for form in (score, relative)
        for bend in (-np.inf, *np.quantile(form, _BENDS))
    ]
