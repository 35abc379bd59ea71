"""What has been read and is not yet in the catalog, so that workers can share the reading.

It also saves the work of an `extract` that is killed. The next update of the catalog empties it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from rankloop_core.config.logs import LogLayout
from rankloop_core.errors import RankloopError
from rankloop_core.naming import name_of
from rankloop_core.parallel import overlapped
from rankloop_core.records import Record, read_record
from rankloop_core.records.erasures import read_erased
from rankloop_core.store import Entry, Store, layout
from rankloop_ingest.sieve import Sieve
from rankloop_ingest.sources.catalog import Catalog
from rankloop_ingest.sources.feeds import files_of
from rankloop_ingest.sources.log_file import Source
from rankloop_ingest.sources.pieces import PieceWriter
from rankloop_ingest.sources.reading import Reader
from rankloop_ingest.sources.scan import Scan

_SMALL_BYTES = 2**20
_BATCH_BYTES = 8 * 2**20
_BATCH_FILES = 2_000


class Delivery(Record):
    epoch: int
    """The catalog's, when the files were read. In a later one their rows may have been swept."""
    sources: dict[str, Source]
    """By receipt."""


@dataclass
class Inbox:
    store: Store
    catalog: Catalog
    keys: list[str]
    outcomes: dict[str, Source | RankloopError] = field(default_factory=dict)
    """By receipt: the file's rows, or why it cannot be read. That need not stop every run."""

    @classmethod
    def open(cls, store: Store, catalog: Catalog) -> Self:
        inbox = cls(store, catalog, [entry.key for entry in store.entries(layout.INBOX.folder())])
        for key in inbox.keys:
            delivery = read_record(store, key, Delivery)
            if delivery and delivery.epoch == catalog.index.epoch:
                inbox.outcomes |= delivery.sources
        return inbox

    def lacking(self, scan: Scan) -> dict[str, Entry]:
        """The files that neither it nor the catalog has as they now are."""
        changed = scan.changed(self.catalog).items()
        return {name: entry for name, entry in changed if scan.receipts[name] not in self.outcomes}

    def fill(self, scan: Scan, entries: list[Entry]) -> None:
        """Read these of the scan's files."""
        if not entries:
            return
        index, feed = self.catalog.index, scan.feed
        before = {name: f.source for name, f in files_of(feed, self.catalog.files).items()}
        logs = feed.table if isinstance(feed.table, LogLayout) else None
        erased = read_erased(self.store)  # after the catalog, whose epoch a later erasure ends

        def deliver(batch: list[Entry]) -> None:
            sieve = Sieve(erased, logs) if erased.guests else None
            writer = PieceWriter(self.store, index.epoch, index.horizon, sieve)
            reader = Reader(writer, scan.logs.files, feed.table, before)
            outcomes = {scan.receipts[feed.prefix + n]: o for n, o in reader.read(batch).items()}
            self.outcomes.update(outcomes)
            if sieve:
                sieve.record(self.store)
            if read := {receipt: o for receipt, o in outcomes.items() if isinstance(o, Source)}:
                self.keys.append(key := layout.INBOX(digest=name_of(index.epoch, sorted(read))))
                self.store.create(key, Delivery(epoch=index.epoch, sources=read).to_bytes())

        scan.logs.prefetch(entries)
        list(overlapped(deliver, ([e] for e in entries) if scan.logs.table else _batches(entries)))

    def empty(self) -> None:
        for key in self.keys:
            self.store.delete(key)


def _batches(entries: list[Entry]) -> Iterator[list[Entry]]:
    """Large files one by one, and small ones many at a time."""
    batch, size = list[Entry](), 0
    for entry in entries:
        if entry.size > _SMALL_BYTES:
            yield [entry]
            continue
        batch.append(entry)
        size += entry.size
        if size >= _BATCH_BYTES or len(batch) == _BATCH_FILES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
