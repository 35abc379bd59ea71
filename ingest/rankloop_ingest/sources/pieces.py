"""Cuts a file's rows into pieces: one Parquet file for each UTC day that it has rows of."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rankloop_core.naming import sha256_of
from rankloop_core.records import Value
from rankloop_core.sql import Engine
from rankloop_core.store import Store, layout

_BATCH_CELLS = 5_000_000
OPEN_FILES = 250

HANDFUL = 5
"""So few unusable rows never stop a run."""


class Piece(Value):
    day: date
    key: str
    rows: int
    experiments: tuple[str, ...] = ()
    """The ids of the experiments and the holdbacks that its rows are in."""
    bytes: int = 0
    """In memory."""


def store_pieces(
    engine: Engine, store: Store, source_id: str, kind: str, by_day: str
) -> tuple[Piece, ...]:
    """`by_day` is a query with the column `_rl_day`."""
    days = [day for (day,) in engine.rows(f"SELECT DISTINCT _rl_day FROM ({by_day}) ORDER BY 1")]
    pieces: list[Piece] = []
    for first in range(0, len(days), OPEN_FILES):
        some = days[first : first + OPEN_FILES]
        query = f"FROM ({by_day}) WHERE _rl_day BETWEEN '{some[0]}' AND '{some[-1]}'"
        pieces += store_batches(engine, store, source_id, kind, batches_of(engine, query))
    return tuple(pieces)


def parquet_writer(file: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Arrow's writer takes a third of the time of DuckDB's for columns of text."""
    return pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        use_dictionary=[name for name in schema.names if name != "_rl_row"],
        column_encoding={"_rl_row": "DELTA_BINARY_PACKED"},
        write_statistics=False,
        store_schema=False,
    )


def batches_of(engine: Engine, query: str) -> Iterator[pa.RecordBatch]:
    relation = engine.db.sql(query)
    yield from (relation.to_arrow_reader(_BATCH_CELLS // len(relation.columns)))


def store_batches(
    engine: Engine, store: Store, source_id: str, kind: str, batches: Iterable[pa.RecordBatch]
) -> tuple[Piece, ...]:
    """Nothing is stored before the last batch has come."""
    writers: dict[date, pq.ParquetWriter] = {}
    rows, sizes = Counter[date](), Counter[date]()
    experiments: dict[date, set[str | None]] = defaultdict(set)
    with ExitStack() as stack:
        for day, batch in by_day(batches):
            if day not in writers:
                writer = parquet_writer(engine.scratch / f"{day}.parquet", batch.schema)
                writers[day] = stack.enter_context(writer)
            writers[day].write_batch(batch)
            rows[day] += batch.num_rows
            sizes[day] += batch.nbytes
            for column in {"event.experiment", "event.holdback"} & set(batch.column_names):
                names = pc.utf8_trim(batch[column].unique(), " ")
                experiments[day].update(names.to_pylist())
    pieces = []
    for day in sorted(writers):
        file = engine.scratch / f"{day}.parquet"
        # Named by its bytes: two workers that read the same file may cut it differently.
        key = layout.PIECE(source=source_id, kind=kind, day=day, digest=sha256_of(file)[:16])
        store.create(key, file)
        file.unlink()
        named = tuple(sorted(filter(None, experiments[day])))
        pieces.append(Piece(day=day, key=key, rows=rows[day], experiments=named, bytes=sizes[day]))
    return tuple(pieces)


def by_day(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[date, pa.RecordBatch]]:
    for batch in batches:
        days = batch["_rl_day"].to_numpy(zero_copy_only=False)
        rows = batch.drop_columns("_rl_day")
        if (days[1:] < days[:-1]).any():
            order = np.argsort(days, kind="stable")
            days, rows = days[order], rows.take(order)
        starts = np.flatnonzero(np.append(True, days[1:] != days[:-1]))
        for start, end in zip(starts, [*starts[1:], len(days)], strict=True):
            yield days[start].item(), rows.slice(start, end - start)
