"""Tells the rows of erased guests from all others.

A row is theirs if it names one of them. A row that names no guest is theirs if it names one of
their searches or bookings, its *link*. Since some sites use a search's id again, a link holds only
for the days on which that search can have rows, clicks or bookings.
"""

from collections import defaultdict
from collections.abc import Callable, Set
from datetime import date

import numpy as np
import pyarrow as pa

from rankloop_core.arrays import Flags
from rankloop_core.config.columns import EVENT_ROLES, column_key
from rankloop_core.config.logs import LogLayout
from rankloop_core.records.erasures import Erased, Subject, update_erased
from rankloop_core.store import Store
from rankloop_core.values.columns import COMMA, Values

ACTION = ("kind", "id", "guest", "search", "cancels")
"""The columns by which an action is told."""

_ACTION_DAYS = 31
"""How long after a search an action may name it."""


class Sieve:
    """It learns links from the rows that it is shown, and `record` stores them."""

    def __init__(self, erased: Erased, logs: LogLayout | None) -> None:
        """Without `logs`, it knows only the columns that events have."""
        self._digest, self._guests = erased.digester(), set(erased.guests)
        self._null = logs.null if logs else ()
        columns = logs.columns.of if logs else EVENT_ROLES.__getitem__
        self._links: dict[str, set[date]] = defaultdict(set)
        for day, digests in erased.links.items():
            for digest in digests:
                self._links[digest].add(day)
        self._guest, self._search = (
            {column_key(columns(role)), EVENT_ROLES[role], f"_rl_{role}"}
            for role in ("guest", "search")
        )
        self._former = set(erased.columns)
        self._learnt: dict[date, set[str]] = defaultdict(set)
        self.seen: set[str] = set()
        """The digests of the guests who have had a row."""
        self.nameless: set[date] = set()
        """The days of the impressions that had no column of guests."""
        self.columns = {COMMA, "_rl_listing", *ACTION, *self._guest, *self._search, *self._former}
        """All that `theirs` reads."""

    def theirs(self, kind: str, day: date, rows: pa.Table | pa.RecordBatch) -> Flags:
        """`kind` is that of a piece: "impressions", "actions", or the role that it describes."""
        values = Values.of(rows, self._null)
        match kind:
            case "impressions":
                named = self._guest & values.columns.keys() or self._former & values.columns.keys()
                self.nameless.update([] if named else [day])
                return self._by_guest_or_search(values, day, 1, named, self._search)
            case "actions":
                return self._actions(values, day)
            case "guest":
                return self._erased(values, "_rl_listing")
            case "search":
                return self._by_guest_or_search(values, day, 1, {"_rl_guest"}, {"_rl_listing"})
        return np.zeros(len(rows), bool)

    def record(self, store: Store, stale: Set[date] = frozenset()) -> bool:
        """Must come before the rows are gone. Returns whether any link was new."""
        learnt, self._learnt = self._learnt, defaultdict(set)
        if learnt or stale:
            update_erased(store, lambda old: old.with_findings(learnt, stale))
        return bool(learnt)

    def _actions(self, values: Values, day: date) -> Flags:
        found = self._by_guest_or_search(values, day, _ACTION_DAYS, {"guest"}, {"search"})
        bookings = np.asarray(values.logged("kind").to_numpy(zero_copy_only=False) == "booking")
        self._learn(values, found & bookings, "id", "booking", day)
        return found | self._linked(values, "cancels", "booking", day, (day - date.min).days)

    def _by_guest_or_search(
        self, values: Values, day: date, days_back: int, guest: Set[str], search: Set[str]
    ) -> Flags:
        found, unnamed = np.zeros(values.length, bool), np.ones(values.length, bool)
        for name in guest & values.columns.keys():
            found |= self._erased(values, name)
            unnamed &= np.asarray(values.keys(name).is_null())
        searches = search & values.columns.keys()
        for name in searches:
            self._learn(values, found, name, "search", day)
        if len(places := np.flatnonzero(unnamed)):
            for name in searches:
                found[places] |= self._linked(values.take(places), name, "search", day, days_back)
        return found

    def _erased(self, values: Values, name: str) -> Flags:
        def is_erased(digest: str) -> bool:
            if digest in self._guests:
                self.seen.add(digest)
            return digest in self._guests

        return self._where(values, name, "guest", is_erased)

    def _linked(self, values: Values, name: str, subject: Subject, day: date, back: int) -> Flags:
        def is_near(digest: str) -> bool:
            return any(-1 <= (day - of).days <= back for of in self._links.get(digest, ()))

        return self._where(values, name, subject, is_near)

    def _where(
        self, values: Values, name: str, subject: Subject, holds: Callable[[str], bool]
    ) -> Flags:
        """Each distinct id is digested once."""
        keys = values.keys(name)
        hits = [holds(self._digest(subject, key)) for key in keys.dictionary.to_pylist()]
        return np.asarray(np.array([*hits, False])[np.asarray(keys.indices.fill_null(-1))])

    def _learn(self, values: Values, rows: Flags, name: str, subject: Subject, day: date) -> None:
        if rows.any():
            keys = values.take(np.flatnonzero(rows)).keys(name).drop_null().to_pylist()
            for digest in (self._digest(subject, key) for key in set(keys)):
                if day not in self._links[digest]:
                    self._links[digest].add(day)
                    self._learnt[day].add(digest)
