"""Reads the separate table of listings into the store: every version of each, with its time.

A version is kept even when its file is rewritten, because earlier searches still need it.
"""

import logging
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from itertools import groupby
from pathlib import Path

import pyarrow as pa
from pydantic import Field

from rankloop_core.config import Config
from rankloop_core.config.columns import column_key
from rankloop_core.config.tables import ListingTable
from rankloop_core.errors import RankloopError, RefusedError
from rankloop_core.log_files import Files, LogFolder
from rankloop_core.log_names import day_in_name
from rankloop_core.naming import name_of, sha256_of
from rankloop_core.records import Record, Value, read_record, update_record
from rankloop_core.sql import Engine, identifier, literal, open_engine, parquet_files
from rankloop_core.store import Entry, Store, layout
from rankloop_ingest.sources.locations import open_source
from rankloop_ingest.sources.unread import (
    ARCHIVED,
    Unread,
    archived,
    is_stray,
    left_out,
    missing_folder,
)
from rankloop_ingest.tables.cells import without_dropped
from rankloop_ingest.tables.files import CUT_OFF, cut_off, notation_set_by
from rankloop_ingest.tables.reader import READING, load_table
from rankloop_ingest.tables.strict import WholeFile, whole_source
from rankloop_ingest.tables.times import create_timed

log = logging.getLogger(__name__)

_ALWAYS = datetime(1970, 1, 1, tzinfo=UTC)


class VersionFile(Value):
    key: str
    days: dict[date, str]
    """For each day on which versions take effect, a digest of them. None that an older file has."""


class ListingFile(VersionFile):
    name: str
    modified: datetime
    settings: str
    """A digest of those that it was read with."""


class ListingFiles(Record):
    by_state: dict[str, ListingFile]
    """Each state in which a file was ever found."""
    unread: tuple[Unread, ...] = ()
    tables: dict[str, str] = Field(default_factory=dict)
    """The version last read, if the path is a Delta, Iceberg or PostgreSQL table."""


@dataclass(frozen=True)
class Versions:
    """The versions that had taken effect by the end of a day."""

    keys: tuple[str, ...]
    """Oldest file first."""
    digest: str
    """Later versions do not change it, so a new file makes no earlier day's work void."""
    role: str
    """What they are versions of."""
    partial: bool
    """Whether a version keeps the earlier one's value where it has none."""


def update_listings(store: Store, config: Config) -> list[ListingFile]:
    """Read the files that are new or changed, and return all, oldest first."""
    table = config.logs.listings
    return read_listings(store, table, config.logs.drop) if table else []


def listings_record(store: Store, config: Config) -> ListingFiles:
    """As the last `update_listings` left it."""
    table = config.logs.listings
    record = table and read_record(store, layout.LISTING_FILES(table=_id(table)), ListingFiles)
    return record or ListingFiles(by_state={})


def read_listings(store: Store, table: ListingTable, drop: tuple[str, ...]) -> list[ListingFile]:
    """`update_listings`, for a table that is in no config yet."""
    with open_source(table, store.address()) as found:
        return _read_folder(store, table, drop, found)


def _read_folder(
    store: Store, table: ListingTable, drop: tuple[str, ...], found: LogFolder
) -> list[ListingFile]:
    key, blank = layout.LISTING_FILES(table=_id(table)), ListingFiles(by_state={})
    known = (read_record(store, key, ListingFiles) or blank).by_state
    current = {state for state, file in known.items() if file.settings == _settings(table, drop)}
    same_settings = [known[state] for state in current]
    if found.missing and known:
        raise missing_folder(table.path, "logs.listings.path")
    fresh, unread = {}, list(left_out(found, {}))
    for entry in (_as_first_seen(each, known) if found.table else each for each in found.entries):
        try:
            if name_of(entry) not in current:
                since = _ALWAYS if _is_first(entry, known) else entry.modified
                place = entry.modified, entry.key
                earlier = [f for f in same_settings if (f.modified, f.name) < place]
                file = _read(store, found.files, entry, table, drop, since, earlier)
                same_settings.append(file)
                fresh[name_of(entry)] = file
        except RankloopError as error:
            unread.append(_passed_over(entry.key, error, {file.name for file in known.values()}))
    tables = {"logs.listings.path": found.table.id} if found.table else {}
    record = update_record(
        store,
        key,
        lambda old: ListingFiles(
            by_state=old.by_state | fresh, unread=tuple(unread), tables=tables
        ),
        blank,
    )
    files = [file for file in record.by_state.values() if file.days]
    if not files:
        causes = "".join(f" {each.reason}" for each in unread[:3])
        raise RefusedError(
            f"No file with rows matches {table.path}.{causes} Check logs.listings.path."
        )
    return sorted(files, key=lambda file: (file.modified, file.name))


def _is_first(entry: Entry, known: Mapping[str, ListingFile]) -> bool:
    """Whether the file is as it was first found. Without times, that stands for all the past."""
    stored = known.get(name_of(entry))
    if stored:
        return _ALWAYS.date() in stored.days
    return not any(file.days for file in known.values())


def _as_first_seen(entry: Entry, known: Mapping[str, ListingFile]) -> Entry:
    """A table has no time of writing, so each of its states gets the time when it was found."""
    times = [file.modified for file in known.values() if file.name == entry.key]
    if times and name_of(unchanged := replace(entry, modified=max(times))) in known:
        return unchanged
    return replace(entry, modified=datetime.now(UTC))


