"""Changes and deletes the rows that the catalog names. All of it is idempotent.

Each begins a new epoch of the catalog. An `extract` that is reading meanwhile then reads again,
so it can neither bring old rows back nor name a piece that has been deleted.
"""

from collections.abc import Callable, Collection, Iterable
from datetime import date
from functools import partial
from pathlib import Path

import pyarrow as pa

from rankloop_core.config import Config
from rankloop_core.log_names import day_in_name
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import Entry, Store, layout
from rankloop_ingest.sources.catalog import (
    Catalog,
    LogFiles,
    change_catalog,
    read_catalog,
    read_page,
    require_epoch,
    retried,
)
from rankloop_ingest.sources.catalog_index import Index
from rankloop_ingest.sources.feeds import feeds_of, prefix_of
from rankloop_ingest.sources.file_changes import LogFile
from rankloop_ingest.sources.pieces import Piece, PieceWriter, expires

_DAYS_AT_ONCE = 31

Change = Callable[[str, date, Path], pa.Table | None]
"""Given a kind of rows, their day and their Parquet file: the rows to keep, or None for all.

The kinds are "impressions" and "actions", and the values of a "listing", "guest" or "search".
"""


def rewrite_rows(
    store: Store, config: Config, change: Change, days: Collection[date] | None = None
) -> list[str]:
    """Pass the stored files of these days, or all, through `change`, and delete those it replaces.

    Returns their keys. Those of gone and dropped log files are among them.
    """
    # From here on, rows come only from reads that began after this call did.
    stored = _new_epoch(store, config).days
    wanted = sorted(stored if days is None else stored.intersection(days))
    months = (wanted[at : at + _DAYS_AT_ONCE] for at in range(0, len(wanted), _DAYS_AT_ONCE))
    return [k for m in months for k in retried(store, partial(_rewrite, store, config, change, m))]


def _rewrite(store: Store, config: Config, change: Change, days: Collection[date]) -> list[str]:
    known = read_catalog(store, config, days)
    writer = PieceWriter(store, known.index.epoch)
    rewritten: dict[str, dict[int | None, Piece]] = {}
    for key, (kind, day) in _pieces(_all_files(known)).items():
        if day not in days:
            continue
        with scratch_folder() as scratch:
            if (rows := change(kind, day, store.fetch(key, scratch))) is not None:
                pieces = writer.store_days(kind, ((day, each) for each in rows.to_batches()))
                rewritten[key] = {piece.part: piece for piece in pieces}

    def renamed(_: str, piece: Piece) -> Piece | None:
        return rewritten[piece.key].get(piece.part) if piece.key in rewritten else piece

    def commit(old: Catalog) -> tuple[Index, LogFiles]:
        if rewritten.keys() & _pieces(_all_files(old)):  # it has none after a lost reply
            require_epoch(old, known)
        return _with_pieces(old, renamed)

    if rewritten:
        change_catalog(store, known, lambda index: index.pages_for(days), commit)
    for key in rewritten:
        store.delete(key)
    return list(rewritten)


def drop_days(store: Store, config: Config, before: date) -> None:
    """Take out guests' rows of earlier days, for good. Their files stay until `sweep`.

    A log file that exists still counts as read. One that is gone, or a host's, is forgotten with
    its last row.
    """
    hosts = {feed.prefix for feed in feeds_of(config) if feed.from_hosts}

    def is_forgotten(name: str, file: LogFile) -> bool:
        never_listed = prefix_of(name) in hosts and (day_in_name(name) or before) < before
        return file.is_spent if file.gone else never_listed and not file.source.days

    def commit(old: Catalog) -> tuple[Index, LogFiles]:
        if old.index.horizon and old.index.horizon >= before:
            return old.index, old.files
        index, files = _with_pieces(old, lambda k, p: None if expires(k, p.day, before) else p)
        kept = {name: file for name, file in files.items() if not is_forgotten(name, file)}
        return index.model_copy(update={"horizon": before}), kept

    def wanted(index: Index) -> set[str]:
        return index.pages_with(lambda day: (index.horizon or day) <= day < before)

    change_catalog(store, read_catalog(store, config, ()), wanted, commit)


def sweep(store: Store, config: Config, among: Iterable[Entry] | None = None) -> list[Entry]:
    """Delete the rows and pages that the catalog does not name, and return what was deleted.

    They are what corrections replaced, and what killed runs and earlier releases left. It looks
    `among` these files, or else at all, and opens only the pages of their days.
    """
    found, days = [], set()
    for entry in store.entries(layout.CATALOG.folder()) if among is None else among:
        if fields := next(filter(None, (kind.parse(entry.key) for kind in layout.SWEPT)), None):
            found.append(entry)
            days.add(fields.get("day"))

    def unnamed(index: Index) -> list[Entry]:
        named = {page.key for page in index.pages.values()}
        named.update(_pieces(each.file for each in index.dropped.values()))
        for name in index.pages_with(lambda day: str(day) in days):  # one at a time
            named.update(_pieces(read_page(store, index.pages[name]).values()))
        return [entry for entry in found if entry.key not in named]

    def garbage() -> list[Entry]:
        # Without its catalog, all of a store's rows would look unused.
        if not store.read(layout.CATALOG()):
            return []
        index = read_catalog(store, config, ()).index
        paged = all(page.digest for page in index.pages.values())
        return [] if paged and not unnamed(index) else unnamed(_new_epoch(store, config).index)

    unused = retried(store, garbage)
    for entry in unused:
        store.delete(entry.key)
    return unused


def _new_epoch(store: Store, config: Config) -> Catalog:
    """The catalog as the epoch begins."""
    unchanged = partial(_with_pieces, change=lambda _, piece: piece)
    return change_catalog(store, read_catalog(store, config, ()), lambda _: (), unchanged)


def _all_files(catalog: Catalog) -> list[LogFile]:
    return [*catalog.files.values(), *(each.file for each in catalog.index.dropped.values())]


def _pieces(files: Iterable[LogFile]) -> dict[str, tuple[str, date]]:
    """Each stored file's kind and day, by its key."""
    return {
        piece.key: (kind, piece.day)
        for file in files
        for kind, pieces in file.source.by_kind.items()
        for piece in pieces
    }


def _with_pieces(
    catalog: Catalog, change: Callable[[str, Piece], Piece | None]
) -> tuple[Index, LogFiles]:
    """In the next epoch, with each piece replaced or taken out."""

    def changed(file: LogFile) -> LogFile:
        source = file.source.with_pieces(change)
        if source == file.source:
            return file
        return file.model_copy(update={"source": source.model_copy(update={"trimmed": True})})

    dropped = {
        name: each.model_copy(update={"file": changed(each.file)})
        for name, each in catalog.index.dropped.items()
    }
    index = catalog.index.model_copy(update={"dropped": dropped, "epoch": catalog.index.epoch + 1})
    return index, {name: changed(file) for name, file in catalog.files.items()}
