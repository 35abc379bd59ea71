"""What is kept of erasures: a log for people, and a suppression list that keeps the guests out.

Neither has an id. The list has keyed digests, and nothing says which erasure added which.
"""

import hashlib
import hmac
import os
import secrets
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date, datetime, timedelta
from typing import Literal, Self

from pydantic import Field

from rankloop_core.errors import StoreError, UsageError
from rankloop_core.records import Record, Value, read_record, update_record
from rankloop_core.store import Store, layout
from rankloop_core.wording import moment

SECRET = "RANKLOOP_ERASURE_SECRET"

Subject = Literal["guest", "search", "booking", "check"]
Digest = Callable[[Subject, str], str]


class Erasure(Value):
    reason: str
    by: str
    at: datetime
    guests: int
    """How many were asked for."""
    rows: int = 0
    events: int = 0
    redis_keys: int | None = None
    """None if no Redis was named."""
    finished_at: datetime | None = None

    def __str__(self) -> str:
        state = "is finished" if self.finished_at else "has not finished. If it died, run it again"
        return f'The erasure "{self.reason}" of {moment(self.at)}, by {self.by}, {state}.'


class Erasures(Record):
    entries: tuple[Erasure, ...] = ()

    @property
    def unfinished(self) -> list[Erasure]:
        return [entry for entry in self.entries if entry.finished_at is None]


def read_erasures(store: Store) -> Erasures:
    return read_record(store, layout.ERASURES(), Erasures) or Erasures()


class SuppressionList(Record):
    """As much of it as hosts read."""

    salt: str = ""
    secret_check: str | None = None
    """The digest of nothing, if the key is also made from a secret that the store does not have."""
    guests: tuple[str, ...] = ()


class Erased(SuppressionList):
    """The whole list, and the work that it still calls for.

    Work is noted here before it is done, so whoever comes after a kill can finish it.
    """

    links: dict[date, tuple[str, ...]] = Field(default_factory=dict)
    """Their searches and bookings, which a click or a cancellation may name in place of them."""
    columns: tuple[str, ...] = ()
    """All that `logs.columns.guest` has been. Older files may still call the guest so."""

    rounds: int = 0
    """`erase` raises it, which tells a stage that there has been an erasure."""
    revision: int = 0
    unsifted_from: date | None = None
    """Stored rows of this day and later ones may still be theirs."""
    sifted_events: dict[str, str] = Field(default_factory=dict)
    """For each folder of events, a digest of its listing when it was found to be clean."""
    stale: dict[date, int] = Field(default_factory=dict)
    """The days whose derived data has held them, each with the revision that found so."""
    rebuilt_from: int = 0
    """The revision at which `extract` last began to derive data anew."""
    finished_through: int = 0
    """The revision that `erase` last saw to its end."""

    def digester(self) -> Digest:
        """HMAC-SHA256 of a key, cut to 64 bits. Hosts work out the same."""
        secret = os.environ.get(SECRET, "") if self.secret_check else ""
        digest = _digester(self.salt, secret)
        if self.secret_check and digest("check", "") != self.secret_check:
            raise UsageError(
                f"{SECRET} is {'not the one' if secret else 'not set, but one was'} used to erase "
                "guests from this store. Without it they cannot be kept out. Set it wherever "
                "rankloop runs.",
                code="erasure_secret",
            )
        return digest

    def stale_after(self, revision: int) -> set[date]:
        return {day for day, found_at in self.stale.items() if found_at > revision}

    def with_guests(self, keys: Iterable[str], columns: Iterable[str]) -> Self:
        """All the store is to be searched, even if they were erased before."""
        own = self if self.salt else self._keyed()
        digest = own.digester()
        guests = {*own.guests, *(digest("guest", key) for key in keys)}
        return own._revised(
            guests=tuple(sorted(guests)),
            columns=tuple(sorted({*own.columns, *columns})),
            rounds=own.rounds + 1,
            unsifted_from=date.min,
            sifted_events={},
        )

    def with_findings(
        self, links: Mapping[date, Collection[str]], stale: Collection[date] = ()
    ) -> Self:
        """What names a new link may have been stored before the link was known."""
        merged = {day: tuple(sorted({*self.links.get(day, ()), *links[day]})) for day in links}
        new = [day for day in merged if merged[day] != self.links.get(day, ())]
        changes: dict[str, object] = {}
        if new:
            first = min(new) - timedelta(1)
            clean = self.sifted_events.items()
            changes = {
                "links": self.links | merged,
                "unsifted_from": min(first, self.unsifted_from or first),
                "sifted_events": {name: seen for name, seen in clean if name < f"day={first}"},
            }
        if stale:
            changes["stale"] = self.stale | dict.fromkeys(stale, self.revision + 1)
        return self._revised(**changes) if changes else self

    def _keyed(self) -> Self:
        salt, secret = secrets.token_hex(16), os.environ.get(SECRET)
        check = _digester(salt, secret)("check", "") if secret else None
        return self.model_copy(update={"salt": salt, "secret_check": check})

    def _revised(self, **changes: object) -> Self:
        return self.model_copy(update=changes | {"revision": self.revision + 1})


def read_erased(store: Store) -> Erased:
    """A list that was lost must not pass for an empty one, which would let the guests back in."""
    has_erased = bool(store.read(layout.ERASURES()))  # read first, since it is written second
    if (erased := read_record(store, layout.ERASED(), Erased)) or not has_erased:
        return erased or Erased()
    place = store.address(layout.ERASED())
    raise StoreError(
        f"{place} is missing, so erased guests cannot be kept out. Restore it from a backup.",
        code="damaged_record",
        place=place,
    )


def update_erased(store: Store, change: Callable[[Erased], Erased]) -> Erased:
    """A change that is applied twice, after a lost reply, only has some work done again."""
    return update_record(store, layout.ERASED(), change, Erased())


def _digester(salt: str, secret: str) -> Digest:
    key = hashlib.sha256(f"{salt}{secret}".encode()).digest()
    return lambda subject, text: hmac.digest(key, f"{subject} {text}".encode(), "sha256")[:8].hex()
