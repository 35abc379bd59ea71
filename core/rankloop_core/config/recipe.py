"""The settings that shape a run's outputs. `extract` freezes them into the run record."""

from typing import Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from rankloop_core.config.checks import CheckSettings
from rankloop_core.config.columns import ColumnName, Features, Term, column_key
from rankloop_core.config.gate import GateSettings
from rankloop_core.config.logs import LogLayout
from rankloop_core.config.model import ModelSettings
from rankloop_core.config.section import Section


class WindowSettings(Section):
    train_days: int = Field(30, ge=1, le=3660)
    holdout_days: int = Field(7, ge=1, le=366)
    label_wait_days: int = Field(7, ge=0, le=366)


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
