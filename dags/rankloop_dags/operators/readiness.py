"""Whether a run may go on: to read its logs, or to ask for approval. None means that it may."""

from datetime import UTC, date, datetime, time, timedelta

from rankloop_core.config.airflow import WaitSettings
from rankloop_core.records.pointer import Pointer

# Longer than a scheduled run can wait: it starts within a day, and its deadline is a day at most.
_LONG_PAST = timedelta(days=2)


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


def why_not_ask(pointer: Pointer, day: date) -> str | None:
    """A later candidate seldom replaces a canary, so it is offered once a week, not daily."""
    if pause := pointer.paused:
        return f'Promotion is paused. {pause} After "resume", clear "approve".'
    canary = pointer.experiment if pointer.experiment and pointer.experiment.automatic else None
    if canary and canary.release and ((days := (day - canary.release.day).days) % 7 or not days):
        return f"A canary is running: {canary}."
    return None
