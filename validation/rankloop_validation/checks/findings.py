"""A failed check, and how failures are put into words."""

import shlex
from collections.abc import Sequence
from datetime import date
from typing import Any, Literal

from pydantic import Field, computed_field, model_validator

from rankloop_core.records import Value
from rankloop_core.records.failures import Repair
from rankloop_core.wording import span

EARLIER_DAYS = 28
"""How many good days from before the window a feature is compared with."""

_LISTED = 8

Check = Literal[
    "schema", "volume", "missing", "range", "smoothness", "category", "labels", "leak", "scores",
    "suite", "rule",
]  # fmt: skip


class Plot(Value):
    """What was measured on each day, and the days that failed."""

    label: str
    days: tuple[date, ...]
    values: tuple[float | None, ...]
    bad: tuple[bool, ...]
    baseline: float | None = None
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
    samples: tuple[str, ...] = ()
    """Some of the values that a suite or a team's rule did not expect."""
    cause: str
    """What was found, in whole sentences."""
    advice: str = ""
    """What to do if it is a fault."""
    acceptable: bool = False
    """Whether it may be a real change, which `accept` then lets through."""
    plot: Plot | None = Field(None, exclude=True, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _from_message(cls, fields: Any) -> Any:
        """The first release stored only the message."""
        if not isinstance(fields, dict):
            return fields
        stored = {name: value for name, value in fields.items() if name != "message"}
        return {"cause": fields.get("message"), **stored}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def message(self) -> str:
        offer = f"If it is real: {self.accept_command}" if self.acceptable else ""
        return " ".join(filter(None, (self.cause, self.advice, offer)))

    @property
    def accept_command(self) -> str:
        """
        >>> Failure(check="range", feature="price", day="2026-03-04", cause="").accept_command
        'rankloop accept --feature price --since 2026-03-04 --reason ...'
        """
        options = self.acceptance.options.items()
        words = [word for name, value in options for word in (f"--{name}", value)]
        return f"rankloop accept {shlex.join(words)} --reason ..."

    @property
    def acceptance(self) -> Repair:
        market = {"market": self.segment} if self.segment else {}
        options = {"feature": str(self.feature), **market, "since": str(self.day)}
        return Repair(command="accept", options=options)

    def of_the_control(self) -> "Failure":
        cause = f"{self.cause} That is in the searches that no model ranked."
        return self.model_copy(update={"cause": cause})

    def covers(self, other: "Failure") -> bool:
        """Whether the other is of some same day, and of no other market."""
        return self.overlaps(other) and self.segment in (None, other.segment)

    def overlaps(self, other: "Failure") -> bool:
        """Whether both are of some same day."""
        if not (self.day and self.last_day and other.day and other.last_day):
            return False
        return self.day <= other.last_day and other.day <= self.last_day


def when(days: Sequence[date]) -> str:
    """
    >>> when([date(2026, 3, 1)]), when([date(2026, 3, 1), date(2026, 3, 2)])
    ('on 2026-03-01', 'from 2026-03-01 to 2026-03-02')
    """
    is_stretch = 0 < (days[-1] - days[0]).days < len(days)
    return f"{'from' if is_stretch else 'on'} {span(days)}"


def repairs_of(failures: Sequence[Failure]) -> list[Repair]:
    """For the failures that are listed: accept each that may be real, or exclude its first day."""
    first = failures[:_LISTED]
    accepts = {str(each.acceptance): each.acceptance for each in first if each.acceptable}
    days = sorted({str(each.day) for each in first if each.day})
    return [*accepts.values(), *(Repair(command="exclude", options={"day": day}) for day in days)]


def listed(failures: Sequence[Failure]) -> str:
    """The first few messages, each on an indented line."""
    lines = [f"  {failure.message}" for failure in failures[:_LISTED]]
    if more := len(failures[_LISTED:]):
        lines.append(f"  And {more} more, which --json lists.")
    return "\n".join(lines)
