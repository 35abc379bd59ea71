"""Stage 5: judge the candidate against the live model on the holdout, and store the verdict."""

from datetime import UTC, datetime

import numpy as np

from rankloop_core.models import ModelManifest, read_model
from rankloop_core.pointer import Pointer, read_pointer
from rankloop_core.records import read_record, write_record
from rankloop_core.runs import Run
from rankloop_core.store import Store
from rankloop_core.verdict import Decision, Verdict, verdict_key
from rankloop_tasks.baseline import Baseline, baseline_of, handicap
from rankloop_tasks.frozen_run import overtaken, result_of
from rankloop_tasks.holdout import randomised_picks, score_holdout
from rankloop_tasks.train import Trained
from rankloop_validation.gate.decide import decide, too_little_data
from rankloop_validation.gate.evidence import MIN_UNITS
from rankloop_validation.gate.measure import measure


def gate(store: Store, run: Run) -> Verdict:
    pointer = read_pointer(store)
    if reason := overtaken(run, pointer):
        return _verdict(run, pointer, None, Decision(verdict="hold", reasons=(reason,)))
    trained = result_of("train", store, run, Trained)
    live = pointer.live if pointer.live_version == trained.candidate else None
    if live and (earned := read_record(store, live.verdict_key, Verdict)):
        return earned
    key = verdict_key(run.day, run.id, pointer.baseline)
    if trained.candidate is None:
        decision = Decision(verdict="hold", reasons=(trained.reason or "",))
        return write_record(store, key, _verdict(run, pointer, None, decision))

    manifest, file = read_model(store, trained.candidate)
    if trained.candidate in pointer.rolled_back:
        reason = f"{trained.candidate} was rolled back or withdrawn, and does not return by itself."
        return _verdict(run, pointer, manifest, Decision(verdict="reject", reasons=(reason,)))
    if stored := read_record(store, key, Verdict):
        return stored
    decision = _judge(store, run, file, baseline_of(store, run, pointer))
    return write_record(store, key, _verdict(run, pointer, manifest, decision))


def _judge(store: Store, run: Run, candidate: bytes, baseline: Baseline) -> Decision:
    partitions = baseline.holdout
    if not partitions:
        return too_little_data(0)
    if reason := handicap(store, run, baseline):
        return Decision(verdict="hold", reasons=(reason,))

    scored = score_holdout(store, run, partitions, candidate, baseline.file)
    units = len(np.unique(scored.positives.unit))
    if not scored.finite:
        return Decision(verdict="reject", reasons=("Some of its scores are not finite.",))
    if units < MIN_UNITS:
        return too_little_data(units)
    if not scored.varies:
        return Decision(verdict="reject", reasons=("It gives all results of a search one score.",))

    labelled = run.partitions_on(run.window.train + run.window.holdout)
    fitting = run.recipe.gate.eta is None and run.recipe.logs.columns.randomised
    picks = randomised_picks(store, run, labelled) if fitting else None
    searches = sum(partition.searches for partition in partitions)
    evidence = measure(scored.positives, picks, searches, run.recipe.gate)
    return decide(evidence, run.recipe.gate.margin, baseline.name)


def _verdict(
    run: Run, pointer: Pointer, candidate: ModelManifest | None, decision: Decision
) -> Verdict:
    return Verdict(
        **dict(decision),
        day=run.day,
        run=run.id,
        candidate=candidate.version if candidate else None,
        sha256=candidate.sha256 if candidate else None,
        against=pointer.baseline,
        judged_at=datetime.now(UTC),
    )
