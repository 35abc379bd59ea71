"""Brings the catalog up to date: lists the log files, and reads those that are new or changed."""

import logging
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from functools import partial

from rankloop_core.config import Config
from rankloop_core.errors import RankloopError
from rankloop_core.log_files import LogFolder
from rankloop_core.store import Store
from rankloop_core.wording import span
from rankloop_ingest.sources.catalog import (
    Catalog,
    LogFiles,
    change_catalog,
    open_catalog,
    read_catalog,
    require_epoch,
    retried,
)
from rankloop_ingest.sources.catalog_index import DroppedFile, Index, page_of
from rankloop_ingest.sources.feeds import Feed, files_of
from rankloop_ingest.sources.file_changes import (
    LogFile,
    after_changes,
    after_table_changes,
    unreplaced,
)
from rankloop_ingest.sources.inbox import Inbox
from rankloop_ingest.sources.scan import Scan, changed_pages, open_feeds
from rankloop_ingest.sources.unread import Unread, left_out, missing_folder, unreadable
from rankloop_ingest.tables.files import cut_off

log = logging.getLogger(__name__)

Folders = Sequence[tuple[Feed, LogFolder]]


def update_catalog(store: Store, config: Config, days: Collection[date] = ()) -> Catalog:
    """Read the files that are new or changed, and note those that cannot be read.

    Of a table it reads only what these days need, so with none it leaves the table alone.
    """
    with open_feeds(config, days, read_catalog(store, config, ()).index) as folders:
        return read_folders(store, config, folders, days)


def read_folders(
    store: Store, config: Config, folders: Folders, days: Collection[date] | None = None
) -> Catalog:
    """`update_catalog`, given these files. Any other in the catalog is then gone."""
    scans = [Scan.of(store, feed, logs) for feed, logs in folders]
    catalog = retried(store, partial(_update, store, config, scans, days))
    for each in catalog.index.unread[:3]:
        if each.waiting != ():
            log.warning("Not read: %s", each.reason)
    return catalog


def _update(
    store: Store, config: Config, scans: Sequence[Scan], days: Collection[date] | None
) -> Catalog:
    def wanted(index: Index) -> set[str]:
        return index.pages_for(days) | changed_pages(index, scans)

    known = open_catalog(store, config, wanted)
    inbox = Inbox.open(store, known)
    plain = [each for each in scans if not each.logs.table]
    tables = [
        (each.feed, each.logs.table, _table_days(inbox, each)) for each in scans if each.logs.table
    ]
    for each in plain:
        feed = each.feed
        if each.logs.missing and not feed.from_hosts and files_of(feed, known.index.pages):
            raise missing_folder(feed.table.path, feed.setting)
    fresh, errors = _read_changed(inbox, plain)

    def merge(old: Catalog) -> tuple[Index, LogFiles]:
        require_epoch(old, known)
        others, table_days, versions = dict(old.files), dict[str, LogFile](), {}
        used = old.index.used_through
        for feed, table, found in tables:
            own = [feed.prefix + n for n, f in files_of(feed, others).items() if f.table_day]
            before = {name: others.pop(name) for name in own}
            table_days |= after_table_changes(before, found, table.days, used)
            versions[feed.setting] = table.id or old.index.tables.get(feed.setting, "")
        present = {name: folder for each in plain for name, folder in each.present(old).items()}
        # Another run may have stored a whole page of them since.
        new = {name: file for name, file in fresh.items() if old.covers(page_of(name))}
        files = after_changes(store, others, new, present | dict.fromkeys(errors), used)
        dropped = old.index.dropped | dict(_dropped(unreplaced(others, files)))
        files |= table_days
        unread = [one for each in plain for one in _unread(each, old.index, files, errors)]
        unread.sort(key=lambda each: (each.waiting == (), each.file))
        changes = {"unread": tuple(unread), "tables": versions, "dropped": dropped}
        return old.index.model_copy(update=changes), files

    catalog = change_catalog(store, known, wanted, merge)
    inbox.empty()
    return catalog


def _dropped(files: LogFiles) -> Iterator[tuple[str, DroppedFile]]:
    for name, file in files.items():
        reason = f"Its rows of {span(file.source.days)} are no longer in the log folder."
        undo = f"rankloop drop-file {shlex.quote(name)} --undo --reason ..."
        log.warning('%s: %s To go on using them, run "%s".', name.rpartition("@")[0], reason, undo)
        yield name, DroppedFile(file=file, reason=reason, by="extract", at=datetime.now(UTC))


def _read_changed(
    inbox: Inbox, scans: Sequence[Scan]
) -> tuple[dict[str, LogFile], dict[str, RankloopError]]:
    files, errors = {}, {}
    for scan in scans:
        inbox.fill(scan, list(inbox.lacking(scan).values()))
        for name, entry in scan.changed(inbox.catalog).items():
            if isinstance(source := inbox.outcomes[scan.receipts[name]], RankloopError):
                errors[name] = source
                continue
            files[name] = LogFile(
                receipt=scan.receipts[name],
                modified=entry.modified,
                source=source,
                folder=scan.folder,
                table_day=entry.modified.date() if scan.logs.table else None,
            )
    return files, errors


def _table_days(inbox: Inbox, scan: Scan) -> dict[str, LogFile]:
    """Those that the table has. It gives only days that are needed, so each must be readable."""
    fresh, errors = _read_changed(inbox, [scan])
    if errors:
        raise next(iter(errors.values()))
    found = {name: fresh.get(name) or inbox.catalog.files[name] for name in scan.receipts}
    table = scan.logs.table
    if table and table.days and not any(day.source.has_rows for day in found.values()):
        log.warning("%s has no row with a time on %s.", scan.feed.table.path, span(table.days))
    return found


def _unread(
    scan: Scan, index: Index, files: LogFiles, errors: Mapping[str, RankloopError]
) -> Iterator[Unread]:
    feed, logs = scan.feed, scan.logs
    own, failed = files_of(feed, files), files_of(feed, errors)
    read: dict[str, Collection[date]] = {}
    if failed or logs.left_out:
        pages = files_of(feed, index.pages).values()
        # No file has this name. It stands for those whose pages are not open.
        read["/"] = {day for page in pages for day in page.days}
        read |= {name: file.source.days for name, file in own.items()}
    found = list(left_out(logs, read))
    for entry in logs.entries:
        if entry.key in failed:
            found.append(unreadable(entry, failed[entry.key], read))
        elif (file := own.get(entry.key)) and (waiting := file.source.waiting):
            found.append(Unread(file=entry.key, reason=str(cut_off(entry.key)), waiting=waiting))
        elif file and not file.source.has_rows:
            found.append(Unread(file=entry.key, reason=f"{entry.key} has no row with a time."))
    for each in found:
        reason = f"{feed.prefix} {each.reason}".lstrip()
        yield each.model_copy(update={"file": feed.prefix + each.file, "reason": reason})
