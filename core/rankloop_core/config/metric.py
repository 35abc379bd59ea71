"""The [metric] table: the NDCG that training raises and the gate measures."""

from typing import Annotated

from pydantic import Field, PositiveInt, field_validator

from rankloop_core.config.columns import ColumnName
from rankloop_core.config.section import Section

CLICKED, BOOKED = 1, 5
"""The steps that a partition stores as `_rl_grade`. Those between them are further events'.

They are the usual grades too, and `Metric.ladder` gives the configured grade of each.
"""

_USUAL = {"click": float(CLICKED), "booking": float(BOOKED)}
_MOST_FURTHER = BOOKED - CLICKED - 1


class Metric(Section):
    grades: dict[
        Annotated[str, Field(pattern=r"^[a-z][a-z0-9_.-]*$")], Annotated[float, Field(gt=0, le=16)]
    ] = _USUAL
    cutoff: PositiveInt | None = None
    revenue: ColumnName | None = None

    @field_validator("grades")
    @classmethod
    def _between_click_and_booking(cls, given: dict[str, float]) -> dict[str, float]:
        grades = _USUAL | given
        if len(grades) > len(_USUAL) + _MOST_FURTHER:
            raise ValueError(f"name at most {_MOST_FURTHER} events besides click and booking")
        for name, grade in grades.items():
            if not grades["click"] <= grade <= grades["booking"]:
                raise ValueError(
                    f"{name} is {grade:g}, but grades run from that of click, "
                    f"{grades['click']:g}, up to that of booking, {grades['booking']:g}"
                )
        return grades

    @property
    def further_events(self) -> tuple[str, ...]:
        """Those of the steps above a click, from the lowest."""
        names = self.grades.keys() - _USUAL.keys()
        return tuple(sorted(names, key=lambda name: (self.grades[name], name)))

    @property
    def ladder(self) -> tuple[float, ...]:
        """The grade of each step.

        >>> Metric(grades={"add_to_cart": 3, "booking": 8}).ladder
        (0, 1.0, 3.0, 8.0, 8.0, 8.0)
        """
        names = ("click", *self.further_events, *["booking"] * BOOKED)[:BOOKED]
        return 0, *(self.grades[name] for name in names)


USUAL_METRIC = Metric()
