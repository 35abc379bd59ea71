"""The DAG that stands in for a config that cannot be used."""

import re
from collections.abc import Sequence
from pathlib import Path

from airflow.sdk import DAG, CronTriggerTimetable, task

from rankloop_core.config.airflow import AirflowSettings
from rankloop_core.errors import UsageError
from rankloop_core.naming import name_of
from rankloop_dags.conventions import Notifier, conventional_dag
from rankloop_dags.page.source import BROKEN_TAG


def broken_dag(file: Path, cause: str, notifiers: Sequence[Notifier]) -> DAG:
    @task
    def read_config() -> None:
        raise UsageError(f"{cause}\nThe config's own DAGs come back once it is fixed.")

    label = re.sub(r"[^A-Za-z0-9]+", "_", f"{file.parent.name} {file.stem}")[-60:]
    with conventional_dag(
        f"rankloop_broken_{label}_{name_of(file)[:6]}",
        "broken",
        AirflowSettings(),
        notifiers,
        # At once, since the watch has gone with the config and nothing else would notify.
        schedule=CronTriggerTimetable("@daily", timezone="UTC", run_immediately=True),
        is_paused_upon_creation=False,
        description=cause,
    ) as dag:
        read_config()
    dag.tags.add(BROKEN_TAG)
    return dag
