"""How demand moves with the year, the week and the hour. Each factor has a mean of 1."""

from datetime import date

import numpy as np

from rankloop_sandbox.cities import Cities, Floats

_MID_JULY = 196
_SWING = 0.25
_WEEKDAYS = (1.12, 1.08, 1.02, 0.97, 0.88, 0.85, 1.08)


def season(cities: Cities, day: date) -> Floats:
    """For each city. The peak is in its hemisphere's summer."""
    summer = np.cos(2 * np.pi * (day.timetuple().tm_yday - _MID_JULY) / 365)
    return np.asarray(1 + _SWING * summer * np.where(cities.latitude < 0, -1, 1))


def rhythm(day: date, hour: int) -> float:
    """Busiest on Mondays, and at 19:00 UTC."""
    return _WEEKDAYS[day.weekday()] * float(1 + 0.5 * np.cos(2 * np.pi * (hour - 19) / 24))
