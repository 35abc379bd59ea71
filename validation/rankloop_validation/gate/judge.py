"""The whole decision: the non-inferiority test against the baseline, and then the guards."""

from collections.abc import Sequence
from dataclasses import replace

from rankloop_core.config.gate import GateSettings
from rankloop_core.records.verdict import BaselineName, Decision, Guard, Outcome
from rankloop_validation.gate import holds
from rankloop_validation.gate.case import Case, GuardFunction, Holdout, Pages
from rankloop_validation.gate.evidence import MIN_UNITS, count_units
from rankloop_validation.gate.guards import OWN, finite_guard
from rankloop_validation.gate.measure import measure
from rankloop_validation.gate.non_inferiority import (
    coverage_caveat,
    non_inferiority_test,
    position_bias_caveat,
    supported,
)
from rankloop_validation.gate.propensities import Propensities
from rankloop_validation.gate.slices import measure_slices

_SLICES_KEPT = 40


def judge(
    holdout: Holdout,
    propensities: Propensities,
    settings: GateSettings,
    baseline: BaselineName,
    guards: Sequence[GuardFunction] = OWN,
) -> Decision:
    """Promote, reject or hold, with the reason that decided first.

    The guards run even if there are too few clicks for a test, since a canary may follow a hold.
    """
    if (finite := finite_guard(holdout.pages)).outcome == "failed":
        return _rejected(finite)
    units = count_units(holdout.positives.unit)
    if units < MIN_UNITS:
        case = Case(baseline, None, (), settings, holdout, None)
    else:
        case = _measured(holdout, propensities, settings, baseline)
    evidence, reference, support = case.evidence, case.reference, None
    if evidence:
        overall = non_inferiority_test(evidence, settings.margin_against(baseline), baseline)
    else:
        overall = holds.hold(
            holds.too_few_guests(units, holdout.days, holdout.unordered), MIN_UNITS - units
        )
    found = [finite, *filter(None, (guard(case) for guard in guards))]
    verdict, reasons = _with_guards(overall, found)

    if evidence and baseline == "the live model":
        support = supported(evidence, reference, settings.margin, holdout.days.judged)
    if verdict == "hold" and support and support.margin > settings.margin:
        reasons += (holds.too_little_traffic(support, holdout.days),)
    if verdict == "hold" and baseline != "the live model":
        reasons += (holds.first_undecided(hosted=holdout.coverage is not None),)
    if evidence:
        reasons += (coverage_caveat(holdout.coverage),) * (verdict != "reject")
        reasons += position_bias_caveat(evidence)
    # Plain NDCG flatters whatever is most like the logged order, and an old model is least so.
    against = (reference or evidence) if propensities.source != "no positions" else None
    return Decision(
        verdict=verdict,
        reasons=reasons,
        evidence=evidence,
        searches_needed=overall.searches_needed if verdict == "hold" else None,
        baseline=baseline,
        guards=tuple(found),
        slices=tuple(case.slices[:_SLICES_KEPT]),
        against_reference=reference.weighted if reference else None,
        beats_reference=against is not None and against.weighted.low > 0,
        support=support,
        coverage=holdout.coverage,
    )


def _measured(
    holdout: Holdout, propensities: Propensities, settings: GateSettings, baseline: BaselineName
) -> Case:
    positives, pinned, searches = (
        holdout.positives,
        holdout.against_reference,
        len(holdout.pages.unit),
    )
    reference = measure(pinned.positives, propensities, searches) if pinned else None
    # A model that beats a team's own order does so by showing other listings than that does.
    keys = holdout.slice_keys
    keys = replace(keys, new_listing=keys.new_listing & (baseline != "the logged order"))
    slices = (
        []
        if baseline == "random order"
        else measure_slices(positives, keys, propensities, settings)
    )
    return Case(
        baseline, measure(positives, propensities, searches), slices, settings, holdout, reference
    )


def held_if_finite(pages: Pages, reason: str, searches_needed: int | None = None) -> Decision:
    """A hold without a comparison. A person may override it, so the scores must be finite."""
    if (finite := finite_guard(pages)).outcome == "failed":
        return _rejected(finite)
    return holds.hold(reason, searches_needed).model_copy(update={"guards": (finite,)})


def _rejected(guard: Guard) -> Decision:
    return Decision(verdict="reject", reasons=(guard.finding,), guards=(guard,))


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
