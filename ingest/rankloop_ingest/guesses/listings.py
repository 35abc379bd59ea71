"""Adds a separate table of listings to the sample, as `extract` will join it."""

from dataclasses import replace

from rankloop_core.config.columns import column_key
from rankloop_core.config.logs import Notation
from rankloop_core.config.tables import ListingTable
from rankloop_core.errors import UsageError
from rankloop_core.log_files import find_files
from rankloop_core.sql import open_engine
from rankloop_core.store import open_store
from rankloop_ingest.guesses.column import Column
from rankloop_ingest.guesses.notation import decimal_mark, time_format
from rankloop_ingest.guesses.roles import Ask, Role, choose, named
from rankloop_ingest.guesses.sample import Sample, first_rows
from rankloop_ingest.logs.listing_join import _values_at
from rankloop_ingest.sources.listing_files import read_listings, versions_by

# Only a name that says so will do: by a date such as a listing's first review, today's values
# would be joined to earlier searches.
_SINCE = Role(
    "the time from which a row of the listings holds",
    "valid from since updated modified changed last snapshot scraped as of effective dt ds date",
    lambda column, _: column.is_time,
    required=True,
    exact=True,
)


def with_listings(
    sample: Sample, listing: Column, path: str, notation: Notation, time: str | None, ask: Ask
) -> tuple[Sample, ListingTable]:
    """The sample with the listings' columns, and the [logs.listings] that would join them."""
    with open_engine() as engine:
        store = open_store(str(engine.scratch / "store"))
        found = find_files(path, store.address())
        if not found.entries:
            raise UsageError(f"No table matches {path}. Check --listings.")
        start = first_rows(found, notation)
        columns = start.columns()
        dates = [column for column in columns if column.is_time]
        option = "--listings-time"
        since = choose(_SINCE, option, dates, columns, ask) if not time else None
        since = since or named(columns, time or "", option)
        table = ListingTable(
            path=path,
            listing=_id_column(columns, listing).name,
            time=since.name,
            encoding=notation.encoding,
            decimal_mark=notation.decimal_mark
            or decimal_mark(start, "--listings-decimal-mark", ask),
            time_format=notation.time_format or time_format(since, "--listings-time-format", ask),
        )
        day = max(sample.rows["_rl_time"].to_numpy()).item().date()
        versions = versions_by(read_listings(store, table, ()), day)
        if versions is None:
            raise UsageError(f"Every {since.name} in {path} is later than the logs' last search.")
        times = sample.rows["_rl_time"]
        added, commas = _values_at(
            engine,
            [store.fetch(key, engine.scratch) for key in versions.keys],
            listing.values.keys(listing.name),
            times,
            False,
        )
    added = {key: column for key, column in added.items() if key not in sample.rows.column_names}
    spelt = {column_key(column.name): column.name for column in columns}
    rows = sample.rows
    for key, values in added.items():
        rows = rows.append_column(key, values)
    names = [*sample.names, *(spelt.get(key, key) for key in added)]
    return replace(sample, rows=rows, names=names, commas=dict.fromkeys(added, commas)), table


def _id_column(columns: list[Column], listing: Column) -> Column:
    """The one that has most of the logs' listings."""
    shown = _keys(listing)
    shared = [len(shown & _keys(column)) for column in columns]
    if not max(shared):
        raise UsageError(f"No column of the listings has any {listing.name} of the logs.")
    return columns[shared.index(max(shared))]


def _keys(column: Column) -> set[str]:
    return set(column.values.keys(column.name).dictionary.to_pylist())
