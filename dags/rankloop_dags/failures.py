"""Which failures are retried, and how a failed task's log ends."""

import logging
import textwrap
from collections.abc import Iterator

from airflow.sdk import Context, ExceptionRetryPolicy, RetryAction, RetryRule
from airflow.sdk.exceptions import AirflowTaskTimeout

from rankloop_core.errors import RankloopError, RefusedError, UsageError

log = logging.getLogger(__name__)

RETRY_POLICY = ExceptionRetryPolicy(
    rules=[RetryRule(exception=[RefusedError, UsageError], action=RetryAction.FAIL)]
)


def explain_failure(context: Context) -> None:
    """End the task's log with the cause and the next step."""
    _end_log_with(cause_and_next_step(context))


def explain_retry(context: Context) -> None:
    """The same, for a try that is not the last."""
    _end_log_with(f"{cause_and_next_step(context)}\nAirflow will try this task again by itself.")


def cause_and_next_step(context: Context) -> str:
    """Of a task that has failed."""
    error = context.get("exception")
    if isinstance(error, RankloopError):
        return str(error)
    if error is None:  # the scheduler ended the task, so no code of ours saw why
        return (
            "The task's worker stopped responding, or the task was marked as failed. "
            "Check the worker, then clear this task."
        )
    if isinstance(error, KeyboardInterrupt):
        return "The task's worker was stopped. Start it again, then clear this task."
    if isinstance(error, AirflowTaskTimeout):
        return (
            "The task ran for longer than airflow.timeout_hours and was stopped. "
            "Find what is slow or raise that setting, then clear this task."
        )
    return (
        f"Unexpected {type(error).__name__}: {error}\n"
        "Clear this task. If it fails again, report the trace above."
    )


def _end_log_with(text: str) -> None:
    """Callbacks are the only code that runs after Airflow has logged its traceback."""
    log.info("::endgroup::")  # they run in a group that the UI shows folded
    for line in wrapped(text):
        log.error("%s", line)


def wrapped(text: str) -> Iterator[str]:
    """Lines for a log. The UI does not wrap, so the next step would lie out of sight."""
    for paragraph in text.splitlines():
        yield from textwrap.wrap(paragraph, 90, break_long_words=False, break_on_hyphens=False)
