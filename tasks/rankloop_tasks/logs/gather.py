"""Reads the rows of a shard's searches out of its pieces, with each search on its first day."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rankloop_core.config.columns import column_key
from rankloop_core.config.logs import LogLayout
from rankloop_core.store import Store
from rankloop_tasks.logs.shards import Shard
from rankloop_tasks.tables.engine import Engine
from rankloop_tasks.tables.texts import compacted, texts_of
from rankloop_tasks.tables.values import Values

_OWN_COLUMNS = ("_rl_row", "_rl_problem", "_rl_comma", "_rl_time")


def gather(
    engine: Engine, store: Store, shard: Shard, layout: LogLayout
) -> tuple[pa.Table, list[str]]:
    """The rows and their logged columns, which only the day's own files decide.

    `_rl_age` is a row's place in `shard.inputs`.
    """
    keys = dict.fromkeys(found.piece.key for found in shard.inputs)
    paths = {key: store.fetch(key, engine.scratch) for key in keys}
    yesterday, today, tomorrow = (
        {
            age: paths[found.piece.key]
            for age, found in enumerate(shard.inputs)
            if (found.piece.day - shard.day).days == offset
        }
        for offset in (-1, 0, 1)
    )
    names = {name for path in today.values() for name in pq.read_schema(path).names}
    columns = sorted(names - {*_OWN_COLUMNS, *map(column_key, layout.drop)})
    values = Values(columns, layout.null)
    search = layout.columns.search

    begun = _searches(yesterday.values(), search, values)
    parts, ours = [], [pa.array([], pa.string())]
    for rows in _row_groups(today, columns):
        ids = texts_of(values, rows, search)
        mine = _in_shard(engine, shard, ids)
        # A row without a time or a search stays here, to be counted as unusable.
        dated = pc.and_(mine, rows["_rl_time"].is_valid().combine_chunks())
        ours.append(ids.filter(dated).unique().dictionary_decode().drop_null())
        parts.append(_where(rows, pc.and_not(mine, pc.and_(dated, _among(ids, begun)))))
    shown = pa.concat_arrays(ours)
    for age, path in tomorrow.items():
        if pc.any(pc.is_in(_searches([path], search, values), shown)).as_py():
            for rows in _row_groups({age: path}, columns):
                goes_on = _among(texts_of(values, rows, search), shown)
                parts.append(_where(rows, pc.and_(goes_on, rows["_rl_time"].is_valid())))
    rows = pa.concat_tables(parts, promote_options="default")
    return rows.unify_dictionaries().combine_chunks(), columns


def _row_groups(paths: dict[int, Path], columns: list[str]) -> Iterator[pa.Table]:
    for age, path in paths.items():
        with _opened(path) as file:
            for group in range(file.num_row_groups):
                rows = _read(file, group, [*_OWN_COLUMNS, *columns])
                yield rows.append_column(
                    "_rl_age", pa.repeat(pa.scalar(age, pa.int32()), len(rows))
                )


def _searches(paths: Iterable[Path], search: str, values: Values) -> pa.Array:
    """The ids in the files' rows that have a time."""
    found = [pa.array([], pa.string())]
    for path in paths:
        with _opened(path) as file:
            for group in range(file.num_row_groups):
                rows = _read(file, group, ["_rl_time", column_key(search)])
                dated = _where(rows, rows["_rl_time"].is_valid())
                found.append(texts_of(values, dated, search).dictionary)
    return pa.concat_arrays(found)


def _opened(path: Path) -> pq.ParquetFile:
    """Logged columns stay as the file has them: each distinct text once, and a code a row."""
    logged = [name for name in pq.read_schema(path).names if name not in _OWN_COLUMNS]
    return pq.ParquetFile(path, read_dictionary=logged)


def _read(file: pq.ParquetFile, group: int, columns: list[str]) -> pa.Table:
    """Those of the columns that the file has. Arrow takes "a" to mean "a.b" as well."""
    rows = file.read_row_group(group, columns, use_threads=False)
    return rows.select([name for name in columns if name in rows.column_names])


def _in_shard(engine: Engine, shard: Shard, ids: pa.DictionaryArray) -> pa.Array:
    if shard.of == 1:
        return pa.array(np.ones(len(ids), bool))
    engine.db.register("ids", pa.table({"id": ids.dictionary}))
    mine = engine.table(f"SELECT md5_number_lower(id) % {shard.of} = {shard.index} FROM ids")[0]
    return mine.combine_chunks().take(ids.indices).fill_null(shard.index == 0)


def _among(ids: pa.DictionaryArray, others: pa.Array) -> pa.Array:
    return pc.is_in(ids.dictionary, others).take(ids.indices).fill_null(False)


def _where(rows: pa.Table, wanted: pa.Array) -> pa.Table:
    """The texts of the other rows are let go, or a shard would hold those of its whole day."""
    return rows if pc.all(wanted).as_py() else compacted(rows.filter(wanted))
