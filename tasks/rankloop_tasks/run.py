"""All six stages, without Airflow."""

import logging
from contextlib import suppress
from datetime import date

from pydantic import Field

from rankloop_core.config import Config
from rankloop_core.config.signals import derived_features, uses_coview
from rankloop_core.errors import RefusedError
from rankloop_core.records import Value
from rankloop_core.records.failures import DECISION, record_success
from rankloop_core.records.pointer import Pointer, read_pointer
from rankloop_core.records.runs import Run
from rankloop_core.records.verdict import Outcome, Verdict
from rankloop_core.store import Store
from rankloop_deploy.rules import why_superseded
from rankloop_model.training.runtime import load_tensorflow
from rankloop_tasks.check_ahead import Checker
from rankloop_tasks.frozen_run import frozen_run
from rankloop_tasks.stages.build import build
from rankloop_tasks.stages.check import Checked, check, describe, stored_check
from rankloop_tasks.stages.coview import coview
from rankloop_tasks.stages.extract import extract
from rankloop_tasks.stages.gate import gate
from rankloop_tasks.stages.history import history
from rankloop_tasks.stages.price import price
from rankloop_tasks.stages.push import Pushed, push
from rankloop_tasks.stages.rates import rates
from rankloop_tasks.stages.rollout import Decided, decide
from rankloop_tasks.stages.train import train
from rankloop_validation.checks.findings import Failure

log = logging.getLogger(__name__)


class Ran(Value):
    day: date
    candidate: str | None
    verdict: Outcome
    reasons: tuple[str, ...]
    pushed: bool
    live: str | None
    challenger: str | None = None
    """Of the experiment that is running. If it is the candidate, that is all that was pushed."""
    rollout: Decided | None = None
    """The day's decision on the challenger and the live model, before the new candidate."""
    failures: tuple[Failure, ...] = ()
    push_outcome: str = Field("Nothing was pushed.", exclude=True)
    judged: Verdict | None = Field(None, exclude=True)
    """The whole verdict, for the report. None if the checks failed."""

    def __str__(self) -> str:
        moved = self.rollout and self.rollout.decision != "wait"
        return f"{self.rollout}\n{self._outcome}" if moved else self._outcome

    @property
    def _outcome(self) -> str:
        if self.failures:
            return describe(self.day, self.failures)
        live = f"The live model is {self.live}." if self.live else "No model is live."
        if self.pushed and self.live == self.candidate:
            return f"{self.day}: {self.verdict}. {live}"
        return f"{self.day}: {self.verdict}. {self.push_outcome} {live}"


def run_day(store: Store, config: Config, day: date, by: str, ahead: Checker | None = None) -> Ran:
    """Every stage is idempotent, so running a day again with the same logs changes nothing."""
    try:
        log.info("extract  %s", extract(store, config, day))
    except RefusedError:
        with suppress(RefusedError):  # one spoilt day must not leave harm running until it is fixed
            _decide(store, config, by)
        raise
    decided = _decide(store, config, by)
    ran = _from_logs_to_push(store, config, frozen_run(store, config, day), by, ahead)
    return ran.model_copy(update={"rollout": decided})


def _decide(store: Store, config: Config, by: str) -> Decided:
    decided = decide(store, config, by)
    record_success(store, DECISION, None)
    if decided.decision != "wait" or read_pointer(store).experiment:
        log.info("rollout  %s", decided)
    return decided


def _from_logs_to_push(
    store: Store, config: Config, run: Run, by: str, ahead: Checker | None
) -> Ran:
    day = run.day
    derive_features(store, run)
    if ahead and not (why_superseded(read_pointer(store), day) or stored_check(store, run)):
        with ahead.checking(run):
            log.info("build    %s", build(store, run))
            load_tensorflow()
    else:
        log.info("build    %s", build(store, run))
    if not why_superseded(read_pointer(store), day):
        checked = check(store, run)
        if not checked.passed:
            return _stopped(checked, read_pointer(store))
        log.info("check    %s", checked)
        if (published := rates(store, run)).published or run.recipe.features.rates:
            log.info("rates    %s", published)
        if run.recipe.signals.pricing:
            log.info("price    %s", price(store, run))
        log.info("train    %s", train(store, run))
    verdict = gate(store, run)
    log.info("gate     %s", verdict)
    try:
        pushed = push(store, config, run, by)
    except RefusedError as error:
        error.summary |= {"candidate": verdict.candidate, "verdict": verdict.verdict}
        raise
    ran = _finished(day, pushed.new_verdict or verdict, pushed)
    log.info("push     %s", ran.push_outcome)
    return ran


def derive_features(store: Store, run: Run) -> None:
    """The optional stages before `build`. Each runs only if the config uses its signal."""
    if uses_coview(run.recipe.features):
        log.info("coview   %s", coview(store, run))
    if derived_features(run.recipe.features):
        log.info("history  %s", history(store, run))


def _finished(day: date, verdict: Verdict, pushed: Pushed) -> Ran:
    offered = verdict.verdict == "promote" or verdict.may_be_tried
    held_back = verdict.verdict == "promote" and pushed.live != verdict.candidate
    return Ran(
        day=day,
        candidate=verdict.candidate,
        verdict=verdict.verdict,
        reasons=verdict.reasons + ((pushed.reason,) if held_back and pushed.reason else ()),
        pushed=pushed.pushed,
        live=pushed.live,
        challenger=pushed.challenger,
        push_outcome=str(pushed) if offered else "Nothing was pushed.",
        judged=verdict,
    )


def _stopped(checked: Checked, pointer: Pointer) -> Ran:
    return Ran(
        day=checked.day,
        candidate=None,
        verdict="hold",
        reasons=tuple(failure.message for failure in checked.failures),
        pushed=False,
        live=pointer.live_version,
        challenger=pointer.experiment.challenger.version if pointer.experiment else None,
        failures=checked.failures,
    )
