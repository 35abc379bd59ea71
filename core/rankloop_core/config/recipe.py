"""The settings that shape a run's outputs. `extract` freezes them into the run record."""

from typing import Any, Literal, Self

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rankloop_core.config.columns import (
    EVENT_ROLES,
    ColumnName,
    Columns,
    Features,
    Term,
    column_key,
)
from rankloop_core.config.section import Section


class LogLayout(Section):
    """How to read the logs, wherever they lie."""

    format: Literal["impressions", "events"] = "impressions"
    columns: Columns
    null: tuple[str, ...] = ()
    drop: tuple[ColumnName, ...] = ()
    time_format: str | None = None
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


class WindowSettings(Section):
    train_days: int = Field(30, ge=1, le=3660)
    holdout_days: int = Field(7, ge=1, le=366)
    label_wait_days: int = Field(7, ge=0, le=366)


class CheckSettings(Section):
    ranges: dict[ColumnName, tuple[float, float]] = Field(default_factory=dict)


class ModelSettings(Section):
    kind: Literal["dnn"] = "dnn"
    seed: int = Field(0, ge=0, lt=2**31)
    hidden: tuple[PositiveInt, ...] = (127, 83)
    learning_rate: PositiveFloat = 0.001
    batch_searches: PositiveInt = 200
    max_epochs: PositiveInt = 50
    require_gpu: bool = False


class GateSettings(Section):
    margin: float = Field(0.005, ge=0, lt=1)
    eta: float | None = Field(None, ge=0, le=3)
    gone: tuple[ColumnName, ...] = ()


class Recipe(Section):
    logs: LogLayout
    features: Features
    window: WindowSettings = WindowSettings()
    checks: CheckSettings = CheckSettings()
    model: ModelSettings = ModelSettings()
    gate: GateSettings = GateSettings()
    formula: dict[ColumnName, Term] = Field(default_factory=dict)

    @field_validator("features")
    @classmethod
    def _map_centre_of_events(cls, features: Features, info: ValidationInfo) -> Features:
        location, logs = features.location, info.data.get("logs")
        if not location or location.centre_latitude or not logs or logs.format != "events":
            return features
        centre = {"centre_latitude": "map_latitude", "centre_longitude": "map_longitude"}
        return features.model_copy(update={"location": location.model_copy(update=centre)})

    @model_validator(mode="after")
    def _columns_fit_their_roles(self) -> Self:
        columns = self.logs.columns
        features = {column_key(name) for name in (*self.features.inputs.names, *self.formula)}
        if self.logs.format == "events":
            for name in sorted(key for key in features if key.startswith("event.")):
                raise ValueError(
                    f'"{name}" is logged after a search is ranked, so it is no feature'
                )
        for role in ("booked", "clicked", "position"):
            if (name := getattr(columns, role)) and column_key(name) in features:
                raise ValueError(
                    f'"{name}" is logs.columns.{role}, which is unknown when a search is ranked. '
                    "Take it out of [features]"
                )
        for name in self.logs.drop:
            if column_key(name) in features | set(map(column_key, columns.named)):
                raise ValueError(f'"{name}" is in logs.drop, but a feature or a role needs it')
        for name, (low, high) in self.checks.ranges.items():
            if name not in self.features.inputs.numeric or low > high:
                raise ValueError(f"checks.ranges.{name} must be a numeric feature's [low, high]")
        return self
