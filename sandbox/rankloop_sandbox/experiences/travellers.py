"""Travellers who look for things to do on the days of a trip, and what they like."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from rankloop_sandbox.cities import CITIES, Floats, Ints, km_between
from rankloop_sandbox.experiences.activities import (
    CATEGORIES,
    LANGUAGE_SHARES,
    LANGUAGES,
    SLOTS,
    USUAL_PRICE,
    Activities,
    near_centre,
)
from rankloop_sandbox.guests import parties

_WITH_A_HOME_SHARE = 0.7
_MAX_LEAD_DAYS = 50
_MORNING, _EVENING = 0, 2


@dataclass(frozen=True)
class Traveller:
    guest: str
    city: int
    party: int
    language: int
    arrival: int
    nights: int
    latitude: float
    longitude: float
    """Where they stay. The marketplace knows that, and the dates, only if it has their booking."""
    has_home: bool
    thrift: float
    likes_category: Floats
    likes_slot: Floats


@dataclass(frozen=True)
class Outing:
    """One day of a trip that a traveller wants to fill."""

    traveller: Traveller
    day: int
    bar: float
    """The appeal of booking nothing."""


def make_travellers(
    names: list[str], today: date, by_language: Floats, random: np.random.Generator
) -> list[Traveller]:
    """`by_language` is the taste for each category that the speakers of a language share."""
    count = len(names)
    city = random.choice(len(CITIES.name), count, p=CITIES.share)
    language = random.choice(len(LANGUAGES), count, p=LANGUAGE_SHARES)
    numbers = (
        city,
        parties(count, random),
        language,
        today.toordinal() + 1 + random.geometric(1 / 14, count) % _MAX_LEAD_DAYS,
        random.integers(2, 8, count),
        *near_centre(city, random),
        random.random(count) < _WITH_A_HOME_SHARE,
        random.lognormal(-0.3, 0.4, count),
    )
    tastes = (
        by_language[language] + random.normal(0, 0.7, (count, len(CATEGORIES))),
        random.normal(0, 0.5, (count, len(SLOTS))),
    )
    rows = zip(names, *(column.tolist() for column in numbers), *tastes, strict=True)
    return [Traveller(*row) for row in rows]


def appeal(outing: Outing, offer: Activities, shown: Ints) -> Floats:
    """As log odds of a click once seen."""
    who, slot = outing.traveller, offer.slot[shown]
    km = km_between(offer.latitude[shown], offer.longitude[shown], who.latitude, who.longitude)
    in_transit = (outing.day == who.arrival) & (slot == _MORNING)
    in_transit |= (outing.day == who.arrival + who.nights) & (slot == _EVENING)
    return np.asarray(
        -1.5
        + 0.5 * offer.quality[shown]
        + 0.1 * np.log1p(offer.reviews[shown])
        # The bill is for the whole party.
        - who.thrift * np.sqrt(who.party / 2) * np.log(offer.price[shown] / USUAL_PRICE)
        + who.likes_category[offer.category[shown]]
        + who.likes_slot[slot]
        - 0.5 * np.log1p(km)
        - 1.5 * in_transit
        + 0.6 * (offer.language[shown] == who.language)
    )


def search_for(outing: Outing) -> dict[str, Any]:
    """The body of a `POST /search`. To the host, a day is a stay of one night."""
    who = outing.traveller
    trip = {
        "home_latitude": who.latitude,
        "home_longitude": who.longitude,
        "days_since_arrival": outing.day - who.arrival,
        "days_to_departure": who.arrival + who.nights - outing.day,
    }
    return {
        "guest": who.guest,
        "city": str(CITIES.name[who.city]),
        "check_in": str(date.fromordinal(outing.day)),
        "check_out": str(date.fromordinal(outing.day + 1)),
        "guests": who.party,
        "context": {
            "browser_language": str(LANGUAGES[who.language]),
            **(trip if who.has_home else dict.fromkeys(trip)),
        },
    }
