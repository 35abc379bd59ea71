"""A Delta table, through delta-rs, which applies deletion vectors and column mapping."""

from collections.abc import Iterator

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaProtocolError, TableNotFoundError

from rankloop_core.naming import name_of
from rankloop_core.store.s3 import endpoint_and_region
from rankloop_ingest.sources.warehouse.table import Fault, Part
from rankloop_ingest.sources.warehouse.time_filter import TimeFilter


class Reader:
    """See `Table` for what each method does."""

    def __init__(self, path: str, query: None) -> None:
        self._table = DeltaTable(path, storage_options=_s3() if path.startswith("s3://") else None)
        self.version = str(self._table.version())
        self.schema = pa.schema(self._table.schema().to_arrow())

    def parts(self, time: TimeFilter | None) -> list[Part]:
        """Data files never change, but their deletion vectors do."""
        files = pa.table(self._table.get_add_actions(flatten=True))
        vectors = [name for name in files.column_names if name.startswith("deletion_vector.")]
        stamps = files.select(["path", "modification_time", *vectors]).to_pylist()
        bounds = [_bounds(files, self.schema.field(time.column), end) for end in _ENDS if time]
        sizes = files["size_bytes"].to_pylist()
        return [Part(*part) for part in zip(map(name_of, stamps), sizes, *bounds, strict=True)]

    def rows(self, time: TimeFilter | None) -> Iterator[pa.RecordBatch]:
        scan = self._table.scan(predicate=time.sql if time and time.ranges else None)
        yield from pa.RecordBatchReader.from_stream(scan)

    def close(self) -> None:
        """The table holds no connection."""


def fault_of(error: Exception) -> Fault:
    if isinstance(error, TableNotFoundError):
        return "missing"
    return "refused" if isinstance(error, DeltaProtocolError) else "down"


_ENDS = "min", "max"


def _bounds(files: pa.Table, field: pa.Field, end: str) -> list[object]:
    """Delta keeps statistics of the first 32 columns, under the names that the files have."""
    stored = (field.metadata or {}).get(b"delta.columnMapping.physicalName", field.name.encode())
    for name in (f"partition.{field.name}", f"{end}.{stored.decode()}"):
        if name in files.column_names:
            return list(files[name].to_pylist())
    return [None] * len(files)


def _s3() -> dict[str, str]:
    endpoint, region = endpoint_and_region()
    own = {"AWS_ENDPOINT_URL": endpoint, "AWS_ALLOW_HTTP": "true"} if endpoint else {}
    return {"AWS_REGION": region, **own}
