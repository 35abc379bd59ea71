"""Windows and a margin that suit a site's traffic."""

import math
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from rankloop_core.config.gate import GateSettings
from rankloop_core.config.logs import Goal
from rankloop_core.config.recipe import WindowSettings
from rankloop_ingest.guesses.features import Impressions
from rankloop_ingest.guesses.sample import Sample

_USUAL = WindowSettings()
_TRAINING_BOOKINGS = 100_000
_MAX_HOLDOUT_DAYS = 42
_MAX_MARGIN = 0.05
# In simulation, two equally good models differ with a standard error of 0.27 / sqrt(booked
# searches). Four in five such pairs pass at a margin of 2.5 standard errors.
_MARGIN_AT_ONE_BOOKING = 0.67


@dataclass(frozen=True)
class Fit:
    window: WindowSettings
    margin: float
    supported_margin: float
    """The least that the traffic supports. `margin` is that, kept within sensible limits."""


@dataclass(frozen=True)
class Traffic:
    first: date
    last: date
    searches_a_day: float
    bookings_a_day: float
    late_days: int
    goal: Goal = "booking"
    """On a site with clicks alone, those stand for bookings."""
    delay_days: int = 0
    """How long after its search a booking that is joined to it may come."""
    ends_early: bool = False
    """Whether the logs also have the start of the day after `last`."""

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def fit(self) -> Fit:
        wait = max(self.late_days, min(self.delay_days, self.days // 4))
        return fit_window(self.days, self.bookings_a_day, wait, self.goal)

    @property
    def first_run(self) -> date:
        """The logs' last day, or a later one if its run would have no day to train on."""
        window = self.fit.window
        return max(self.last, self.first + timedelta(window.holdout_days + window.label_wait_days))


def traffic_of(sample: Sample, rows: Impressions, goal: Goal, delay_days: int) -> Traffic:
    """The whole site's traffic, scaled up from the sample."""
    starts = np.unique(rows.search, return_index=True)[1]
    time = sample.rows["_rl_time"].to_numpy()[starts]
    day = time.astype("datetime64[D]")
    booked = np.bincount(rows.search, rows.booked) > 0
    # A stray time, years away from the rest, does not say where the logs end.
    low, high = np.quantile(day.astype(np.int64), [0.01, 0.99]).astype(int).astype(day.dtype)
    usual = (day >= low - 30) & (day <= high + 30)
    unfinished = _is_unfinished(time[usual])
    usual &= ~(unfinished & (day == day[usual].max()))
    day, booked = day[usual], booked[usual]
    age = (day.max() - day).astype(np.int64)
    days = sample.share_of_searches * sample.share_of_files * (age.max() + 1)
    late = late_days(age, booked) if goal == "booking" else 0
    searches = float(len(day) / days)
    bookings = searches * float(booked[age >= late].mean())
    return Traffic(
        day.min().item(), day.max().item(), searches, bookings, late, goal, delay_days, unfinished
    )


def _is_unfinished(time: NDArray[np.datetime64]) -> bool:
    """Whether the searches stop hours before the last day ends, and it has too few of them.

    >>> hours = np.arange("2026-03-01", "2026-03-05", 360, "datetime64[s]")
    >>> _is_unfinished(hours), _is_unfinished(hours[:-150])
    (False, True)
    """
    days, counts = np.unique(time.astype("datetime64[D]"), return_counts=True)
    usual = np.median(counts)
    stops = days[-1] + np.timedelta64(1, "D") - time.max() > np.timedelta64(2, "h")
    too_few = counts[-1] < min(0.8 * usual, usual - 3 * np.sqrt(usual))
    return bool(len(days) > 2 and stops and too_few)


def fit_window(days: int, bookings_a_day: float, late_days: int, goal: Goal = "booking") -> Fit:
    """For logs of so many days.

    >>> busy, thin = fit_window(365, 10_000, 0), fit_window(240, 10, 0)
    >>> busy.window.train_days, busy.window.holdout_days, busy.margin
    (30, 7, 0.005)
    >>> thin.window.train_days, thin.window.holdout_days, thin.margin
    (365, 42, 0.033)
    """
    rate, least_margin = max(bookings_a_day, 1e-9), GateSettings().margin
    # Late bookings are hard to see in thin traffic, so the usual wait stays if it costs little.
    wait = max(late_days, _USUAL.label_wait_days if days >= 90 and goal == "booking" else 0)
    weeks = math.ceil((_MARGIN_AT_ONE_BOOKING / least_margin) ** 2 / rate / 7)
    # A search often has several clicks, so fewer days can judge a model of clicks.
    most = (days - wait) // (4 if goal == "booking" else 6)
    holdout = max(1, min(7 * weeks, _MAX_HOLDOUT_DAYS, most))
    train = min(max(math.ceil(_TRAINING_BOOKINGS / rate), _USUAL.train_days), 365)
    margin = round(_MARGIN_AT_ONE_BOOKING / math.sqrt(holdout * rate), 3)
    window = WindowSettings(train_days=train, holdout_days=holdout, label_wait_days=wait)
    return Fit(window, min(max(margin, least_margin), _MAX_MARGIN), margin)


def late_days(age: NDArray[np.int64], booked: NDArray[np.bool_]) -> int:
    """How many of the last days still lack bookings. Each search has its age in days.

    >>> age = np.repeat(np.arange(20), 1000)
    >>> late_days(age, np.arange(20_000) % 1000 < np.where(age < 3, 50, 200))
    3
    """
    reach = min(14, int(age.max()) // 2)
    usual = booked[age >= reach].mean()

    def shortfall(days: NDArray[np.bool_]) -> float:
        """In standard errors, below a rate that is a tenth under the usual."""
        expected = 0.9 * usual * days.sum()
        return float((expected - booked[days].sum()) / math.sqrt(max(expected, 1)))

    for days in range(reach, 0, -1):
        if shortfall(age == days - 1) > 2 and shortfall(age < days) > 3:
            return days
    return 0
