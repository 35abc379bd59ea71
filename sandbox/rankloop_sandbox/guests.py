"""The simulated demand: guests with tastes of their own, who look at the top results more."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rankloop_sandbox.listings import CITY_PRICES, Floats, Ints, Listings

ETA = 0.8
"""The result at rank r is seen with chance r ** -ETA."""


@dataclass(frozen=True)
class Guests:
    """One entry a guest. None of it is logged."""

    thrift: Floats
    wants_centre: Floats
    wants_privacy: Floats


def make_guests(count: int, random: np.random.Generator) -> Guests:
    return Guests(
        thrift=random.lognormal(0.2, 0.4, count),
        wants_centre=random.lognormal(-0.5, 0.6, count),
        wants_privacy=random.normal(0.6, 0.5, count),
    )


def appeal(
    guests: Guests, listings: Listings, guest: Ints, party: Ints, shown: Ints, price: Floats
) -> Floats:
    """How much each search's guest likes each listing shown, as log odds of a click once seen."""
    guest, party = guest[:, None], party[:, None]
    return np.asarray(
        -1.7
        + 0.6 * listings.quality[shown]
        + 0.12 * np.log1p(listings.reviews[shown])
        - guests.thrift[guest] * np.log(price / CITY_PRICES[listings.city[shown]])
        - guests.wants_centre[guest] * np.log1p(listings.distance_km[shown])
        + guests.wants_privacy[guest] * (1 - listings.room_type[shown])
        - 0.15 * np.maximum(listings.capacity[shown] - party - 1, 0)
    )


def react(
    appeals: Floats, random: np.random.Generator
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Clicks and bookings, on results in the order shown. A guest books one click, or none."""
    searches, results = appeals.shape
    seen = random.random(appeals.shape) < np.arange(1, results + 1) ** -ETA
    clicked = seen & (random.random(appeals.shape) < 1 / (1 + np.exp(-appeals)))
    options = np.column_stack([np.where(clicked, appeals, -np.inf), np.zeros(searches)])
    choice = (options + random.gumbel(size=options.shape)).argmax(axis=1)
    return clicked, choice[:, None] == np.arange(results)
