"""What a reader of one kind of table provides, and how its failures are explained."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, Protocol

import pyarrow as pa

from rankloop_core.errors import RankloopError, RefusedError, cause_of
from rankloop_ingest.sources.warehouse.time_filter import TimeFilter

Fault = Literal["missing", "refused", "down"]


@dataclass(frozen=True)
class Part:
    """Some of a table's rows, such as those of one data file, known without fetching them."""

    stamp: str
    """Changes when the rows do."""
    size: int
    """In bytes, roughly."""
    earliest: object = None
    latest: object = None
    """Bounds on the values of the time column, where the table has them."""


class Table(Protocol):
    """One version of a table. What is committed while it is open is not seen."""

    version: str
    schema: pa.Schema

    def parts(self, time: TimeFilter | None) -> list[Part]:
        """At least those with rows that pass the filter."""

    def rows(self, time: TimeFilter | None) -> Iterator[pa.RecordBatch]:
        """At least those that pass the filter, in any order."""

    def close(self) -> None:
        """Let go of what keeps the version readable."""


@contextmanager
def explaining(address: str, fault_of: Callable[[Exception], Fault]) -> Iterator[None]:
    """Turns whatever a table's library raises into an error that names the table and the cause.

    The library's own exception is let go, since its trace can hold a password.
    """
    try:
        yield
    except RankloopError:
        raise
    except Exception as error:
        cause = cause_of(error)
        match fault_of(error):
            case "missing":
                message = f"There is no table at {address}: {cause}. Check its path."
                raise RefusedError(message, code="missing_table", table=address) from None
            case "refused":
                message = f"{address} cannot be read: {cause}. Fix the table or its settings."
                raise RefusedError(message, code="unreadable_table", table=address) from None
        raise RankloopError(
            f"Reading {address} failed: {cause}. Check that it is up, and the credentials for it, "
            "then try again.",
            code="source_down",
            table=address,
        ) from None
