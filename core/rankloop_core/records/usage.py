"""How large the store is, and how old its oldest data about guests."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Self

from rankloop_core.records import Record, read_record
from rankloop_core.store import Entry, Store, layout
from rankloop_core.wording import counted, moment, sized

MAX_LISTED = 2_000
"""`status` counts a store with fewer files itself. A larger one is counted by `prune`."""


class Usage(Record):
    bytes: int
    files: int
    oldest_guest_data: date | None
    """The day that it is of, not that on which it was stored."""
    measured_at: datetime
    whole: bool = True
    """False if only some of the files were counted."""

    @classmethod
    def of(
        cls,
        entries: Sequence[Entry],
        now: datetime,
        whole: bool = True,
    ) -> Self:
        days = filter(None, (layout.day_of_guest_data(entry.key) for entry in entries))
        return cls(
            bytes=sum(entry.size for entry in entries),
            files=len(entries),
            oldest_guest_data=min(days, default=None) if whole else None,
            measured_at=now,
            whole=whole,
        )

    def __str__(self) -> str:
        size = f"{sized(self.bytes)} in {counted(self.files, 'file')}"
        if not self.whole:
            return f'Store: over {size}. "rankloop prune" finds its size and oldest guest data.'
        oldest = self.oldest_guest_data
        guests = f"guest data since {oldest}" if oldest else "no guest data"
        return f"Store: {size}, with {guests} (as of {moment(self.measured_at)})."


def stored_files(store: Store, limit: int | None = None) -> list[Entry]:
    """Those in rankloop's own folders, since the store may share its place with other things."""
    found: list[Entry] = []
    for folder in sorted(layout.FOLDERS):
        if limit is None or len(found) < limit:
            found += store.entries(f"{folder}/", limit and limit - len(found))
    return found


def read_usage(store: Store, now: datetime) -> Usage:
    """Its cost does not grow with the store."""
    recorded = read_record(store, layout.USAGE(), Usage)
    if recorded and recorded.files >= MAX_LISTED:
        return recorded
    found = stored_files(store, MAX_LISTED)
    return Usage.of(found, now, whole=len(found) < MAX_LISTED)
