"""The catalog: every log file that has been read, and where its rows now lie."""

import logging
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date, datetime, timedelta
from functools import partial

from pydantic import Field

from rankloop_core.config import Config
from rankloop_core.errors import RankloopError, UsageError
from rankloop_core.log_files import Files, LogFolder
from rankloop_core.parallel import overlapped
from rankloop_core.records import Record, Value, read_record, update_record
from rankloop_core.store import Entry, Store, layout
from rankloop_core.wording import span
from rankloop_ingest.sources.feeds import Feed, feeds_of, files_of
from rankloop_ingest.sources.file_changes import LogFile, Standing, after_changes
from rankloop_ingest.sources.locations import kind_of_table, open_source
from rankloop_ingest.sources.log_file import read_source, receipt_of
from rankloop_ingest.sources.table_changes import after_table_changes
from rankloop_ingest.sources.unread import Unread, left_out, missing_folder, unreadable
from rankloop_ingest.tables.files import cut_off

log = logging.getLogger(__name__)


class DroppedFile(Value):
    """A file that is gone, and whose rows an operator has taken out of use."""

    file: LogFile
    reason: str
    by: str
    at: datetime


class Catalog(Record):
    name: str
    files: dict[str, LogFile]
    used_through: date | None = None
    """The last day for which a run has started."""
    unread: tuple[Unread, ...] = ()
    """As of the last look at the log folder."""
    dropped: dict[str, DroppedFile] = Field(default_factory=dict)
    tables: dict[str, str] = Field(default_factory=dict)
    """For each setting that names a Delta, Iceberg or PostgreSQL table, the version last read."""

    def late_rows(self, days: Collection[date]) -> int:
        """How many rows of these days came after a run had used the day."""
        return sum(
            piece.rows
            for file in self.files.values()
            for piece in file.source.pieces + file.source.actions
            if file.late_through and piece.day <= file.late_through and piece.day in days
        )

    @property
    def by_precedence(self) -> list[tuple[str, LogFile]]:
        """The files with their names. Where two disagree, the later in this list wins."""
        return sorted(self.files.items(), key=lambda item: (item[1].precedence, item[0]))

    def changed_days(self, days: Collection[date]) -> list[str]:
        """The tables' days, among these, whose rows have changed since a run used them."""
        return [name for name, f in self.files.items() if f.changed and f.table_day in days]

    def gone_files(self, days: Collection[date]) -> list[str]:
        """Those that are no longer in the log folder, and have rows of these days."""
        return [n for n, f in self.files.items() if f.gone and not f.source.days.isdisjoint(days)]


def read_catalog(store: Store, config: Config) -> Catalog:
    """An empty one for a new store. Refuses a store that belongs to another config."""
    catalog = read_record(store, layout.CATALOG(), Catalog) or Catalog(name=config.name, files={})
    if catalog.name != config.name:
        raise UsageError(
            f'The store {store.address()} belongs to "{catalog.name}", and this config is '
            f'"{config.name}". Give each config a store of its own.'
        )
    return catalog


@contextmanager
def open_feeds(
    config: Config, days: Collection[date] | None
) -> Iterator[list[tuple[Feed, LogFolder]]]:
    """All the files. Of tables, these days and their neighbours, or with None every day."""
    near = days and {day + timedelta(offset) for day in days for offset in (-1, 0, 1)}
    with ExitStack() as stack:
        folders = []
        for feed in feeds_of(config):
            if feed.time is None and kind_of_table(feed.table.path):
                raise UsageError(
                    f"{feed.setting} is a table, but events are read from files only. Export them "
                    'as JSON, or give a table of impressions with logs.format = "impressions".'
                )
            opened = open_source(feed.table, config.store, feed.time, near)
            folders.append((feed, feed.own_files(stack.enter_context(opened))))
        yield folders


def changed_files(catalog: Catalog, feed: Feed, logs: LogFolder) -> list[Entry]:
    """Those that are new, have changed, or were read with other settings."""
    receipts = {name: file.receipt for name, file in catalog.files.items()}
    return [
        entry
        for entry in logs.entries
        if receipts.get(feed.prefix + entry.key) != receipt_of(entry, feed.table)
    ]


def update_catalog(store: Store, config: Config, days: Collection[date] = ()) -> Catalog:
    """Read the files that are new or changed, and note those that cannot be read.

    Of a table it reads only what these days need, so with none it leaves the table alone.
    """
    with open_feeds(config, days) as folders:
        return read_folders(store, config, folders)


