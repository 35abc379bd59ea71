"""Lists the log files, and tells which pages of the catalog that listing contradicts."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

from rankloop_core.config import Config
from rankloop_core.errors import UsageError
from rankloop_core.log_files import LogFolder
from rankloop_core.log_names import SPARK_STAGING, day_in_name
from rankloop_core.store import Entry, Store, layout
from rankloop_ingest.sources.catalog import Catalog
from rankloop_ingest.sources.catalog_index import Index, listing_digest, page_of
from rankloop_ingest.sources.feeds import Feed, feeds_of, files_of
from rankloop_ingest.sources.locations import kind_of_table, open_source
from rankloop_ingest.sources.log_file import receipts_of

OPEN_DAYS = 31
"""Of the hosts' folders, so many of the newest are listed whatever days a run needs."""


@contextmanager
def open_feeds(
    config: Config, days: Collection[date] | None, index: Index | None = None
) -> Iterator[list[tuple[Feed, LogFolder]]]:
    """All the files. Of tables, these days and their neighbours, or with None every day.

    With the `index`, hosts' old folders are passed over unless the days need them.
    """
    near = days and {day + timedelta(offset) for day in days for offset in (-1, 0, 1)}
    with ExitStack() as stack:
        folders = []
        for feed in feeds_of(config):
            if feed.time is None and kind_of_table(feed.table.path):
                raise UsageError(
                    f"{feed.setting} is a table, but events are read from files only. Export them "
                    'as JSON, or give a table of impressions with logs.format = "impressions".'
                )
            skip = _settled_folders(feed, index, days) if index and feed.from_hosts else None
            opened = open_source(feed.table, config.store, feed.time, near, skip=skip)
            folders.append((feed, feed.own_files(stack.enter_context(opened))))
        yield folders


def _settled_folders(
    feed: Feed, index: Index, days: Collection[date] | None
) -> Callable[[str], bool]:
    """Hosts only add files, each to the folder of the day on which they began it."""
    dated = sorted(feed.prefix + name for name in files_of(feed, index.pages) if day_in_name(name))
    waiting = {page_of(each.file) for each in index.unread if each.waiting != ()}
    settled = set(dated[:-OPEN_DAYS]) - index.pages_for(days) - waiting

    def is_settled(folder: str) -> bool:
        day = day_in_name(folder)
        if not day or f"/{folder}/" not in layout.EVENTS.folder(day=day):
            return False
        return day < (index.horizon or day) or page_of(feed.prefix + folder) in settled

    return is_settled


@dataclass(frozen=True)
class Scan:
    """One feed's files as they now are, each by its name in the catalog."""

    feed: Feed
    logs: LogFolder
    folder: str
    """The log folder's address, such that it stays the same if store and logs move together."""
    receipts: dict[str, str]
    pages: dict[str, dict[str, Entry]]

    @classmethod
    def of(cls, store: Store, feed: Feed, logs: LogFolder) -> Self:
        own, stored = logs.files.address(), store.address()
        folder = own if "://" in own or "://" in stored else os.path.relpath(own, stored)
        names = [feed.prefix + entry.key for entry in logs.entries]
        pages: dict[str, dict[str, Entry]] = defaultdict(dict)
        for name, entry in zip(names, logs.entries, strict=True):
            pages[page_of(name)][name] = entry
        receipts = dict(zip(names, receipts_of(logs.entries, feed.table), strict=True))
        return cls(feed, logs, folder, receipts, dict(pages))

    def changed(self, known: Catalog) -> dict[str, Entry]:
        """The files that are new, have changed, or were read with other settings."""
        return {
            name: entry
            for page, entries in self.pages.items()
            if known.covers(page)
            for name, entry in entries.items()
            if name not in known.files or known.files[name].receipt != self.receipts[name]
        }

    def present(self, known: Catalog) -> dict[str, str | None]:
        """The folder of each file that was found, or that lies where nobody looked."""
        unseen = {
            self.feed.prefix + name: file.folder
            for name, file in (
                files_of(self.feed, known.files) if self.logs.skipped else {}
            ).items()
            if not file.gone and name.partition("/")[0] in self.logs.skipped
        }
        return unseen | dict.fromkeys(self.receipts, self.folder)


def changed_pages(index: Index, scans: Sequence[Scan]) -> set[str]:
    """Those that must be opened to tell what has changed."""
    nothing, listings, opened = listing_digest([]), dict[str, str](), set[str]()
    for scan in scans:
        feed, logs = scan.feed, scan.logs
        if logs.table:
            opened |= scan.pages.keys() | (index.pages_for(logs.table.days))
            continue
        for page in (page_of(feed.prefix + folder) for folder in logs.skipped):
            listings[page] = index.pages[page].listing if page in index.pages else nothing
        for page, names in scan.pages.items():
            listings[page] = listing_digest((n, scan.receipts[n], scan.folder) for n in names)
        if any(SPARK_STAGING in name for name, _ in logs.left_out):  # its neighbours' days wait
            opened |= scan.pages.keys()
    return opened | {
        n for n, page in index.pages.items() if page.listing != listings.get(n, nothing)
    }
