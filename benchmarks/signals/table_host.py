"""A host in NumPy that ranks by the formula and logs a table of impressions.

Months of traffic would take too long over HTTP. It retrieves, ranks and prices by the Java host's
rules, and tests/sandbox/test_signals_benchmark.py holds its pages to that host's.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.config import Config
from rankloop_core.config.signals import OWN_PRICE
from rankloop_core.proto.signals_pb2 import PriceTable
from rankloop_sandbox.cities import Flags, Floats, Ints

_EPOCH = date(1970, 1, 1)


class TableHost:
    """For one day. `taken` is the calendar of the snapshot's listings, from today on."""

    def __init__(
        self, config: Config, today: date, snapshot: pa.Table, taken: Flags, prices: bytes = b""
    ) -> None:
        self._config, self._today = config, today
        self._random = np.random.default_rng(today.toordinal())
        self.snapshot = snapshot.drop_columns("unavailable")
        self._columns = {
            name: self.snapshot[name].to_numpy() for name in self.snapshot.column_names
        }
        self._ids = self._columns[config.search.columns.listing]
        self._nights_taken = _running(taken)
        self._table = PriceTable.FromString(prices)
        self._percent, self._opted = self._percentages(taken.shape[1])
        self._matching: dict[tuple[str, str], Flags] = {}
        self._but_price = sum(
            self._term(name, self._columns[name]) for name in config.formula if name != "price"
        )
        means = [("latitude", "mean"), ("longitude", "mean")]
        self._city_centres = {
            row["city"]: (row["latitude_mean"], row["longitude_mean"])
            for row in snapshot.group_by("city").aggregate(means).to_pylist()
        }
        self.candidates: dict[str, Ints] = {}
        self._requests: dict[str, dict[str, Any]] = {}
        self._pages: dict[str, tuple[Ints, Floats]] = {}
        self._actions: dict[str, dict[str, str]] = defaultdict(dict)

    def search(self, request: Mapping[str, Any], at: datetime) -> dict[str, Any]:
        first, end = (
            (date.fromisoformat(request[name]) - self._today).days
            for name in ("check_in", "check_out")
        )
        rows = np.flatnonzero(self._fits(request, first, end))
        price = self._prices(rows, first, end)
        affordable = price <= request.get("filters", {}).get("price", {}).get("max", np.inf)
        rows, price = rows[affordable], price[affordable]
        scores = np.asarray(self._but_price)[rows] + self._term("price", price)
        order = np.argsort(-scores, kind="stable")[: self._config.search.page_size]
        if shuffled := self._random.random() < self._config.search.randomised_share:
            self._random.shuffle(order)

        name = request["id"]
        self.candidates[name], self._pages[name] = rows, (rows[order], price[order])
        self._requests[name] = {
            **{key: request[key] for key in ("id", "guest", "guests", "check_in")},
            **{"time": at, "shuffled": shuffled, "nights": end - first, "lead_days": first},
            **self._centre(request),
            **request["context"],
        }
        shown = zip(self._ids[rows[order]].tolist(), price[order].tolist(), strict=True)
        return {"results": [{"listing": listing, "price": each} for listing, each in shown]}

    def send(self, events: Sequence[Mapping[str, Any]]) -> None:
        for event in events:
            for kind in event.keys() & {"click", "booking"}:
                about = event[kind]
                self._actions[kind][f"{about['search']} {about['listing']}"] = event["time"]

    def rows(self, listings: Mapping[str, Ints]) -> pa.Table:
        """For each of some searches, these listings with the search's values."""
        sizes = [len(rows) for rows in listings.values()]
        requests = pa.Table.from_pylist([self._requests[name] for name in listings])
        requests = requests.take(np.repeat(np.arange(len(sizes)), sizes))
        own = self.snapshot.take(np.concatenate(list(listings.values())))
        return pa.table(_columns_of(requests) | _columns_of(own))

    def log(self) -> pa.Table:
        rows, prices = zip(*self._pages.values(), strict=True)
        columns = _columns_of(self.rows(dict(zip(self._pages, rows, strict=True))))
        keys = pc.binary_join_element_wise(
            columns["id"], columns[self._config.search.columns.listing], " "
        )
        clicked_at, booked_at = (
            pa.array(list(times.values()), pa.string()).take(
                pc.index_in(keys, pa.array(list(times), pa.string()))
            )
            for times in (self._actions["click"], self._actions["booking"])
        )
        return pa.table(
            columns
            | {OWN_PRICE: columns["price"], "price": np.concatenate(prices)}
            | {"position": np.concatenate([np.arange(1, len(page) + 1) for page in rows])}
            | {"clicked": clicked_at.is_valid(), "booked": booked_at.is_valid()}
            | {"clicked_at": clicked_at}
        )

    def _fits(self, request: Mapping[str, Any], first: int, end: int) -> Flags:
        columns = self._columns
        fits = self._nights_taken[end] == self._nights_taken[first]
        fits &= columns[self._config.search.columns.capacity] >= request["guests"]
        if bounds := request.get("bounds"):
            north, east = columns["latitude"], columns["longitude"]
            fits &= (north >= bounds["south"]) & (north <= bounds["north"])
            fits &= (east >= bounds["west"]) & (east <= bounds["east"])
        else:
            fits &= self._having("city", request["city"])
        for room_type in request.get("filters", {}).get("room_type", ()):
            fits &= self._having("room_type", room_type)
        return np.asarray(fits)

    def _having(self, column: str, value: str) -> Flags:
        if (column, value) not in self._matching:
            self._matching[column, value] = self._columns[column] == value
        return self._matching[column, value]

    def _centre(self, request: Mapping[str, Any]) -> dict[str, float]:
        if bounds := request.get("bounds"):
            north = (bounds["north"] + bounds["south"]) / 2
            east = (bounds["east"] + bounds["west"]) / 2
        else:
            north, east = self._city_centres[request["city"]]
        return {"map_latitude": north, "map_longitude": east}

    def _term(self, name: str, values: Floats) -> Floats:
        term = self._config.formula[name]
        values = np.where(np.isnan(values), term.missing, values)
        return np.asarray(term.weight * (np.log1p(values) if term.log else values))

    def _percentages(self, nights: int) -> tuple[Ints, Flags]:
        table, percent = self._table, np.full((len(self._ids), nights), 100)
        row = pc.index_in(pa.array(self._ids), pa.array(table.listings, pa.string()))
        opted = np.asarray(row.is_valid())
        if opted.any():
            passed = (self._today - _EPOCH).days - table.day - 1
            given = np.frombuffer(table.percentages, np.uint8).reshape(-1, table.nights)
            given = given[np.asarray(row.drop_null()), passed : passed + nights]
            percent[opted, : given.shape[1]] = given
        return _running(percent), opted

    def _prices(self, rows: Ints, first: int, end: int) -> Floats:
        own = self._columns["price"][rows]
        if not self._table.listings:
            return np.asarray(own)
        multiplier = (self._percent[end, rows] - self._percent[first, rows]) / (100 * (end - first))
        low, high = self._columns["min_price"][rows], self._columns["max_price"][rows]
        suggested = np.minimum(np.maximum(np.rint(own * multiplier * 100) / 100, low), high)
        return np.asarray(np.where(self._opted[rows], suggested, own))


def _running(by_night: Flags | Ints) -> Ints:
    """By night and listing: the sum over the nights before it."""
    return np.ascontiguousarray(np.pad(by_night.cumsum(axis=1), ((0, 0), (1, 0))).T)


def _columns_of(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns, strict=True))
