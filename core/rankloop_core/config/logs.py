"""The [logs] table."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from rankloop_core.config.columns import EVENT_ROLES, ColumnName, Columns
from rankloop_core.config.section import Section


class Notation(Section):
    """What a file cannot always tell about itself."""

    encoding: Literal["utf-8", "utf-16", "latin-1"] = "utf-8"
    decimal_mark: Literal[".", ","] | None = None
    time_format: str | None = None


USUAL_NOTATION = Notation()


Goal = Literal["booking", "click"]

EVENT_FORMATS = ("events", "metarank", "ubi")


class LogLayout(Notation):
    """How to read the logs, wherever they lie."""

    format: Literal["impressions", "events", "metarank", "ubi"] = "impressions"
    columns: Columns
    goal: Goal | None = None
    """What rankings are to bring about, if it is not plain from the logs."""
    results: ColumnName | None = None
    """In a table with a row for each search, the column that lists its results."""
    actions: dict[str, Literal["click", "booking", "ignore"]] = Field(default_factory=dict)
    """What Metarank's types of interaction, or UBI's names of actions, count as."""
    null: tuple[str, ...] = ()
    drop: tuple[ColumnName, ...] = ()
    shard_rows: PositiveInt = 5_000_000

    @property
    def is_events(self) -> bool:
        """Whether the logs are events, in our format or another, and not a table."""
        return self.format in EVENT_FORMATS

    @property
    def required(self) -> list[str]:
        """The columns that every file of a table must have."""
        return [self.columns.search, self.columns.time, self.columns.listing, *self._own_label()]

    def _own_label(self) -> list[str]:
        return list(filter(None, [self.columns.booked or self.columns.clicked]))

    @model_validator(mode="before")
    @classmethod
    def _roles_of_events(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("format") not in EVENT_FORMATS:
            return values
        if not isinstance(columns := values.get("columns", {}), dict):
            return values
        for role, name in EVENT_ROLES.items():
            if columns.get(role, name) != name:
                raise ValueError(
                    f"events have their own {role}: columns takes only market and price"
                )
        return values | {"columns": columns | EVENT_ROLES}

    @model_validator(mode="after")
    def _settings_fit_the_format(self) -> Self:
        if not (self.columns.booked or self.columns.clicked):
            raise ValueError(
                "name columns.booked or columns.clicked, or add [logs.bookings] or [logs.clicks]"
            )
        if self.goal == "booking" and not self.columns.booked:
            raise ValueError('goal = "booking" needs columns.booked or [logs.bookings]')
        if self.actions and self.format not in ("metarank", "ubi"):
            raise ValueError('actions is for the formats "metarank" and "ubi"')
        if self.results and self.is_events:
            raise ValueError("results is for a table, and not for events")
        return self
