"""Tells the store how a run ends, for the status page, the watch and `rankloop status`.

A stage records its own failure. These callbacks add what only Airflow sees: a stage that was
killed, logs that came late, a question that nobody answered. Airflow may call none for a task that
is itself killed, so the status page also asks Airflow: see `page.schedule`.
"""

from contextlib import suppress

from airflow.sdk import Context

from rankloop_core.errors import RankloopError
from rankloop_core.records.failures import DECISION, WHOLE_RUN, record_failure, record_success
from rankloop_dags.conventions import Loop, Notifier
from rankloop_dags.credentials import connected
from rankloop_dags.failures import cause_and_next_step
from rankloop_dags.run_facts import day_of


def run_failed(loop: Loop) -> Notifier:
    def record(context: Context) -> None:
        # "check" has stored more than its message: the report, and the repairs.
        if getattr(context.get("exception"), "code", None) != "checks_failed":
            with suppress(RankloopError), connected(loop.config) as store:
                cause = cause_and_next_step(context)
                record_failure(store, context["ti"].task_id, day_of(context), cause)

    return record


def decision_failed(loop: Loop) -> Notifier:
    """Not the tasks after it: hosts that are late raise an alarm of their own."""

    def record(context: Context) -> None:
        if context["ti"].task_id == DECISION:
            with suppress(RankloopError), connected(loop.config) as store:
                record_failure(store, DECISION, None, cause_and_next_step(context))

    return record


def run_passed(loop: Loop) -> Notifier:
    def record(context: Context) -> None:
        with connected(loop.config) as store:
            record_success(store, WHOLE_RUN, day_of(context))

    return record
