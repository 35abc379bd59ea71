"""The [logs] table."""

from typing import Any, Literal

from pydantic import PositiveInt, model_validator

from rankloop_core.config.columns import EVENT_ROLES, ColumnName, Columns
from rankloop_core.config.section import Section


class Notation(Section):
    """What a file cannot always tell about itself."""

    encoding: Literal["utf-8", "utf-16", "latin-1"] = "utf-8"
    decimal_mark: Literal[".", ","] | None = None
    time_format: str | None = None


USUAL_NOTATION = Notation()


class LogLayout(Notation):
    """How to read the logs, wherever they lie."""

    format: Literal["impressions", "events"] = "impressions"
    columns: Columns
    null: tuple[str, ...] = ()
    drop: tuple[ColumnName, ...] = ()
    shard_rows: PositiveInt = 5_000_000

    @model_validator(mode="before")
    @classmethod
    def _roles_of_events(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("format") != "events":
            return values
        if not isinstance(columns := values.get("columns", {}), dict):
            return values
        for role, name in EVENT_ROLES.items():
            if columns.get(role, name) != name:
                raise ValueError(
                    f"events have their own {role}: columns takes only market and price"
                )
        return values | {"columns": columns | EVENT_ROLES}
