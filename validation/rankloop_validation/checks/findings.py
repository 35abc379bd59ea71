"""A failed check, and the wording that the rules share."""

from collections.abc import Iterator
from datetime import date
from typing import Literal

import pandas as pd

from rankloop_core.records import Value

CHANCE = 1e-6
"""How unlikely a day must be to fail. A window is thousands of tests, and must pass when clean."""


class Failure(Value):
    check: Literal["schema", "volume", "missing", "range", "labels"]
    feature: str | None = None
    segment: str | None = None
    day: date | None = None
    """The first day that is affected."""
    message: str


def streaks(days: pd.DataFrame, where: pd.Series) -> Iterator[pd.DataFrame]:
    """Each run of consecutive days for which `where` holds. Thin days are judged together."""
    return (streak for _, streak in days[where].groupby((~where).cumsum()[where]))


def span(days: pd.DataFrame) -> str:
    first, last = days.day.iloc[0], days.day.iloc[-1]
    return f"on {first}" if first == last else f"from {first} to {last}"
