"""The tasks that wait: for a day's logs, and for the hosts."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

from airflow.sdk import BaseSensorOperator, Context
from airflow.sdk.exceptions import AirflowSensorTimeout

from rankloop_core.config import Config
from rankloop_core.config.sources import SourceLocation
from rankloop_core.errors import RefusedError
from rankloop_core.log_files import find_files
from rankloop_core.log_names import day_in_name
from rankloop_core.records.hosts import hosts_behind, read_fleet
from rankloop_core.records.pointer import read_pointer
from rankloop_core.store import Entry, open_store
from rankloop_core.table_formats import commits, table_format
from rankloop_dags.conventions import Loop
from rankloop_dags.credentials import connected
from rankloop_dags.operators.readiness import day_awaited, logs_awaited
from rankloop_dags.run_facts import day_of


class Wait(BaseSensorOperator):
    """Frees its worker between looks, needs no triggerer, and says at its deadline what is late."""

    def __init__(
        self, *, awaited: Callable[[Context], str | None], when_late: str, **kwargs: Any
    ) -> None:
        super().__init__(mode="reschedule", **kwargs)
        self.awaited = awaited
        self.when_late = when_late
        self._obstacle: str | None = None

    def poke(self, context: Context) -> bool:
        self._obstacle = self.awaited(context)
        if self._obstacle:
            self.log.info("Waiting. %s.", self._obstacle)
        return self._obstacle is None

    def execute(self, context: Context) -> None:
        try:
            super().execute(context)
        except AirflowSensorTimeout:
            raise RefusedError(self.when_late.format(self._obstacle)) from None


def wait_for_logs(loop: Loop) -> Wait:
    """Waits for the day's marker file, or else for the logs, clicks and bookings to fall quiet."""
    config, wait = loop.config, loop.settings.wait

    def awaited(context: Context) -> str | None:
        day = day_of(context)
        with connected(config):
            if wait.marker:
                folder, _ = _writes(config.logs.path, day, config)
                files, key = open_store(folder), wait.marker.format(day=day)
                return None if files.read(key) else f"There is no marker {files.address(key)}"
            if obstacle := _source_awaited(config.logs.path, day, config):
                return obstacle
            for table in config.logs.action_tables:
                if obstacle := _source_awaited(table.path, day, config):
                    return f"{obstacle}, in logs.{table.kind}s"
        return None

    return Wait(
        task_id="wait_for_logs",
        awaited=awaited,
        when_late="The logs are late. {}.\nFix the export, then clear "
        '"wait_for_logs". To go on with the logs that are there, mark it a success.',
        poke_interval=wait.poll_seconds,
        timeout=timedelta(hours=wait.logs_deadline_hours),
    )


def _source_awaited(path: SourceLocation, day: date, config: Config) -> str | None:
    if not path.is_files or path.endswith(".metadata.json"):
        return day_awaited(day, datetime.now(UTC), config.airflow.wait)
    last_write = max((entry.modified for entry in _writes(path, day, config)[1]), default=None)
    return logs_awaited(day, last_write, datetime.now(UTC), config.airflow.wait)


def _writes(path: SourceLocation, day: date, config: Config) -> tuple[str, Sequence[Entry]]:
    """The folder, and its files. Of a table's, only those that commit a version count."""
    if kind := table_format(path):
        return path, commits(path, kind)

    def is_old(folder: str) -> bool:
        return (day_in_name(folder) or day) < day - timedelta(1)

    logs = find_files(path, config.store, is_old if path == config.hosts_folder else None)
    return logs.files.address(), logs.entries


def wait_for_hosts(loop: Loop) -> Wait:
    """Waits until every host that reports serves the live model."""

    def awaited(context: Context) -> str | None:
        # Whatever is live now, since a rollback may have followed this run's own move.
        with connected(loop.config) as store:
            return hosts_behind(read_pointer(store), read_fleet(store, datetime.now(UTC)).reporting)

    return Wait(
        task_id="wait_for_hosts",
        awaited=awaited,
        when_late="Hosts are late. {}.\nThey serve their last good model. Read their logs, fix "
        'or stop them, then clear "wait_for_hosts". If none can load the model, roll back.',
        poke_interval=loop.settings.wait.poll_seconds,
        timeout=timedelta(minutes=loop.settings.wait.hosts_deadline_minutes),
    )
