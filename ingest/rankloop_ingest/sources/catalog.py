"""The catalog: every log file that has been read, and where its rows now lie.

It is a small index and immutable pages. A page has the files whose paths name one day, so a run
opens only the pages of its own days. A change writes new pages, and then swaps the index.
"""

import gzip
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial
from typing import TypeVar

from rankloop_core.config import Config
from rankloop_core.errors import StoreError, UsageError
from rankloop_core.naming import name_of
from rankloop_core.records import Record, parse_record, read_record, update_record
from rankloop_core.store import Store, layout
from rankloop_ingest.sources.catalog_index import Index, PageSummary, page_of
from rankloop_ingest.sources.file_changes import LogFile, Standing

T = TypeVar("T")

_TRIES = 10

LogFiles = Mapping[str, LogFile]
Wanted = Callable[[Index], Iterable[str]]
"""Chooses the pages to open."""


class _OutdatedError(Exception):
    """What was read of the catalog has been replaced meanwhile."""


class _PageReplacedError(_OutdatedError):
    """Only a page has, so what was stored meanwhile still holds."""


class Page(Record):
    files: dict[str, LogFile]


@dataclass(frozen=True)
class Catalog:
    index: Index
    pages: Mapping[str, LogFiles] = field(default_factory=dict)
    """Those that are open."""

    @cached_property
    def files(self) -> dict[str, LogFile]:
        """Those of the open pages."""
        return {name: file for page in self.pages.values() for name, file in page.items()}

    @cached_property
    def by_precedence(self) -> list[tuple[str, LogFile]]:
        """The files with their names. Where two disagree, the later in this list wins."""
        return sorted(self.files.items(), key=lambda item: (item[1].precedence, item[0]))

    @property
    def days(self) -> set[date]:
        """All that have stored rows, whichever pages are open."""
        dropped = (each.file.source.days for each in self.index.dropped.values())
        return set[date]().union(*(page.days for page in self.index.pages.values()), *dropped)

    def covers(self, page: str) -> bool:
        """Whether `files` has all the files of this page, if there are any."""
        return page in self.pages or page not in self.index.pages

    def late_rows(self, days: Collection[date]) -> int:
        """How many rows of these days came after a run had used the day."""
        return sum(
            piece.rows
            for file in self.files.values()
            for piece in file.source.pieces + file.source.actions
            if file.late_through and piece.day <= file.late_through and piece.day in days
        )

    def changed_days(self, days: Collection[date]) -> list[str]:
        """The tables' days, among these, whose rows have changed since a run used them."""
        return sorted(n for n, f in self.files.items() if f.changed and f.table_day in days)

    def gone_files(self, days: Collection[date]) -> list[str]:
        """Those that are no longer in the log folder, and have rows of these days."""
        gone = ((name, file) for name, file in self.files.items() if file.gone)
        return sorted(name for name, file in gone if not file.source.days.isdisjoint(days))


def read_catalog(store: Store, config: Config, days: Collection[date] | None = None) -> Catalog:
    """With the files that these days need, or with None all. Refuses another config's store."""
    return open_catalog(store, config, lambda index: index.pages_for(days))


def open_catalog(store: Store, config: Config, wanted: Wanted) -> Catalog:
    """`read_catalog`, with a choice of pages."""

    def attempt() -> Catalog:
        index = read_record(store, layout.CATALOG(), Index) or _first_index(store, config)
        if index.name != config.name:
            raise UsageError(
                f'The store {store.address()} belongs to "{index.name}", and this config is '
                f'"{config.name}". Give each config a store of its own.'
            )
        return _open_pages(store, index, wanted)

    return retried(store, attempt)


def _first_index(store: Store, config: Config) -> Index:
    """Beginning anew after losing the index would let `prune` delete all that it named."""
    if store.entries(layout.CATALOG_PAGE.folder(), limit=1):
        if store.read(layout.CATALOG()):
            raise _OutdatedError
        raise _missing(store.address(layout.CATALOG()))
    return Index(name=config.name)


def _missing(place: str) -> StoreError:
    message = f"{place} is missing. Restore it from a backup."
    return StoreError(message, code="damaged_record", place=place)


def read_page(store: Store, page: PageSummary) -> LogFiles:
    """Call it within `retried`, since a change deletes the pages that it replaces."""
    place = store.address(page.key)
    if stored := store.read(page.key):
        return parse_record(_unzipped(stored.data), Page, place).files
    index = read_record(store, layout.CATALOG(), Index)
    if index is None or page not in index.pages.values():
        raise _PageReplacedError
    raise _missing(place)