def _passed_over(name: str, error: RankloopError, read: Container[str]) -> Unread:
    """Raises the error, unless the file is stray, stored already, or of later days only."""
    if error.code == ARCHIVED and name in read:
        return archived(name)
    if isinstance(error, RefusedError) and name not in read and is_stray(name, error):
        return Unread(file=name, reason=str(error))
    if error.code in (ARCHIVED, "cut_off") and (day := day_in_name(name)):
        log.warning("Not read: %s", error)
        return Unread(file=name, reason=str(error), waiting=None, since=day)
    raise error


def versions_by(
    files: Sequence[VersionFile], day: date, role: str = "listing", partial: bool = False
) -> Versions | None:
    """None if no version had taken effect by the end of the day."""
    begun = [file for file in files if min(file.days) <= day]
    digests = sorted(
        ((since, digest) for file in begun for since, digest in file.days.items() if since <= day),
        key=lambda item: item[0],
    )
    # A file that repeats the one before it, and adds later days, changes nothing for this one.
    digest = name_of([item for item, _ in groupby(digests)])
    return Versions(tuple(file.key for file in begun), digest, role, partial) if begun else None


def _id(table: ListingTable) -> str:
    """The versions outlive a change of other settings, which reads only present files again."""
    return name_of(column_key(table.listing), column_key(table.time or ""))


def _settings(table: ListingTable, drop: tuple[str, ...]) -> str:
    return name_of(READING, table.model_dump(exclude={"path", "query"}), drop)


def _read(
    store: Store,
    files: Files,
    entry: Entry,
    table: ListingTable,
    drop: tuple[str, ...],
    written: datetime,
    earlier: Iterable[ListingFile],
) -> ListingFile:
    """The rows of a table without times hold from when it was `written`."""
    log.info("Reading %s", entry.key)
    with open_engine() as engine, notation_set_by("logs.listings."):
        path = files.fetch(entry.key, engine.scratch)
        keys = list(filter(None, (table.listing, table.time)))
        names = load_table(engine, path, entry.key, keys, table)
        if engine.rows(f"FROM source WHERE _rl_problem = {literal(CUT_OFF)}"):
            raise cut_off(entry.key)
        whole = whole_source(engine, entry.key)
        whole.ids(table.listing)
        listing = identifier(column_key(table.listing))
        columns = sorted(set(without_dropped(names, drop)) - set(map(column_key, keys)))
        if table.time:
            since = _since(engine, whole, table.time, table, names)
        else:
            engine.db.execute("CREATE VIEW timed AS FROM source")
            since = f"{literal(written)}::TIMESTAMPTZ::TIMESTAMP"
        selected = ", ".join(["_rl_row", "_rl_comma", *map(identifier, columns)])
        file = engine.scratch / "versions.parquet"
        engine.db.execute(f"""COPY (
            SELECT {listing} AS _rl_listing, {since} AS _rl_since, {selected} FROM timed
            ORDER BY _rl_row) TO {literal(file)} (COMPRESSION zstd)""")
        days = engine.rows(f"""
            SELECT _rl_since::DATE, sum(hash(*COLUMNS(* EXCLUDE _rl_row))::HUGEINT)
            FROM {parquet_files([file])} GROUP BY 1 ORDER BY 1""")
        digests = {day: name_of(columns, content) for day, content in days}
        stored = {
            day for each in earlier for day, same in each.days.items() if digests.get(day) == same
        }
        file = _without_days(engine, file, stored) if stored else file
        key = layout.LISTING_VERSIONS(table=_id(table), digest=sha256_of(file)[:16])
        store.create(key, file)
    return ListingFile(
        name=entry.key,
        modified=entry.modified,
        settings=_settings(table, drop),
        key=key,
        days={day: digest for day, digest in digests.items() if day not in stored},
    )


def _since(
    engine: Engine, whole: WholeFile, name: str, table: ListingTable, names: list[str]
) -> str:
    """Create `timed`, and return SQL for the time from which its row holds."""
    create_timed(engine, name, table, names)
    dated = engine.table("SELECT _rl_time IS NOT NULL FROM timed ORDER BY _rl_row")[0]
    whole.require(dated, name, "a time (see logs.listings.time_format)")
    # A bare date does not say when in the day the values were taken, so the latest is assumed.
    clocked = f"regexp_matches({identifier(column_key(name))}, ':|\\d{{9}}')"
    # Many exporters write a date as its midnight.
    (dates,) = engine.row("SELECT bool_and(_rl_time = _rl_time::DATE) IS TRUE FROM timed")
    return f"_rl_time + to_days(({dates} OR _rl_time = _rl_time::DATE AND NOT {clocked})::INTEGER)"


def _without_days(engine: Engine, file: Path, stored: set[date]) -> Path:
    """Else a table that gains a day's versions each day would be stored whole each day."""
    engine.db.register("stored", pa.table({"day": sorted(stored)}))
    engine.db.execute(f"""COPY (
        FROM {parquet_files([file])} WHERE _rl_since::DATE NOT IN (FROM stored) ORDER BY _rl_row
        ) TO {literal(rest := file.with_name("rest.parquet"))} (COMPRESSION zstd)""")
    return rest
