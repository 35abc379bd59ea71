"""The guards against what NDCG does not see: broken scores, prices, time, and slow decline.

To add one, write a function of a `Case` and list it in `OWN`.
"""

from functools import partial

import numpy as np

from rankloop_core.config.extension import Extension
from rankloop_core.records.runs import Run
from rankloop_core.records.verdict import Comparison, Guard, GuardOutcome
from rankloop_core.wording import percent
from rankloop_validation.gate import holds
from rankloop_validation.gate.case import TOP, Case, GuardFunction, Pages
from rankloop_validation.gate.evidence import MIN_UNITS, Z_95, standard_error
from rankloop_validation.gate.non_inferiority import REFERENCE_MARGINS, with_bounds
from rankloop_validation.gate.slices import slice_guard

_MORE_TIED = 0.25


def finite_guard(pages: Pages) -> Guard:
    """A model that fails this one can never be served, not even by an override."""
    if broken := np.count_nonzero(~pages.finite):
        finding = f"Some of its scores are not finite, in {broken:,} searches."
        return Guard(name="finite scores", outcome="failed", finding=finding)
    return Guard(name="finite scores", outcome="passed", finding="Every score is finite.")


def constant_scores(case: Case) -> Guard:
    """Like results may tie. Searches in which all do must not be far more than the baseline's."""
    pages = case.holdout.pages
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


def bookings(case: Case) -> Guard | None:
    """Clicks are many, so a model that draws them in vain can raise NDCG and lose bookings."""
    change = case.evidence.bookings if case.evidence else None
    if not case.evidence or not change or change == case.evidence.weighted:
        return None
    failed = change.high < 0 and change.low <= -case.settings.margin_against(case.baseline)
    finding = f"By bookings alone it is {with_bounds(change, case.baseline)}."
    return Guard(name="bookings", outcome="failed" if failed else "passed", finding=finding)


def slices(case: Case) -> Guard | None:
    """Random order has no slices worth keeping."""
    return None if case.baseline == "random order" else slice_guard(case.slices)


def price(case: Case) -> Guard | None:
    """A ranker that has learnt something moves prices too, so a better one may go twice as far.

    Without a gain to show for them, daily moves may add up to no more than that either.
    """
    pages, pinned, limit = (
        case.holdout.pages,
        case.holdout.against_reference,
        case.settings.price_shift,
    )
    if case.baseline == "random order":
        return None
    if case.baseline == "the logged order":
        return price_guard(pages, None, case.baseline)
    gain = case.evidence and case.evidence.weighted.low > 0
    daily = price_guard(
        pages, limit, case.baseline, "because it is shown to rank better" if gain else None
    )
    earned = case.reference and case.reference.weighted.low > 0
    if daily.outcome == "passed" and pinned and not earned:
        summed = "which is how far all moves since that model may add up"
        in_all = price_guard(pinned.pages, limit, "the reference model", doubled=summed)
        return in_all if in_all.outcome == "failed" else daily
    return daily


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
        f"Its top {TOP} results are {abs(shift):.1%} {'cheaper' if shift < 0 else 'dearer'} than "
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


def scoring_time(case: Case) -> Guard | None:
    """Fails only beyond both limits, so that a fast model may be replaced by a larger one."""
    timing, settings = case.holdout.timing, case.settings
    if timing is None:
        return None
    return Guard(
        name="scoring time",
        outcome="failed" if timing.too_slow(settings) else "passed",
        finding=(
            f"It scores 1,000 results within {timing.candidate:.1f} ms, and the live model within "
            f"{timing.live:.1f} ms. The limit is gate.scoring_ms ({settings.scoring_ms:g}), or "
            f"gate.scoring_ratio ({settings.scoring_ratio:g}) times the live model's, if more."
        ),
    )


def reference(case: Case) -> Guard | None:
    return (
        reference_guard(case.reference.weighted, case.settings.margin) if case.reference else None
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


OWN: tuple[GuardFunction, ...] = (constant_scores, bookings, slices, price, scoring_time, reference)


def guards_of(run: Run) -> tuple[GuardFunction, ...]:
    """Our own, and then those that `gate.guards` names."""
    return *OWN, *(partial(_named, each, run.load(each)) for each in run.recipe.gate.guards)


def _named(extension: Extension, guard: GuardFunction, case: Case) -> Guard | None:
    """A guard that breaks has passed nothing, so the gate stops without a verdict."""
    try:
        found = guard(case)
    except Exception as error:
        raise extension.error(f"raised {type(error).__name__}: {error}") from error
    if not isinstance(found, Guard | None):
        raise extension.error(f"returned {type(found).__name__}, and not a Guard or None")
    return found
