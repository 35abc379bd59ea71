"""What a run still waits for. Pure functions: None means that it may go on."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta

from rankloop_core.config.airflow import WaitSettings
from rankloop_core.records.hosts import HostReport
from rankloop_core.records.pointer import FORMULA, Pointer

# Longer than a scheduled run can wait: it starts within a day, and its deadline is a day at most.
_LONG_PAST = timedelta(days=2)
_HOSTS_NAMED = 10


def logs_awaited(
    day: date, last_write: datetime | None, now: datetime, wait: WaitSettings
) -> str | None:
    """Judges by the files' times alone, for logs that come with no marker.

    Silence counts only after a write that followed the day's end: before a nightly export
    arrives, the folder has been quiet for hours. Silence is not needed once the day has settled,
    or a folder that is always being written would never be ready.
    """
    start = datetime.combine(day, time.min, UTC)
    end = start + timedelta(days=1)
    if now - end > _LONG_PAST:
        return None
    if last_write is None or last_write < start:
        return f"No log has been written since {day} began"
    # A write early in the day may be only the export of the day before.
    noon = start + timedelta(hours=12)
    if now - end >= timedelta(hours=wait.settle_hours) and last_write >= noon:
        return None
    if last_write < end:
        return f"No log has been written since {day} ended"
    if now - last_write < timedelta(minutes=wait.quiet_minutes):
        return f"A log was still being written at {last_write:%H:%M} UTC"
    return None


def day_awaited(day: date, now: datetime, wait: WaitSettings) -> str | None:
    """Judges by the clock alone, for a database or a catalog, which shows no times of writing."""
    settled = datetime.combine(day, time.min, UTC) + timedelta(days=1, hours=wait.settle_hours)
    return f"{day} has until {settled:%H:%M} UTC to be loaded" if now < settled else None


def hosts_awaited(pointer: Pointer, hosts: Sequence[HostReport]) -> str | None:
    """Names the hosts that do not serve what is live."""
    live = pointer.live_version or (FORMULA if pointer.has_formula else None)
    behind = [
        f"{host.host} has {host.model or 'no model'}" + (f" ({host.error})" if host.error else "")
        for host in hosts
        if host.model != live
    ]
    if not behind:
        return None
    named = "; ".join(behind[:_HOSTS_NAMED]) + ("; and more" if behind[_HOSTS_NAMED:] else "")
    return f"{len(behind)} of {len(hosts)} hosts do not serve {live or 'what is live'}: {named}"
