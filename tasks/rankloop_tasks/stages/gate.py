"""Stage 5: judge the candidate against the live model on the holdout, and store the verdict.

It is idempotent. `rankloop_validation.gate.holds` lists the reasons for a hold.
"""

from datetime import UTC, datetime

from rankloop_core.records import read_record, write_record
from rankloop_core.records.models import ModelManifest, read_model
from rankloop_core.records.pointer import Pointer, read_pointer
from rankloop_core.records.runs import Run, result_of
from rankloop_core.records.snapshots import read_snapshot
from rankloop_core.records.verdict import Decision, Verdict, latest_verdict, verdict_key
from rankloop_core.store import Store
from rankloop_deploy.rules import why_never, why_superseded
from rankloop_model.export.formula import formula_model
from rankloop_tasks.scoring import rankers_of
from rankloop_tasks.stages.train import Trained
from rankloop_validation.gate.baseline import Baseline, first_baseline
from rankloop_validation.gate.candidate import judge_candidate
from rankloop_validation.gate.holds import hold


def gate(store: Store, run: Run) -> Verdict:
    """The run's verdict against what hosts serve now."""
    pointer = read_pointer(store)
    if settled := _settled(store, run, pointer):
        return settled
    trained = result_of("train", store, run, Trained)

    if trained.candidate is None:
        manifest, decision = None, hold(trained.reason or "")
    else:
        manifest, file = read_model(store, trained.candidate)
        baseline = baseline_of(store, run, pointer)
        decision = judge_candidate(
            store, run, file, manifest.last_training_day, baseline, pointer, rankers_of(store, run)
        )

    verdict = _verdict(run, pointer, manifest, decision)
    return write_record(store, verdict.key, verdict)


def baseline_of(store: Store, run: Run, pointer: Pointer) -> Baseline:
    """The live model, or else the team's own order. Hosts' formula goes before the config's."""
    if pointer.live:
        manifest, file = read_model(store, pointer.live.version)
        return Baseline("the live model", file, manifest.last_training_day)
    formula = None
    if pointer.snapshot and pointer.has_formula:
        formula = read_snapshot(store, pointer.snapshot).formula
    elif run.recipe.formula:
        formula = formula_model(run.recipe).SerializeToString()
    return first_baseline(store, run, formula)


def _settled(store: Store, run: Run, pointer: Pointer) -> Verdict | None:
    """A stored verdict that still stands, or one that follows from the registry's rules.

    The second kind is not stored, since it says nothing of the model.
    """
    if superseded := why_superseded(pointer, run.day):
        earlier = latest_verdict(store, run.day)
        stands = earlier and earlier.run == run.id
        return earlier if stands else _verdict(run, pointer, None, hold(superseded))
    candidate = result_of("train", store, run, Trained).candidate
    live = pointer.live if pointer.live_version == candidate else None
    if live and (earned := read_record(store, live.verdict_key, Verdict)):
        return earned
    if candidate and (never := why_never(pointer, candidate)):
        rejected = Decision(verdict="reject", reasons=(never,))
        return _verdict(run, pointer, read_model(store, candidate)[0], rejected)
    return read_record(store, verdict_key(run.day, run.id, pointer.baseline), Verdict)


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
