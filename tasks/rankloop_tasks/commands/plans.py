"""Spreads the work that is pending over several workers.

A step's pending units are divided into batches and stored as a plan; each worker is told only a
batch's id. Workers merely get ahead of `extract` and `build`, which do whatever is left.
"""

import re
from collections.abc import Callable
from datetime import date
from functools import partial

from rankloop_core.config import Config
from rankloop_core.errors import RefusedError
from rankloop_core.naming import name_of
from rankloop_core.records import Record, Value, read_record, write_record
from rankloop_core.store import Store, layout
from rankloop_ingest.logs.merge import merge_shard, stored_merge
from rankloop_ingest.logs.window import window_shards, with_grown_window
from rankloop_ingest.sources.catalog import changed_files, open_feeds, read_catalog, update_catalog
from rankloop_ingest.sources.log_file import read_source, receipt_of, stored_source
from rankloop_model.signals.periods import days_read
from rankloop_tasks.frozen_run import frozen_run
from rankloop_tasks.stages.build import build_dataset, unbuilt

Units = dict[str, Callable[[], object]]


class Plan(Record):
    batches: tuple[tuple[str, ...], ...]


class Batch(Value):
    id: str
    label: str


class Planned(Value):
    batches: tuple[Batch, ...]

    def __str__(self) -> str:
        return "\n".join(f"{b.id}  {b.label}" for b in self.batches) or "Nothing is pending."


class Worked(Value):
    done: tuple[str, ...]

    def __str__(self) -> str:
        return f"Done: {', '.join(self.done) or 'nothing was left'}."


def plan(store: Store, config: Config, day: date, step: str, workers: int) -> Planned:
    """Divide the step's pending units among at most `workers` batches."""
    if step == "days":
        update_catalog(store, config, days_read(day, config.recipe))
    names = list(_STEPS[step](store, config, day))
    batches = tuple(tuple(names[at::workers]) for at in range(min(workers, len(names))))
    plan_id = name_of(step, batches)
    if batches:
        write_record(store, layout.PLAN(day=day, digest=plan_id), Plan(batches=batches))
    labels = [units[0] + (f" and {len(units) - 1} more" if units[1:] else "") for units in batches]
    return Planned(
        batches=tuple(Batch(id=f"{plan_id}-{at}", label=label) for at, label in enumerate(labels))
    )


def work(store: Store, config: Config, day: date, step: str, batch_id: str) -> Worked:
    """Do those of the batch's units that are still pending, as they now are."""
    named = re.fullmatch(r"([0-9a-f]+)-(\d+)", batch_id)
    stored = named and read_record(store, layout.PLAN(day=day, digest=named[1]), Plan)
    if not named or not stored or int(named[2]) >= len(stored.batches):
        raise RefusedError(f"There is no batch {batch_id} for {day}. Clear the task that plans it.")
    pending = _STEPS[step](store, config, day)
    mine = tuple(name for name in stored.batches[int(named[2])] if name in pending)
    for name in mine:
        pending[name]()
    return Worked(done=mine)


def _files(store: Store, config: Config, day: date) -> Units:
    """Tables have none here. Each is read at one version, so by the one task that plans days."""
    catalog = read_catalog(store, config)
    with open_feeds(config, days=()) as folders:
        return {
            feed.prefix + entry.key: partial(read_source, store, logs.files, entry, feed.table)
            for feed, logs in folders
            for entry in changed_files(catalog, feed, logs)
            if not stored_source(store, receipt_of(entry, feed.table))
        }


def _days(store: Store, config: Config, day: date) -> Units:
    catalog = read_catalog(store, config)
    config = with_grown_window(config, catalog, day)
    recipe = config.recipe
    return {
        shard.label: partial(merge_shard, store, shard, recipe)
        for shard in window_shards(store, catalog, config, days_read(day, recipe))
        if not stored_merge(store, shard, recipe)
    }


def _datasets(store: Store, config: Config, day: date) -> Units:
    run = frozen_run(store, config, day)
    return {
        f"{part.day} {part.digest[:8]}": partial(build_dataset, store, part, run.recipe)
        for part in unbuilt(store, run)
    }


_STEPS = {"files": _files, "days": _days, "datasets": _datasets}
