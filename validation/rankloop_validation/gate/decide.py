"""From evidence to a verdict, with its reasons in words."""

import math
from typing import Literal

from rankloop_core.verdict import Comparison, Decision, Evidence, Outcome
from rankloop_validation.gate.evidence import MIN_UNITS
from rankloop_validation.gate.measure import PLAUSIBLE_ETAS

BaselineName = Literal["random order", "the formula", "the live model"]


def too_little_data(units: int) -> Decision:
    needed = MIN_UNITS - units
    reason = (
        f"The holdout has {units} guests or searches with a click or a booking. A decision needs "
        f"at least {needed} more searches: wait for more logs, or raise window.holdout_days."
    )
    return Decision(verdict="hold", reasons=(reason,), searches_needed=needed)


def decide(evidence: Evidence, margin: float, baseline: BaselineName) -> Decision:
    """Random order must be beaten. Of any other baseline, all but the margin must be kept."""
    first = baseline == "random order"
    change = evidence.weighted
    floor = 0.0 if first else -margin
    needed = None
    verdict: Outcome
    if change.low > floor:
        verdict = "promote"
        finding = "It beats random order." if first else f"A loss beyond {margin:.2%} is ruled out."
    elif change.high < 0:
        verdict, finding = "reject", "It is worse."
    else:
        verdict = "hold"
        needed = _searches_needed(change, floor, evidence.searches)
        doubt = "It may be no better" if first else f"A loss beyond {margin:.2%} is not ruled out"
        finding = (
            f"{doubt}. A decision needs about {needed:,} more searches with a click or booking."
        )
    reasons = (f"{_measured(evidence, baseline)} {finding}", *_about_the_curve(evidence))
    return Decision(verdict=verdict, reasons=reasons, evidence=evidence, searches_needed=needed)


def _searches_needed(change: Comparison, floor: float, searches: int) -> int:
    """Until the nearer bound clears its line, if the estimate stays. Bounds close as 1/sqrt(n)."""
    tiny = 1e-4  # an estimate right on its line would need searches without end
    to_promote = (change.change - change.low) / max(change.change - floor, tiny)
    to_reject = (change.high - change.change) / max(-change.change, tiny)
    return max(1, math.ceil(searches * (min(to_promote, to_reject) ** 2 - 1)))


def _measured(evidence: Evidence, baseline: BaselineName) -> str:
    weighted, plain = evidence.weighted, evidence.plain
    amount = (
        f"{weighted.change:+.2%} against {baseline} (95% bounds {weighted.low:+.2%} and "
        f"{weighted.high:+.2%}, {evidence.searches:,} searches)"
    )
    values = f"{plain.candidate:.4f} against {plain.baseline:.4f}"
    if evidence.eta_source == "no positions":
        return f"NDCG is {values}: {amount}."
    return f"Position-weighted NDCG is {amount}; plain NDCG is {values}."


def _about_the_curve(evidence: Evidence) -> tuple[str, ...]:
    if evidence.eta_source == "no positions":
        return ("The logs have no positions, so this is plain NDCG, which favours their order.",)
    if evidence.eta_source == "range":
        return (
            f"Too few searches were randomised to fit the position curve, so the bounds cover "
            f"every eta from {PLAUSIBLE_ETAS[0]} to {PLAUSIBLE_ETAS[-1]}. A little randomised "
            "traffic, or gate.eta, would narrow them.",
        )
    return ()
