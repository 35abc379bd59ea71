"""The non-inferiority test: a candidate passes if a loss beyond the margin is ruled out.

A daily retrain is rarely significantly better, so it need not be. The null hypothesis is a change
of `-margin` or worse, and it is rejected at 5% when the one-sided lower bound is above that. The
guards have their say afterwards, in judge.py.
"""

import math

from rankloop_core.records.verdict import (
    BaselineName,
    Comparison,
    Coverage,
    Decision,
    Evidence,
    Support,
)
from rankloop_core.wording import percent
from rankloop_validation.gate import holds
from rankloop_validation.gate.evidence import Z_95

REFERENCE_MARGINS = 2
"""The reference is further from a candidate than the live model is, so its bounds are wider."""

# An equal candidate's estimate is less than 0.84 standard errors below 0 four times in five.
_ROOM = (Z_95 + 0.84) / Z_95


def non_inferiority_test(evidence: Evidence, margin: float, baseline: BaselineName) -> Decision:
    """With a margin of 0 it is a test of superiority."""
    measured = _measured(evidence, baseline)
    if evidence.weighted.low > -margin:
        kept = f"The non-inferiority test rules out a loss beyond {percent(margin)}."
        reason = f"{measured} {kept if margin else f'It beats {baseline}.'}"
        return Decision(verdict="promote", reasons=(reason,))
    if evidence.weighted.high < 0:
        return Decision(verdict="reject", reasons=(f"{measured} It is worse.",))
    needed = _searches_needed(evidence, -margin)
    return holds.hold(f"{measured} {holds.inconclusive(margin, needed)}", needed)


def supported(evidence: Evidence, reference: Evidence | None, margin: float, days: int) -> Support:
    """What would let a candidate as good as those it is compared with pass four times in five.

    That is a power of 80%: `margin = (z(0.95) + z(0.8)) * standard error`, plus the error of the
    position bias. Only the first part shrinks with the holdout, as `1 / sqrt(days)`.
    """
    least_margin, least_days = 0.0, 1.0
    for each, margins in ((evidence, 1), (reference, REFERENCE_MARGINS)):
        if each:
            fixed = each.position_bias_error[0] / margins
            noise = _ROOM * ((each.weighted.change - each.weighted.low) / margins - fixed)
            needed = days * (noise / (margin - fixed)) ** 2 if margin > fixed else math.inf
            least_margin, least_days = max(least_margin, fixed + noise), max(least_days, needed)
    return Support(
        margin=math.ceil(least_margin * 1000) / 1000,
        holdout_days=math.ceil(least_days) if least_days <= holds.MAX_HOLDOUT_DAYS else None,
    )


def coverage_caveat(coverage: Coverage | None) -> str:
    """What the verdict vouches for."""
    if coverage is None:
        return (
            "The logs hold only what was shown, so this verdict is about reordering those pages. "
            "To let the model choose among more candidates, send them to a host's /rank, which "
            "tries it on a few guests first."
        )
    if coverage.share is None:
        return (
            "No search logged its unshown candidates with the model's features, so this verdict "
            "is about reordering the logged pages. search.explore_share sets how many log them."
        )
    return (
        f"The logs cover {coverage.share:.0%} of its pages, by the attention that each place gets, "
        f"in the {coverage.searches:,} searches that logged their unshown candidates."
    )


def position_bias_caveat(evidence: Evidence) -> tuple[str, ...]:
    """What a reader of the verdict must know if the position bias is not a measured one."""
    if evidence.eta_source == "no positions":
        return ("The logs have no positions, so this is plain NDCG, which favours their order.",)
    if evidence.eta_source in ("config", "randomised") or not evidence.eta_range:
        return ()
    instead = (
        f"it was estimated from ranked ones (eta {evidence.eta:.2f}), and "
        if evidence.eta_source == "score"
        else ""
    )
    lowest, highest = evidence.eta_range
    return (
        f"Too few searches were randomised to fit the position bias, so {instead}the bounds "
        f"cover every eta from {lowest:.2f} to {highest:.2f}. A little randomised traffic, or "
        "gate.eta, would narrow them.",
    )


def with_bounds(comparison: Comparison, against: str) -> str:
    """The change and its 95% bounds, in words."""
    return (
        f"{comparison.change:+.2%} against {against} "
        f"(95% bounds {comparison.low:+.2%} and {comparison.high:+.2%})"
    )


def _searches_needed(evidence: Evidence, floor: float) -> int | None:
    """Until the nearer bound clears its line, if the estimate stays. Bounds close as 1/sqrt(n).

    They close only up to the position bias's error. None if that alone crosses both lines.
    """
    change, (below, above) = evidence.weighted, evidence.position_bias_error
    lowest, highest = change.change - below, change.change + above
    ways = (lowest - change.low, lowest - floor), (change.high - highest, -highest)
    tiny = 1e-4  # an estimate right on its line would need searches without end
    factors = [noise / max(room, tiny) for noise, room in ways if room >= 0]
    return max(1, math.ceil(evidence.searches * (min(factors) ** 2 - 1))) if factors else None


def _measured(evidence: Evidence, baseline: BaselineName) -> str:
    searches = f"{evidence.searches:,} searches with a click or a booking"
    amount = f"{with_bounds(evidence.weighted, baseline)} over {searches}"
    values = f"{evidence.plain.candidate:.4f} against {evidence.plain.baseline:.4f}"
    if evidence.eta_source == "no positions":
        return f"NDCG is {values}: {amount}."
    if evidence.eta_source == "range":
        amount += ", if the position bias is a usual one"
    return (
        f"NDCG with inverse propensity scoring (IPS) is {amount}; plain NDCG, which favours "
        f"whatever ranked the logs, is {values}."
    )