def read_folders(
    store: Store, config: Config, folders: Sequence[tuple[Feed, LogFolder]]
) -> Catalog:
    """`update_catalog`, given these files. Any other in the catalog is then gone."""
    known = read_catalog(store, config)
    plain = [(feed, logs) for feed, logs in folders if not logs.table]
    tables = [
        (feed, logs.table, _table_days(store, known, feed, logs))
        for feed, logs in folders
        if logs.table
    ]
    fresh: dict[str, LogFile] = {}
    errors: dict[str, RankloopError] = {}
    present: dict[str, str | None] = {}
    for feed, logs in plain:
        if logs.missing and not feed.from_hosts and files_of(feed, known.files):
            raise missing_folder(feed.table.path, feed.setting)
        for name, outcome in _read_changed(store, known, feed, logs):
            if isinstance(outcome, LogFile):
                fresh[name] = outcome
            else:
                errors[name] = outcome
        names, folder = (feed.prefix + e.key for e in logs.entries), _seen_from(store, logs.files)
        present |= {name: None if name in errors else folder for name in names}

    def merge(old: Catalog) -> Catalog:
        others, days, versions = dict(old.files), dict[str, LogFile](), {}
        for feed, table, found in tables:
            own = [feed.prefix + n for n, f in files_of(feed, others).items() if f.table_day]
            before = {name: others.pop(name) for name in own}
            days |= after_table_changes(before, found, table.days, old.used_through)
            versions[feed.setting] = table.id or old.tables.get(feed.setting, "")
        files = after_changes(others, fresh, present, old.used_through) | dict(sorted(days.items()))
        unread = [each for feed, logs in plain for each in _unread(feed, logs, files, errors)]
        unread.sort(key=lambda each: (each.waiting == (), each.file))
        return old.model_copy(update={"files": files, "unread": tuple(unread), "tables": versions})

    catalog = update_record(store, layout.CATALOG(), merge, Catalog(name=config.name, files={}))
    for each in catalog.unread[:3]:
        if each.waiting != ():
            log.warning("Not read: %s", each.reason)
    return catalog


def set_file_status(
    store: Store, catalog: Catalog, names: Collection[str], to: Standing, day: date
) -> None:
    """Note what the run of `day` made of these files. An accepted file stays accepted."""
    judged = {catalog.files[name].receipt for name in names}

    def mark(old: Catalog) -> Catalog:
        marked = {
            name: file.model_copy(update={"standing": to})
            for name, file in old.files.items()
            if file.receipt in judged and file.standing != "accepted"
        }
        used = max(day, old.used_through or day) if to == "accepted" else old.used_through
        return old.model_copy(update={"files": old.files | marked, "used_through": used})

    update_record(store, layout.CATALOG(), mark, catalog)


def _read_changed(
    store: Store, known: Catalog, feed: Feed, logs: LogFolder
) -> Iterator[tuple[str, LogFile | RankloopError]]:
    folder, changed = _seen_from(store, logs.files), changed_files(known, feed, logs)
    logs.prefetch(changed)
    sources = overlapped(partial(read_source, store, logs.files, table=feed.table), changed)
    for entry, source in zip(changed, sources, strict=True):
        outcome = (
            source
            if isinstance(source, RankloopError)
            else LogFile(
                receipt=receipt_of(entry, feed.table),
                modified=entry.modified,
                source=source,
                folder=folder,
                table_day=entry.modified.date() if logs.table else None,
            )
        )
        yield feed.prefix + entry.key, outcome


def _table_days(store: Store, known: Catalog, feed: Feed, logs: LogFolder) -> dict[str, LogFile]:
    """Those that the table has. It gives only days that are needed, so each must be readable."""
    names = (feed.prefix + entry.key for entry in logs.entries)
    found = {name: known.files[name] for name in names if name in known.files}
    for name, outcome in _read_changed(store, known, feed, logs):
        if isinstance(outcome, RankloopError):
            raise outcome
        found[name] = outcome
    if logs.table and logs.table.days and not any(day.source.days for day in found.values()):
        log.warning("%s has no row with a time on %s.", feed.table.path, span(logs.table.days))
    return found


def _seen_from(store: Store, files: Files) -> str:
    """The log folder's address, such that it stays the same if store and logs move together."""
    addresses = files.address(), store.address()
    return addresses[0] if any("://" in each for each in addresses) else os.path.relpath(*addresses)


def _unread(
    feed: Feed, logs: LogFolder, files: Mapping[str, LogFile], errors: Mapping[str, RankloopError]
) -> Iterator[Unread]:
    own, failed = files_of(feed, files), files_of(feed, errors)
    read = {name: file.source.days for name, file in own.items()}
    found = list(left_out(logs, read))
    for entry in logs.entries:
        if entry.key in failed:
            found.append(unreadable(entry, failed[entry.key], read))
        elif waiting := own[entry.key].source.waiting:
            found.append(Unread(file=entry.key, reason=str(cut_off(entry.key)), waiting=waiting))
        elif not read[entry.key]:
            found.append(Unread(file=entry.key, reason=f"{entry.key} has no row with a time."))
    for each in found:
        reason = f"{feed.prefix} {each.reason}".lstrip()
        yield each.model_copy(update={"file": feed.prefix + each.file, "reason": reason})
