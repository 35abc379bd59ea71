"""Stage 6: take the candidate as far as its stored verdict allows. It is idempotent."""

from datetime import date

from pydantic import Field

from rankloop_core.config import Config
from rankloop_core.errors import RankloopError, RefusedError
from rankloop_core.records import Value
from rankloop_core.records.pointer import Pointer, read_pointer
from rankloop_core.records.runs import Run, result_of
from rankloop_core.records.verdict import Verdict, latest_verdict
from rankloop_core.store import Store
from rankloop_core.wording import percent
from rankloop_deploy import registry
from rankloop_deploy.rules import why_superseded
from rankloop_tasks.live_report import refresh_report, refresh_reports
from rankloop_tasks.stages.check import require_passed
from rankloop_tasks.stages.gate import gate
from rankloop_tasks.stages.rollout import decide, take_readings
from rankloop_tasks.stages.train import Trained

_JUDGEMENTS = 10


class Pushed(Value):
    day: date
    pushed: bool
    candidate: str | None
    live: str | None
    challenger: str | None = None
    share: float | None = None
    """Of guests, who are in the challenger's experiment."""
    reason: str | None
    """Why the pointer did not move."""
    new_verdict: Verdict | None = Field(None, exclude=True)
    """If the live model had changed since the gate, so that the candidate was judged again."""

    @classmethod
    def of(cls, run: Run, candidate: str | None, after: Pointer, why_not: str | None) -> "Pushed":
        return cls(
            day=run.day,
            pushed=why_not is None,
            candidate=candidate,
            live=after.live_version,
            challenger=after.experiment.challenger.version if after.experiment else None,
            share=after.experiment.share if after.experiment else None,
            reason=why_not,
        )

    def __str__(self) -> str:
        if not self.pushed:
            return f"Nothing was pushed. {self.reason}"
        if self.share:
            return f"{self.challenger} is on trial with {percent(self.share)} of guests."
        return f"{self.live} is live."


def push(store: Store, config: Config, run: Run, by: str, approved: str | None = None) -> Pushed:
    """`approved` names the only candidate that may be pushed, if a person chose one."""
    decide(store, config, by)
    pointer = read_pointer(store)
    candidate, why_none = _candidate(store, run, pointer)

    if candidate is None:
        return Pushed.of(run, None, pointer, why_none)
    if approved and approved != candidate:
        raise RefusedError(
            f"{approved} was approved, but the candidate of {run.day} is now {candidate}. "
            'Clear "gate" and the tasks after it.'
        )

    pushed = _offer(store, config, run, candidate, by)
    if (after := read_pointer(store)).moves > pointer.moves:
        refresh_reports(store, after, after.moves - pointer.moves)
    refresh_report(store, latest_verdict(store, run.day))
    return pushed


def override(store: Store, run: Run, reason: str, by: str, as_reference: bool) -> Pushed:
    """A person makes the run's candidate live, though the gate held or rejected it."""
    before = read_pointer(store)
    candidate, why_none = _candidate(store, run, before)

    if candidate is None:
        raise RefusedError(f"The run of {run.day} has no candidate to make live. {why_none}")

    after = registry.override(store, run, candidate, reason, by, as_reference)
    refresh_reports(store, after)
    why_not = f"{candidate} is already live." if before.live_version == candidate else None
    return Pushed.of(run, candidate, after, why_not)


def _candidate(store: Store, run: Run, pointer: Pointer) -> tuple[str | None, str]:
    """The model that this run offers, or why it offers none."""
    if superseded := why_superseded(pointer, run.day):
        return None, superseded
    trained = result_of("train", store, run, Trained)
    if trained.candidate not in (None, pointer.live_version):
        require_passed(store, run)  # an acceptance may have been taken back since training
    return trained.candidate, trained.reason or ""


def _offer(store: Store, config: Config, run: Run, candidate: str, by: str) -> Pushed:
    """A verdict against a model that is no longer live does not count, so the gate runs again."""
    new_verdict, readings = None, take_readings(store, config)
    for _ in range(_JUDGEMENTS):
        try:
            after, step = registry.roll_out(store, readings, config.policy, by, (run, candidate))
        except registry.NotJudgedError:
            if latest_verdict(store, run.day) is None:
                raise
            new_verdict = gate(store, run)
        else:
            pushed = Pushed.of(
                run, candidate, after, step.reason if step.action == "wait" else None
            )
            return pushed.model_copy(update={"new_verdict": new_verdict})
    raise RankloopError("The live model keeps changing while the candidate is judged. Try again.")
