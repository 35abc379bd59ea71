"""Parses the DAGs folder as Airflow does, and writes what it found to the file named.

It is a program because Airflow reads its settings once, on import.
"""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pendulum
from airflow.dag_processing.dagbag import DagBag
from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.serialization.serialized_objects import DagSerialization
from airflow.timetables.base import DataInterval, TimeRestriction

from rankloop_dags.run_facts import day_of


def task_facts(task):
    return {
        "doc": task.doc_md,
        "retries": task.retries,
        "has_retry_policy": task.retry_policy is not None,
        "on_failure": [getattr(c, "__name__", type(c).__name__) for c in task.on_failure_callback],
        "queue": task.queue,
        "pool": task.pool,
        "sensor_mode": getattr(task, "mode", None),
        "last": not task.downstream_task_ids,
    }


def year_of_runs(dag):
    """Each scheduled run of 2026: its data interval, and the day that its tasks would use."""
    timetable, interval = coerce_to_core_timetable(dag.timetable), None
    year = TimeRestriction(pendulum.datetime(2026, 1, 1), pendulum.datetime(2026, 12, 31), True)
    while run := timetable.next_dagrun_info(
        last_automated_data_interval=interval, restriction=year
    ):
        interval = run.data_interval
        facts = SimpleNamespace(conf={}, run_after=run.run_after, logical_date=run.logical_date)
        yield [*(moment.isoformat() for moment in interval), str(day_of({"dag_run": facts}))]


def next_run(dag, minute, last_day=None):
    """The day of the run that is scheduled at this minute of 10 March, after that of `last_day`."""
    now, last = datetime(2026, 3, 10, 0, minute, tzinfo=UTC), last_day and pendulum.parse(last_day)
    last = last and DataInterval(last, last.add(days=1))
    clock = patch("airflow.timetables.interval.utcnow", return_value=now)
    with clock, patch("rankloop_dags.timetable.datetime", now=lambda _: now):
        run = coerce_to_core_timetable(dag.timetable).next_dagrun_info(
            last_automated_data_interval=last, restriction=TimeRestriction(None, None, False)
        )
    return str(run.data_interval.start.date())


def manual_day(conf=None, logical_date=None):
    """For a run that is triggered at 01:00 UTC on 10 March 2026."""
    run_after = datetime(2026, 3, 10, 1, tzinfo=UTC)
    facts = SimpleNamespace(conf=conf, run_after=run_after, logical_date=logical_date)
    try:
        return str(day_of({"dag_run": facts}))
    except Exception as error:
        return f"{type(error).__name__}: {error}"


bag = DagBag()
daily = bag.dags.get("rankloop_homes")
found = {
    "errors": bag.import_errors,
    "modules": list(sys.modules),
    "year": daily and list(year_of_runs(daily)),
    "next": daily
    and {
        "at midnight": next_run(daily, 1),
        "later": next_run(daily, 30),
        "after a backfill": next_run(daily, 30, "2026-01-01"),
        "after an outage": next_run(daily, 30, "2026-03-07"),
    },
    "manual": {
        "no day": manual_day(),
        "empty form": manual_day({"day": None}, datetime(2026, 3, 10, 1, tzinfo=UTC)),
        "asked": manual_day({"day": "2026-01-02"}, datetime(2026, 3, 1, tzinfo=UTC)),
        "today": manual_day({"day": "2026-03-10"}),
        "no such day": manual_day({"day": "2026-02-30"}),
        "number": manual_day({"day": 20260102}),
    },
    "dags": {
        dag_id: {
            "doc": dag.doc_md,
            "description": dag.description,
            "catchup": dag.catchup,
            "paused_at_first": dag.is_paused_upon_creation,
            "stored": DagSerialization.to_json(dag),
            "tasks": {task.task_id: task_facts(task) for task in dag.tasks},
        }
        for dag_id, dag in bag.dags.items()
    },
}
Path(sys.argv[1]).write_text(json.dumps(found))
