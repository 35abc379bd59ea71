"""The work of `extract`: from log files to a window's partitions, and what became of each row."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

from rankloop_core.config import Config
from rankloop_core.config.columns import column_for
from rankloop_core.config.logs import Goal
from rankloop_core.config.metric import Metric
from rankloop_core.errors import RefusedError
from rankloop_core.naming import name_of
from rankloop_core.parallel import overlapped_with_bar
from rankloop_core.records import Value
from rankloop_core.records.runs import Partition
from rankloop_core.store import Store
from rankloop_ingest.logs.losses import bad_days
from rankloop_ingest.logs.merge import Merge
from rankloop_ingest.logs.orphans import count_actions
from rankloop_ingest.logs.window import explain_bad_day, merge_and_judge, window_shards
from rankloop_ingest.sources.catalog import Catalog, read_catalog, set_file_status
from rankloop_ingest.sources.catalog_update import read_folders
from rankloop_ingest.sources.feeds import feeds_of, files_of, prefix_of
from rankloop_ingest.sources.listing_files import listings_record
from rankloop_ingest.sources.scan import open_feeds
from rankloop_ingest.sources.unread import Unread, no_logs, require_whole_days

log = logging.getLogger(__name__)

_NAMED_IN_TEXT = 5


class Tally(Value):
    """What became of the files, and of their rows of the window's days."""

    days: int
    rows: int
    searches: int
    duplicates: int
    conflicts: int
    quarantined: int
    """Unusable rows, and the orphaned events."""
    orphaned: int
    """Clicks, views, bookings and cancellations that refer to nothing in the window."""
    cancelled: int
    late: int
    """Rows from files that arrived after their day had been used."""
    unread: tuple[Unread, ...]
    gone: tuple[str, ...]
    """The files that are no longer in the log folder, and whose stored rows were used."""
    tables: dict[str, str]
    """The version that was read of each Delta, Iceberg or PostgreSQL table, by its setting."""
    changed: tuple[str, ...]
    """Those tables' days whose rows have changed since a run used them."""

    def __str__(self) -> str:
        orphans = f" ({self.orphaned:,} of them events that refer to nothing)"
        lines = [
            f"{self.rows:,} rows in {self.searches:,} searches on {self.days} days; "
            f"{self.duplicates:,} repeated rows dropped ({self.conflicts:,} in conflict), "
            f"{self.quarantined:,} set aside{orphans if self.orphaned else ''}"
            + (f"; {self.late:,} came late." if self.late else ".")
        ]
        lines += [f"Not read: {each.reason}" for each in self.unread[:_NAMED_IN_TEXT]]
        if more := len(self.unread[_NAMED_IN_TEXT:]):
            lines.append(f"Not read: {more:,} more files, which --json lists.")
        if self.gone:
            lines.append(f"Gone, and read from the store: {_some_of(self.gone)}.")
        if versions := [f"{setting} {version}" for setting, version in self.tables.items()]:
            lines.append(f"Versions of the tables: {', '.join(versions)}.")
        if self.changed:
            lines.append(f"Changed since a run used them: {_some_of(self.changed)}.")
        return "\n".join(lines)


def _some_of(names: Sequence[str]) -> str:
    more = len(names[_NAMED_IN_TEXT:])
    return ", ".join(names[:_NAMED_IN_TEXT]) + (f" and {more:,} more" if more else "")


@dataclass(frozen=True)
class Extraction:
    catalog: Catalog
    merges: Sequence[Merge]
    files: set[str]
    """Those behind the partitions."""
    sources: dict[str, str]
    """Their digests, for the run's record."""
    tally: Tally

    @property
    def partitions(self) -> list[Partition]:
        return [merge.partition for merge in self.merges]


def read_logs(
    store: Store, config: Config, days: Sequence[date], excluded: Collection[date]
) -> Catalog:
    """Bring the catalog up to date. Refuses if a file that cannot be read has a day in use."""
    with open_feeds(config, days, read_catalog(store, config, ()).index) as folders:
        catalog = read_folders(store, config, folders, days)
    require_whole_days(catalog.index.unread, set(days) - set(excluded))
    for feed, logs in folders:
        if not (feed.from_hosts or logs.table or files_of(feed, catalog.index.pages)):
            unread = files_of(feed, {each.file: each for each in catalog.index.unread})
            raise no_logs(feed.table.path, logs, list(unread.values()), feed.setting)
    return catalog


