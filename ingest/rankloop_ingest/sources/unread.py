"""The files that were not read, or not to their end, and the days that must wait for them."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta

from rankloop_core.errors import RankloopError, RefusedError, StoreError
from rankloop_core.log_files import LogFolder
from rankloop_core.log_names import (
    SPARK_STAGING,
    UNFINISHED,
    day_in_name,
    finished_name,
    has_table_ending,
    without_endings,
)
from rankloop_core.records import Value
from rankloop_core.store import Entry
from rankloop_ingest.tables.files import NOT_A_TABLE

ARCHIVED = "archived"
"""The code of the store's error for an object that must be restored first, as from Glacier."""

Days = Mapping[str, Collection[date]]
"""For each file that has been read, the days that it has rows of."""


class Unread(Value):
    file: str
    reason: str
    """Whole sentences, which name the file."""
    waiting: tuple[date, ...] | None = ()
    """The days that it may hold rows of. None if nothing tells them."""
    since: date | None = None
    until: date | None = None
    """With no days to list, the first and the last that can be among them, where known."""

    def holds_up(self, days: Collection[date]) -> bool:
        if self.waiting is None:
            return any((self.since or day) <= day <= (self.until or day) for day in days)
        return any(day in days for day in self.waiting)


def is_stray(name: str, refusal: RankloopError) -> bool:
    """Whether a file that could not be read was never meant as data, as notes.txt is not."""
    if has_table_ending(name) or refusal.code == "cut_off":
        return False
    return refusal.code == NOT_A_TABLE or bool(re.search(r"\.[A-Za-z]+$", without_endings(name)))


def archived(name: str) -> Unread:
    """A file that was read before it was archived makes no day wait."""
    return Unread(file=name, reason=f"{name} is archived, so its stored rows are used.")


def unreadable(entry: Entry, error: RankloopError, read: Days) -> Unread:
    """A file that could not be read holds the days that it held before, or that its name gives."""
    name = entry.key
    if name in read and error.code == ARCHIVED:
        return archived(name)
    if name not in read and is_stray(name, error):
        return Unread(file=name, reason=str(error))
    waiting = {*read.get(name, ()), *map(date.fromisoformat, error.fields.get("days", ()))}
    waiting |= _named_days(name, read)
    if not waiting and error.code == ARCHIVED:  # it cannot have rows from after it was written
        return Unread(file=name, reason=str(error), waiting=None, until=entry.modified.date())
    return Unread(file=name, reason=str(error), waiting=tuple(sorted(waiting)) or None)


def left_out(logs: LogFolder, read: Days) -> Iterator[Unread]:
    """Those that were not opened. Of them, only an unfinished one makes a day wait."""
    present = {entry.key for entry in logs.entries}
    for name, reason in logs.left_out:
        waiting: Iterable[date] = ()
        if reason == UNFINISHED and finished_name(name) not in present:
            waiting = _named_days(name, read)
            folder, staged, _ = name.partition(f"{SPARK_STAGING}/")
            if staged and not waiting:  # the job may have committed some of its files already
                waiting = {day for n, days in read.items() if n.startswith(folder) for day in days}
        advice = " Wait for it, or remove it if its writer has failed." if waiting else ""
        yield Unread(file=name, reason=f"{name} {reason}.{advice}", waiting=tuple(sorted(waiting)))


def require_whole_days(unread: Iterable[Unread], days: Collection[date]) -> None:
    """Refuse a run that needs a day of which some rows may be in an unread file."""
    holding = [each for each in unread if each.holds_up(days)]
    if not holding:
        return
    waiting = sorted({day for each in holding for day in each.waiting or () if day in days})
    lines = [each.reason for each in holding[:3]]
    lines += [f"{len(holding) - 3:,} more files are unread too."] if holding[3:] else []
    if waiting:
        later = f" and {len(waiting) - 1} later days" if waiting[1:] else ""
        lines.append(
            f"The run needs {waiting[0]}{later}, which must wait. To go on without a day, run "
            f'"rankloop exclude --day {waiting[0]} --reason ...".'
        )
    raise RefusedError(
        "\n".join([*lines, 'Then clear "extract".']),
        code="unread_files",
        cause=holding[0].reason,
        files=[each.file for each in holding],
        days=[str(day) for day in waiting],
    )


def no_logs(path: str, logs: LogFolder, unread: Sequence[Unread], setting: str) -> RefusedError:
    """For a path from which no file was ever read."""
    if logs.table:
        return RefusedError(f"{path} has no rows with a time. Check {setting}.", code="no_logs")
    causes = ["It does not exist."] if logs.missing else [each.reason for each in unread[:3]]
    return RefusedError(
        " ".join([f"No log file matches {path}.", *causes, f"Check {setting}."]),
        code="no_logs",
    )


def missing_folder(path: str, setting: str) -> StoreError:
    """A retry can help, since a lost mount may come back."""
    return StoreError(
        f"{path} does not exist, though files were read before. Check its mount and {setting}, "
        "then try again.",
        code="missing_logs",
        path=path,
    )


def _named_days(name: str, read: Days) -> set[date]:
    """An export is often named for the day after its rows, so that day counts if it has none."""
    if (day := day_in_name(name)) is None:
        return set()
    before = day - timedelta(1)
    return {day} if any(before in days for days in read.values()) else {before, day}
