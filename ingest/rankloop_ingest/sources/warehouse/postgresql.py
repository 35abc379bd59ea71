"""A table or a query of PostgreSQL, through ADBC. libpq finds the password, so we never have it."""

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

import pyarrow as pa
from adbc_driver_postgresql import dbapi

from rankloop_core.config.sources import SourceLocation
from rankloop_core.sql import identifier
from rankloop_ingest.sources.warehouse.table import Fault, Part
from rankloop_ingest.sources.warehouse.time_filter import TimeFilter, is_text

_CONNECT_SECONDS = 10
_LAST_SEMICOLON = re.compile(r";\s*(--[^\n'\"]*\n\s*)*(--[^\n'\"]*)?$")
# One snapshot for all that follows, and values that are spelt the same whatever the server's
# settings are.
_SESSION = (
    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    "SET LOCAL TimeZone = 'UTC'",
    "SET LOCAL DateStyle = 'ISO'",
    "SET LOCAL extra_float_digits = 1",
)


class Reader:
    """See `Table` for what each method does."""

    def __init__(self, path: SourceLocation, query: str | None) -> None:
        named = path.in_database
        assert named
        timeout = os.environ.get("PGCONNECT_TIMEOUT", _CONNECT_SECONDS)
        options = f"connect_timeout={timeout}&fallback_application_name=rankloop"
        self._connection = dbapi.connect(f"{named['database']}?{options}&{named['options'] or ''}")
        self._cursor = self._connection.cursor()
        try:
            for statement in _SESSION:
                self._cursor.execute(statement)
            self.version = self._fetch("SELECT txid_current_snapshot()::text")[0][0].as_py()
            self._rows = self._readable(query or _whole(unquote(named["table"])))
            self.schema = self._fetch(f"SELECT * FROM {self._rows} LIMIT 0").schema
        except BaseException:
            self.close()
            raise

    def parts(self, time: TimeFilter | None) -> list[Part]:
        """The server hashes about a day's rows at a time, so no row of an unchanged day is sent."""
        bounds, groups = "", ""
        if time:
            column = identifier(time.column)
            kind = self.schema.field(time.column).type
            value = f'{column} COLLATE "C"' if is_text(kind) else column
            bounds = f", min({value}) AS earliest, max({value}) AS latest"
            # A count of seconds, or of their parts, keeps its first five digits for 28 hours.
            counted = pa.types.is_integer(kind) or pa.types.is_floating(kind)
            start = f"left({column}::numeric::text, 5)" if counted else f"left({column}::text, 10)"
            groups = f"WHERE {column} IS NOT NULL AND ({time.sql}) GROUP BY {start}"
        found = self._fetch(f"""SELECT
                concat(count(*), ':', sum(hashtextextended(_rl_rows::text, 0))) AS stamp,
                coalesce(sum(pg_column_size(_rl_rows)), 0) AS size {bounds}
            FROM {self._rows} {groups}""")
        return [Part(**part) for part in found.to_pylist()]

    def rows(self, time: TimeFilter | None) -> Iterator[pa.RecordBatch]:
        self._cursor.execute(f"SELECT * FROM {self._rows} WHERE {time.sql if time else 'true'}")
        yield from self._cursor.fetch_record_batch()

    def close(self) -> None:
        self._cursor.close()
        self._connection.close()

    def _fetch(self, query: str) -> pa.Table:
        self._cursor.execute(query)
        return self._cursor.fetch_arrow_table()

    def _readable(self, query: str) -> str:
        """The query as a relation, with text in place of each type that Parquet does not have."""
        # On lines of its own, since it may end in a comment.
        given = f"(\n{_LAST_SEMICOLON.sub('', query)}\n) AS given"
        columns = (
            f"{identifier(field.name)}{_cast(field)}"
            for field in self._fetch(f"SELECT * FROM {given} LIMIT 0").schema
        )
        return f"(SELECT {', '.join(columns)} FROM {given}) AS _rl_rows"


def fault_of(error: Exception) -> Fault:
    state = getattr(error, "sqlstate", None) or ""
    if state in ("42P01", "3F000"):
        return "missing"
    # The classes of errors in the query, in its values, and of attempts to write.
    return "refused" if state.startswith(("0A", "21", "22", "25", "42")) else "down"


def _whole(table: str) -> str:
    return f"SELECT * FROM {'.'.join(map(identifier, table.split('.')))}"


def _cast(field: pa.Field) -> str:
    """ADBC marks such types, NUMERIC and UUID among them, with their names."""
    if pa.types.is_list(field.type):
        return "::text[]" if _cast(field.type.value_field) else ""
    foreign = b"ADBC:postgresql:typname" in (field.metadata or {})
    no_parquet = pa.types.is_interval(field.type) or isinstance(field.type, pa.BaseExtensionType)
    return "::text" if foreign or no_parquet else ""
