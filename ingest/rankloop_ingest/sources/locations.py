"""Opens whatever a path setting names, be it files or a table, as a folder of logs."""

import importlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import date
from functools import partial
from pathlib import PurePosixPath
from types import ModuleType

from rankloop_core.config.sources import SourceLocation, SourceSettings
from rankloop_core.errors import UsageError
from rankloop_core.log_files import LogFolder, TableVersion, find_files
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import open_store
from rankloop_core.table_formats import table_format
from rankloop_ingest.sources.warehouse.days import TableDays
from rankloop_ingest.sources.warehouse.table import explaining


def kind_of_table(path: SourceLocation) -> str | None:
    """The name of its reader's module and of the extra that it needs. None for plain files."""
    if path.is_files:
        return table_format(path)
    return "iceberg" if path.in_catalog else "postgresql"


@contextmanager
def open_source(
    source: SourceSettings,
    store: str,
    time: str | None = None,
    days: Collection[date] | None = None,
    most_rows: int | None = None,
    skip: Callable[[str], bool] | None = None,
) -> Iterator[LogFolder]:
    """Files are listed as by `find_files`. A table is held at one version until the block ends.

    Given its `time` column, a table has an entry for each of the `days`, or for every day.
    Otherwise it is one entry, of which `most_rows` may be enough.
    """
    if (kind := kind_of_table(source.path)) is None:
        yield find_files(source.path, store, skip)
        return
    looked_at = None if days is None else frozenset(days)
    if looked_at == frozenset():
        yield LogFolder(open_store(store), (), table=TableVersion(None, looked_at))
        return
    module = _reader(kind, source.path)
    explained = partial(explaining, source.path, module.fault_of)
    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder())
        with explained():
            table = stack.enter_context(closing(module.Reader(source.path, source.query)))
        files = TableDays(table, source, _name(source.path), time, most_rows, scratch, explained)
        version = TableVersion(table.version, looked_at)
        yield LogFolder(files, tuple(files.entries(days)), table=version, prefetch=files.prefetch)


def _name(path: SourceLocation) -> str:
    """One that stays as the table's version moves on."""
    parts = PurePosixPath(path.partition("?")[0]).parts
    if not path.is_files:
        return parts[-1].rpartition(".")[2]
    return parts[-3] if path.endswith(".metadata.json") and parts[2:] else parts[-1]


def _reader(kind: str, path: str) -> ModuleType:
    try:
        return importlib.import_module(f"rankloop_ingest.sources.warehouse.{kind}")
    except ModuleNotFoundError as error:
        raise UsageError(
            f'Reading {path} needs {error.name}. Install rankloop with its "{kind}" extra.',
            code="missing_extra",
            extra=kind,
        ) from None
