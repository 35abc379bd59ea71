"""What a task needs to know of its DAG run: the day, who asked, and earlier tasks' results."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import pendulum
from airflow.sdk import Context, conf

from rankloop_core.errors import RefusedError, UsageError


def day_of(context: Context) -> date:
    """The day that was asked for, else the logical date's, else the last whole one.

    It depends on the run alone and not on the clock, so a cleared task gets the same day.
    """
    run = context["dag_run"]
    last_whole_day = run.run_after.astimezone(UTC).date() - timedelta(days=1)
    if (asked := (run.conf or {}).get("day")) not in (None, ""):
        day = _parsed(asked)
        if day > last_whole_day:
            raise RefusedError(
                f"{day} had not ended in UTC when this run was triggered. "
                f"Trigger a run for {last_whole_day} or earlier."
            )
        return day
    return min(_named_by(run.logical_date), last_whole_day) if run.logical_date else last_whole_day


def _parsed(text: object) -> date:
    if isinstance(text, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        with suppress(ValueError):
            return date.fromisoformat(text)
    raise UsageError(f'{text!r} is not a day. Trigger a run with one such as "2026-03-04".')


def _named_by(logical_date: datetime) -> date:
    """Airflow reads a bare date on its command line as midnight in its default time zone."""
    zone = conf.get_mandatory_value("core", "default_timezone")
    local = logical_date.astimezone(None if zone == "system" else pendulum.timezone(zone))
    return local.date() if local.time() == time.min else logical_date.astimezone(UTC).date()


def actor_of(context: Context) -> str:
    """Who triggered the run, or "airflow" for a scheduled one."""
    return context["dag_run"].triggering_user_name or "airflow"


def result_of(task_id: str, context: Context) -> dict[str, Any]:
    """The JSON object that an earlier task of this run returned."""
    result: dict[str, Any] | None = context["ti"].xcom_pull(task_ids=task_id)
    if not result:
        raise RefusedError(
            f'"{task_id}" left no result, as happens when it is marked a success. '
            f'Clear "{task_id}".'
        )
    return result
