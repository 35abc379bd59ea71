"""What becomes of stored rows when log files, or a table's days, come, change, move or go."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from datetime import date, datetime
from typing import Literal

from rankloop_core.log_names import day_in_name, without_endings
from rankloop_core.naming import name_of
from rankloop_core.records import Value
from rankloop_core.sql import open_engine
from rankloop_core.store import Store
from rankloop_ingest.sources.log_file import Source
from rankloop_ingest.sources.pieces import rows_of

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
    def is_spent(self) -> bool:
        """Whether all its rows have expired or were erased."""
        return self.source.trimmed and not self.source.days

    @property
    def precedence(self) -> tuple[bool, datetime]:
        """Where two files disagree, one that exists wins over one that is gone, then the later."""
        return not self.gone, self.modified


def after_changes(
    store: Store,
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
        before, kept = files.pop(former, None), None
        if before and before.source.sha256 == file.source.sha256:
            same: LogFile | None = before
        else:
            same = by_content.get(file.source.sha256) if former != name else None
            if before and (kept := _outlasting(store, former, before, file)):
                files[f"{former}@{before.source.sha256[:8]}"] = kept
        if same:  # touching or renaming a file does not make its rows newer
            file = same.model_copy(update={"receipt": file.receipt, "source": file.source})
        elif before is None:
            file = file.model_copy(update={"late_through": used_through})
        files[name] = _going_on(before, file, kept) if before else file
    for name in present.keys() & files.keys() if gone else ():
        former = gone.get(without_endings(name), "")
        if former in files and files[former].modified <= files[name].modified:
            before = files.pop(former)
            if kept := _outlasting(store, former, before, files[name]):
                files[former] = kept
    contents = {file.source.sha256 for name, file in files.items() if name in present}

    def is_forgotten(gone: LogFile) -> bool:
        was_renamed = gone.source.sha256 in contents
        return was_renamed or gone.standing == "refused" or gone.is_spent

    return {
        name: _as_found(file, name not in present, present.get(name) or file.folder)
        for name, file in sorted(files.items())
        if name in present or not is_forgotten(file)
    }


def _going_on(old: LogFile, new: LogFile, kept: LogFile | None) -> LogFile:
    """A run has used a file that only grew. And one that is cut off has lost no day yet."""
    if old.standing == "accepted" and not _keys(old.source).isdisjoint(_keys(new.source)):
        new = new.model_copy(update={"standing": "accepted"})
    lacking = old.source.days - new.source.days - (kept.source.days if kept else set())
    if not (new.source.waiting and lacking):
        return new
    waiting = {"waiting": tuple(sorted(lacking.union(new.source.waiting)))}
    source = new.source.plus(old.source.on(lacking)).model_copy(update=waiting)
    return new.model_copy(update={"source": source})


def _keys(source: Source) -> set[str]:
    return {piece.key for piece in source.all_pieces}


def _as_found(file: LogFile, gone: bool, folder: str | None) -> LogFile:
    is_so = (file.gone, file.folder) == (gone, folder)
    return file if is_so else file.model_copy(update={"gone": gone, "folder": folder})


def _outlasting(store: Store, name: str, old: LogFile, new: LogFile) -> LogFile | None:
    """The rows that stay when other content comes under a file's name.

    A correction replaces them all. But the name may also be reused for other rows: in another
    folder, after a rotation, or by an export that overwrites "latest.csv" or lets old days go.
    """
    if old.folder not in (None, new.folder):
        return old
    before, after = old.source.days, new.source.days.union(new.source.waiting)
    if not before or day_in_name(name):
        return None
    if before.isdisjoint(after):
        return old
    first = min(after)
    kept = {day for day in before if day < first}
    # An export that has moved on may have only the end of that day.
    if kept and max(before) < max(after):
        kept.add(first)
    kept |= _rotated_days(store, old.source, new.source)
    return old.model_copy(update={"source": old.source.on(kept)}) if kept else None


def _rotated_days(store: Store, old: Source, new: Source) -> set[date]:
    """If the file has lost most of its rows and goes on with later ones, the days that lost most.

    A correction does not do both. Rows are counted, since a few have a wrong clock or come late.
    """
    if not _keys(old).isdisjoint(_keys(new)):
        return set()
    with open_engine() as engine:
        for name, source in ("earlier", old), ("later", new):
            kinds = ("_rl_time", source.pieces), ("time", source.actions)
            rows = (f"SELECT {at} FROM {rows_of(engine, store, own)}" for at, own in kinds if own)
            times = " UNION ALL ".join(["SELECT NULL::TIMESTAMP AS time", *rows])
            engine.db.execute(f"CREATE VIEW {name} AS FROM ({times}) WHERE time IS NOT NULL")
        end = "(SELECT quantile_disc(time, 0.99) FROM earlier)"
        (goes_on,) = engine.row(
            f"SELECT count(*) > 0 FROM later ANTI JOIN earlier USING (time) WHERE time > {end}"
        )
        counts = "SELECT time::DATE, count(*) FROM {} GROUP BY ALL"
        had = Counter(dict(engine.rows(counts.format("earlier"))))
        has = Counter(dict(engine.rows(counts.format(f"later WHERE time <= {end}"))))
    is_rotated = goes_on and 2 * has.total() < had.total()
    return {day for day in had if is_rotated and 2 * has[day] < had[day]}


def unreplaced(old: Mapping[str, LogFile], new: Mapping[str, LogFile]) -> dict[str, LogFile]:
    """Of each file that has changed or is forgotten, the days for which nothing took its place.

    An export that failed looks just like a correction, and the store may have the only copy.
    """
    changed = {
        name: file
        for name, file in old.items()
        if name not in new or new[name].source.sha256 != file.source.sha256
    }
    held: dict[str, set[date]] = defaultdict(set)
    for name, file in new.items() if changed else ():
        for likeness in _stem(name), file.source.sha256:
            held[likeness] |= file.source.days
    return {
        f"{name}@{name_of(file.source.sha256, sorted(days))[:8]}": file.model_copy(
            update={"source": file.source.on(days), "gone": True, "standing": "new"}
        )
        for name, file in changed.items()
        if (days := file.source.days - held[_stem(name)] - held[file.source.sha256])
    }


def _stem(name: str) -> str:
    return without_endings(re.sub("@[0-9a-f]{8}$", "", name))


def after_table_changes(
    old: Mapping[str, LogFile],
    found: Mapping[str, LogFile],
    looked_at: Collection[date] | None,
    used_through: date | None,
) -> dict[str, LogFile]:
    """The catalog's days of one table, given those that were `found` in it. Idempotent.

    Unlike a folder of files, a table is the truth about each day that was looked at.
    """
    days = {**old, **found}
    for name, before in old.items():
        if name not in found and looked_at is not None and before.table_day not in looked_at:
            continue
        nothing = before.source.on(()).model_copy(update={"sha256": ""})
        now = found.get(name) or before.model_copy(update={"receipt": "", "source": nothing})
        same_rows = now.source.sha256 == before.source.sha256  # as after a compaction
        if same_rows or not (before.source.days or now.source.days):
            days[name] = before.model_copy(update={"receipt": now.receipt, "source": now.source})
        else:
            used = (before.table_day or date.max) <= (used_through or date.min)
            days[name] = now.model_copy(update={"changed": used})
    return days
