"""Merges the days that a run reads into their partitions."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from rankloop_core.config import Config
from rankloop_core.config.columns import MAX_CATEGORIES, column_for, column_key
from rankloop_core.config.recipe import Recipe, WindowSettings
from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.records.decisions import excluded_days
from rankloop_core.store import Store
from rankloop_ingest.logs.actions import outcomes_by_day
from rankloop_ingest.logs.crossings import without_idle_neighbours
from rankloop_ingest.logs.listing_join import event_versions
from rankloop_ingest.logs.merge import Merge, merge_shard
from rankloop_ingest.logs.shards import Shard, shards_of
from rankloop_ingest.sources.catalog import Catalog
from rankloop_ingest.sources.listing_checkpoints import Checkpoints
from rankloop_ingest.sources.listing_files import update_listings


def with_grown_window(config: Config, catalog: Catalog, day: date) -> Config:
    """The config for the run of this day. A young site cannot spare two weeks of its logs."""
    logged = {each for page in catalog.index.pages.values() for each in page.searched}
    return config.with_window(WindowSettings.for_history(sum(each <= day for each in logged)))


def window_shards(
    store: Store, catalog: Catalog, config: Config, days: Sequence[date]
) -> list[Shard]:
    """The units of work for these days, which are consecutive, less the excluded ones."""
    logs, outcomes = config.logs, {}
    if logs.is_events or logs.action_tables or config.reads_hosts:
        outcomes = outcomes_by_day(store, catalog, days, logs, config.window.label_wait_days)
    included = sorted(set(days) - excluded_days(store))
    shards = shards_of(catalog, included, config.logs.shard_rows, outcomes)
    shards = without_idle_neighbours(store, shards, config.logs)
    listings = Checkpoints(store, update_listings(store, config))
    described = event_versions(store, catalog)
    versions = {
        day: tuple(filter(None, (listings.versions_on(day), *described(day))))
        for day in {shard.day for shard in shards}
    }
    return [replace(shard, versions=versions[shard.day]) for shard in shards]


def merge_and_judge(store: Store, shard: Shard, recipe: Recipe) -> Merge:
    """Refuses at the first shard that shows a feature to be no category."""
    merge = merge_shard(store, shard, recipe)
    for name in recipe.features.inputs.categorical:
        if column_key(name) in merge.crowded:
            raise RefusedError(
                f"{name} has more than {MAX_CATEGORIES:,} values on {merge.partition.day}, which "
                "is the limit for a category. Take it out of features.categorical, or log a "
                'coarser value. Then clear "extract".'
            )
        # Only the logs tell a list's item from a column with brackets in its name.
        if column_for(name, merge.partition.columns) not in (None, column_key(name)):
            raise UsageError(f'"{name}" is an item of a list. Move it to features.numeric.')
    return merge


def explain_bad_day(store: Store, complaint: str, shards: Sequence[Merge], more: int) -> str:
    """The refusal for the first spoilt day, with the next steps. `more` later days fail too."""
    kept_at = next(merge.quarantine_key for merge in shards if merge.quarantine_key)
    others = f"{more} later days fail too. " if more else ""
    return (
        f"{complaint}\n{others}The rows are in {store.address(kept_at)}.\nFix the file or the "
        f'config, or run "rankloop exclude --day {shards[0].partition.day} --reason ...". '
        'Then clear "extract".'
    )
