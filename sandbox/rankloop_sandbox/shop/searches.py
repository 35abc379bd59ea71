"""A shop's searches: the engine's candidates, what is sent about them, and what guests think."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankloop_sandbox.cities import Flags, Floats, Ints
from rankloop_sandbox.shop.browsing import Browsing
from rankloop_sandbox.shop.catalog import BRANDS, DEPARTMENTS, PRODUCTS_A_DEPARTMENT, Catalog
from rankloop_sandbox.shop.worlds import Weights, World

CANDIDATES = 200
PAGE_SIZE = 20
GUESTS = 30_000
"""For each 1,500 searches a day."""

# The log odds of a booking, once a wanted result is open. Photos bring clicks that come to nothing.
_BUYING = {"base": -2.7, "match": 0.1, "fit": 0.15, "quality": 0.2, "looks": -0.25}
# So much of their taste for price and delivery do guests bring to that choice again.
_SECOND_THOUGHTS = 0.4


@dataclass(frozen=True)
class Guests:
    """One entry a guest. Only the device is sent."""

    activity: Floats
    """The share of all searches that are this guest's."""
    on_phone: Flags
    thrift: Floats
    haste: Floats


def make_guests(count: int, random: np.random.Generator) -> Guests:
    activity, on_phone = random.lognormal(0, 1.3, count), random.random(count) < 0.6
    thrift, haste = random.lognormal(-0.08, 0.4, (2, count))
    return Guests(activity / activity.sum(), on_phone, thrift, haste * np.where(on_phone, 1.2, 0.7))


@dataclass(frozen=True)
class Searches:
    """One row a search, and one column a candidate, in the engine's order.

    A *page* is a row of column numbers, so the engine's own is 0 to 19.
    """

    guest: Ints
    context: dict[str, NDArray[np.str_]]
    product: Ints
    match: Floats
    """How well the product's text matches the query."""
    engine_score: Floats | None
    catalog: Catalog
    wants: Floats
    buys: Floats
    browsing: Browsing

    def __len__(self) -> int:
        return len(self.guest)

    @property
    def engine_pages(self) -> Ints:
        return np.tile(np.arange(PAGE_SIZE), (len(self), 1))

    def values(self) -> dict[str, NDArray[Any]]:
        """All that the shop sends about each candidate, but for the engine's order and score."""
        own = {name: each[self.product] for name, each in product_values(self.catalog).items()}
        return own | {"match": self.match}

    def expected_bookings(self, pages: Ints) -> Floats:
        """Each search's exact chance of a booking."""
        return np.asarray(self.browsing.expected(*self._on(pages))[1].sum(axis=1))

    def gain(self, pages: Ints) -> float:
        """In true expected bookings, over the engine's own pages."""
        ours, its = (self.expected_bookings(each).sum() for each in (pages, self.engine_pages))
        return float(ours / its - 1)

    def expected_clicks(self, pages: Ints) -> Floats:
        return np.asarray(self.browsing.expected(*self._on(pages))[0].sum(axis=1))

    def react(self, pages: Ints, random: np.random.Generator) -> tuple[Flags, Flags]:
        """Which places of the pages are clicked, and which are booked."""
        return self.browsing.react(*self._on(pages), random)

    def _on(self, pages: Ints) -> tuple[Floats, Floats]:
        return np.take_along_axis(self.wants, pages, 1), np.take_along_axis(self.buys, pages, 1)


def pages_by(scores: Floats) -> Ints:
    """The pages of a ranker that shows the highest score first. Ties keep the engine's order."""
    return np.argsort(-scores, axis=1, kind="stable")[:, :PAGE_SIZE]


def product_values(catalog: Catalog) -> dict[str, NDArray[Any]]:
    numbers = ("price", "rating", "reviews", "delivery_days", "photos")
    return {name: vars(catalog)[name] for name in numbers} | {
        "brand": np.array(BRANDS)[catalog.brand]
    }


def make_searches(
    world: World,
    tastes: Weights,
    catalog: Catalog,
    guests: Guests,
    count: int,
    random: np.random.Generator,
) -> Searches:
    """Each is in one department, a third of whose products match."""
    guest = random.choice(len(guests.activity), count, p=guests.activity)
    demand = 1 / np.sqrt(1 + np.arange(len(DEPARTMENTS)))
    department = random.choice(len(DEPARTMENTS), count, p=demand / demand.sum())
    drawn = random.random((count, PRODUCTS_A_DEPARTMENT), np.float32).argpartition(CANDIDATES)
    product = drawn[:, :CANDIDATES] + PRODUCTS_A_DEPARTMENT * department[:, None]

    known = terms(catalog, product, random)
    felt = known | {
        "cheapness": known["cheapness"] * guests.thrift[guest, None],
        "speed": known["speed"] * guests.haste[guest, None],
    }
    buying = _BUYING | {name: _SECOND_THOUGHTS * tastes[name] for name in ("cheapness", "speed")}
    score = _weighted(world.engine, known)
    order = np.argsort(-score, axis=1)

    def ranked(values: NDArray[Any]) -> NDArray[Any]:
        return np.take_along_axis(values, order, 1)

    return Searches(
        guest=guest,
        context={
            "department": np.array(DEPARTMENTS)[department],
            "device": np.where(guests.on_phone[guest], "phone", "computer"),
        },
        product=ranked(product),
        match=ranked(known["match"]),
        engine_score=ranked(score).round(3) if world.sends_score else None,
        catalog=catalog,
        wants=ranked(1 / (1 + np.exp(-_weighted(tastes, felt)))),
        buys=ranked(1 / (1 + np.exp(-_weighted(buying, felt)))),
        browsing=world.browsing,
    )


def terms(catalog: Catalog, product: Ints, random: np.random.Generator) -> dict[str, Floats]:
    """What guests and engines go by. All but the flags have a standard deviation of about 1.

    `fit` is how well a product suits the search in ways that no value tells, `whim` is the guest's
    own liking, and `error` is the engine's.
    """
    of_products = {
        "base": np.ones(len(catalog.price)),
        "quality": catalog.quality,
        "popularity": (np.log1p(catalog.reviews) - 2.6) / 1.4,
        "cheapness": np.log(catalog.usual_price / catalog.price) / 0.45,
        "speed": (3.5 - catalog.delivery_days) / 1.6,
        "premium": (catalog.brand - 0.8) / 0.75,
        "looks": (np.log(catalog.photos) - 1.5) / 0.45,
        "spare_part": catalog.spare_part * 1.0,
    }
    match, fit, whim, error = random.normal(size=(4, *product.shape))
    drawn = {"match": match.round(2), "fit": fit, "whim": whim, "error": error}
    return {name: values[product] for name, values in of_products.items()} | drawn


def _weighted(weights: Weights, values: dict[str, Floats]) -> Floats:
    return np.asarray(sum(weight * values[name] for name, weight in weights.items()))
