"""What on-call has decided about the data: days to leave out, and changes that are real.

Each kind of decision has a log that is only appended to. A decision is undone by a later entry
about the same subject.
"""

import math
from collections.abc import Hashable, Iterable
from datetime import date, datetime
from typing import ClassVar, Generic, Self, TypeVar

from rankloop_core.config.columns import ENGINE_INPUTS, column_key
from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import UsageError
from rankloop_core.records import Record, Value, read_record, update_record
from rankloop_core.records.failures import Repair
from rankloop_core.store import Store, layout
from rankloop_core.wording import moment

TRAFFIC = "traffic"
SCORES = "scores"
LISTINGS = "listings"

_SIZE_TOLERANCE = 0.1


class _Decision(Value):
    reason: str
    by: str
    at: datetime
    request: str | None = None
    """Makes the command idempotent: a second decision with the same one is not recorded."""

    @property
    def signature(self) -> str:
        """So a second responder, whose decision changes nothing, learns of the first."""
        return f"{self.by} decided so on {moment(self.at)}: {self.reason.rstrip('.')}."

    @property
    def subject(self) -> Hashable:
        raise NotImplementedError

    @property
    def in_force(self) -> bool:
        """False for an entry that takes an earlier one back."""
        raise NotImplementedError

    @property
    def effect(self) -> Hashable:
        """An entry with the same effect as the last one on its subject changes nothing."""
        return self.in_force


class Exclusion(_Decision):
    """A day that every stage leaves out from now on."""

    day: date
    excluded: bool

    @property
    def subject(self) -> date:
        return self.day

    @property
    def in_force(self) -> bool:
        return self.excluded

    @property
    def summary(self) -> str:
        return f"{self.day} is {'excluded' if self.excluded else 'included again'}"

    @property
    def undo(self) -> Repair:
        return Repair(command="exclude", options={"day": str(self.day), "undo": "yes"})

    def __str__(self) -> str:
        stage = "check" if self.excluded else "extract"
        step = f'Clear "{stage}" for a run that has already started.'
        return f"{self.summary}. {self.signature}\n{step}"


class SnapshotChange(Value):
    """Why `publish` refused a snapshot. An acceptance lets this change through, and no other."""

    against: str
    """The version that was live."""
    check: str
    feature: str
    market: str | None
    size: float
    share: float
    cause: str
    at: datetime

    def is_like(self, other: "SnapshotChange") -> bool:
        """A table that is exported again has the same change, though not quite the same values."""
        same = ("against", "check", "feature", "market")
        alike = all(getattr(self, field) == getattr(other, field) for field in same)
        sizes = (self.size, other.size), (self.share, other.share)
        return alike and all(math.isclose(*both, rel_tol=_SIZE_TOLERANCE) for both in sizes)


class RefusedSnapshot(Record):
    """The changes in the last snapshot that was refused. Empty once one has been published."""

    key: ClassVar[str] = layout.REFUSED_SNAPSHOT()
    changes: tuple[SnapshotChange, ...] = ()

    def followed_by(self, changes: Iterable[SnapshotChange]) -> "RefusedSnapshot":
        """A change that was refused before stays as it was, so that its acceptance holds."""
        same = (next(filter(new.is_like, self.changes), new) for new in changes)
        return RefusedSnapshot(changes=tuple(same))


class Acceptance(_Decision):
    """A change in the data that is real. The checks learn their expected range anew from it."""

    feature: str
    market: str | None
    since: date
    accepted: bool = True
    snapshot_changes: tuple[SnapshotChange, ...] = ()
    """Those that `publish` had refused when this was decided."""

    @property
    def subject(self) -> tuple[str, str | None, date]:
        return self.feature, self.market, self.since

    @property
    def in_force(self) -> bool:
        return self.accepted

    @property
    def effect(self) -> Hashable:
        return self.accepted, self.snapshot_changes

    @property
    def summary(self) -> str:
        where = f" in market {self.market}" if self.market else ""
        state = "accepted" if self.accepted else "no longer accepted"
        return f"The change of {self.feature}{where} since {self.since} is {state}"

    @property
    def undo(self) -> Repair:
        options = {"feature": self.feature, "market": self.market or "", "since": str(self.since)}
        return Repair(command="accept", options=options | {"undo": "yes"})

    def __str__(self) -> str:
        state = "accepted" if self.accepted else "no longer accepted"
        if causes := "".join(f"\n  {change.cause}" for change in self.snapshot_changes):
            step = '\nRun "publish" again.' if self.accepted else ""
            return f"In the refused snapshot, this is {state}:{causes}\n{self.signature}{step}"
        return f'{self.summary}. {self.signature}\nClear "check", or run the day again.'


D = TypeVar("D", bound=_Decision)


class _DecisionLog(Record, Generic[D]):
    key: ClassVar[str]
    entries: tuple[D, ...] = ()

    @property
    def in_force(self) -> list[D]:
        """The decisions that have not been undone."""
        latest = {entry.subject: entry for entry in self.entries}
        return [entry for entry in latest.values() if entry.in_force]

    @classmethod
    def read(cls, store: Store) -> Self:
        return read_record(store, cls.key, cls) or cls()

    @classmethod
    def append(cls, store: Store, new: D) -> D:
        """Record the decision, unless it is a repeat or changes nothing. Returns what stands."""

        def appended(old: Self) -> Self:
            known = [entry for entry in old.entries if entry.subject == new.subject]
            if not known and not new.in_force:
                raise UsageError(
                    'There is no such decision to undo. "rankloop status" and the status page '
                    "list those in force.",
                    code="nothing_to_undo",
                )
            repeated = new.request and any(entry.request == new.request for entry in known)
            if repeated or (known and known[-1].effect == new.effect):
                return old
            return old.model_copy(update={"entries": (*old.entries, new)})

        entries = update_record(store, cls.key, appended, cls()).entries
        return next(entry for entry in reversed(entries) if entry.subject == new.subject)


class Exclusions(_DecisionLog[Exclusion]):
    key = layout.EXCLUSIONS()


class Acceptances(_DecisionLog[Acceptance]):
    key = layout.ACCEPTANCES()


def excluded_days(store: Store) -> set[date]:
    return {exclusion.day for exclusion in Exclusions.read(store).in_force}


def refused_changes(
    store: Store, feature: str, market: str | None, since: date
) -> tuple[SnapshotChange, ...]:
    """The changes of the refused snapshot that an `accept` with these options is about.

    One that is dated before the refusal is about the logs, and lets no snapshot through.
    """
    refused = read_record(store, RefusedSnapshot.key, RefusedSnapshot) or RefusedSnapshot()
    return tuple(
        change
        for change in refused.changes
        if column_key(change.feature) == column_key(feature)
        and market in (None, change.market)
        and since >= change.at.date()
    )


def checked_name(recipe: Recipe, name: str) -> str:
    """A feature, a role's column or another signal, spelt as the checks spell it."""
    roles = recipe.logs.columns
    signals = {TRAFFIC: TRAFFIC, f"{recipe.goal}s": recipe.goal_column, SCORES: SCORES}
    aliases = {f"{recipe.goal}_rate": recipe.goal_column, "price": roles.price}
    aliases["event.score"] = SCORES
    names = *ENGINE_INPUTS, *roles.named, *recipe.features.inputs.names
    columns = {column_key(name): name for name in names}
    columns.pop("event.score", None)
    if found := (aliases | signals | columns).get(column_key(name)):
        return found
    known = ", ".join([*recipe.features.inputs.names, *signals])
    raise UsageError(f'The checks know no "{name}". --feature is one of: {known}.')
