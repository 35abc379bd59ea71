"""Tells the columns of a table of clicks or bookings, by what it has in common with the logs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.config.logs import Notation
from rankloop_core.errors import UsageError
from rankloop_ingest.guesses.column import Column
from rankloop_ingest.guesses.notation import time_format
from rankloop_ingest.guesses.roles import Ask, Role, choose, is_id, suits
from rankloop_ingest.guesses.sample import files_at, first_rows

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
    store: str,
    shown: Mapping[str, Sequence[Column]],
    times_as: str | None,
    ask: Ask,
) -> tuple[dict[str, Any], str | None]:
    """The settings for [logs.NAME], and the logs' column of guests if they join by it.

    `shown` has the sample's columns that may be the "search", the "listing" and the "guest".
    """
    columns = first_rows(files_at(path, store), Notation()).columns()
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
    table = {"path": path, **keys, "time": time.name}
    table["time_format"] = times_as or time_format(time, f"--{name}-time-format", ask)
    if name == "bookings":
        prices = [column for column in rest if column.filled and not column.wordy]
        price = choose(_PRICE, "", prices, columns, ask)
        ids = [column for column in rest if suits(column, _ID) and column.filled == 1]
        ids = [column for column in ids if column.distinct > len(column.codes) / 10]
        own = {"id": ids[0] if ids else None, "price": price, "cancelled": cancelled}
        table |= {role: column.name for role, column in own.items() if column}
    return table, guest


def _keys(
    columns: Sequence[Column], shown: Mapping[str, Sequence[Column]]
) -> tuple[dict[str, str], str | None]:
    """Numbered ids overlap by chance, so a key must match together with the listing."""
    (listing,) = shown["listing"]
    listings = {column.name: _codes(column, listing) for column in columns}
    likely = sorted(listings, key=lambda name: -len(np.unique(listings[name])))[:3]
    best: dict[str, tuple[int, str, str, str]] = {}
    for role in ("search", "guest"):
        for key in shown[role]:
            known = _pairs(_codes(key, key), _codes(listing, listing))
            for column in columns:
                codes = _codes(column, key)
                for name in likely if codes.max() >= 0 else ():
                    pairs = np.unique(_pairs(codes, listings[name]))
                    count = int(np.isin(pairs[pairs >= 0], known).sum()) * (name != column.name)
                    if count > best.get(role, (0,))[0]:
                        best[role] = count, name, column.name, key.name
    if not best:
        return {}, None
    most, name, *_ = max(best.values())
    # A search implies its guest, so a real column of guests matches at least half as often.
    found = {
        role: own
        for role, own in best.items()
        if own[1] == name and own[0] >= most / (2 if role == "guest" else 4)
    }
    if len({own[2] for own in found.values()}) < len(found):
        found = {max(found, key=lambda role: found[role][0]): max(found.values())}
    keys = {"listing": name} | {role: own[2] for role, own in found.items()}
    return keys, found["guest"][3] if "guest" in found else None


def _codes(column: Column, among: Column) -> np.ndarray:
    """Each row's place among the other column's keys, or -1."""
    own, known = column.values.keys(column.name), among.values.keys(among.name).dictionary
    places = pc.index_in(own.dictionary, known).take(own.indices)
    return np.asarray(places.fill_null(-1).cast(pa.int64()))


def _pairs(keys: np.ndarray, listings: np.ndarray) -> np.ndarray:
    return np.where((keys < 0) | (listings < 0), -1, keys << 32 | listings)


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
