"""Stage 6: make the candidate live, if its stored verdict allows."""

from datetime import date

from rankloop_core.errors import RankloopError, RefusedError
from rankloop_core.pointer import read_pointer
from rankloop_core.records import Value
from rankloop_core.runs import Run
from rankloop_core.store import Store
from rankloop_core.verdict import latest_verdict
from rankloop_deploy.registry import NotJudgedError, promote
from rankloop_tasks.frozen_run import overtaken, result_of
from rankloop_tasks.gate import gate
from rankloop_tasks.train import Trained

_JUDGEMENTS = 10


class Pushed(Value):
    day: date
    pushed: bool
    candidate: str | None
    live: str | None
    reason: str | None
    """Why the pointer did not move."""

    def __str__(self) -> str:
        return f"{self.live} is live." if self.pushed else f"Nothing was pushed. {self.reason}"


def push(store: Store, run: Run, by: str, approved: str | None = None) -> Pushed:
    """`approved` names the only candidate that may be pushed, if a person chose one."""
    pointer, candidate = read_pointer(store), None
    if not (reason := overtaken(run, pointer)):
        trained = result_of("train", store, run, Trained)
        candidate, reason = trained.candidate, trained.reason
    if candidate is None:
        live = pointer.live_version
        return Pushed(day=run.day, pushed=False, candidate=None, live=live, reason=reason)
    if approved and approved != candidate:
        raise RefusedError(
            f"{approved} was approved, but the candidate of {run.day} is now {candidate}. "
            'Clear "gate" and the tasks after it.'
        )

    for _ in range(_JUDGEMENTS):
        try:
            pointer, reason = promote(store, run, candidate, by)
        except NotJudgedError:
            if latest_verdict(store, run.day) is None:
                raise
            gate(store, run)  # it was judged, but against a model that is no longer live
        else:
            live = pointer.live_version
            return Pushed(
                day=run.day, pushed=reason is None, candidate=candidate, live=live, reason=reason
            )
    raise RankloopError("The live model keeps changing while the candidate is judged. Try again.")
