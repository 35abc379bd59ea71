"""Shows a table as a folder with a Parquet file for each UTC day, made when it is fetched.

So the catalog, and all that comes after it, treat a table's day as they do a log file.
"""

import logging
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from threading import Lock

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rankloop_core.config.columns import column_key
from rankloop_core.config.sources import SourceSettings
from rankloop_core.errors import RefusedError
from rankloop_core.naming import name_of
from rankloop_core.sql import identifier, open_engine, parquet_files
from rankloop_core.store import Entry
from rankloop_core.values.columns import Values
from rankloop_core.wording import counted
from rankloop_ingest.sources.pieces import HANDFUL, OPEN_FILES, by_day
from rankloop_ingest.sources.warehouse.table import Part, Table
from rankloop_ingest.sources.warehouse.time_filter import TimeFilter, days_between, is_text
from rankloop_ingest.tables.header import require_columns

log = logging.getLogger(__name__)

_BATCH_BYTES = 64_000_000
_GROUP_ROWS = 122_880


@dataclass
class TableDays:
    table: Table
    source: SourceSettings
    name: str
    """What its entries' keys begin with."""
    time: str | None
    """The column that tells a row's day. With none, the whole table is one entry."""
    most_rows: int | None
    """Where a sample will do: fetching stops after about so many."""
    scratch: Path
    explained: Callable[[], AbstractContextManager[None]]
    _days: dict[str, date | None] = field(default_factory=dict)
    _fetched: dict[str, Path] = field(default_factory=dict)
    _can_filter: bool = False
    _one_scan: Lock = field(default_factory=Lock)

    def address(self, key: str = "") -> str:
        return str(self.source.path)

    def entries(self, days: Collection[date] | None) -> list[Entry]:
        """One for each of these days that may have rows. None means every day."""
        column = self._time_field()
        text = column is not None and is_text(column.type)
        own_format = self.source.time_format and not (
            column is not None and pa.types.is_temporal(column.type)
        )
        # Text is in order of time only in some spellings, which its bounds will tell.
        within = () if text or own_format else days or ()
        with self.explained():
            parts = self.table.parts(None if column is None else TimeFilter.of(column, within))
        spans = [None if own_format else days_between(p.earliest, p.latest) for p in parts]
        self._can_filter = not own_format and (not text or all(spans))
        if self.time is None or (days is None and not all(spans)):
            return [self._entry(None, parts, sum(part.size for part in parts))]
        on_day: dict[date, list[Part]] = defaultdict(list)
        sizes: dict[date, int] = defaultdict(int)
        for part, span in zip(parts, spans, strict=True):
            for day in _within(span, days):
                on_day[day].append(part)
                sizes[day] += part.size // ((span[1] - span[0]).days + 1 if span else 1)
        return [self._entry(day, on_day[day], sizes[day]) for day in sorted(on_day)]

    def prefetch(self, entries: Iterable[Entry]) -> None:
        """Fetch these in one scan, since a file of the table may hold all of their days."""
        self._fetch_missing(entry.key for entry in entries)

    def fetch(self, key: str, scratch: Path) -> Path:
        """The same rows give the same bytes, so a compaction makes nothing look new."""
        self._fetch_missing([key])
        if self.most_rows:
            return self._fetched[key]
        path = scratch / uuid.uuid4().hex
        column = self._time_field()
        order = f"{identifier(column.name)}, COLUMNS(*)" if column is not None else "ALL"
        with open_engine() as engine:
            ordered = engine.db.sql(f"FROM {parquet_files([self._fetched[key]])} ORDER BY {order}")
            batches = ordered.to_arrow_reader(_GROUP_ROWS)
            with pq.ParquetWriter(path, batches.schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)
        return path

    def _entry(self, day: date | None, parts: Sequence[Part], size: int) -> Entry:
        key = f"{self.name}:{day}" if day else self.name
        self._days[key] = day
        columns = [(column.name, str(column.type)) for column in self.table.schema]
        stamp = name_of(self.source.query, columns, sorted(part.stamp for part in parts))
        return Entry(key, max(size, 1), datetime.combine(day or date.min, time.min, UTC), stamp)

    def _time_field(self) -> pa.Field | None:
        """None too if the time is a field of a struct, on which no filter is tried."""
        if self.time is None:
            return None
        require_columns(self.address(), [self.time], _flat(self._no_rows).column_names)
        named = (f for f in self.table.schema if column_key(f.name) == column_key(self.time))
        return next(named, None)

    @property
    def _no_rows(self) -> pa.Table:
        """Times lose their zone, which is UTC, as they are read several times faster without."""
        fields = (
            pa.field(f.name, pa.timestamp(f.type.unit) if pa.types.is_timestamp(f.type) else f.type)
            for f in self.table.schema
        )
        return pa.schema(fields).empty_table()

    def _fetch_missing(self, keys: Iterable[str]) -> None:
        with self._one_scan:
            wanted = [key for key in keys if key not in self._fetched]
            for first in range(0, len(wanted), OPEN_FILES):
                self._scan({self._days[key]: key for key in wanted[first : first + OPEN_FILES]})

    def _scan(self, keys: dict[date | None, str]) -> None:
        days, column = set(filter(None, keys)), self._time_field()
        log.info(
            "Fetching %s from %s", counted(len(days), "day") if days else "rows", self.address()
        )
        only = TimeFilter.of(column, days) if column is not None and self._can_filter else None
        paths = {day: self.scratch / uuid.uuid4().hex for day in keys}
        with ExitStack() as stack:
            writers = {
                day: stack.enter_context(pq.ParquetWriter(path, self._no_rows.schema))
                for day, path in paths.items()
            }
            batches = self._batches(only)
            divided = by_day(self._dated(batches)) if days else ((None, rows) for rows in batches)
            for day, batch in divided:
                if day in writers:
                    writers[day].write_batch(batch)
        self._fetched |= {keys[day]: path for day, path in paths.items()}

    def _batches(self, only: TimeFilter | None) -> Iterator[pa.RecordBatch]:
        """Large ones, however small the table's files are."""
        schema, rows, size, gathered = self._no_rows.schema, 0, 0, []
        with self.explained():
            for batch in self.table.rows(only):
                gathered.append(batch.cast(schema))
                rows, size = rows + len(batch), size + gathered[-1].nbytes
                if self.most_rows and rows >= self.most_rows:
                    break
                if size >= _BATCH_BYTES:
                    yield pa.concat_batches(gathered)
                    size, gathered = 0, []
        if gathered:
            yield pa.concat_batches(gathered)

    def _dated(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Those rows that have a readable time, with their `_rl_day`."""
        rows, unreadable, example = 0, 0, None
        for batch in batches:
            flat = _flat(pa.table(batch))
            at = [*map(column_key, flat.column_names)].index(column_key(self.time or ""))
            times = logged = flat[at].combine_chunks()
            if not pa.types.is_temporal(logged.type):
                texts = Values({"time": logged.cast(pa.string())}, len(batch))
                times = texts.times("time", self.source.time_format)
            lost = logged.filter(pc.and_(logged.is_valid(), times.is_null()))
            rows, unreadable = rows + len(batch), unreadable + len(lost)
            example = lost[0].as_py() if len(lost) else example
            dated = batch.append_column("_rl_day", times.cast(pa.date32()))
            if len(dated := dated.filter(times.is_valid())):
                yield dated
        found = f"{unreadable:,} rows of {self.address()} have a time such as {example!r:.60}"
        if unreadable > max(HANDFUL, 0.01 * rows):
            raise RefusedError(
                f"{found}, which cannot be read. If day and month could be either way round, set "
                'time_format beside its path, such as "%d/%m/%Y %H:%M".',
                code="unreadable_table",
                table=self.address(),
            )
        if unreadable:
            log.warning("Not read: %s.", found)


def _within(span: tuple[date, date] | None, days: Collection[date] | None) -> list[date]:
    if span is None:
        return list(days or ())
    first, last = span
    if days is None:
        return [first + timedelta(later) for later in range((last - first).days + 1)]
    return [day for day in days if first <= day <= last]


def _flat(rows: pa.Table) -> pa.Table:
    """With a struct's fields as columns, named as in "item.price"."""
    return _flat(rows.flatten()) if any(map(pa.types.is_struct, rows.schema.types)) else rows
