"""The daily DAG's schedule."""

from datetime import UTC, datetime, timedelta

from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction
from airflow.timetables.interval import CronDataIntervalTimetable

# A run that has just become due must stay so until the scheduler has seen it.
_GRACE = timedelta(minutes=10)
# Airflow counts a backfill of old days as the last run, so only a recent one shows a routine.
_RECENT = timedelta(days=7)


class WholeDays(CronDataIntervalTimetable):
    """Its first run is for the first day to end after the DAG is switched on.

    Airflow's own would start one for yesterday at once, also when a manual trigger is what
    switches the DAG on.
    """

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        last = last_automated_data_interval
        due = super().next_dagrun_info(last_automated_data_interval=last, restriction=restriction)
        now = datetime.now(UTC)
        is_routine = last is not None and now - last.end < _RECENT
        if is_routine or restriction.catchup or not due or now - due.run_after < _GRACE:
            return due
        return super().next_dagrun_info(
            last_automated_data_interval=due.data_interval, restriction=restriction
        )
