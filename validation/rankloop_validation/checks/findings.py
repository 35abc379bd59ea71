"""A failed check, and the wording that the rules share."""

import shlex
from collections.abc import Sequence
from datetime import date
from typing import Literal

from pydantic import Field

from rankloop_core.records import Value

EARLIER_DAYS = 28
"""How many sound days from before the window a feature is compared with."""

Check = Literal[
    "schema", "volume", "missing", "range", "smoothness", "category", "labels", "leak", "scores"
]


class Plot(Value):
    """What was measured on each day, and the days that failed."""

    label: str
    days: tuple[date, ...]
    values: tuple[float | None, ...]
    bad: tuple[bool, ...]
    usual: float | None = None
    shapes: dict[str, tuple[float, ...]] = Field(default_factory=dict)
    """Sketches of the feature, by their captions."""


class Failure(Value):
    check: Check
    feature: str | None = None
    segment: str | None = None
    """The market, unless the fault is everywhere."""
    day: date | None = None
    """The first day that is affected."""
    last_day: date | None = None
    size: float | None = None
    """The factor, share or count that the message leads with."""
    message: str
    """The finding and the next step."""
    plot: Plot | None = Field(None, exclude=True, repr=False)

    def overlaps(self, other: "Failure") -> bool:
        if not (self.day and self.last_day and other.day and other.last_day):
            return False
        return self.day <= other.last_day and other.day <= self.last_day


def span(days: Sequence[date]) -> str:
    if len(days) == 1:
        return f"on {days[0]}"
    some = "" if (days[-1] - days[0]).days < len(days) else f"on {len(days)} days "
    return f"{some}from {days[0]} to {days[-1]}"


def how_to_accept(feature: str, market: str | None, since: date) -> str:
    """
    >>> how_to_accept("price", "Cape Town", date(2026, 3, 4))
    "If it is real: rankloop accept --feature price --market 'Cape Town' --since 2026-03-04 --reason ..."
    """  # noqa: E501
    words = ["--feature", feature, *(["--market", market] if market else []), "--since", str(since)]
    return f"If it is real: rankloop accept {shlex.join(words)} --reason ..."


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"
