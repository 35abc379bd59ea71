"""The simulated supply: cities, and listings whose true quality the logs only hint at."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

CITIES = np.array(["Lisbon", "Kyoto", "Oaxaca", "Cape Town", "Montréal"])
CITY_SHARES = np.array([0.35, 0.25, 0.1, 0.15, 0.15])
CITY_PRICES = np.array([110.0, 140.0, 60.0, 90.0, 120.0])
ROOM_TYPES = np.array(["entire home", "private room", "shared room"])

_ROOM_SHARES = (0.6, 0.33, 0.07)
_ROOM_PRICES = np.array([1.2, 0.6, 0.3])


@dataclass(frozen=True)
class Listings:
    """One entry a listing, a city's listings together."""

    city: Ints
    room_type: Ints
    capacity: Ints
    amenities: Ints
    distance_km: Floats
    reviews: Ints
    rating: Floats
    """NaN until the first review."""
    price: Floats
    quality: Floats
    """What a stay is really like. It is never logged."""


def make_listings(per_city: int, random: np.random.Generator) -> Listings:
    city = np.repeat(np.arange(len(CITIES)), per_city)
    count = len(city)
    quality = random.normal(size=count)
    room_type = random.choice(len(ROOM_TYPES), count, p=_ROOM_SHARES)
    capacity = np.where(room_type == 0, 2 + random.poisson(2, count), random.integers(1, 3, count))
    distance = random.gamma(2, 1.5, count)
    is_new = random.random(count) < 0.12
    reviews = np.where(is_new, 0, np.ceil(random.lognormal(2.6 + 0.3 * quality, 1.1))).astype(int)
    # A rating is the quality as a few reviewers saw it.
    seen = quality + random.normal(size=count) * 2 / np.sqrt(np.maximum(reviews, 1))
    markup = 0.15 * quality + 0.08 * (capacity - 3) - 0.03 * distance + random.normal(0, 0.3, count)
    return Listings(
        city=city,
        room_type=room_type,
        capacity=capacity,
        amenities=random.poisson(14 * np.exp(0.2 * quality)),
        distance_km=distance.round(2),
        reviews=reviews,
        rating=np.where(is_new, np.nan, np.clip(4.5 + 0.25 * seen, 1, 5).round(2)),
        price=CITY_PRICES[city] * _ROOM_PRICES[room_type] * np.exp(markup),
        quality=quality,
    )
