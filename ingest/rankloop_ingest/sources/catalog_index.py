"""The catalog's index: what holds for the whole store, and enough of each page to pass it over."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date, datetime
from typing import Literal, Self

from pydantic import Field

from rankloop_core.log_names import day_in_name
from rankloop_core.naming import name_of
from rankloop_core.records import Record, Value
from rankloop_core.store import layout
from rankloop_ingest.sources.feeds import prefix_of
from rankloop_ingest.sources.file_changes import LogFile
from rankloop_ingest.sources.unread import Unread


class DroppedFile(Value):
    """Rows that are out of use but kept: by an operator's choice, or since their file lost them."""

    file: LogFile
    reason: str
    by: str
    at: datetime


class PageSummary(Value):
    digest: str
    listing: str
    """What a listing of its files gives while none has changed. Empty if one is to be named."""
    days: tuple[date, ...]
    searched: tuple[date, ...]
    """Those of the days that have impressions."""
    experiments: dict[str, tuple[date, ...]]
    """The days of each experiment and holdback."""
    describes: bool
    """Whether it has values of listings or guests, which hold for all later days."""
    has_bookings: bool | None
    """None if it has no actions at all."""
    undated: int

    @property
    def key(self) -> str:
        return layout.CATALOG_PAGE(digest=self.digest)

    @classmethod
    def of(cls, digest: str, files: Mapping[str, LogFile]) -> Self:
        sources = [file.source for file in files.values()]
        listed = {name: f for name, f in files.items() if not f.gone and not f.table_day}
        settled = all(f.source.has_rows and not f.source.waiting for f in listed.values())
        experiments = defaultdict(set)
        for piece in (piece for source in sources for piece in source.pieces):
            for name in piece.experiments:
                experiments[name].add(piece.day)
        booked = [source.has_bookings for source in sources if source.actions]
        listing = listing_digest((name, f.receipt, f.folder) for name, f in listed.items())
        return cls(
            digest=digest,
            listing=listing if settled else "",
            days=tuple(sorted({day for source in sources for day in source.days})),
            searched=tuple(sorted({piece.day for source in sources for piece in source.pieces})),
            experiments={name: tuple(sorted(days)) for name, days in sorted(experiments.items())},
            describes=any(s.descriptions.get(r) for s in sources for r in ("listing", "guest")),
            has_bookings=any(booked) if booked else None,
            undated=sum(file.source.undated for file in files.values() if not file.gone),
        )


class Index(Record):
    format: Literal[1, 2] = 2  # type: ignore[assignment]
    name: str
    generation: int = 0
    """Rises with each change."""
    epoch: int = 0
    """Rises when stored rows are rewritten or deleted. A read that began before is done again."""
    horizon: date | None = None
    """Guests' rows of earlier days have been deleted, and are not stored again."""
    used_through: date | None = None
    """The last day for which a run has started."""
    unread: tuple[Unread, ...] = ()
    """As of the last look at the log folder."""
    dropped: dict[str, DroppedFile] = Field(default_factory=dict)
    tables: dict[str, str] = Field(default_factory=dict)
    """For each setting that names a Delta, Iceberg or PostgreSQL table, the version last read."""
    pages: dict[str, PageSummary] = Field(default_factory=dict)
    files: dict[str, LogFile] = Field(default_factory=dict)
    """Format 1 has all of them here, and no pages. Its first change moves them."""

    def pages_for(self, days: Collection[date] | None) -> set[str]:
        """Those that these days and their neighbours need, or that name one. None means all."""
        if days is None:
            return set(self.pages)
        near = {day.toordinal() + offset for day in days for offset in (-1, 0, 1)}
        describing = {name for name, page in self.pages.items() if days and page.describes}
        return describing | self.pages_with(lambda day: day.toordinal() in near)

    def pages_with(self, is_wanted: Callable[[date], bool]) -> set[str]:
        """Those that have rows of a wanted day, or whose files' paths name one."""
        return {
            name
            for name, page in self.pages.items()
            if any(day and is_wanted(day) for day in (*page.days, day_in_name(name)))
        }

    def days_of(self, experiment: str) -> set[date]:
        """Those that have searches of this experiment or holdback."""
        return {day for page in self.pages.values() for day in page.experiments.get(experiment, ())}


def page_of(name: str) -> str:
    """A file stays on its page with another ending, and when its name is reused.

    >>> page_of("hosts:day=2026-03-04/a1.jsonl.gz"), page_of("latest.csv@20260304")
    ('hosts:2026-03-04', 'undated')
    """
    return f"{prefix_of(name)}{day_in_name(name.partition('@')[0]) or 'undated'}"


def listing_digest(files: Iterable[tuple[str, str, str | None]]) -> str:
    """Of the name, the receipt and the folder of each file of a page."""
    return name_of(sorted(files))
