"""Cuts a file's rows into pieces: one Parquet file for each UTC day that it has rows of."""

import uuid
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rankloop_core.naming import sha256_of
from rankloop_core.records import Value
from rankloop_core.scratch import scratch_folder
from rankloop_core.sql import Engine, parquet_files
from rankloop_core.store import Store, layout
from rankloop_ingest.sieve import Sieve

_BATCH_CELLS = 5_000_000
_GROUP_CELLS = 50_000
OPEN_FILES = 250
PART = "_rl_part"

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
    part: int | None = None
    """If small files share the Parquet file, the number that this one's rows have in `PART`."""


@dataclass(frozen=True)
class PieceWriter:
    """Every row that is stored passes through `store_days`."""

    store: Store
    epoch: int = 0
    """The catalog's. It is in each key, so that no key which was swept is used again."""
    horizon: date | None = None
    sieve: Sieve | None = None
    """If any guest has been erased."""
    earlier: Sequence[Piece] = ()
    """Those of the file's last state. A day that has not changed is not stored again."""
    rows_before: int = 0
    """If only the end of a file is read."""
    parts: Sequence[int] = ()
    """If several files are read as one, how many lines each has."""

    @property
    def may_trim(self) -> bool:
        return bool(self.horizon or self.sieve)

    def store_query(self, engine: Engine, kind: str, query: str) -> tuple[Piece, ...]:
        """The query has the column `_rl_day`."""
        days = [day for (day,) in engine.rows(f"SELECT DISTINCT _rl_day FROM ({query}) ORDER BY 1")]
        pieces: list[Piece] = []
        for first in range(0, len(days), OPEN_FILES):
            some = days[first : first + OPEN_FILES]
            within = f"FROM ({query}) WHERE _rl_day BETWEEN '{some[0]}' AND '{some[-1]}'"
            pieces += self.store_batches(kind, batches_of(engine, within))
        return tuple(pieces)

    def store_batches(self, kind: str, batches: Iterable[pa.RecordBatch]) -> tuple[Piece, ...]:
        """The batches have the column `_rl_day`."""
        return self.store_days(kind, by_day(self._numbered(kind, batch) for batch in batches))

    def store_days(
        self, kind: str, days: Iterable[tuple[date, pa.RecordBatch]]
    ) -> tuple[Piece, ...]:
        """Nothing is stored before the last batch has come."""
        with scratch_folder() as scratch:
            drafts: dict[date, _Draft] = {}
            with ExitStack() as stack:
                for day, batch in self._allowed(kind, days):
                    if day not in drafts:
                        file = scratch / f"{day}.parquet"
                        writer = stack.enter_context(parquet_writer(file, batch.schema))
                        drafts[day] = _Draft(file, writer)
                    drafts[day].add(batch)
                for draft in drafts.values():
                    draft.flush()
            return tuple(
                piece
                for day, draft in sorted(drafts.items())
                for piece in draft.pieces(day, self._store(kind, day, draft.file))
            )

    def _allowed(
        self, kind: str, days: Iterable[tuple[date, pa.RecordBatch]]
    ) -> Iterator[tuple[date, pa.RecordBatch]]:
        """Without the rows that have expired, and those of erased guests."""
        for day, batch in days:
            if self.sieve and (theirs := self.sieve.theirs(kind, day, batch)).any():
                batch = batch.filter(~theirs)
            if len(batch) and not expires(kind, day, self.horizon):
                yield day, batch

    def _numbered(self, kind: str, batch: pa.RecordBatch) -> pa.RecordBatch:
        """With each row's number in its own file. Nothing needs that of an action."""
        rows = batch["_rl_row"].to_numpy() + self.rows_before
        if self.parts:
            starts = np.cumsum([0, *self.parts])
            part = np.searchsorted(starts, rows) - 1
            rows, batch = rows - starts[part], batch.append_column(PART, pa.array(part, pa.int32()))
        place = batch.schema.get_field_index("_rl_row")
        if kind == "actions":
            return batch.remove_column(place)
        return batch.set_column(place, "_rl_row", pa.array(rows))

    def _store(self, kind: str, day: date, file: Path) -> str:
        # Named by its bytes: two workers that read the same file may cut it differently.
        digest = sha256_of(file)[:16]
        if same := [each.key for each in self.earlier if each.day == day and digest in each.key]:
            return same[0]
        key_of = layout.LISTING_PIECE if kind == "listing" else layout.PIECE
        self.store.create(key := key_of(day=day, digest=digest, epoch=self.epoch), file)
        return key


def expires(kind: str, day: date, horizon: date | None) -> bool:
    """A listing's values say nothing of guests, and later searches still need them."""
    return kind != "listing" and day < (horizon or day)


@dataclass
class _Draft:
    """One day's Parquet file, while it is written."""

    file: Path
    writer: pq.ParquetWriter
    rows: Counter[int | None] = field(default_factory=Counter)
    bytes: int = 0
    experiments: set[str | None] = field(default_factory=set)
    waiting: list[pa.RecordBatch] = field(default_factory=list)

    def add(self, batch: pa.RecordBatch) -> None:
        """A row group costs much the same to write and to read, however few rows it has."""
        if (len(batch) + sum(map(len, self.waiting))) * batch.num_columns < _GROUP_CELLS:
            self.waiting.append(pa.concat_batches([batch]))  # a slice would hold its whole batch
        else:
            self.waiting.append(batch)
            self.flush()

    def flush(self) -> None:
        if not (batches := self.waiting):
            return
        batch, self.waiting = pa.concat_batches(batches) if batches[1:] else batches[0], []
        self.writer.write_batch(batch)
        self.bytes += batch.nbytes
        names = set(batch.schema.names)
        if PART in names:
            parts, counts = np.unique(batch[PART], return_counts=True)
            self.rows.update(dict(zip(parts.tolist(), counts.tolist(), strict=True)))
        else:
            self.rows[None] += len(batch)
        for column in {"event.experiment", "event.holdback"} & names:
            self.experiments.update(pc.utf8_trim(batch[column].unique(), " ").to_pylist())

    def pieces(self, day: date, key: str) -> Iterator[Piece]:
        named, total = tuple(sorted(filter(None, self.experiments))), self.rows.total()
        for part, rows in self.rows.items():
            size = self.bytes * rows // total
            yield Piece(day=day, key=key, rows=rows, experiments=named, bytes=size, part=part)


def rows_of(engine: Engine, store: Store, pieces: Collection[Piece]) -> str:
    """The pieces as one relation, without the other parts of their Parquet files."""
    paths = {key: store.fetch(key, engine.scratch) for key in sorted({p.key for p in pieces})}
    if all(piece.part is None for piece in pieces):
        return parquet_files(paths[piece.key] for piece in pieces)
    wanted = {"_rl_path": [str(paths[p.key]) for p in pieces], PART: [p.part for p in pieces]}
    engine.db.register(table := f"parts_{uuid.uuid4().hex}", pa.table(wanted))
    files = parquet_files(paths.values(), ", filename = '_rl_path'")
    return f"""(SELECT stored.* EXCLUDE (_rl_path, {PART}) FROM {files} AS stored
        JOIN {table} AS wanted ON stored._rl_path = wanted._rl_path
            AND stored.{PART} IS NOT DISTINCT FROM wanted.{PART})"""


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
