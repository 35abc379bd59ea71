"""A DuckDB session that stays off the network and within its memory, and SQL quoting."""

import os
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa

from rankloop_core.scratch import scratch_folder

_STARTING = threading.Lock()


@dataclass(frozen=True)
class Engine:
    scratch: Path
    _closing: ExitStack

    @cached_property
    def db(self) -> duckdb.DuckDBPyConnection:
        """It connects when first asked, since most days of a plain table need no SQL."""
        with _STARTING:
            db = self._closing.enter_context(_database(os.getpid())[0].cursor())
        own = f"session_{uuid.uuid4().hex}"
        db.execute(f"SET enable_progress_bar = false; ATTACH ':memory:' AS {own}; USE {own}")
        self._closing.callback(db.execute, f"USE memory; DETACH {own}")
        return db

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.db.execute(query).fetchall()

    def row(self, query: str) -> tuple[Any, ...]:
        return self.rows(query)[0]

    def table(self, query: str) -> pa.Table:
        return self.db.sql(query).to_arrow_table()

    def columns(self, relation: str) -> list[str]:
        return [row[0] for row in self.rows(f"DESCRIBE SELECT * FROM {relation}")]


@contextmanager
def open_engine() -> Iterator[Engine]:
    """Tables of its own. Sessions share one database, which is slow to start, and its memory."""
    with scratch_folder() as scratch, ExitStack() as closing:
        yield Engine(scratch, closing)


def query(sql: str, **tables: pa.Table) -> pa.Table:
    """The result of one query over tables in memory."""
    with open_engine() as engine:
        for name, table in tables.items():
            engine.db.register(name, table)
        return engine.table(sql)


@cache
def _database(process: int) -> tuple[duckdb.DuckDBPyConnection, TemporaryDirectory[str]]:
    """One for each process, since its threads do not survive a fork."""
    spill = TemporaryDirectory(prefix="rankloop-")
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "enable_external_file_cache": False,
        "memory_limit": "2GB",  # what does not fit spills to the folder
        "temp_directory": spill.name,
    }
    db = duckdb.connect(config=settings)
    db.execute("SET GLOBAL TimeZone = 'UTC'")
    return db, spill


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def parquet_files(paths: Iterable[Path], options: str = "") -> str:
    """The files as one relation. DuckDB would read "*" or "[" in a path as a pattern."""
    plain = (literal("".join(f"[{c}]" if c in "*?[" else c for c in str(path))) for path in paths)
    return (
        f"read_parquet([{', '.join(plain)}], union_by_name = true, hive_partitioning = false"
        f"{options})"
    )
