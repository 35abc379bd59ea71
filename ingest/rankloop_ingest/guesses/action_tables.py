"""Tells the columns of a table of clicks or bookings, by what it has in common with the logs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.config.logs import Notation
from rankloop_core.errors import UsageError
from rankloop_ingest.guesses.column import Column
from rankloop_ingest.guesses.notation import time_format
from rankloop_ingest.guesses.opening import Opener
from rankloop_ingest.guesses.roles import ROLES, Ask, Role, choose, is_id, suits
from rankloop_ingest.guesses.sample import random_rows

_LISTINGS_TRIED = 5
_UNDONE = {"cancel", "cancelled", "canceled", "cancellation", "refund", "refunded"}
_LATER = {"updated", "modified", "shipped", "delivered", "check", "checkin", "start", "end",
          "loaded", "ingested"}  # fmt: skip
_TIME = Role(
    "the time of a click or a booking",
    "clicked click booked booking ordered order purchased purchase created event timestamp time ts "
    "paid datetime date dt",
    lambda column, _: column.is_time,
)
_PRICE = Role("what was paid", "price amount total revenue value gmv", lambda column, _: True)
_ID = Role("a row's id", "order booking purchase transaction reservation", is_id, exact=True)


def action_table(
    name: str,
    path: str,
    opener: Opener,
    shown: Mapping[str, Sequence[Column]],
    times_as: str | None,
    ask: Ask,
) -> tuple[dict[str, Any], str | None]:
    """The settings for [logs.NAME], and the logs' column of guests if they join by it.

    `shown` has the sample's columns that may be the "search", the "listing" and the "guest".
    """
    columns = random_rows(opener.files_at(path, most_rows=None), Notation()).columns()
    keys, guest = _keys(columns, shown)
    if not keys:
        raise UsageError(_no_keys(name, path, columns, shown))
    rest = [column for column in columns if column.name not in keys.values()]
    cancelled = next((column for column in rest if _says_cancelled(column)), None)
    times = [column for column in rest if column.is_time and column is not cancelled]
    times = [column for column in times if not _LATER & set(column.words)] or times
    if not times:
        raise UsageError(f"No column of {path} is a time, which {name} need to be joined.")
    time = choose(_TIME, "", times, columns, ask) or times[0]
    table: dict[str, Any] = {"path": path, **keys, "time": time.name}
    table["time_format"] = times_as or time_format(time, f"--{name}-time-format", ask)
    if name == "bookings":
        prices = [column for column in rest if column.filled and not column.wordy]
        price = choose(_PRICE, "", prices, columns, ask)
        ids = [column for column in rest if suits(column, _ID) and column.filled == 1]
        ids = [column for column in ids if column.distinct > len(column.codes) / 10]
        own = {"id": ids[0] if ids else None, "price": price, "cancelled": cancelled}
        table |= {role: column.name for role, column in own.items() if column}
    return table, guest


@dataclass(frozen=True, order=True)
class _Match:
    """A column of keys and one of listings, as they meet the sample's."""

    count: int
    """How many of their pairs were shown."""
    precision: float
    """That, as a share of the pairs whose key the sample has."""
    is_named: bool
    listing: str
    key: str
    key_of_logs: str


def _keys(
    columns: Sequence[Column], shown: Mapping[str, Sequence[Column]]
) -> tuple[dict[str, str], str | None]:
    """Numbered ids overlap by chance, so a key must match together with the listing.

    In a small catalog so do pairs. A search therefore needs its name or nearly all its pairs, and
    a guest beside it needs its name.
    """
    searches = _matches(columns, shown, "search")
    search = max((m for m in searches if m.is_named or m.precision > 0.8), default=None)
    guests = [
        match
        for match in _matches(columns, shown, "guest")
        if not search or (match.listing == search.listing and match.key != search.key)
    ]
    named = [match for match in guests if match.is_named]
    guest = max(named or ([] if search else guests), default=None)
    found = {role: match for role, match in (("search", search), ("guest", guest)) if match}
    if (best := search or guest) is None:
        return {}, None
    keys = {"listing": best.listing} | {role: match.key for role, match in found.items()}
    return keys, guest.key_of_logs if guest else None


def _matches(
    columns: Sequence[Column], shown: Mapping[str, Sequence[Column]], role: str
) -> Iterator[_Match]:
    (listing,) = shown["listing"]
    listings = {column.name: _codes(column, listing) for column in columns}
    likely = sorted(listings, key=lambda name: -len(np.unique(listings[name])))[:_LISTINGS_TRIED]
    for key in shown[role]:
        own = _codes(listing, listing)
        known = _pairs(_codes(key, key), own)[own >= 0]
        for column in columns:
            codes = _codes(column, key)
            is_named = column.words == key.words or suits(column, ROLES[role])
            for name in (name for name in likely if name != column.name and codes.max() >= 0):
                pairs = np.unique(_pairs(codes, listings[name])[codes >= 0])
                if count := int(np.isin(pairs, known).sum()):
                    yield _Match(count, count / len(pairs), is_named, name, column.name, key.name)


def _codes(column: Column, among: Column) -> np.ndarray:
    """Each row's place among the other column's keys, or -1."""
    own, known = column.values.keys(column.name), among.values.keys(among.name).dictionary
    places = pc.index_in(own.dictionary, known).take(own.indices)
    return np.asarray(places.fill_null(-1).cast(pa.int64()))


def _pairs(keys: np.ndarray, listings: np.ndarray) -> np.ndarray:
    return np.asarray((keys + 1) << 32 | (listings + 1))


def _says_cancelled(column: Column) -> bool:
    if _UNDONE & set(column.words):
        return column.is_time or not column.distinct or bool(np.isin(column.numbers, (0, 1)).any())
    return column.words[-1:] in (("status",), ("state",)) and column.matching("(?i)^cancel") > 0


def _no_keys(
    name: str, path: str, columns: Sequence[Column], shown: Mapping[str, Sequence[Column]]
) -> str:
    def examples(own: Sequence[Column]) -> str:
        ids = [column for column in own if column.distinct and not column.is_time][:6]
        return ", ".join(f"{c.name} {c.texts.dictionary[0].as_py()[:40]!r}" for c in ids)

    ours = [*shown["search"], *shown["listing"], *shown["guest"]]
    return (
        f"{path} looks like {name}, but no row of it names a listing together with a search or a "
        f"guest that was shown it. It has {examples(columns)}. The logs have {examples(ours)}. "
        "Export the ids alike, or move the table away."
    )
