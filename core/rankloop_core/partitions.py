"""Partitions: a day's clean impressions as Parquet, in order of time, search and rank.

A partition has every logged column. Those that the config gives a meaning are typed, as keys,
numbers, times or lists in one spelling, and the others stay text. It also has these:

    _rl_search, _rl_listing, _rl_guest   keys
    _rl_time                             UTC
    _rl_grade                            5 booked, 1 clicked, 2 to 4 further events, 0 else
    _rl_rank                             from 1 within the search; null without positions
    _rl_randomised                       a flag
    _rl_comma                            whether the text columns have decimal commas
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from rankloop_core.arrays import Floats
from rankloop_core.config.metric import Metric
from rankloop_core.config.recipe import Recipe
from rankloop_core.config.signals import derived_features
from rankloop_core.errors import RefusedError, StoreError
from rankloop_core.records.runs import Partition
from rankloop_core.scratch import scratch_folder
from rankloop_core.sql import Engine
from rankloop_core.store import Store
from rankloop_core.values.columns import LazyColumns, Values, coded

PARTITION_FORMAT: Final = 2
"""In format 1 every logged column is text. It is read in the same way as the untyped ones."""

OWN_COLUMNS = ("_rl_search", "_rl_listing", "_rl_guest", "_rl_time", "_rl_grade", "_rl_rank",
               "_rl_randomised")  # fmt: skip

_CHUNK_ROWS = 250_000
_MAX_REVENUE_WEIGHT = 100


@dataclass(frozen=True)
class PartitionFile:
    """A column is read from the file whenever it is asked for, so memory holds only a few."""

    file: pq.ParquetFile
    partition: Partition
    null: Sequence[str]

    @property
    def values(self) -> Values:
        return self._rows(0, self.file.metadata.num_rows)

    def chunks(self) -> Iterator[Values]:
        """All rows in runs of whole searches, for work that needs every column at once."""
        edges = [0, self.file.metadata.num_rows]
        if edges[-1] > _CHUNK_ROWS:
            edges = chunk_edges(search_sizes(self.values))
        return (self._rows(start, stop) for start, stop in pairwise(edges))

    def tables_with(self, added: Mapping[str, pa.Array]) -> Iterator[pa.Table]:
        """The chunks with all their columns, and these in place of any of the same name."""
        done = 0
        for chunk in self.chunks():
            own = {name: column.slice(done, chunk.length) for name, column in added.items()}
            yield pa.table({**chunk.columns, **own})
            done += chunk.length

    def _rows(self, start: int, stop: int) -> Values:
        file = self.file
        places = {name: at for at, name in enumerate(file.schema.names)}
        sizes = [file.metadata.row_group(at).num_rows for at in range(file.num_row_groups)]
        ends = np.cumsum(sizes, dtype=np.int64)
        groups = np.flatnonzero((ends > start) & (ends - sizes < stop)).tolist()
        skipped = start - sum(sizes[: min(groups, default=0)])

        def read(name: str) -> pa.ChunkedArray:
            # By place, since Arrow takes the name "a" to mean "a.b" as well.
            column = file.reader.read_row_groups(groups, [places[name]], use_threads=False)[0]
            return column.slice(skipped, stop - start)

        return Values(LazyColumns(places, read), stop - start, self.null, self.partition.keyed)


@contextmanager
def open_partition(store: Store, partition: Partition, recipe: Recipe) -> Iterator[PartitionFile]:
    """Fetch the partition's file if the store is remote, and keep it open for the block."""
    with scratch_folder() as scratch:
        path = _fetch(store, partition, recipe, scratch)
        found = pq.read_metadata(path)
        texts = [each.name for each in found.schema.to_arrow_schema() if each.type == pa.string()]
        with pq.ParquetFile(path, metadata=found, read_dictionary=texts, pre_buffer=False) as file:
            yield PartitionFile(file, partition, recipe.logs.null)


