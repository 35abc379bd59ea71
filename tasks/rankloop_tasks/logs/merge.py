"""Merges the pieces of one day into its partition: whole searches, each impression once.

A partition has every logged column as text, in order of time, search and position, and these:

    _rl_search, _rl_listing, _rl_guest   ids, as text
    _rl_time                             UTC
    _rl_grade                            5 booked, 1 clicked, 0 else
    _rl_rank                             from 1 within the search; NULL without positions
    _rl_randomised, _rl_comma            flags
"""

from pathlib import Path

import pyarrow as pa

from rankloop_core.config.columns import column_key
from rankloop_core.config.recipe import Recipe
from rankloop_core.naming import name_of
from rankloop_core.records import Record, read_record, write_record
from rankloop_core.runs import Partition
from rankloop_core.store import Store
from rankloop_tasks.logs.actions import LABEL_COLUMNS, label, write_credited
from rankloop_tasks.logs.quarantine import Fault, fault_sql, read_sql
from rankloop_tasks.logs.shards import Shard
from rankloop_tasks.tables.engine import Engine, identifier, literal, open_engine, parquet_files
from rankloop_tasks.tables.values import Values


class Merge(Record):
    partition: Partition
    faults: tuple[Fault, ...]
    quarantine_key: str | None
    credited_key: str | None


def stored_merge(store: Store, shard: Shard, recipe: Recipe) -> Merge | None:
    return read_record(store, shard.key(recipe), Merge)


def merge_shard(store: Store, shard: Shard, recipe: Recipe) -> Merge:
    if merge := stored_merge(store, shard, recipe):
        return merge
    key = shard.key(recipe)
    with open_engine() as engine:
        values = _gather(engine, store, shard, recipe)
        _classify(engine, values, shard, recipe)
        _choose(engine)
        partition, file = _write_partition(engine, values, shard, key)
        store.create(partition.key, file)
        faults = _count_faults(engine)
        quarantine_key = f"quarantine/day={shard.day}/{Path(key).stem}.parquet" if faults else None
        if quarantine_key:
            store.create(quarantine_key, _write_quarantine(engine, values))
        credited_key = f"{key.removesuffix('.json')}.credited.parquet" if shard.outcomes else None
        if credited_key:
            store.create(credited_key, write_credited(engine))
    merge = Merge(
        partition=partition, faults=faults, quarantine_key=quarantine_key, credited_key=credited_key
    )
    return write_record(store, key, merge)


def _gather(engine: Engine, store: Store, shard: Shard, recipe: Recipe) -> Values:
    """Create `near`, the three days' rows. Only the day's own files decide its columns."""
    keys = dict.fromkeys(found.piece.key for found in shard.inputs)
    paths = {key: store.fetch(key, engine.scratch) for key in keys}
    inputs = [
        {
            "_rl_path": str(paths[found.piece.key]),
            "_rl_file": found.file,
            "_rl_age": age,
            "_rl_offset": (found.piece.day - shard.day).days,
        }
        for age, found in enumerate(shard.inputs)
    ]
    engine.db.register("inputs", pa.Table.from_pylist(inputs))
    pieces = parquet_files(paths.values(), ", filename = '_rl_path'")
    near = f"(FROM {pieces} JOIN inputs USING (_rl_path))"
    own = (paths[found.piece.key] for found in shard.inputs if found.piece.day == shard.day)
    columns = {name for name in engine.columns(parquet_files(own)) if not name.startswith("_rl_")}
    if shard.outcomes:
        near = label(engine, store, shard.outcomes, near)
        columns.update(LABEL_COLUMNS)
    engine.db.execute(f"CREATE VIEW near AS FROM {near}")
    return Values(sorted(columns - set(map(column_key, recipe.logs.drop))), recipe.logs.null)


