"""Days that on-call has taken out of the loop. Every stage leaves them out from then on."""

from datetime import date, datetime

from rankloop_core.records import Record, Value, read_record, update_record
from rankloop_core.store import Store

_KEY = "decisions/exclusions.json"


class Exclusion(Value):
    day: date
    excluded: bool
    """False takes an earlier exclusion back."""
    reason: str
    by: str
    at: datetime
    request: str | None = None
    """A second exclusion with the same one is not recorded."""

    def __str__(self) -> str:
        state, stage = ("excluded", "check") if self.excluded else ("included again", "extract")
        return f'{self.day} is {state}. Clear "{stage}" for a run that has already started.'


class Exclusions(Record):
    entries: tuple[Exclusion, ...] = ()

    @property
    def days(self) -> set[date]:
        latest = {entry.day: entry.excluded for entry in self.entries}
        return {day for day, excluded in latest.items() if excluded}


def excluded_days(store: Store) -> set[date]:
    return (read_record(store, _KEY, Exclusions) or Exclusions()).days


def record_exclusion(store: Store, exclusion: Exclusion) -> None:
    def append(old: Exclusions) -> Exclusions:
        repeated = exclusion.request and any(e.request == exclusion.request for e in old.entries)
        if repeated or (exclusion.day in old.days) == exclusion.excluded:
            return old
        return Exclusions(entries=(*old.entries, exclusion))

    update_record(store, _KEY, append, Exclusions())
