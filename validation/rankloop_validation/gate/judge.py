"""The whole decision: the non-inferiority test against the baseline, and then the guards."""

from dataclasses import dataclass, replace

from rankloop_core.config.gate import GateSettings
from rankloop_core.records.verdict import BaselineName, Coverage, Decision, Evidence, Guard, Outcome
from rankloop_validation.gate import guards, holds
from rankloop_validation.gate.evidence import MIN_UNITS, Positives, count_units
from rankloop_validation.gate.measure import measure
from rankloop_validation.gate.non_inferiority import (
    coverage_caveat,
    non_inferiority_test,
    position_bias_caveat,
)
from rankloop_validation.gate.power import supported
from rankloop_validation.gate.propensities import Propensities
from rankloop_validation.gate.slices import SliceKeys, measure_slices, slice_guard

_SLICES_KEPT = 40


@dataclass(frozen=True)
class AgainstReference:
    """The same searches, with the reference model in the baseline's place."""

    positives: Positives
    pages: guards.Pages


@dataclass(frozen=True)
class Holdout:
    """All that is known of the candidate on days that no model here has trained on."""

    days: holds.HoldoutDays
    positives: Positives
    slice_keys: SliceKeys
    pages: guards.Pages
    against_reference: AgainstReference | None = None
    """None while the baseline is itself the reference."""
    timing: guards.Timing | None = None
    """None without a live model."""
    coverage: Coverage | None = None
    unordered: int = 0
    """The searches that are left out, since the logs do not tell the baseline's order of them."""


def judge(
    holdout: Holdout, propensities: Propensities, settings: GateSettings, baseline: BaselineName
) -> Decision:
    """Promote, reject or hold, with the reason that decided first."""
    positives, pages = holdout.positives, holdout.pages
    finite, units = guards.finite_guard(pages), count_units(positives.unit)
    if finite.outcome == "failed":
        return _rejected(finite)
    if units < MIN_UNITS:
        reason = holds.too_few_guests(units, holdout.days, holdout.unordered)
        held = held_if_finite(pages, reason, MIN_UNITS - units)
        return held.model_copy(update={"coverage": holdout.coverage})

    evidence = measure(positives, propensities, len(pages.unit))
    overall = non_inferiority_test(evidence, settings.margin_against(baseline), baseline)
    pinned = holdout.against_reference
    reference = measure(pinned.positives, propensities, len(pages.unit)) if pinned else None
    found = [finite, guards.tie_guard(pages)]
    slices, support = [], None
    if baseline != "random order":  # which has no prices or slices worth keeping
        # A model that beats a team's own order does so by showing other listings than that does.
        keys, other_mix = holdout.slice_keys, baseline == "the logged order"
        keys = replace(keys, new_listing=keys.new_listing & (not other_mix))
        slices = measure_slices(positives, keys, propensities, settings)
        found.append(slice_guard(slices))
        limit = None if other_mix else settings.price_shift
        found.append(_price_guard(holdout, evidence, reference, limit, baseline))
    if baseline == "the live model":
        support = supported(evidence, reference, settings.margin, holdout.days.judged)
    if holdout.timing:
        found.append(guards.time_guard(holdout.timing, settings))
    if reference:
        found.append(guards.reference_guard(reference.weighted, settings.margin))

    # Plain NDCG flatters whatever is most like the logged order, and an old model is least so.
    beaten = (reference or evidence).weighted.low > 0 and propensities.source != "no positions"
    verdict, reasons = _with_guards(overall, found)
    if verdict == "hold" and support and support.margin > settings.margin:
        reasons += (holds.too_little_traffic(support, holdout.days),)
    if verdict == "hold" and baseline != "the live model":
        reasons += (holds.first_undecided(hosted=holdout.coverage is not None),)
    if verdict != "reject":
        reasons += (coverage_caveat(holdout.coverage),)
    return Decision(
        verdict=verdict,
        reasons=reasons + position_bias_caveat(evidence),
        evidence=evidence,
        searches_needed=overall.searches_needed if verdict == "hold" else None,
        baseline=baseline,
        guards=tuple(found),
        slices=tuple(slices[:_SLICES_KEPT]),
        against_reference=reference.weighted if reference else None,
        beats_reference=beaten,
        support=support,
        coverage=holdout.coverage,
    )


def held_if_finite(
    pages: guards.Pages, reason: str, searches_needed: int | None = None
) -> Decision:
    """A hold without a comparison. A person may override it, so the scores must be finite."""
    if (finite := guards.finite_guard(pages)).outcome == "failed":
        return _rejected(finite)
    return holds.hold(reason, searches_needed).model_copy(update={"guards": (finite,)})


def _rejected(guard: Guard) -> Decision:
    return Decision(verdict="reject", reasons=(guard.finding,), guards=(guard,))


def _price_guard(
    holdout: Holdout,
    evidence: Evidence,
    reference: Evidence | None,
    limit: float | None,
    baseline: str,
) -> Guard:
    """A ranker that has learnt something moves prices too, so a better one may go twice as far.

    Without a gain to show for them, daily moves may add up to no more than that either.
    """
    if limit is None:
        return guards.price_guard(holdout.pages, None, baseline)
    better = "because it is shown to rank better" if evidence.weighted.low > 0 else None
    daily = guards.price_guard(holdout.pages, limit, baseline, doubled=better)
    pinned = holdout.against_reference
    if daily.outcome == "passed" and pinned and reference and reference.weighted.low <= 0:
        summed = "which is how far all moves since that model may add up"
        in_all = guards.price_guard(pinned.pages, limit, "the reference model", doubled=summed)
        return in_all if in_all.outcome == "failed" else daily
    return daily


def _with_guards(overall: Decision, found: list[Guard]) -> tuple[Outcome, tuple[str, ...]]:
    """The verdict and its reasons, the one that decides first."""
    failed = tuple(guard.finding for guard in found if guard.outcome == "failed")
    undecided = tuple(guard.finding for guard in found if guard.outcome == "undecided")
    if overall.verdict == "reject":
        return "reject", overall.reasons + failed
    if failed:
        return "reject", failed + overall.reasons
    if undecided and overall.verdict == "promote":
        return "hold", undecided + overall.reasons
    return overall.verdict, overall.reasons