def _classify(engine: Engine, values: Values, shard: Shard, recipe: Recipe) -> None:
    """Create `found`: the rows of the searches that began on this day, each with its fault."""
    roles = recipe.logs.columns
    search = values.text(roles.search)
    in_shard = f"md5_number_lower(coalesce({search}, '')) % {shard.of} = {shard.index}"
    engine.db.execute(f"""
        CREATE VIEW mine AS SELECT *, {search} AS _rl_search FROM near
        WHERE {in_shard if shard.of > 1 else "true"};

        CREATE TABLE searches AS
        SELECT _rl_search, min(_rl_time) AS _rl_start,
            count(DISTINCT {values.text(roles.listing)}) AS _rl_size,
            bool_or(_rl_offset = -1) AS _rl_yesterday, bool_or(_rl_offset = 0) AS _rl_today
        FROM mine WHERE _rl_time IS NOT NULL GROUP BY _rl_search;

        CREATE TABLE found AS
        SELECT row_number() OVER () AS _rl_id, _rl_file, _rl_age, _rl_row, _rl_search, _rl_start,
            _rl_time, _rl_comma, _rl_problem IS NOT NULL AS _rl_whole_line, {_logged(values)},
            _rl_listing, _rl_guest, _rl_numbers[1] AS _rl_position,
            coalesce(_rl_randomised, false) AS _rl_randomised,
            CASE WHEN _rl_booked THEN 5 WHEN _rl_clicked THEN 1 ELSE 0 END::UTINYINT AS _rl_grade,
            hash({_logged(values)}) AS _rl_content, {fault_sql(values, recipe)} AS _rl_fault
        FROM (SELECT *, {read_sql(values, recipe)}
        FROM mine LEFT JOIN (FROM searches) USING (_rl_search)
        WHERE CASE WHEN _rl_time IS NULL OR _rl_search IS NULL THEN _rl_offset = 0
            WHEN _rl_offset = 0 THEN NOT _rl_yesterday
            ELSE _rl_offset = 1 AND _rl_today END)""")


def _choose(engine: Engine) -> None:
    """Create `kept`: of an impression's copies, the newest file's, then the highest grade's."""
    engine.db.execute("""
        CREATE TABLE copies AS
        SELECT _rl_id, row_number() OVER copies = 1 AS _rl_kept,
            _rl_content <> first(_rl_content) OVER copies AS _rl_conflict
        FROM found WHERE _rl_fault IS NULL
        WINDOW copies AS (PARTITION BY _rl_search, _rl_listing
            ORDER BY _rl_age DESC, _rl_grade DESC, _rl_time, _rl_content)""")
    engine.db.execute("""
        CREATE VIEW kept AS
        FROM found WHERE _rl_id IN (SELECT _rl_id FROM copies WHERE _rl_kept)""")


def _write_partition(
    engine: Engine, values: Values, shard: Shard, key: str
) -> tuple[Partition, Path]:
    file = engine.scratch / "partition.parquet"
    engine.db.execute(f"""COPY (
        SELECT _rl_search, _rl_listing, _rl_guest, _rl_time, _rl_grade, _rl_randomised, _rl_comma,
            CASE WHEN _rl_position IS NOT NULL THEN rank() OVER
                (PARTITION BY _rl_search ORDER BY _rl_position) END::INTEGER AS _rl_rank,
            {_logged(values)}
        FROM kept ORDER BY _rl_start, _rl_search, _rl_position, _rl_listing
        ) TO {literal(file)} (FORMAT parquet, COMPRESSION zstd)""")
    rows, searches, content = engine.row(f"""SELECT count(*), count(DISTINCT _rl_search),
        sum(hash(*COLUMNS(*))::HUGEINT) FROM {parquet_files([file])}""")
    duplicates, conflicts, quarantined = engine.row("""
        SELECT count(*) FILTER (NOT _rl_kept), count(*) FILTER (_rl_conflict),
            (SELECT count(_rl_fault) FROM found) FROM copies""")
    partition = Partition(
        day=shard.day,
        digest=name_of(values.columns, rows, content),
        rows=rows,
        searches=searches,
        duplicates=duplicates,
        conflicts=conflicts,
        quarantined=quarantined,
        columns=tuple(values.columns),
        merge_key=key,
    )
    return partition, file


def _count_faults(engine: Engine) -> tuple[Fault, ...]:
    counted = engine.rows("""
        SELECT _rl_file, _rl_fault.reason, _rl_whole_line, count(*), min(_rl_row),
            left(arg_min(_rl_fault.value, _rl_row), 60)
        FROM found WHERE _rl_fault IS NOT NULL GROUP BY ALL ORDER BY ALL""")
    fields = "file", "reason", "whole_lines", "rows", "first_row", "first_value"
    return tuple(Fault(**dict(zip(fields, fault, strict=True))) for fault in counted)


def _write_quarantine(engine: Engine, values: Values) -> Path:
    file = engine.scratch / "quarantine.parquet"
    engine.db.execute(f"""COPY (
        SELECT _rl_fault.reason AS _rl_reason, _rl_file, _rl_row, {_logged(values)}
        FROM found WHERE _rl_fault IS NOT NULL ORDER BY _rl_file, _rl_row) TO {literal(file)}""")
    return file


def _logged(values: Values) -> str:
    return ", ".join(map(identifier, values.columns))
