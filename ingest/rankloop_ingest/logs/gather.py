"""Reads the rows of a shard's searches out of its pieces, with each search on its first day."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rankloop_core.config.columns import EVENT_ROLES, column_key
from rankloop_core.config.logs import LogLayout
from rankloop_core.store import Store
from rankloop_core.values.columns import COMMA, Values, coded
from rankloop_ingest.logs.shards import Shard

_OWN_COLUMNS = ("_rl_row", "_rl_problem", "_rl_comma", "_rl_time")


def gather(store: Store, shard: Shard, logs: LogLayout, scratch: Path) -> pa.Table:
    """The rows as text, with the logged columns that the day's own files have.

    `_rl_age` is a row's place in `shard.inputs`. A shard has a stretch of the day, so that of logs
    in order of time it reads little more than its own rows.
    """
    keys = dict.fromkeys(found.piece.key for found in shard.inputs)
    paths = {key: store.fetch(key, scratch) for key in keys}
    yesterday, today, tomorrow = (
        {
            age: paths[found.piece.key]
            for age, found in enumerate(shard.inputs)
            if (found.piece.day - shard.day).days == offset
        }
        for offset in (-1, 0, 1)
    )
    names = {name for path in today.values() for name in pq.read_schema(path).names}
    names |= {own for own, of_events in _roles(logs).items() if of_events in names}
    columns = sorted(names - {*_OWN_COLUMNS, *map(column_key, logs.drop)})

    shown = searches_in(today.values(), logs)
    begun = shown.filter(pc.invert(pc.is_in(shown, searches_in(yesterday.values(), logs))))
    ours = begun[len(begun) * shard.index // shard.of : len(begun) * (shard.index + 1) // shard.of]
    own = set(ours.to_pylist())  # Arrow would hash them again for each of a day's many files
    parts: list[pa.Table] = []
    for age, path in (today | tomorrow).items():
        for file, group, ids, times in _row_groups(path, logs):
            among_ours = pa.array([each in own for each in ids.dictionary.to_pylist()], pa.bool_())
            # A row without a time or a search is counted as unusable by its day's first shard.
            stray = shard.index == 0 and age in today
            wanted = pc.if_else(times.is_valid(), among_ours.take(ids.indices), stray)
            wanted = wanted.fill_null(stray)
            if not parts or pc.any(wanted).as_py():
                rows = _read(file, group, [*_OWN_COLUMNS, *columns], logs)
                rows = rows if pc.all(wanted).as_py() else _compacted(rows.filter(wanted))
                parts.append(rows.append_column("_rl_age", pa.repeat(np.int32(age), len(rows))))
    rows = pa.concat_tables(parts, promote_options="default")
    for name in set(columns) - set(rows.column_names):  # only in files that other shards read
        rows = rows.append_column(name, pa.nulls(len(rows), pa.string()))
    return rows.unify_dictionaries().combine_chunks()


def searches_in(paths: Iterable[Path], logs: LogLayout) -> pa.Array:
    """The ids in the pieces' rows that have a time, in the order in which the searches began."""
    found, starts = [pa.array([], pa.string())], [np.empty(0, np.int64)]
    never = np.iinfo(np.int64).max
    for path in paths:
        for _, _, ids, times in _row_groups(path, logs):
            known = pc.and_(ids.is_valid(), times.is_valid())
            start = np.full(len(ids.dictionary), never)
            np.minimum.at(
                start, np.asarray(ids.indices.filter(known)), times.filter(known).cast(pa.int64())
            )
            found.append(ids.dictionary.filter(start < never))
            starts.append(start[start < never])
    searches = pa.table({"start": np.concatenate(starts), "id": pa.concat_arrays(found)})
    return searches.sort_by([("start", "ascending"), ("id", "ascending")])["id"].unique()


def _row_groups(
    path: Path, logs: LogLayout
) -> Iterator[tuple[pq.ParquetFile, int, pa.DictionaryArray, pa.Array]]:
    """Each with its rows' searches and times. Logged columns are read as codes into their texts."""
    search = column_key(logs.columns.search)
    logged = [name for name in pq.read_schema(path).names if name not in _OWN_COLUMNS]
    with pq.ParquetFile(path, read_dictionary=logged) as file:
        for group in range(file.num_row_groups):
            rows = _read(file, group, ["_rl_time", COMMA, search], logs)
            ids = Values.of(rows, logs.null).keys(search)
            yield file, group, ids, rows["_rl_time"].combine_chunks()


def _compacted(rows: pa.Table) -> pa.Table:
    """After a filter: the dictionaries keep only what the rows still use."""
    columns = [coded(each) if pa.types.is_dictionary(each.type) else each for each in rows.columns]
    return pa.table(columns, rows.column_names)


def _read(file: pq.ParquetFile, group: int, columns: list[str], logs: LogLayout) -> pa.Table:
    """Those of the columns that the file has. Arrow takes "a" to mean "a.b" as well.

    Beside a table of the site's own, hosts' events fill the columns of its roles.
    """
    has = set(file.schema_arrow.names)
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
