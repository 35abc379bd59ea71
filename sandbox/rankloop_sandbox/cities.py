"""Cities, and distances within one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Texts = NDArray[np.str_]

KM_A_DEGREE = 111.2


@dataclass(frozen=True)
class Cities:
    """One entry a city."""

    name: Texts
    share: Floats
    """Of all searches."""
    usual_price: Floats
    """Guests judge a price against this, so the currency does not matter to them."""
    latitude: Floats
    longitude: Floats


CITIES = Cities(
    name=np.array(["Lisbon", "Kyoto", "Oaxaca", "Cape Town", "Montréal"]),
    share=np.array([0.35, 0.25, 0.1, 0.15, 0.15]),
    usual_price=np.array([110.0, 140.0, 60.0, 90.0, 120.0]),
    latitude=np.array([38.722, 35.012, 17.062, -33.925, 45.509]),
    longitude=np.array([-9.139, 135.768, -96.725, 18.424, -73.567]),
)


def km_a_degree_east(latitude: ArrayLike) -> Floats:
    return np.asarray(KM_A_DEGREE * np.cos(np.radians(latitude)))


def km_between(
    latitude: Floats, longitude: Floats, from_latitude: ArrayLike, from_longitude: ArrayLike
) -> Floats:
    """As on a flat map, which is near enough within a city."""
    north = (latitude - np.asarray(from_latitude)) * KM_A_DEGREE
    east = (longitude - np.asarray(from_longitude)) * km_a_degree_east(from_latitude)
    return np.asarray(np.hypot(north, east))
