"""Searches the store for erased guests, as far as the suppression list says that it is due.

First all is only read, until no more links turn up. So no row goes before what it led to is on
record, and a kill loses nothing.
"""

import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rankloop_core.arrays import Flags
from rankloop_core.config import Config
from rankloop_core.errors import RefusedError, StoreError
from rankloop_core.naming import name_of
from rankloop_core.progress import tracked
from rankloop_core.records.erasures import Erased, read_erased, update_erased
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import Entry, Store, layout
from rankloop_ingest.erasure.event_files import has_their_events, remove_their_events
from rankloop_ingest.sieve import Sieve
from rankloop_ingest.sources.catalog import read_catalog
from rankloop_ingest.sources.scan import OPEN_DAYS
from rankloop_ingest.sources.stored_rows import rewrite_rows

log = logging.getLogger(__name__)

_Folders = Mapping[str, list[Entry] | None]
"""Those below events/, with the files of the ones that may have changed since the last search."""


@dataclass
class Sifted:
    rows: int = 0
    events: int = 0
    replaced: set[str] = field(default_factory=set)
    """The keys of the files that had them."""
    guests: set[str] = field(default_factory=set)
    """The digests of those who were found."""
    unreadable: set[str] = field(default_factory=set)
    """The keys below events/ that could not be searched."""
    nameless: set[date] = field(default_factory=set)
    """The days of impressions that have no column of guests."""


@dataclass
class _Findings:
    """Where the guests are: by day in extracted rows and in derived data, and by key in events."""

    rows: set[date] = field(default_factory=set)
    derived: set[date] = field(default_factory=set)
    event_files: list[str] = field(default_factory=list)
    clean_folders: dict[str, str] = field(default_factory=dict)


def sift_logs(store: Store, config: Config, also: Collection[str] = ()) -> Sifted:
    """Idempotent. Derived data is left to the caller, and its days are noted as `stale`.

    New files of events are sought where `extract` seeks them, and `also` in these folders.
    """
    sifted = Sifted()
    folders: _Folders = {}
    while (erased := read_erased(store)).guests:
        folders = folders or _event_folders(store, also)
        sieve, found = Sieve(erased, config.logs), _Findings()
        _search_events(store, sieve, erased, folders, found, sifted)
        if erased.unsifted_from:
            _search_rows(store, config, sieve, erased.unsifted_from, found)
            _search_derived(store, sieve, erased.unsifted_from, found)
        sifted.guests |= sieve.seen
        sifted.nameless |= sieve.nameless
        if sieve.record(store):
            continue
        # Reports outlive a day's partitions. But of the rows that have just come, none was made.
        is_erasure = erased.unsifted_from == date.min
        sieve.record(store, stale=found.derived | found.rows if is_erasure else found.derived)
        if found.rows:
            _remove_rows(store, config, sieve, found.rows, sifted)
        for key in found.event_files:
            sifted.events += remove_their_events(store, sieve, key)
            sifted.replaced.add(key)
        if _note_as_done(store, erased, found):
            break
    return sifted


def _note_as_done(store: Store, erased: Erased, found: _Findings) -> bool:
    """False if the list has grown meanwhile."""

    def is_same(now: Erased) -> bool:
        return (now.guests, now.links) == (erased.guests, erased.links)

    done = {"unsifted_from": None, "sifted_events": found.clean_folders}
    return is_same(
        update_erased(store, lambda old: old.model_copy(update=done) if is_same(old) else old)
    )


def _event_folders(store: Store, also: Collection[str]) -> _Folders:
    """The newest are listed only once, or a guest who goes on searching would never let it end."""
    top = layout.EVENTS.folder()
    names, loose = store.children(top)
    due = {*names[-OPEN_DAYS:], *(name for name in names if f"{top}{name}/" in also)}
    return {"": loose} | {n: store.entries(f"{top}{n}/") if n in due else None for n in names}


def _search_events(
    store: Store, sieve: Sieve, erased: Erased, folders: _Folders, found: _Findings, sifted: Sifted
) -> None:
    clean = erased.sifted_events
    for name in tracked(list(folders), "Searching events"):
        if (entries := folders[name]) is None:
            if name in clean:
                found.clean_folders[name] = clean[name]
                continue
            entries = store.entries(f"{layout.EVENTS.folder()}{name}/")
        listing = name_of(entries)
        theirs = (
            [] if clean.get(name) == listing else [*_with_theirs(store, sieve, entries, sifted)]
        )
        found.event_files += theirs
        if not theirs:
            found.clean_folders[name] = listing


def _with_theirs(store: Store, sieve: Sieve, files: list[Entry], sifted: Sifted) -> Iterator[str]:
    for key in (entry.key for entry in files):
        try:
            if has_their_events(store, sieve, key):
                yield key
        except RefusedError as error:
            log.warning("Not searched for erased guests: %s", error)
            sifted.unreadable.add(key)


def _search_rows(store: Store, config: Config, sieve: Sieve, first: date, found: _Findings) -> None:
    def look(kind: str, day: date, path: Path) -> None:
        if _theirs(sieve, kind, day, path).any():
            found.rows.add(day)

    days = [day for day in read_catalog(store, config, ()).days if day >= first]
    rewrite_rows(store, config, look, None if first == date.min else days)


def _search_derived(store: Store, sieve: Sieve, first: date, found: _Findings) -> None:
    """It may be of rows that a corrected file no longer has."""
    for kind in (layout.PARTITION, layout.ACTIONS, layout.QUARANTINE):
        names = [name for name in store.children(kind.folder())[0] if name >= f"day={first}"]
        for key in (e.key for name in names for e in store.entries(f"{kind.folder()}{name}/")):
            if not (fields := kind.parse(key)):
                continue
            day = date.fromisoformat(fields["day"])
            acted = kind == layout.ACTIONS or layout.ORPHANS.parse(key)
            with scratch_folder() as scratch:
                try:
                    path = store.fetch(key, scratch)
                except StoreError as error:
                    if error.code == "missing":  # pruned meanwhile
                        continue
                    raise
                if _theirs(sieve, "actions" if acted else "impressions", day, path).any():
                    found.derived.add(day)


def _remove_rows(
    store: Store, config: Config, sieve: Sieve, days: set[date], sifted: Sifted
) -> None:
    removed: dict[Path, int] = {}

    def without_theirs(kind: str, day: date, path: Path) -> pa.Table | None:
        if not (theirs := _theirs(sieve, kind, day, path)).any():
            return None
        removed[path] = int(theirs.sum())
        return pq.ParquetFile(path).read().filter(~theirs)

    sifted.replaced.update(rewrite_rows(store, config, without_theirs, days))
    sifted.rows += sum(removed.values())


def _theirs(sieve: Sieve, kind: str, day: date, path: Path) -> Flags:
    with pq.ParquetFile(path) as file:
        wanted = sorted(sieve.columns.intersection(file.schema_arrow.names))
        return sieve.theirs(kind, day, file.read(wanted))
