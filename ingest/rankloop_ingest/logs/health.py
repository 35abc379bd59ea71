"""For `doctor`: takes the newest log file through `extract`'s own steps, in a scratch store."""

from collections.abc import Sequence
from datetime import date, timedelta

from rankloop_core.config import Config
from rankloop_core.config.signals import is_derived
from rankloop_core.errors import RefusedError
from rankloop_core.log_files import LogFolder
from rankloop_core.log_names import has_table_ending
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import Entry, Store, open_store
from rankloop_core.window import Window
from rankloop_ingest.logs.losses import bad_days
from rankloop_ingest.logs.merge import merge_shard
from rankloop_ingest.logs.window import window_shards
from rankloop_ingest.sources.catalog import Catalog
from rankloop_ingest.sources.catalog_update import read_folders
from rankloop_ingest.sources.feeds import Feed
from rankloop_ingest.sources.scan import open_feeds
from rankloop_ingest.sources.unread import left_out, no_logs
from rankloop_ingest.tables.header import require_columns

_SHARDS_TRIED = 5
_FILES_TRIED = 5
_STALE = timedelta(days=2)


def log_health(config: Config, today: date) -> tuple[str, list[str]]:
    """What was found, and warnings. Raises what would stop a run."""
    with open_feeds(config, days=None) as folders:
        return _health(config, today, folders)


def _health(
    config: Config, today: date, folders: Sequence[tuple[Feed, LogFolder]]
) -> tuple[str, list[str]]:
    (feed, logs), *others = folders
    events = config.logs.is_events
    tables = [_table_health(config, *each) for each in others if not each[0].from_hosts]
    if not logs.entries:
        if config.logs_come_from_hosts or (config.logs.format == "events" and not logs.missing):
            found = " ".join(["There are no events yet.", *tables])
            return found, ["Hosts ship them once they answer /rank or /search."]
        raise no_logs(feed.table.path, logs, list(left_out(logs, {})), feed.setting)
    with scratch_folder() as scratch:
        store = open_store(str(scratch))
        newest, catalog, passed_over = _newest_readable(store, feed, logs, config)
        found = " ".join([*tables, f"The newest file of {len(logs.entries):,} is {newest.key}"])
        pieces = catalog.files[newest.key].source.pieces
        if not pieces:
            return f"{found}.", ["It has no search, so the columns could not be tried."]
        last = max(piece.day for piece in pieces)
        shards = window_shards(store, catalog, config, Window.ending(last, config.window).days)[
            -_SHARDS_TRIED:
        ]
        merges = [merge_shard(store, shard, config.recipe) for shard in shards]
    for complaint, _ in bad_days(merges, events):
        raise RefusedError(f"{complaint}\nFix the file or the config.")
    faults = [fault for merge in merges for fault in merge.faults]
    if not any(merge.partition.rows for merge in merges):
        raise RefusedError(f"No row can be used: {faults[0]}. Fix the file or the config.")
    named = [*config.logs.columns.named, *config.features.inputs.names]
    named = [name for name in named if not name.startswith("event.")]
    named += config.signals.logged_columns(config.logs, config.features)
    columns = sorted({name for merge in merges for name in merge.partition.columns})
    # Metarank and UBI may describe listings and searches in other files.
    if config.logs.format not in ("metarank", "ubi") or len(logs.entries) == 1:
        require_columns(newest.key, [name for name in named if not is_derived(name)], columns)
    warnings = [f"Set aside: {fault}" for fault in faults[:3]]
    warnings += [f"Not read: {reason}" for reason in passed_over]
    if today - last > _STALE:
        warnings.append(f"It ends on {last}, so give that as --day. A daily run needs newer logs.")
    rows = sum(piece.rows for piece in pieces)
    return f"{found}: {rows:,} rows up to {last}, with every column that is named.", warnings


def _table_health(config: Config, feed: Feed, logs: LogFolder) -> str:
    """Of a table of clicks or bookings. Only a run can tell whether its rows join."""
    if not logs.entries:
        raise no_logs(feed.table.path, logs, list(left_out(logs, {})), feed.setting)
    with scratch_folder() as scratch:
        newest, catalog, _ = _newest_readable(open_store(str(scratch)), feed, logs, config)
    rows = sum(piece.rows for piece in catalog.files[feed.prefix + newest.key].source.actions)
    return f"The newest file of {feed.name} is {newest.key}, with {rows:,} usable rows."


def _newest_readable(
    store: Store, feed: Feed, logs: LogFolder, config: Config
) -> tuple[Entry, Catalog, list[str]]:
    """With why each newer file was passed over. Only a stray or unfinished one may be."""
    reasons: list[str] = []
    newest_last = sorted(logs.entries, key=lambda e: (has_table_ending(e.key), e.modified, e.key))
    for entry in reversed(newest_last[-_FILES_TRIED:]):
        catalog = read_folders(store, config, [(feed, LogFolder(logs.files, (entry,)))])
        file = catalog.files.get(feed.prefix + entry.key)
        if file and logs.table and not file.source.days:  # its bounds only allowed that day
            continue
        if file and not file.source.waiting:
            return entry, catalog, reasons
        (unread,) = catalog.index.unread
        if not file and unread.waiting != ():
            raise RefusedError(unread.reason)
        reasons.append(unread.reason)
    raise RefusedError(reasons[0] if reasons else f"{feed.table.path} has no rows with a time.")
