"""Spreads the work that is pending over several workers.

A step's pending units are divided into batches and stored as a plan; each worker is told only a
batch's id. Workers merely get ahead of `extract` and `build`, which do whatever is left.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Self

from rankloop_core.config import Config
from rankloop_core.errors import RefusedError
from rankloop_core.naming import name_of
from rankloop_core.records import Record, Value, read_record, write_record
from rankloop_core.store import Store, layout
from rankloop_ingest.logs.merge import merge_shard, stored_merge
from rankloop_ingest.logs.window import window_shards, with_grown_window
from rankloop_ingest.sources.catalog import open_catalog, read_catalog
from rankloop_ingest.sources.catalog_update import update_catalog
from rankloop_ingest.sources.inbox import Inbox
from rankloop_ingest.sources.scan import Scan, changed_pages, open_feeds
from rankloop_model.signals.periods import days_read
from rankloop_tasks.frozen_run import frozen_run
from rankloop_tasks.privacy.keeping_out import keep_out
from rankloop_tasks.stages.build import build_dataset, unbuilt


@dataclass(frozen=True)
class Pending:
    names: Collection[str]
    do: Callable[[Sequence[str]], object]
    """Does the units with these names."""

    @classmethod
    def one_by_one(cls, units: Mapping[str, Callable[[], object]]) -> Self:
        return cls(units, lambda names: [units[name]() for name in names])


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
        keep_out(store, config)  # or else `extract` would delete what the workers have merged
    names = list(_STEPS[step](store, config, day).names)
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
    mine = tuple(name for name in stored.batches[int(named[2])] if name in pending.names)
    pending.do(mine)
    return Worked(done=mine)


def _files(store: Store, config: Config, day: date) -> Pending:
    """Tables have none here. Each is read at one version, so by the one task that plans days."""
    with open_feeds(config, (), read_catalog(store, config, ()).index) as folders:
        scans = [Scan.of(store, feed, logs) for feed, logs in folders]
    inbox = Inbox.open(store, open_catalog(store, config, lambda i: changed_pages(i, scans)))
    unread = [(scan, inbox.lacking(scan)) for scan in scans]

    def read(names: Sequence[str]) -> None:
        for scan, files in unread:
            inbox.fill(scan, [files[name] for name in names if name in files])

    return Pending(dict.fromkeys(name for _, files in unread for name in files), read)


def _days(store: Store, config: Config, day: date) -> Pending:
    config = with_grown_window(config, read_catalog(store, config, ()), day)
    recipe, days = config.recipe, days_read(day, config.recipe)
    shards = window_shards(store, read_catalog(store, config, days), config, days)
    unmerged = (shard for shard in shards if not stored_merge(store, shard, recipe))
    return Pending.one_by_one({s.label: partial(merge_shard, store, s, recipe) for s in unmerged})


def _datasets(store: Store, config: Config, day: date) -> Pending:
    run = frozen_run(store, config, day)
    return Pending.one_by_one(
        {
            f"{part.day} {part.digest[:8]}": partial(build_dataset, store, part, run.recipe)
            for part in unbuilt(store, run)
        }
    )


_STEPS = {"files": _files, "days": _days, "datasets": _datasets}
