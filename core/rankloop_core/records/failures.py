"""The stages whose last try failed, so that the store alone tells whether runs are red."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import Literal

from pydantic import Field

from rankloop_core.errors import RankloopError, UsageError, cause_of
from rankloop_core.records import Record, Value, read_record, update_record
from rankloop_core.store import Store, layout

log = logging.getLogger(__name__)

WHOLE_RUN = "run"
"""The stage under which `rankloop run` fails. When it succeeds, every stage of its day has."""
DECISION = "decide"
"""The rollout's. In Airflow it has a DAG of its own, so a green daily run says nothing of it."""

_LONGEST_CAUSE = 4000


class Repair(Value):
    """One of on-call's commands that may help, with the options that are known."""

    command: Literal["rollback", "resume", "exclude", "accept"]
    options: dict[str, str] = Field(default_factory=dict)

    def __str__(self) -> str:
        """
        >>> str(Repair(command="accept", options={"feature": "price", "since": "2026-03-04"}))
        'Accept price, since 2026-03-04'
        """
        words = {"market": "in {}", "since": "since {}"}
        named = (words.get(name, "{}").format(value) for name, value in self.options.items())
        return f"{self.command.title()} {', '.join(named)}".strip()


class StageFailure(Value):
    stage: str
    day: date | None
    """None for the rollout's decision, which is of no day."""
    first_day: date | None
    """Since which the stage has not succeeded."""
    at: datetime
    cause: str
    """With the next step."""
    report_key: str | None = None
    repairs: tuple[Repair, ...] = ()


class Failures(Record):
    """It only informs, so it can be deleted."""

    stages: dict[str, StageFailure] = Field(default_factory=dict)


def read_failures(store: Store) -> Failures:
    return read_record(store, layout.FAILURES(), Failures) or Failures()


@contextmanager
def attempt(store: Store, stage: str, day: date | None) -> Iterator[None]:
    """Record how the block ends. A wrong call says nothing of the loop, and is left out.

    A `UsageError` with a code of its own is no such call: a bad suite, say, fails every run.
    """
    try:
        yield
    except RankloopError as error:
        if error.code != UsageError.code:
            failed = "check" if error.code == "checks_failed" else stage
            record_failure(store, failed, day, str(error), error.summary)
        raise
    except Exception as error:
        record_failure(store, stage, day, f"Unexpected {type(error).__name__}: {cause_of(error)}.")
        raise
    record_success(store, stage, day)


def record_failure(
    store: Store, stage: str, day: date | None, cause: str, more: dict[str, object] | None = None
) -> None:
    """`more` may hold a `report_key` and `repairs`. An older day's failure hides no newer one."""
    if day and day > datetime.now(UTC).date():
        return  # a slip of the hand, which no run would ever clear
    facts = {**(more or {}), "stage": stage, "day": day, "cause": cause[:_LONGEST_CAUSE]}
    facts["at"] = datetime.now(UTC)

    def is_outdated(failure: StageFailure) -> bool:
        if not (day and failure.day):
            return False
        return failure.day < day or (failure.day == day and WHOLE_RUN in (stage, failure.stage))

    def change(stages: dict[str, StageFailure]) -> dict[str, StageFailure]:
        earlier = stages.get(stage)
        if earlier and _is_later(earlier, day):
            return stages
        first_day = earlier.first_day if earlier else day
        kept = {name: each for name, each in stages.items() if not is_outdated(each)}
        return kept | {stage: StageFailure.model_validate(facts | {"first_day": first_day})}

    _update(store, change)


def record_success(store: Store, stage: str, day: date | None) -> None:
    """A backfill's success leaves a later day's failure standing."""

    def stands(failure: StageFailure) -> bool:
        has_passed = stage == failure.stage or (stage == WHOLE_RUN and failure.stage != DECISION)
        return not has_passed or _is_later(failure, day)

    _update(store, lambda stages: {name: each for name, each in stages.items() if stands(each)})


def _is_later(failure: StageFailure, day: date | None) -> bool:
    return bool(day and failure.day and day < failure.day)


def _update(
    store: Store, change: Callable[[dict[str, StageFailure]], dict[str, StageFailure]]
) -> None:
    """Never fails, and never starts a store: that would hide a lost mount."""
    try:
        if store.children("")[0]:
            key = layout.FAILURES()
            update_record(store, key, lambda old: Failures(stages=change(old.stages)), Failures())
    except RankloopError as error:
        log.debug("The stage's outcome is not recorded. %s", error)
