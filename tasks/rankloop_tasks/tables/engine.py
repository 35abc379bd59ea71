"""A DuckDB session that stays off the network and within its memory, and SQL quoting."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from rankloop_core.scratch import scratch_folder


@dataclass(frozen=True)
class Engine:
    db: duckdb.DuckDBPyConnection
    scratch: Path

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.db.execute(query).fetchall()

    def row(self, query: str) -> tuple[Any, ...]:
        return self.rows(query)[0]

    def columns(self, relation: str) -> list[str]:
        return [row[0] for row in self.rows(f"DESCRIBE SELECT * FROM {relation}")]


@contextmanager
def open_engine() -> Iterator[Engine]:
    with scratch_folder() as scratch:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "memory_limit": "2GB",  # what does not fit spills to the scratch folder
            "temp_directory": str(scratch / "spill"),
        }
        with duckdb.connect(config=settings) as db:
            db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield Engine(db, scratch)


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
