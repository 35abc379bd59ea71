"""Takes a stored candidate through the gate: finds the days that can judge it, scores, judges."""

from dataclasses import replace
from datetime import date

from rankloop_core.errors import RefusedError
from rankloop_core.partitions import open_partition
from rankloop_core.rankers import OpenRanker
from rankloop_core.records.models import read_model
from rankloop_core.records.pointer import Pointer
from rankloop_core.records.runs import Run
from rankloop_core.records.verdict import Coverage, Decision
from rankloop_core.store import Store, layout
from rankloop_validation.gate import holds
from rankloop_validation.gate.baseline import RANDOM_ORDER, Baseline, missing_feature
from rankloop_validation.gate.coverage import logged_by_hosts
from rankloop_validation.gate.evidence import MIN_UNITS
from rankloop_validation.gate.guards import guards_of
from rankloop_validation.gate.holdout import score_holdout
from rankloop_validation.gate.judge import held_if_finite, judge


def judge_candidate(
    store: Store,
    run: Run,
    candidate: bytes,
    last_training_day: date,
    baseline: Baseline,
    pointer: Pointer,
    open_ranker: OpenRanker,
) -> Decision:
    """Against the baseline and the reference, on holdout days that none of them trained on."""
    logged = run.partitions_on(run.window.holdout)

    def held(reason: str, searches_needed: int | None = None) -> Decision:
        latest = logged or run.partitions_on(run.window.train)[-1:]
        alone, _ = score_holdout(store, run, latest, candidate, RANDOM_ORDER, None, open_ranker)
        return held_if_finite(alone.pages, reason, searches_needed)

    learnt_until = max(last_training_day, baseline.last_training_day)
    reference, pinned = pointer.reference.version if pointer.reference else None, None
    if reference and reference != pointer.live_version:
        try:
            manifest, pinned = read_model(store, reference)
        except RefusedError:
            return held(holds.reference_lost(reference, store.address(layout.MODEL.folder())))
        learnt_until = max(learnt_until, manifest.last_training_day)

    unseen = [partition for partition in logged if partition.day > learnt_until]
    if not logged:
        return held(holds.holdout_has_no_logs(run.window), MIN_UNITS)
    if not unseen:
        return held(holds.holdout_was_trained_on(logged[-1].day, learnt_until))
    if feature := missing_feature(store, run, baseline, unseen[-1]):
        return held(holds.baseline_lacks_a_feature(baseline.name, feature, unseen[-1].day))

    holdout, bias = score_holdout(store, run, unseen, candidate, baseline, pinned, open_ranker)
    if holdout.coverage is None and _hosts_log_by_now(store, run):
        holdout = replace(holdout, coverage=Coverage(share=None, searches=0))
    decision = judge(holdout, bias, run.recipe.gate, baseline.name, guards_of(run))
    days = tuple(dict.fromkeys(partition.day for partition in unseen))
    return decision.model_copy(update={"reference": reference, "judged_on": days})


def _hosts_log_by_now(store: Store, run: Run) -> bool:
    """Hosts that came after the holdout would let the model choose among all their candidates."""
    with open_partition(store, run.partitions_on(run.window.days)[-1], run.recipe) as file:
        return logged_by_hosts(file.values)
