"""How large the store is, and how old its oldest data about guests."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Self

from pydantic import Field

from rankloop_core.log_names import day_in_name
from rankloop_core.records import Record, read_record, update_record
from rankloop_core.store import Entry, Store, layout
from rankloop_core.wording import counted, moment, sized

MAX_LISTED = 2_000
"""`status` counts a store with fewer files itself. A larger one is counted by `prune`."""

RECENT = timedelta(7)
OLD_FOLDERS_A_TURN = 90


class Usage(Record):
    bytes: int
    files: int
    oldest_guest_data: date | None
    """The day that it is of, not that on which it was stored."""
    measured_at: datetime
    whole: bool = True
    """False if only some of the files were counted."""

    @classmethod
    def of(cls, entries: Sequence[Entry], now: datetime, others: Collection["Usage"] = ()) -> Self:
        """Of these files and of `others` together."""
        days = [layout.day_of_guest_data(entry.key) for entry in entries]
        days += (each.oldest_guest_data for each in others)
        return cls(
            bytes=sum(entry.size for entry in entries) + sum(each.bytes for each in others),
            files=len(entries) + sum(each.files for each in others),
            oldest_guest_data=min(filter(None, days), default=None),
            measured_at=now,
        )

    def __str__(self) -> str:
        size = f"{sized(self.bytes)} in {counted(self.files, 'file')}"
        if not self.whole:
            return f"Store: over {size}, where counting stopped. The next prune counts it all."
        oldest = self.oldest_guest_data
        guests = f"guest data since {oldest}" if oldest else "no guest data"
        return f"Store: {size}, with {guests} (as of {moment(self.measured_at)})."


def read_usage(store: Store, now: datetime) -> Usage:
    """Its cost does not grow with the store."""
    recorded = read_record(store, layout.USAGE(), Usage)
    if recorded and recorded.files >= MAX_LISTED:
        return recorded
    found: list[Entry] = []
    for folder in sorted(layout.FOLDERS):
        found += store.entries(f"{folder}/", MAX_LISTED - len(found))
        if len(found) >= MAX_LISTED:
            unknown = {"oldest_guest_data": None, "whole": False}
            return Usage.of(found, now).model_copy(update=unknown)
    return Usage.of(found, now)


class FolderUsage(Record):
    folders: dict[str, Usage] = Field(default_factory=dict)
    """Each day's folder in `layout.DAILY`, as it was when last listed."""


@dataclass(frozen=True)
class Inventory:
    """The store's files, at a cost that does not grow with its age.

    The folders of past days seldom change, so each is listed only when its turn comes.
    """

    files: list[Entry]
    """All that are in no day's folder of `layout.DAILY`."""
    listed: dict[str, list[Entry]]
    unlisted: dict[str, Usage]

    @classmethod
    def take(cls, store: Store, now: datetime, expiring: date = date.min) -> Self:
        """It lists every folder that has guests' data from before the day `expiring`."""
        found = [each for top in sorted(layout.FOLDERS) for each in _walk(store, f"{top}/")]
        folders = [each for each in found if isinstance(each, str)]
        known = (read_record(store, layout.FOLDER_USAGE(), FolderUsage) or FolderUsage()).folders
        old = sorted(  # in ties by day, so that each turn has its share of hosts' many files
            (usage.measured_at, day, folder)
            for folder in folders
            if (usage := known.get(folder))
            and usage.files  # one that was emptied and is there again has a late file
            and (day := day_in_name(folder) or date.max) < now.date() - RECENT
            and (usage.oldest_guest_data or expiring) >= expiring
        )
        unlisted = {folder: known[folder] for *_, folder in old[OLD_FOLDERS_A_TURN:]}
        return cls(
            files=[each for each in found if isinstance(each, Entry)],
            listed={folder: store.entries(folder) for folder in folders if folder not in unlisted},
            unlisted=unlisted,
        )

    @property
    def entries(self) -> list[Entry]:
        return [entry for each in (self.files, *self.listed.values()) for entry in each]

    def record(self, store: Store, now: datetime, deleted: Collection[str]) -> Usage:
        """Store and return the usage of what is left."""

        def left(entries: list[Entry]) -> list[Entry]:
            return [entry for entry in entries if entry.key not in deleted]

        folders = self.unlisted | {n: Usage.of(left(own), now) for n, own in self.listed.items()}
        usage, by_folder = (
            Usage.of(left(self.files), now, folders.values()),
            FolderUsage(folders=folders),
        )
        if usage.files:  # a record in an empty place would hide a lost mount
            update_record(store, layout.FOLDER_USAGE(), lambda _: by_folder, FolderUsage())
            update_record(store, layout.USAGE(), lambda _: usage, Usage.of([], now))
        return usage


def _walk(store: Store, folder: str) -> Iterator[Entry | str]:
    """The files below it, but of a day's folder in `layout.DAILY` only the prefix."""
    if not any(daily.startswith(folder) for daily in layout.DAILY):
        yield from store.entries(folder)
        return
    names, files = store.children(folder)
    yield from files
    for name in names:
        if folder in layout.DAILY and day_in_name(name):
            yield f"{folder}{name}/"
        else:
            yield from _walk(store, f"{folder}{name}/")
