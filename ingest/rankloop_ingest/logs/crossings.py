"""Finds the pieces between which a search crosses midnight.

Only those are a neighbouring day's inputs, so that a new day's file leaves the day before as it is.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import compress

import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.config.logs import LogLayout
from rankloop_core.naming import name_of
from rankloop_core.partitions import PARTITION_FORMAT
from rankloop_core.records import Record, read_record, write_record
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import Store, layout
from rankloop_ingest.logs.gather import searches_in
from rankloop_ingest.logs.shards import Shard, StoredFile, stored_files


class Crossing(Record):
    pieces: tuple[str, ...]
    """Those of either day that have a search of the other."""


def without_idle_neighbours(store: Store, shards: Sequence[Shard], logs: LogLayout) -> list[Shard]:
    """The shards, less the pieces of the days on either side that share no search with them."""
    crossings: dict[date, tuple[str, ...]] = {}
    read: dict[date, list[pa.Array]] = {}
    narrowed = []
    for shard in shards:
        files, tomorrow = stored_files(shard.inputs), shard.day + timedelta(1)
        for day in sorted({shard.day, tomorrow} - crossings.keys()):
            crossings[day] = _crossing(store, files, day, logs, read)
        own = (file.key for file in files if file.day == shard.day)
        needed = {*own, *crossings[shard.day], *crossings[tomorrow]}
        inputs = tuple(found for found in shard.inputs if found.piece.key in needed)
        narrowed.append(replace(shard, inputs=inputs))
    return narrowed


def _crossing(
    store: Store,
    files: Sequence[StoredFile],
    day: date,
    logs: LogLayout,
    read: dict[date, list[pa.Array]],
) -> tuple[str, ...]:
    """At the midnight with which the day begins. `read` keeps the day's searches for the next."""
    before, after = ([f for f in files if (day - f.day).days == back] for back in (1, 0))
    if not before or not after:
        return ()
    pieces = sorted((file.key, sorted(map(str, file.age_of_part))) for file in before + after)
    key = layout.CROSSING(
        day=day, digest=name_of(PARTITION_FORMAT, pieces, logs.columns.search, logs.null)
    )
    if stored := read_record(store, key, Crossing):
        return stored.pieces
    ids = read.get(day - timedelta(1)) or [_searches(store, file, logs) for file in before]
    read.clear()
    read[day] = [_searches(store, file, logs) for file in after]
    ids += read[day]
    early, late = pa.concat_arrays(ids[: len(before)]), pa.concat_arrays(ids[len(before) :])
    shared = early.filter(pc.is_in(early, late))
    crossed = (pc.any(pc.is_in(own, shared)).as_py() for own in ids)
    keys = tuple(file.key for file in compress(before + after, crossed))
    return write_record(store, key, Crossing(pieces=keys)).pieces


def _searches(store: Store, file: StoredFile, logs: LogLayout) -> pa.Array:
    with scratch_folder() as scratch:
        return searches_in([(file, store.fetch(file.key, scratch))], logs)
