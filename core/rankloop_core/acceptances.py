"""Changes in the data that on-call has found to be real. The checks learn anew from their day."""

from datetime import date, datetime

from rankloop_core.config.columns import column_key
from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import UsageError
from rankloop_core.records import Record, Value, read_record, update_record
from rankloop_core.store import Store

TRAFFIC = "traffic"
SCORES = "scores"

_KEY = "decisions/acceptances.json"


class Acceptance(Value):
    feature: str
    market: str | None
    since: date
    accepted: bool = True
    """False takes an earlier acceptance back."""
    reason: str
    by: str
    at: datetime
    request: str | None = None
    """A second acceptance with the same one is not recorded."""

    @property
    def change(self) -> tuple[str, str | None, date]:
        return self.feature, self.market, self.since

    def __str__(self) -> str:
        where = f" in market {self.market}" if self.market else ""
        state = "accepted" if self.accepted else "no longer accepted"
        return f'The change of {self.feature}{where} since {self.since} is {state}. Clear "check".'


class Acceptances(Record):
    entries: tuple[Acceptance, ...] = ()

    @property
    def standing(self) -> list[Acceptance]:
        latest = {entry.change: entry for entry in self.entries}
        return [entry for entry in latest.values() if entry.accepted]


def checked_name(recipe: Recipe, name: str) -> str:
    """A feature, a role's column or another signal, spelt as the checks spell it."""
    roles = recipe.logs.columns
    signals = {TRAFFIC: TRAFFIC, "bookings": roles.booked, SCORES: SCORES}
    aliases = {"booking_rate": roles.booked, "price": roles.price, "event.score": SCORES}
    columns = {column_key(name): name for name in (*roles.named, *recipe.features.inputs.names)}
    columns.pop("event.score", None)
    if found := (aliases | signals | columns).get(column_key(name)):
        return found
    known = ", ".join([*recipe.features.inputs.names, *signals])
    raise UsageError(f'The checks know no "{name}". --feature is one of: {known}.')


def read_acceptances(store: Store) -> Acceptances:
    return read_record(store, _KEY, Acceptances) or Acceptances()


def record_acceptance(store: Store, new: Acceptance) -> None:
    def append(old: Acceptances) -> Acceptances:
        known = [entry for entry in old.entries if entry.change == new.change]
        if not known and not new.accepted:
            raise UsageError(
                "No such change was accepted. Give --feature, --market and --since as they are in "
                f"{store.address(_KEY)}."
            )
        repeated = new.request and any(entry.request == new.request for entry in known)
        if repeated or (known and known[-1].accepted == new.accepted):
            return old
        return Acceptances(entries=(*old.entries, new))

    update_record(store, _KEY, append, Acceptances())