def load_partitions(
    engine: Engine,
    store: Store,
    partitions: Sequence[Partition],
    recipe: Recipe,
    added: Callable[[Values], Mapping[str, object]],
) -> None:
    """Create the table `impressions`, with OWN_COLUMNS and the `added` ones. It spills to disk."""
    statement = "CREATE TABLE impressions AS FROM chunk"
    for partition in partitions:
        with open_partition(store, partition, recipe) as file:
            for chunk in file.chunks():
                engine.db.register("chunk", own_columns(chunk, **added(chunk)))
                engine.db.execute(statement)
                statement = "INSERT INTO impressions FROM chunk"


def own_columns(values: Values, **added: object) -> pa.Table:
    """OWN_COLUMNS and the added ones, as a table for SQL. NaN and infinity become NULL."""
    for name, column in added.items():
        if isinstance(column, np.ndarray) and column.dtype.kind == "f":
            added[name] = pa.array(column, mask=~np.isfinite(column))
    return pa.table({name: values.logged(name) for name in OWN_COLUMNS} | added)


def revenue_weights(values: Values, metric: Metric) -> Floats | None:
    """Each of a partition's rows' revenue over the median. Training and the gate both weight by it.

    A missing revenue counts as the median, and a mistyped price cannot outweigh a whole day.
    """
    if not metric.revenue:
        return None
    revenue = values.finite(metric.revenue)
    known = revenue[revenue > 0]
    weights = revenue / np.median(known) if len(known) else np.ones(values.length)
    return np.asarray(np.nan_to_num(weights, nan=1).clip(0, _MAX_REVENUE_WEIGHT))


def search_sizes(values: Values) -> NDArray[np.int32]:
    """How many rows each search has. A search's rows lie together."""
    return run_lengths(values.logged("_rl_search").dictionary_encode().indices.to_numpy())


def run_lengths(codes: NDArray[np.integer]) -> NDArray[np.int32]:
    """The length of each stretch of equal codes, none of which is negative."""
    return np.diff(np.flatnonzero(np.diff(codes, prepend=-1, append=-1))).astype(np.int32)


def chunk_edges(sizes: NDArray[np.integer]) -> list[int]:
    """The rows at which to cut, so that chunks are of bounded size and searches stay whole."""
    ends = np.cumsum(sizes)
    rows = int(sizes.sum())
    cuts = ends[np.searchsorted(ends, range(_CHUNK_ROWS, rows, _CHUNK_ROWS))]
    return [0, *sorted({*cuts.tolist(), rows})]


def write_partition(path: Path, chunks: Iterable[pa.Table]) -> None:
    """Each chunk is a row group. The same values give the same bytes, however they are coded."""
    tables = (pa.table(list(map(_stored, each.columns)), each.column_names) for each in chunks)
    first = next(tables)
    options: dict[str, object] = {
        "compression": "zstd",
        "write_statistics": False,
        "store_schema": False,
    }
    # Times rise through the file, so their differences are small and quick to store.
    times = {
        each.name: "DELTA_BINARY_PACKED"
        for each in first.schema
        if pa.types.is_timestamp(each.type)
    }
    options |= {
        "column_encoding": times,
        "use_dictionary": sorted(set(first.column_names) - set(times)),
    }
    with pq.ParquetWriter(path, first.schema, **options) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _stored(column: pa.ChunkedArray) -> pa.Array:
    whole = column.combine_chunks()
    kind = whole.type.value_type if pa.types.is_dictionary(whole.type) else whole.type
    return coded(whole) if kind == pa.string() else whole.cast(kind)


def _fetch(store: Store, partition: Partition, recipe: Recipe, scratch: Path) -> Path:
    try:
        return store.fetch(partition.key, scratch)
    except StoreError:
        if derived_features(recipe.features) and store.read(partition.key) is None:
            raise RefusedError(
                f"The features of {partition.day} that come from behaviour are not worked out "
                'yet. Clear "extract", or run "coview", "history" and "build".'
            ) from None
        raise
