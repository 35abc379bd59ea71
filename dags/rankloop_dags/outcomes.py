"""Tells the store how a daily run ends, for the status page and `rankloop status`.

A stage records its own failure. These callbacks add what only Airflow sees: a stage that was
killed, logs that came late, a question that nobody answered.
"""

from contextlib import suppress

from airflow.sdk import Context

from rankloop_core.errors import RankloopError
from rankloop_core.records.failures import WHOLE_RUN, record_failure, record_success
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


def run_passed(loop: Loop) -> Notifier:
    def record(context: Context) -> None:
        with connected(loop.config) as store:
            record_success(store, WHOLE_RUN, day_of(context))

    return record
