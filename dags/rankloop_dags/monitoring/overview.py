"""All that the watch and the status page read from a store."""

from datetime import UTC, datetime
from itertools import islice

from rankloop_core.records import Value
from rankloop_core.records.hosts import HostReport, read_hosts
from rankloop_core.records.pointer import Pointer, read_pointer
from rankloop_core.records.readings import Readings, read_readings
from rankloop_core.records.verdict import Verdict, verdicts_latest_first
from rankloop_core.store import Store

VERDICTS_SHOWN = 30


class Overview(Value):
    """The loop's state at one moment."""

    now: datetime
    pointer: Pointer
    readings: Readings
    hosts: tuple[HostReport, ...]
    verdicts: tuple[Verdict, ...]
    """Of the last days that have one, latest first."""

    @property
    def age_days(self) -> int | None:
        """Since the last day that the live model's run read. Yesterday's model is 1 day old."""
        return (self.now.date() - self.pointer.live.day).days if self.pointer.live else None

    def tries_candidates(self, days: int) -> bool:
        """Whether a canary runs on guests who are logged, and candidates keep coming.

        A small site needs weeks to prove a small gain, so an old live model is no fault then.
        """
        running, report = self.pointer.experiment, self.readings.experiment
        if not (running and running.automatic and self.verdicts):
            return False
        has_guests = (report and report.guests) or (self.now - running.started_at).days < days
        return bool(has_guests) and (self.now.date() - self.verdicts[0].day).days <= days


def read_overview(store: Store, verdicts: int = VERDICTS_SHOWN) -> Overview:
    now, pointer = datetime.now(UTC), read_pointer(store)
    return Overview(
        now=now,
        pointer=pointer,
        readings=read_readings(store).about(pointer),
        hosts=tuple(read_hosts(store, now)),
        verdicts=tuple(islice(verdicts_latest_first(store), verdicts)),
    )
