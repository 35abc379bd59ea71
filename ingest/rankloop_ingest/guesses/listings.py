"""Tells how a separate table of listings is written, and which of its columns are its keys."""

from typing import Any

from rankloop_core.config.columns import column_key
from rankloop_core.config.logs import Notation
from rankloop_core.errors import UsageError
from rankloop_ingest.guesses.column import Column
from rankloop_ingest.guesses.notation import decimal_mark, time_format
from rankloop_ingest.guesses.opening import Opener
from rankloop_ingest.guesses.roles import Ask, Role, choose, named
from rankloop_ingest.guesses.sample import first_rows

# Only a name that says so will do: by a date such as a listing's first review, today's values
# would be joined to earlier searches.
_SINCE = Role(
    "the time from which a row of the listings holds",
    "valid from since updated modified changed last snapshot scraped as of effective dt ds date "
    "timestamp ts time",
    lambda column, _: column.is_time,
    exact=True,
)


def listing_table(
    listing: Column, path: str, opener: Opener, notation: Notation, time: str | None, ask: Ask
) -> tuple[dict[str, Any], dict[str, str]]:
    """The settings for [logs.listings], and the table's headings by their keys."""
    start = first_rows(opener.files_at(path), notation)
    columns, option = start.columns(), "--listings-time"
    dates = [column for column in columns if column.is_time]
    since = named(columns, time, option) if time else choose(_SINCE, option, dates, columns, ask)
    table = {
        "path": path,
        "listing": _id_column(columns, listing).name,
        **notation.model_dump(exclude_defaults=True),
    }
    table["decimal_mark"] = notation.decimal_mark or decimal_mark(
        start, "--listings-decimal-mark", ask
    )
    if since:
        found = notation.time_format or time_format(since, "--listings-time-format", ask)
        table |= {"time": since.name, "time_format": found}
    return table, {column_key(column.name): column.name for column in columns}


def _id_column(columns: list[Column], listing: Column) -> Column:
    """The one that has most of the logs' listings."""
    shown = _keys(listing)
    shared = [len(shown & _keys(column)) for column in columns]
    if not max(shared):
        raise UsageError(f"No column of the listings has any {listing.name} of the logs.")
    return columns[shared.index(max(shared))]


def _keys(column: Column) -> set[str]:
    return set(column.values.keys(column.name).dictionary.to_pylist())
