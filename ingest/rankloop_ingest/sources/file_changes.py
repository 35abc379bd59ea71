"""What becomes of stored rows when log files are added, rewritten, moved or deleted."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Literal

from rankloop_core.log_names import day_in_name, without_endings
from rankloop_core.records import Value
from rankloop_ingest.sources.log_file import Source

Standing = Literal["new", "accepted", "refused"]


class LogFile(Value):
    receipt: str
    modified: datetime
    """When the content last changed."""
    source: Source
    standing: Standing = "new"
    """What the runs that read it made of it."""
    late_through: date | None = None
    """Its rows of days up to this one came after a run had already used those days."""
    folder: str | None = None
    """Where `logs.path` pointed, as seen from the store. Older catalogs do not say."""
    gone: bool = False
    table_day: date | None = None
    """Set if it is no file, but this day of a Delta, Iceberg or PostgreSQL table."""
    changed: bool = False
    """Whether that day's rows have changed since a run first used them."""

    @property
    def precedence(self) -> tuple[bool, datetime]:
        """Where two files disagree, one that exists wins over one that is gone, then the later."""
        return not self.gone, self.modified


def after_changes(
    old: Mapping[str, LogFile],
    fresh: Mapping[str, LogFile],
    present: Mapping[str, str | None],
    used_through: date | None,
) -> dict[str, LogFile]:
    """The catalog's files, once those that are `fresh` have been read. Idempotent.

    `present` has the folder of each file that exists now, or None if the file cannot be read.
    """
    by_content = {file.source.sha256: file for file in old.values()}
    # 03-10.csv.gz takes the place of 03-10.csv, whether that goes before it comes or after.
    gone = {without_endings(name): name for name in old if name not in present}
    files = dict(old)
    for name, file in fresh.items():
        former = name if name in old else gone.pop(without_endings(name), "")
        before = files.pop(former, None)
        if before and before.source.sha256 == file.source.sha256:
            same: LogFile | None = before
        else:
            same = by_content.get(file.source.sha256) if former != name else None
            if before and (kept := _outlasting(former, before, file)):
                files[f"{former}@{before.source.sha256[:8]}"] = kept
        if same:  # touching or renaming a file does not make its rows newer
            file = same.model_copy(update={"receipt": file.receipt, "source": file.source})
        elif before is None:
            file = file.model_copy(update={"late_through": used_through})
        files[name] = file
    for name in present.keys() & files.keys() if gone else ():
        former = gone.get(without_endings(name), "")
        if former in files and files[former].modified <= files[name].modified:
            before = files.pop(former)
            if kept := _outlasting(former, before, files[name]):
                files[former] = kept
    contents = {file.source.sha256 for name, file in files.items() if name in present}
    # Of the files that are gone, forget the renamed and those taken away after a refusal.
    return {
        name: _as_found(file, name not in present, present.get(name) or file.folder)
        for name, file in sorted(files.items())
        if name in present or (file.source.sha256 not in contents and file.standing != "refused")
    }


def _as_found(file: LogFile, gone: bool, folder: str | None) -> LogFile:
    is_so = (file.gone, file.folder) == (gone, folder)
    return file if is_so else file.model_copy(update={"gone": gone, "folder": folder})


def _outlasting(name: str, old: LogFile, new: LogFile) -> LogFile | None:
    """The rows that stay when other content comes under a file's name.

    A correction replaces them all. But the name may also be reused for other rows: in another
    folder, or by an export that overwrites "latest.csv" every day, or that lets its oldest days go.
    """
    if old.folder not in (None, new.folder):
        return old
    before, after = old.source.days, new.source.days.union(new.source.waiting)
    if not before or day_in_name(name):
        return None
    if before.isdisjoint(after):
        return old
    if min(before) >= min(after):
        return None
    # An export that has moved on may have only the end of its first day.
    last = min(after) if max(before) < max(after) else min(after) - timedelta(1)
    return old.model_copy(update={"source": old.source.on({d for d in before if d <= last})})
