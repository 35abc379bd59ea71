"""Merges the pieces of one day into its partition: whole searches, typed, each impression once."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from rankloop_core.config.columns import MAX_CATEGORIES
from rankloop_core.config.logs import LogLayout
from rankloop_core.config.metric import BOOKED
from rankloop_core.config.recipe import Recipe
from rankloop_core.naming import name_of, sha256_of
from rankloop_core.partitions import PARTITION_FORMAT, chunk_edges, run_lengths, write_partition
from rankloop_core.records import Record, read_record, write_record
from rankloop_core.records.runs import Partition
from rankloop_core.sql import Engine, open_engine
from rankloop_core.store import Store, layout
from rankloop_core.values.columns import COMMA, Values
from rankloop_ingest.logs.column_types import column_types
from rankloop_ingest.logs.gather import gather
from rankloop_ingest.logs.impressions import (
    Impressions,
    as_shown,
    codes,
    first_hand,
    logged_columns,
    without_copies,
)
from rankloop_ingest.logs.labels import labels, write_credited
from rankloop_ingest.logs.listing_join import with_versions
from rankloop_ingest.logs.quarantine import Fault, faulty, unusable_rows, write_quarantine
from rankloop_ingest.logs.ranks import Ranked, ranked
from rankloop_ingest.logs.shards import Shard

AMBIGUOUS_PAGES = (
    "restarts within a search at one time, so its pages cannot be told apart (log each page's "
    "time, or number the results through)"
)


class Merge(Record):
    partition: Partition
    faults: tuple[Fault, ...]
    quarantine_key: str | None
    credited_key: str | None
    bookings: int = 0
    clicks: int = 0
    further: tuple[str, ...] = ()
    """Those of the further events in `metric.grades` that some row has."""
    crowded: tuple[str, ...] = ()
    """The columns with more values than a categorical feature may have."""


def stored_merge(store: Store, shard: Shard, recipe: Recipe) -> Merge | None:
    return read_record(store, _key(shard, recipe), Merge)


def merge_shard(store: Store, shard: Shard, recipe: Recipe) -> Merge:
    """Store the shard's partition and its unusable rows, unless these inputs have been merged."""
    if merge := stored_merge(store, shard, recipe):
        return merge
    key = _key(shard, recipe)
    with open_engine() as engine:
        found = Impressions.read(joined_rows(engine, store, shard, recipe.logs), recipe)

        unusable = unusable_rows(found, recipe)
        usable = np.delete(np.arange(found.values.length), unusable["place"].to_numpy())
        distinct, conflicts = without_copies(found, as_shown(found, usable))
        kept = ranked(found, distinct)
        ambiguous = faulty(found, kept.ambiguous, recipe.logs.columns.position, AMBIGUOUS_PAGES)
        unusable = pa.concat_tables([unusable, ambiguous])

        file = engine.scratch / "partition.parquet"
        sizes = run_lengths(codes(found.search)[kept.places])
        write_partition(file, _chunks(found, kept, chunk_edges(sizes), recipe))
        partition = Partition(
            format=PARTITION_FORMAT,
            day=shard.day,
            digest=sha256_of(file)[:16],
            rows=len(kept.places),
            searches=len(sizes),
            duplicates=len(usable) - len(distinct),
            conflicts=conflicts,
            quarantined=len(unusable),
            columns=tuple(logged_columns(found.text)),
            keyed=tuple(found.values.keyed),
            decimal_mark=found.text.decimal_mark,
            merge_key=key,
        )
        store.create(partition.key, file)

        faults: tuple[Fault, ...] = ()
        quarantine_key = credited_key = None
        if len(unusable):
            file = engine.scratch / "quarantine.parquet"
            names = [each.file for each in shard.inputs]
            faults = write_quarantine(
                file, found, unusable, names, bool(recipe.logs.columns.booked)
            )
            quarantine_key = layout.QUARANTINE(day=shard.day, name=Path(key).stem)
            store.create(quarantine_key, file)
        if shard.outcomes:
            credited_key = layout.CREDITED(day=shard.day, digest=Path(key).stem)
            store.create(credited_key, write_credited(engine))
    merge = Merge(
        partition=partition,
        faults=faults,
        quarantine_key=quarantine_key,
        credited_key=credited_key,
        bookings=int(np.sum(found.grade[kept.places] == BOOKED)),
        clicks=int(np.sum(found.clicked[kept.places] > 0)),
        further=tuple(name for name, rows in found.further.items() if rows.any()),
        crowded=_crowded(found.values),
    )
    return write_record(store, key, merge)


def _key(shard: Shard, recipe: Recipe) -> str:
    logs, numeric = recipe.logs, recipe.features.inputs.numeric
    settings = logs.columns, logs.null, logs.drop, logs.time_format, numeric, column_types(recipe)
    return layout.MERGE(
        day=shard.day,
        digest=name_of(PARTITION_FORMAT, shard.digest, settings, recipe.metric.further_events),
    )


def joined_rows(engine: Engine, store: Store, shard: Shard, logs: LogLayout) -> Values:
    """The shard's rows as text, with their labels and the values that other records give them."""
    values = Values.of(gather(store, shard, logs, engine.scratch), logs.null)
    if shard.outcomes:
        values = values.with_columns(labels(engine, store, shard.outcomes, values, logs.columns))
    values = first_hand(values, logs.columns.search)
    fetched = [
        (each, [store.fetch(key, engine.scratch) for key in each.keys]) for each in shard.versions
    ]
    return with_versions(engine, fetched, values, logs)


def _chunks(
    found: Impressions, kept: Ranked, edges: list[int], recipe: Recipe
) -> Iterator[pa.Table]:
    values = found.values
    rows = pa.table(
        {
            "_rl_search": found.search,
            "_rl_listing": found.listing,
            "_rl_guest": values.keys(recipe.logs.columns.of("guest")),
            "_rl_time": values.logged("_rl_time"),
            "_rl_grade": found.grade,
            "_rl_randomised": found.randomised == 1,
            COMMA: values.logged(COMMA),
        }
        | {name: values.logged(name) for name in logged_columns(values)}
    )
    ranks = pa.array(kept.rank, mask=np.isnan(found.position[kept.places]))
    for start, stop in pairwise(edges):
        yield rows.take(kept.places[start:stop]).append_column("_rl_rank", ranks[start:stop])


def _crowded(values: Values) -> tuple[str, ...]:
    """Of all columns, since a category that is also wanted as a number has stayed text."""
    names = logged_columns(values) if values.length > MAX_CATEGORIES else []
    distinct = {name: len(values.logged(name).dictionary_encode().dictionary) for name in names}
    return tuple(name for name in names if distinct[name] > MAX_CATEGORIES)
