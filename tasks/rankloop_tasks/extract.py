"""Stage 1: turn the logs into one partition a day, and freeze the run record."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby

from rankloop_core.config import Config
from rankloop_core.config.columns import MAX_CATEGORIES, column_key
from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.exclusions import excluded_days
from rankloop_core.log_files import find_logs
from rankloop_core.records import Value
from rankloop_core.runs import Run, start_run
from rankloop_core.store import Store
from rankloop_tasks.logs import quarantine
from rankloop_tasks.logs.actions import outcomes_by_day
from rankloop_tasks.logs.catalog import Catalog, set_standing, update_catalog
from rankloop_tasks.logs.crossings import without_idle_neighbours
from rankloop_tasks.logs.listing_files import update_listings, versions_by
from rankloop_tasks.logs.merge import Merge, merge_shard
from rankloop_tasks.logs.orphans import count_actions
from rankloop_tasks.logs.overlap import overlapped
from rankloop_tasks.logs.shards import Shard, shards_of
from rankloop_tasks.progress import tracked
from rankloop_tasks.run_record import run_record
from rankloop_tasks.signals.plan import days_read
from rankloop_tasks.tables.values import Values

log = logging.getLogger(__name__)


class Extracted(Value):
    day: date
    run: str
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

    def __str__(self) -> str:
        return (
            f"{self.rows:,} rows in {self.searches:,} searches on {self.days} days; "
            f"{self.duplicates:,} repeated rows dropped ({self.conflicts:,} in conflict), "
            f"{self.quarantined:,} set aside"
            + (
                f" ({self.orphaned:,} of them events that refer to nothing)"
                if self.orphaned
                else ""
            )
            + (f"; {self.late:,} came late." if self.late else ".")
        )


@dataclass(frozen=True)
class Prepared:
    run: Run
    summary: Extracted
    catalog: Catalog


def extract(store: Store, config: Config, day: date) -> Extracted:
    prepared = prepare(store, config, day)
    set_standing(store, prepared.catalog, prepared.run.sources, "accepted", day)
    start_run(store, prepared.run)
    return prepared.summary


def prepare(store: Store, config: Config, day: date) -> Prepared:
    """Store the window's partitions, and describe a run that is not yet the day's."""
    logs = find_logs(config)
    catalog = update_catalog(store, logs, config)
    if not catalog.files:
        raise RefusedError(
            f'No log file matches {config.logs.path}. Check logs.path, then clear "extract".'
        )
    recipe = config.recipe
    days = days_read(day, recipe)
    excluded = sorted(excluded_days(store) & set(days))
    shards = window_shards(store, catalog, config, day)
    merged = overlapped(lambda shard: _merge_and_judge(store, shard, recipe), shards)
    merges = [next(merged) for _ in tracked(shards, "Extracting days")]

    files = {found.file for s in shards for found in s.inputs if found.piece.day == s.day}
    partitions = tuple(merge.partition for merge in merges)
    sources = {name: catalog.files[name].source.sha256 for name in sorted(files)}
    run = run_record(store, recipe, day, partitions, excluded, sources)
    actions = count_actions(store, catalog, days, excluded, merges)
    undated = sum(catalog.files[entry.key].source.undated for entry in logs.entries)
    summary = Extracted(
        day=day,
        run=run.id,
        days=len({part.day for part in partitions if part.rows}),
        rows=sum(part.rows for part in partitions),
        searches=sum(part.searches for part in partitions),
        duplicates=sum(part.duplicates for part in partitions) + actions.repeated,
        conflicts=sum(part.conflicts for part in partitions),
        quarantined=sum(part.quarantined for part in partitions) + undated + actions.orphaned,
        orphaned=actions.orphaned,
        cancelled=actions.cancelled,
        late=catalog.late_rows(days),
    )

    if spoilt := list(spoilt_days(merges, events=recipe.logs.format == "events")):
        blamed = {fault.file for _, shards in spoilt for merge in shards for fault in merge.faults}
        set_standing(store, catalog, blamed, "refused", day)
        refusal = RefusedError(_explain(store, *spoilt[0], more=len(spoilt) - 1))
        refusal.summary = summary.model_dump(mode="json", exclude={"run"})
        raise refusal
    if faults := [fault for merge in merges for fault in merge.faults]:
        log.warning("Set aside, most often: %s", max(faults, key=lambda fault: fault.rows))
    return Prepared(run, summary, catalog)


def window_shards(store: Store, catalog: Catalog, config: Config, day: date) -> list[Shard]:
    days = days_read(day, config.recipe)
    outcomes = {}
    if config.logs.format == "events":
        outcomes = outcomes_by_day(store, catalog, days, config.window.label_wait_days)
    included = sorted(set(days) - excluded_days(store))
    shards = shards_of(catalog, included, config.logs.shard_rows, outcomes)
    shards = without_idle_neighbours(store, shards, config.logs)
    listings = update_listings(store, config)
    return [replace(shard, listings=versions_by(listings, shard.day)) for shard in shards]


def spoilt_days(merges: Sequence[Merge], events: bool) -> Iterator[tuple[str, list[Merge]]]:
    for day, group in groupby(merges, key=lambda merge: merge.partition.day):
        shards = list(group)
        faults = [fault for merge in shards for fault in merge.faults]
        complaint = quarantine.complaint(day, faults, sum(m.partition.rows for m in shards), "rows")
        if events and not complaint:
            lines = [fault for fault in faults if fault.whole_lines]
            searches = sum(merge.partition.searches for merge in shards)
            complaint = quarantine.complaint(day, lines, searches, "searches or broken lines")
        if complaint:
            yield complaint, shards


def _merge_and_judge(store: Store, shard: Shard, recipe: Recipe) -> Merge:
    """Refuses at the first shard that shows a feature to be no category."""
    merge = merge_shard(store, shard, recipe)
    values = Values(merge.partition.columns)
    for name in recipe.features.inputs.categorical:
        if column_key(name) in merge.crowded:
            raise RefusedError(
                f"{name} has more than {MAX_CATEGORIES:,} values on {merge.partition.day}, which "
                "is the limit for a category. Take it out of features.categorical, or log a "
                'coarser value. Then clear "extract".'
            )
        # Only the logs tell a list's item from a column with brackets in its name.
        if values.column_of(name) not in (None, column_key(name)):
            raise UsageError(f'"{name}" is an item of a list. Move it to features.numeric.')
    return merge


def _explain(store: Store, complaint: str, shards: Sequence[Merge], more: int) -> str:
    kept_at = next(merge.quarantine_key for merge in shards if merge.quarantine_key)
    others = f"{more} later days fail too. " if more else ""
    return (
        f"{complaint}\n{others}The rows are in {store.address(kept_at)}.\nMend the file or the "
        f'config, or run "rankloop exclude --day {shards[0].partition.day} --reason ...". '
        'Then clear "extract".'
    )