def _open_pages(
    store: Store, index: Index, wanted: Wanted, known: Catalog | None = None
) -> Catalog:
    if index.format == 1:
        inline = _by_page(index.files)
        summaries = {name: PageSummary.of("", files) for name, files in inline.items()}
        paged = {"format": 2, "files": {}, "pages": summaries}
        return Catalog(index.model_copy(update=paged), inline)
    at_hand = (
        {known.index.pages[n].digest: files for n, files in known.pages.items()} if known else {}
    )
    pages = {name: index.pages[name] for name in sorted(index.pages.keys() & wanted(index))}
    return Catalog(
        index, {n: at_hand.get(p.digest) or read_page(store, p) for n, p in pages.items()}
    )


def change_catalog(
    store: Store,
    known: Catalog,
    wanted: Wanted,
    change: Callable[[Catalog], tuple[Index, LogFiles]],
) -> Catalog:
    """Replace the index and the files of the wanted pages, by compare-and-swap.

    `change` may be called again after a lost race. A file that it adds is of a wanted or new page.
    """
    replaced: set[str] = set()
    latest = known

    def commit(stored: Index) -> Index:
        nonlocal latest
        old = _open_pages(store, stored, wanted, latest)
        replaced.update(page.key for page in old.index.pages.values() if page.digest)
        index, files = change(old)
        pages = _by_page(files)
        summaries = {name: page for name, page in old.index.pages.items() if name not in old.pages}
        assert summaries.keys().isdisjoint(pages), "a page that is not open would be lost"
        for name, own in pages.items():
            kept = own == old.pages.get(name) and old.index.pages[name].digest
            summaries[name] = old.index.pages[name] if kept else _write(store, index, own)
        index = index.model_copy(update={"pages": dict(sorted(summaries.items()))})
        if index != stored:
            index = index.model_copy(update={"generation": index.generation + 1})
        latest = Catalog(index, pages)
        return index

    swap = partial(update_record, store, layout.CATALOG(), commit, Index(name=known.index.name))
    index = retried(store, swap, _PageReplacedError)
    for key in sorted(replaced - {page.key for page in index.pages.values()}):
        store.delete(key)
    return latest


def require_epoch(now: Catalog, known: Catalog) -> None:
    """For a change that names rows which were stored or found while the catalog was `known`."""
    if now.index.epoch != known.index.epoch:
        raise _OutdatedError


def retried(store: Store, work: Callable[[], T], after: type[Exception] = _OutdatedError) -> T:
    """Do the work again for as long as its `require_epoch` or its `read_page` is overtaken."""
    for _ in range(_TRIES):
        with suppress(after):
            return work()
    raise StoreError(f"{store.address(layout.CATALOG())} keeps changing. Try again.", code="busy")


def set_file_status(
    store: Store, catalog: Catalog, names: Collection[str], to: Standing, day: date
) -> None:
    """Note what the run of `day` made of these files. An accepted file stays accepted."""
    judged = {n: catalog.files[n].receipt for n in names if catalog.files[n].standing != "accepted"}

    def mark(old: Catalog) -> tuple[Index, LogFiles]:
        marked = {
            name: file.model_copy(update={"standing": to})
            for name, file in old.files.items()
            if file.receipt == judged.get(name) and file.standing != "accepted"
        }
        used = old.index.used_through
        used = max(day, used or day) if to == "accepted" else used
        return old.index.model_copy(update={"used_through": used}), old.files | marked

    change_catalog(store, catalog, lambda _: map(page_of, judged), mark)


def _by_page(files: LogFiles) -> dict[str, dict[str, LogFile]]:
    pages: dict[str, dict[str, LogFile]] = defaultdict(dict)
    for name in sorted(files):
        pages[page_of(name)][name] = files[name]
    return dict(pages)


def _write(store: Store, index: Index, files: dict[str, LogFile]) -> PageSummary:
    """The generation is in the name, so that a page which was deleted is never named again."""
    if not index.generation:  # so that a page is never there without an index
        store.create(layout.CATALOG(), Index(name=index.name).to_bytes())
    text = Page(files=files).model_dump_json()
    summary = PageSummary.of(name_of(index.generation, text), files)
    store.create(summary.key, gzip.compress(text.encode(), compresslevel=6, mtime=0))
    return summary


def _unzipped(data: bytes) -> bytes:
    """Damaged bytes stay as they are, for the parser to name the file."""
    try:
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error):
        return data
