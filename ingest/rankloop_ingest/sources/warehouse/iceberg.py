"""An Iceberg table, through PyIceberg: in a catalog, in a folder, or as of one metadata file."""

import re
from collections.abc import Iterator
from functools import reduce

import pyarrow as pa
from pyiceberg import expressions
from pyiceberg.catalog import load_catalog
from pyiceberg.conversions import from_bytes
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.io.pyarrow import ArrowScan, schema_to_pyarrow
from pyiceberg.table import FileScanTask, StaticTable, Table

from rankloop_core.config.sources import SourceLocation
from rankloop_core.errors import RefusedError
from rankloop_core.naming import name_of
from rankloop_core.store import open_store
from rankloop_core.store.s3 import endpoint_and_region
from rankloop_core.table_formats import commits
from rankloop_ingest.sources.warehouse.table import Fault, Part
from rankloop_ingest.sources.warehouse.time_filter import Bound, TimeFilter


class Reader:
    """See `Table` for what each method does."""

    def __init__(self, path: SourceLocation, query: None) -> None:
        self._table = _load(path)
        snapshot = self._table.current_snapshot()
        self.version = str(snapshot.snapshot_id) if snapshot else "empty"
        self.schema = schema_to_pyarrow(self._table.schema(), include_field_ids=False)

    def parts(self, time: TimeFilter | None) -> list[Part]:
        """Data files never change, but the files of deletes that apply to them do."""
        return [
            Part(
                name_of(
                    task.file.file_path,
                    sorted(deletes.file_path for deletes in task.delete_files),
                    self._table.schema().schema_id,  # a column may be dropped and added again
                ),
                task.file.file_size_in_bytes,
                *(self._bounds(task, time.column) if time else ()),
            )
            for task in self._table.scan(_expression(time)).plan_files()
        ]

    def rows(self, time: TimeFilter | None) -> Iterator[pa.RecordBatch]:
        """One file at a time, since the scan's own reader fetches them all ahead into memory."""
        table, wanted = self._table, _expression(time)
        scan = ArrowScan(table.metadata, table.io, table.schema(), wanted)
        for task in table.scan(wanted).plan_files():
            yield from scan.to_record_batches([task])

    def close(self) -> None:
        self._table.catalog.close()

    def _bounds(self, task: FileScanTask, column: str) -> Iterator[object]:
        field, kind = self._table.schema().find_field(column), self.schema.field(column).type
        for bounds in (task.file.lower_bounds, task.file.upper_bounds):
            stored = (bounds or {}).get(field.field_id)
            yield stored and pa.scalar(from_bytes(field.field_type, stored), kind).as_py()


def fault_of(error: Exception) -> Fault:
    if isinstance(error, NoSuchTableError | NoSuchNamespaceError):
        return "missing"
    # These are what an unknown catalog, damaged metadata and equality deletes give.
    return "refused" if isinstance(error, ValueError | NotImplementedError) else "down"


def _load(path: SourceLocation) -> Table:
    if named := path.in_catalog:
        catalog = load_catalog(named["catalog"], init_catalog_tables="false")
        return catalog.load_table(named["table"])
    settings = {}
    if path.startswith("s3://"):
        endpoint, region = endpoint_and_region()
        settings = {"s3.region": region, **({"s3.endpoint": endpoint} if endpoint else {})}
    if not path.endswith(".metadata.json"):
        return _newest_in(path, settings)
    try:
        return StaticTable.from_metadata(path, settings)
    except FileNotFoundError:
        raise NoSuchTableError("the metadata file does not exist") from None


def _newest_in(folder: str, settings: dict[str, str]) -> StaticTable:
    """Writers number these files, but only the catalog knows for sure which one is current.

    So it refuses if two writers' files have the last number, or if a table was dropped and a new
    one, with lower numbers, was made in its folder.
    """
    numbered = [
        (int(found[1]), entry)
        for entry in commits(folder, "iceberg")
        if (found := re.match(r"metadata/v?(\d+)[-.]", entry.key))
    ]
    last = max((number for number, _ in numbered), default=0)
    newest = [entry for number, entry in numbered if number == last]
    if len(newest) == 1:
        # Each "CREATE TABLE IF NOT EXISTS" may leave a file with the number 0.
        written = (entry for number, entry in numbered if number)
        youngest = max(written, key=lambda entry: entry.modified, default=newest[0])
        table, other = (
            StaticTable.from_metadata(open_store(folder).address(entry.key), settings)
            for entry in (newest[0], youngest)
        )
        if table.metadata.table_uuid == other.metadata.table_uuid:
            return table
    raise RefusedError(
        f"The folder {folder} does not tell which version of its table is the current one. "
        "Name the table in its catalog, as iceberg://CATALOG/NAMESPACE.TABLE.",
        code="unreadable_table",
        table=folder,
    )


def _expression(time: TimeFilter | None) -> expressions.BooleanExpression:
    if not time or not time.ranges:
        return expressions.AlwaysTrue()
    return reduce(expressions.Or, (_within(time.column, *bounds) for bounds in time.ranges))


def _within(column: str, low: Bound, high: Bound) -> expressions.BooleanExpression:
    return expressions.GreaterThanOrEqual(column, low) & expressions.LessThan(column, high)
