"""What every reader of a file shares: its limits, and how it says that a file is unreadable."""

import errno
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

import duckdb
import pyarrow as pa

from rankloop_core.config.columns import column_key
from rankloop_core.errors import RefusedError

MAX_LINE_BYTES = 16 * 2**20
MAX_COLUMNS = 5_000

CUT_OFF = "the file is cut off here, or is still being written"
"""The `_rl_problem` of the last row of a file that ends too early."""

NOT_A_TABLE = "not_a_table"
"""The code of the error for a file that has none of the columns that are needed."""

# The bare class is what most damage within a Parquet file gives.
_OF_THE_FILE = (
    duckdb.Error,
    duckdb.InvalidInputException,
    duckdb.IOException,
    duckdb.NotImplementedException,
)

Format = Literal["parquet", "json", "delimited"]


@dataclass(frozen=True)
class Plain:
    """A file's content, uncompressed. Text is in UTF-8."""

    path: Path
    name: str
    """What its user calls it."""
    format: Format
    cut: bool = False
    """Whether its compressed stream ended early."""

    @property
    def is_original(self) -> bool:
        """Whether these are the file's own bytes, which needed no unpacking."""
        return self.path.is_symlink()

    def tail(self) -> bytes:
        """The last bytes, in which the last line almost always begins."""
        with self.path.open("rb") as file:
            file.seek(max(self.path.stat().st_size - 2**16, 0))
            return file.read()


@contextmanager
def reading(file: Plain) -> Iterator[None]:
    """Turns what the libraries raise for a bad file into a refusal that names it."""
    try:
        yield
    except (duckdb.Error, pa.ArrowInvalid, RefusedError) as error:
        of_the_file = not isinstance(error, duckdb.Error) or type(error) in _OF_THE_FILE
        if not of_the_file or os.strerror(errno.ENOSPC) in str(error):
            raise
        if file.cut:
            raise cut_off(file.name) from None
        if isinstance(error, RefusedError):
            raise
        cause = str(error).splitlines()[0].replace(str(file.path), "the file").rstrip(".")
        cause = cause.removeprefix("Invalid Input Error: ")
        if "state machine reached an invalid state" in cause:
            cause = "its quotation marks do not pair up"
        raise RefusedError(f"{file.name} cannot be read: {cause}. Fix or remove it.") from None


def cut_off(name: str, days: Iterable[date] = ()) -> RefusedError:
    """`days` are those that the file is known to have rows of."""
    return RefusedError(
        f"{name} cannot be read: it is cut off, or is still being written. Wait for it, or export "
        "it again.",
        code="cut_off",
        days=sorted(map(str, days)),
    )


def not_a_table(message: str) -> RefusedError:
    return RefusedError(message, code=NOT_A_TABLE)


@contextmanager
def notation_set_by(prefix: str) -> Iterator[None]:
    """For a file whose notation does not come from [logs], so that refusals name its source."""
    try:
        yield
    except RefusedError as refusal:
        message = re.sub(r"logs\.(encoding|decimal_mark)", rf"{prefix}\1", str(refusal))
        refusal.args = (message.replace("--decimal_mark", "--decimal-mark"),)
        raise


def folder_columns(name: str) -> dict[str, str | None]:
    """The columns that Hive, Spark and their kin move from the rows into the folders' names.

    >>> folder_columns("Country=BR/part-0.csv")
    {'country': 'BR'}
    """
    return {
        column_key(unquote(key)): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in re.findall(r"(?:^|(?<=/))([^/=_][^/=]*)=([^/]*)/", name)
    }
