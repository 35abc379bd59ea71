"""What becomes of stored rows when the days of a Delta, Iceberg or PostgreSQL table change.

Unlike a folder of files, a table is the truth about each day that was looked at.
"""

from collections.abc import Collection, Mapping
from datetime import date

from rankloop_ingest.sources.file_changes import LogFile


def after_table_changes(
    old: Mapping[str, LogFile],
    found: Mapping[str, LogFile],
    looked_at: Collection[date] | None,
    used_through: date | None,
) -> dict[str, LogFile]:
    """The catalog's days of one table, given those that were `found` in it. Idempotent."""
    days = dict(found)
    for name, before in old.items():
        if name in found:
            days[name] = _replaced(before, found[name], used_through)
        elif looked_at is None or before.table_day in looked_at:
            days[name] = _replaced(before, _emptied(before), used_through)
        else:
            days[name] = before
    return days


def _replaced(before: LogFile, now: LogFile, used_through: date | None) -> LogFile:
    same_rows = now.source.sha256 == before.source.sha256  # as after a compaction
    if same_rows or not (before.source.days or now.source.days):
        return before.model_copy(update={"receipt": now.receipt, "source": now.source})
    used = (before.table_day or date.max) <= (used_through or date.min)
    return now.model_copy(update={"changed": used})


def _emptied(day: LogFile) -> LogFile:
    source = day.source.on(set()).model_copy(update={"sha256": ""})
    return day.model_copy(update={"receipt": "", "source": source})
