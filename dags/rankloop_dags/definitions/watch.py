"""The watch DAG. A green daily run does not mean a fresh model on every host; this does."""

import logging
from typing import get_args

from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowSkipException

from rankloop_core.errors import RefusedError
from rankloop_core.health.alarms import health_of
from rankloop_core.health.answer import Check
from rankloop_core.health.overview import Limits, read_overview
from rankloop_dags.conventions import Loop
from rankloop_dags.credentials import connected

log = logging.getLogger(__name__)


def watch_dag(loop: Loop) -> DAG:
    """One task for each check, so that one that stays red hides no other."""
    schedule = "@hourly" if loop.settings.scheduled else None
    with loop.dag("watch", schedule=schedule, max_active_runs=1) as dag:
        for check in get_args(Check):
            if check != "prices" or loop.config.signals.pricing:
                _watch(loop, check)
    return dag


def _watch(loop: Loop, check: Check) -> None:
    @task(task_id=check)
    def look() -> None:
        with connected(loop.config) as store:
            seen = read_overview(store, Limits.of(loop.config))
        alarms = [alarm for alarm in health_of(seen).alarms if alarm.check == check]
        if any(alarm.severity == "critical" for alarm in alarms):
            raise RefusedError("\n".join(map(str, alarms)), code="alarm", alarm=check)
        if not seen.found:
            raise AirflowSkipException('There is no store to look at. See the task "store".')
        for alarm in alarms:
            log.warning("%s", alarm)

    look()
