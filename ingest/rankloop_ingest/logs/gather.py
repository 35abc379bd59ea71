"""Reads the rows of a shard's searches out of its pieces, with each search on its first day."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from rankloop_core.arrays import Flags
from rankloop_core.config.columns import EVENT_ROLES, column_key
from rankloop_core.config.logs import LogLayout
from rankloop_core.store import Store
from rankloop_core.values.columns import COMMA, Values, coded
from rankloop_ingest.logs.shards import Shard, StoredFile, stored_files
from rankloop_ingest.sources.pieces import PART

_OWN_COLUMNS = ("_rl_row", "_rl_problem", "_rl_comma", "_rl_time")

_Files = Iterable[tuple[StoredFile, Path]]
_Read = Callable[[list[str]], pa.Table]
"""Reads some columns of one row group."""


def gather(store: Store, shard: Shard, logs: LogLayout, scratch: Path) -> pa.Table:
    """The rows as text, with the logged columns that the day's own files have.

    `_rl_age` is a row's place in `shard.inputs`. A shard has a stretch of the day, so that of logs
    in order of time it reads little more than its own rows.
    """
    files = [(each, store.fetch(each.key, scratch)) for each in stored_files(shard.inputs)]
    yesterday, today, tomorrow = (
        [(each, path) for each, path in files if (each.day - shard.day).days == offset]
        for offset in (-1, 0, 1)
    )
    names = {name for _, path in today for name in pq.read_metadata(path).schema.names}
    names |= {own for own, of_events in _roles(logs).items() if of_events in names}
    columns = sorted(names - {*_OWN_COLUMNS, PART, *map(column_key, logs.drop)})

    is_whole = shard.of == 1 and not (yesterday or tomorrow)
    ours = None if is_whole else _own_searches(shard, yesterday, today, logs)
    parts: list[pa.Table] = []
    for stored, path in today + tomorrow:
        # A row without a time or a search is counted as unusable by its day's first shard.
        stray = shard.index == 0 and stored.day == shard.day
        for read, ages in _row_groups(stored, path, logs):
            wanted = ages >= 0
            if ours is not None:
                wanted &= _among(ours, *_searches(read, logs), stray)
            if not parts or wanted.any():
                rows = read([*_OWN_COLUMNS, *columns]).append_column("_rl_age", pa.array(ages))
                parts.append(rows if wanted.all() else _compacted(rows.filter(wanted)))
    rows = pa.concat_tables(parts, promote_options="default")
    for name in set(columns) - set(rows.column_names):  # only in files that other shards read
        rows = rows.append_column(name, pa.nulls(len(rows), pa.string()))
    return rows.unify_dictionaries().combine_chunks()


def searches_in(files: _Files, logs: LogLayout) -> pa.Array:
    """The ids in the pieces' rows that have a time, in the order in which the searches began."""
    found, starts = [pa.array([], pa.string())], [np.empty(0, np.int64)]
    never = np.iinfo(np.int64).max
    for stored, path in files:
        for read, ages in _row_groups(stored, path, logs):
            ids, times = _searches(read, logs)
            known = pc.and_(pc.and_(ids.is_valid(), times.is_valid()), pa.array(ages >= 0))
            start = np.full(len(ids.dictionary), never)
            np.minimum.at(
                start, np.asarray(ids.indices.filter(known)), times.filter(known).cast(pa.int64())
            )
            found.append(ids.dictionary.filter(start < never))
            starts.append(start[start < never])
    searches = pa.table({"start": np.concatenate(starts), "id": pa.concat_arrays(found)})
    return searches.sort_by([("start", "ascending"), ("id", "ascending")])["id"].unique()


def _own_searches(shard: Shard, yesterday: _Files, today: _Files, logs: LogLayout) -> set[str]:
    """The shard's share of those that began on its day."""
    shown = searches_in(today, logs)
    begun = shown.filter(pc.invert(pc.is_in(shown, searches_in(yesterday, logs))))
    ours = begun[len(begun) * shard.index // shard.of : len(begun) * (shard.index + 1) // shard.of]
    return set(ours.to_pylist())  # Arrow would hash them again for each of a day's many files


def _among(searches: set[str], ids: pa.DictionaryArray, times: pa.Array, stray: bool) -> Flags:
    """Whether each row is of these searches. `stray` is the answer if it lacks an id or a time."""
    among = pa.array([each in searches for each in ids.dictionary.to_pylist()], pa.bool_())
    return np.asarray(pc.if_else(times.is_valid(), among.take(ids.indices), stray).fill_null(stray))


def _searches(read: _Read, logs: LogLayout) -> tuple[pa.DictionaryArray, pa.Array]:
    """Each row's search and time."""
    search = column_key(logs.columns.search)
    rows = read(["_rl_time", COMMA, search])
    return Values.of(rows, logs.null).keys(search), rows["_rl_time"].combine_chunks()


def _row_groups(
    stored: StoredFile, path: Path, logs: LogLayout
) -> Iterator[tuple[_Read, NDArray[np.int32]]]:
    """Each with its rows' ages. Logged columns are read as codes into their texts."""
    metadata = pq.read_metadata(path)
    logged = [name for name in metadata.schema.names if name not in (*_OWN_COLUMNS, PART)]
    with pq.ParquetFile(path, metadata=metadata, read_dictionary=logged, pre_buffer=False) as file:
        for group in range(file.num_row_groups):
            read = partial(_read, file, group, logs)
            yield read, stored.ages(read([PART, "_rl_row"]))


def _compacted(rows: pa.Table) -> pa.Table:
    """After a filter: the dictionaries keep only what the rows still use."""
    columns = [coded(each) if pa.types.is_dictionary(each.type) else each for each in rows.columns]
    return pa.table(columns, rows.column_names)


def _read(file: pq.ParquetFile, group: int, logs: LogLayout, columns: list[str]) -> pa.Table:
    """Those of the columns that the file has. Arrow takes "a" to mean "a.b" as well.

    Beside a table of the site's own, hosts' events fill the columns of its roles.
    """
    has = set(file.schema.names)
    is_events = EVENT_ROLES["search"] in has
    stand_ins = {
        own: other
        for own, other in _roles(logs).items()
        if other in has and (is_events or own not in has)
    }
    sources = {name: stand_ins.get(name, name) for name in columns}
    rows = file.read_row_group(group, list(dict.fromkeys(sources.values())), use_threads=False)
    return pa.table({name: rows[source] for name, source in sources.items() if source in has})


def _roles(logs: LogLayout) -> dict[str, str]:
    """For each role's column, the one in which events say the same."""
    named = {role: getattr(logs.columns, role) for role in EVENT_ROLES}
    return {column_key(name): EVENT_ROLES[role] for role, name in named.items() if name}
