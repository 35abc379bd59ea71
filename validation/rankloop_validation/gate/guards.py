"""The guards against what NDCG does not see: broken scores, prices, time, and slow decline."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rankloop_core.arrays import Flags, Floats, Ints
from rankloop_core.config.gate import GateSettings
from rankloop_core.ndcg import discounts
from rankloop_core.records.verdict import Comparison, Guard, GuardOutcome
from rankloop_core.wording import percent
from rankloop_validation.gate import holds
from rankloop_validation.gate.evidence import MIN_UNITS, Z_95, Hashes, Labels, standard_error
from rankloop_validation.gate.non_inferiority import with_bounds

REFERENCE_MARGINS = 2
"""The reference is further from a candidate than the live model is, so its bounds are wider."""

_TOP = 3
_MORE_TIED = 0.25


@dataclass(frozen=True)
class Ranking:
    """What one model makes of some searches."""

    discount: Floats
    """Each row's NDCG discount. The rest is of each search."""
    finite: Flags
    tied: Flags
    top_price: Floats
    """The mean log price of the top results, or NaN if none has a price."""

    @classmethod
    def of(cls, search: Ints, scores: ArrayLike, prices: Floats) -> "Ranking":
        scores, placed = np.asarray(scores), discounts(search, scores)
        top = (placed >= 1 / np.log2(1 + _TOP)) & (prices > 0) & np.isfinite(prices)
        priced = np.bincount(search, top)
        log_prices = np.bincount(search, np.log(np.where(top, prices, 1)))
        return cls(
            placed,
            np.bincount(search, ~np.isfinite(scores)) == 0,
            np.bincount(search, scores != scores[np.searchsorted(search, search)]) == 0,
            log_prices / np.where(priced > 0, priced, np.nan),
        )


@dataclass(frozen=True)
class Pages:
    """Both rankings of each holdout search, whether or not anything was clicked."""

    unit: Hashes
    finite: Flags
    several: Flags
    """Whether there is more than one result to rank."""
    candidate_tied: Flags
    baseline_tied: Flags
    price_shift: Floats
    """The log of the ratio of the top results' prices, or NaN."""

    @classmethod
    def of(cls, labels: Labels, candidate: Ranking, baseline: Ranking) -> "Pages":
        sizes = np.bincount(labels.search)
        return cls(
            labels.unit[np.cumsum(sizes) - 1],
            candidate.finite,
            sizes > 1,
            candidate.tied,
            baseline.tied,
            candidate.top_price - baseline.top_price,
        )


@dataclass(frozen=True)
class Timing:
    """Milliseconds for 1,000 results."""

    candidate: float
    live: float

    def too_slow(self, settings: GateSettings) -> bool:
        return self.candidate > max(settings.scoring_ms, settings.scoring_ratio * self.live)


def finite_guard(pages: Pages) -> Guard:
    """A model that fails this one can never be served, not even by an override."""
    if broken := np.count_nonzero(~pages.finite):
        finding = f"Some of its scores are not finite, in {broken:,} searches."
        return Guard(name="finite scores", outcome="failed", finding=finding)
    return Guard(name="finite scores", outcome="passed", finding="Every score is finite.")


def tie_guard(pages: Pages) -> Guard:
    """Like results may tie. Searches in which all do must not be far more than the baseline's."""
    if not pages.several.any():
        return Guard(name="constant scores", outcome="failed", finding="No search has two results.")
    ours, theirs = (t[pages.several].mean() for t in (pages.candidate_tied, pages.baseline_tied))
    return Guard(
        name="constant scores",
        outcome="failed" if ours == 1 or ours > theirs + _MORE_TIED else "passed",
        finding=(
            f"It gives every result the same score in {ours:.0%} of searches, and the baseline "
            f"does in {theirs:.0%}."
        ),
    )


def price_guard(
    pages: Pages, limit: float | None, baseline: str, doubled: str | None = None
) -> Guard:
    """A ranker can keep its NDCG by showing cheaper results, and lose bookings or revenue.

    The move is that of the top results' geometric mean price. `doubled` is the reason, if there is
    one, for which twice the limit applies. Without a limit the move is only stated.
    """
    known = pages.several & np.isfinite(pages.price_shift)
    if known.sum() < MIN_UNITS:
        finding = "Too few searches have prices. logs.columns.price names their column."
        return Guard(name="price", outcome="skipped", finding=finding)
    shifts = pages.price_shift[known]
    error = standard_error(shifts - shifts.mean(), pages.unit[known]) / len(shifts)
    shift, low, high = np.expm1(shifts.mean() + np.array([0, -Z_95, Z_95]) * error)
    moved = (
        f"Its top {_TOP} results are {abs(shift):.1%} {'cheaper' if shift < 0 else 'dearer'} than "
        f"those of {baseline}."
    )
    if limit is None:
        return Guard(
            name="price", outcome="skipped", finding=f"{moved} A first model has no limit."
        )
    allowed = 2 * limit if doubled else limit
    failed = high < -allowed or low > allowed
    source = (
        f"twice gate.price_shift ({percent(limit)}), {doubled}" if doubled else "gate.price_shift"
    )
    finding = f"{moved} The limit is {percent(allowed)}: {source}."
    if abs(shift) > allowed and not failed:
        finding += " So few searches do not show that the move is beyond it."
    return Guard(name="price", outcome="failed" if failed else "passed", finding=finding)


def time_guard(timing: Timing, settings: GateSettings) -> Guard:
    """Fails only beyond both limits, so that a fast model may be replaced by a larger one."""
    return Guard(
        name="scoring time",
        outcome="failed" if timing.too_slow(settings) else "passed",
        finding=(
            f"It scores 1,000 results within {timing.candidate:.1f} ms, and the live model within "
            f"{timing.live:.1f} ms. The limit is gate.scoring_ms ({settings.scoring_ms:g}), or "
            f"gate.scoring_ratio ({settings.scoring_ratio:g}) times the live model's, if more."
        ),
    )


def reference_guard(change: Comparison, margin: float) -> Guard:
    """A loss beyond the margin must not be shown, and one beyond twice that must be ruled out."""
    allowed = REFERENCE_MARGINS * margin
    measured = f"It is {with_bounds(change, 'the reference model')}"
    outcome: GuardOutcome
    too_large = holds.inconclusive_against_reference(allowed)
    if change.high < -margin:
        outcome, finding = "failed", f"{measured}: a loss beyond gate.margin ({percent(margin)})."
    elif change.high < 0 and change.low <= -allowed:
        outcome, finding = "failed", f"{measured}, so it is worse. {too_large}"
    elif change.low > -allowed:
        outcome, finding = "passed", f"{measured}."
    else:
        outcome, finding = "undecided", f"{measured}. {too_large}"
    return Guard(name="reference", outcome=outcome, finding=finding)