def logged_goal(catalog: Catalog, config: Config) -> Goal | None:
    """For events that have never had a booking, the goal is a click. Else the config says."""
    booked = {page.has_bookings for page in catalog.index.pages.values()} - {None}
    return (
        "click"
        if config.logs.is_events and not config.logs.bookings and booked == {False}
        else None
    )


def merge_days(
    store: Store, catalog: Catalog, config: Config, days: Sequence[date], excluded: Sequence[date]
) -> Extraction:
    """Store the partitions of these consecutive days."""
    recipe = config.recipe
    shards = window_shards(store, catalog, config, days)
    of_listings = listings_record(store, config)
    require_whole_days(of_listings.unread, [shard.day for shard in shards])
    merges = overlapped_with_bar(
        lambda shard: merge_and_judge(store, shard, recipe), shards, "Extracting days"
    )
    files = {found.file for s in shards for found in s.inputs if found.piece.day == s.day}
    parts = [merge.partition for merge in merges]
    _require_metric(recipe.metric, merges)
    actions = count_actions(store, catalog, config, days, excluded, merges)
    undated = sum(page.undated for page in catalog.index.pages.values())
    tally = Tally(
        days=len({part.day for part in parts if part.rows}),
        rows=sum(part.rows for part in parts),
        searches=sum(part.searches for part in parts),
        duplicates=sum(part.duplicates for part in parts) + actions.repeated,
        conflicts=sum(part.conflicts for part in parts),
        quarantined=sum(part.quarantined for part in parts) + undated + actions.orphaned,
        orphaned=actions.orphaned,
        cancelled=actions.cancelled,
        late=catalog.late_rows(days),
        unread=catalog.index.unread + of_listings.unread,
        gone=tuple(catalog.gone_files(set(days) - set(excluded))),
        tables=catalog.index.tables | of_listings.tables,
        changed=tuple(catalog.changed_days(days)),
    )
    return Extraction(catalog, merges, files, _digests(catalog, config, files), tally)


def _digests(catalog: Catalog, config: Config, files: Collection[str]) -> dict[str, str]:
    """Hosts ship thousands of files a day, so each of their folders stands for its files."""
    hosts = {feed.prefix for feed in feeds_of(config) if feed.from_hosts}
    own: dict[str, list[str]] = defaultdict(list)
    for name in sorted(files):
        folder = name[: name.find("/") + 1] if prefix_of(name) in hosts else ""
        own[folder or name].append(catalog.files[name].source.sha256)
    return {name: name_of(each) if name.endswith("/") else each[0] for name, each in own.items()}


def _require_metric(metric: Metric, merges: Sequence[Merge]) -> None:
    """A misspelt name would change what is learnt, and nothing would show it."""
    columns = {name for merge in merges for name in merge.partition.columns}
    if not columns:
        return
    if metric.revenue and not column_for(metric.revenue, columns):
        raise RefusedError(
            f'metric.revenue names "{metric.revenue}", which the logs lack. Fix the config, then '
            'clear "extract".'
        )
    for name in metric.further_events:
        if not any(name in merge.further for merge in merges):
            log.warning(
                'metric.grades names "%s", but no column or click of the window has it.', name
            )


def refuse_bad_days(store: Store, found: Extraction, config: Config, day: date) -> None:
    """Refuse the run of `day` if too much of a day is unusable, and note the files to blame."""
    if spoilt := list(bad_days(found.merges, events=config.logs.is_events)):
        blamed = {fault.file for _, shards in spoilt for merge in shards for fault in merge.faults}
        set_file_status(store, found.catalog, blamed, "refused", day)
        refusal = RefusedError(
            explain_bad_day(store, *spoilt[0], more=len(spoilt) - 1),
            code="unusable_rows",
            cause=spoilt[0][0],
        )
        refusal.summary = {"day": str(day), **found.tally.model_dump(mode="json")}
        raise refusal
    if faults := [fault for merge in found.merges for fault in merge.faults]:
        log.warning("Set aside, most often: %s", max(faults, key=lambda fault: fault.rows))
