"""The faults that the checks must catch, each at several sizes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from benchmarks.safety.faults_site import Day
from rankloop_core.records.decisions import SCORES, TRAFFIC
from rankloop_core.rows import Categories

Random = np.random.Generator
Values = NDArray[np.float64]


@dataclass(frozen=True)
class Fault:
    kind: str
    size: str
    features: tuple[str, ...]
    """A failure must name one of these."""
    spoil: Callable[[Day, Random], Day]
    market: str | None = None
    """The same failure must name this."""


def faults() -> Iterator[Fault]:
    yield from _of_prices()
    yield from _of_features()
    yield from _of_traffic_and_labels()
    yield from unit_faults()


def unit_faults() -> Iterator[Fault]:
    """Of a listing's feature, of a row's and of a search's. All three have long tails."""
    for name in ("distance_km", "guest_km", "lead_days"):
        for factor in (1.6, 0.62):
            yield Fault(
                "Another unit", f"{name}, x{factor}", (name,), partial(scaled, name, factor)
            )


def scaled(name: str, factor: float, day: Day, _: Random | None = None) -> Day:
    return day.changed(**{name: day.numbers[name] * factor})


def filled(name: str, share: float, value: float) -> Callable[[Day, Random], Day]:
    return partial(_rewritten, name, share, lambda day: np.full(len(day), float(value)))


def _of_prices() -> Iterator[Fault]:
    price = ("price",)
    for factor, city in ((1.3, "Lisbon"), (0.77, "Kyoto"), (2, "Montréal"), (7, "Oaxaca")):
        spoil = partial(_converted, city, factor)
        yield Fault("Another currency", f"x{factor} in {city}", price, spoil, city)
    for share in (0.02, 0.1):
        monthly = partial(_rewritten, "price", share, lambda day: day.numbers["price"] * 30)
        yield Fault("Monthly prices", _rows(share), price, monthly)
        total = partial(
            _rewritten, "price", share, lambda d: d.numbers["price"] * d.numbers["nights"]
        )
        yield Fault("Total prices", _rows(share), price, total)
    for share in (0.02, 0.2, 1):
        cents = partial(_rewritten, "price", share, lambda day: day.numbers["price"] * 100)
        yield Fault("Cents for dollars", _rows(share), price, cents)


def _of_features() -> Iterator[Fault]:
    for kind, value, cases in (
        ("Stuck", 3, (("nights", 1), ("capacity", 0.5), ("distance_km", 0.1))),
        ("Zeroed", 0, (("reviews", 1), ("amenities", 0.3), ("rating", 0.05))),
        ("Gone missing", np.nan, (("rating", 1), ("guests", 0.5), ("amenities", 0.15))),
        ("Sentinel -1", -1, (("reviews", 0.02), ("rating", 0.2))),
        ("Sentinel 9999", 9999, (("distance_km", 0.02), ("capacity", 0.2))),
    ):
        for name, share in cases:
            yield Fault(kind, f"{name}, {_rows(share)}", (name,), filled(name, share, value))
    for pair in (("amenities", "reviews"), ("guests", "nights"), ("capacity", "distance_km")):
        yield Fault("Swapped features", " and ".join(pair), pair, partial(_swapped, *pair, 1))
    pair = "latitude", "longitude"
    for share in (0.02, 0.2, 1):
        yield Fault("Swapped coordinates", _rows(share), pair, partial(_swapped, *pair, share))
    for name, old in (
        ("room_type", "entire home"),
        ("room_type", "shared room"),
        ("city", "Kyoto"),
    ):
        yield Fault("Renamed category", old, (name,), partial(_renamed, name, old))
    for share in (0.3, 0.6, 1):
        size = f"{share:.0%} of bookings"
        yield Fault("Label given away", size, ("amenities",), partial(_leaking, share))
    for share in (0.01, 0.1, 1):
        skew = partial(_rewritten, "served", share, lambda day: day.numbers["score"] + 0.05)
        yield Fault("Served scores differ", _rows(share), (SCORES,), skew)


def _of_traffic_and_labels() -> Iterator[Fault]:
    for size, hours in (("all", 24), ("until noon", 12), ("until 06:00", 6)):
        yield Fault("Missing day", size, (TRAFFIC,), partial(_begun_at, hours))
    yield Fault("Missing day", "every other search", (TRAFFIC,), _thinned)
    for city in ("Lisbon", "Cape Town", "Oaxaca"):
        yield Fault("Missing market", city, (TRAFFIC,), partial(_without, city), city)
    for share in (0.5, 0.8, 1):
        yield Fault("Lost bookings", f"{share:.0%}", ("booked",), filled("booked", share, 0))
    for size, apart in (("in the same search", 1), ("in another search", 16)):
        yield Fault("Doubled bookings", size, ("booked",), partial(_doubled, apart))


def _rows(share: float) -> str:
    return f"{share:.0%} of rows"


def _rewritten(name: str, share: float, new: Callable[[Day], Values], day: Day, rng: Random) -> Day:
    return day.changed(
        **{name: np.where(rng.random(len(day)) < share, new(day), day.numbers[name])}
    )


def _converted(city: str, factor: float, day: Day, _: Random) -> Day:
    return day.changed(price=day.numbers["price"] * np.where(day.is_in("city", city), factor, 1))


def _swapped(one: str, other: str, share: float, day: Day, random: Random) -> Day:
    rows, a, b = random.random(len(day)) < share, day.numbers[one], day.numbers[other]
    return day.changed(**{one: np.where(rows, b, a), other: np.where(rows, a, b)})


def _renamed(name: str, old: str, day: Day, _: Random) -> Day:
    column = day.texts[name]
    names = [each.upper() if each == old else each for each in column.names]
    return replace(day, texts=day.texts | {name: Categories(names, column.codes)})


def _leaking(share: float, day: Day, random: Random) -> Day:
    """The booked row gets its search's highest value and one more, so nothing is out of range."""
    values, search = day.numbers["amenities"], day.numbers["search"].astype(int)
    highest = np.zeros(search.max() + 1)
    np.maximum.at(highest, search, values)
    rows = (day.numbers["booked"] > 0) & (random.random(len(day)) < share)
    return day.changed(amenities=np.where(rows, highest[search] + 1, values))


def _begun_at(hour: int, day: Day, _: Random) -> Day:
    return day.where(day.numbers["hour"] >= hour)


def _thinned(day: Day, _: Random) -> Day:
    return day.where(day.numbers["search"] % 2 == 0)


def _without(city: str, day: Day, _: Random) -> Day:
    return day.where(~day.is_in("city", city))


def _doubled(rows_apart: int, day: Day, _: Random) -> Day:
    booked = day.numbers["booked"]
    return day.changed(booked=np.maximum(booked, np.roll(booked, rows_apart + 2)))
