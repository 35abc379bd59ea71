"""The settings that shape a run's outputs. `extract` freezes them into the run record."""

from collections.abc import Container
from typing import Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from rankloop_core.config.checks import CheckSettings
from rankloop_core.config.columns import (
    ENGINE_INPUTS,
    ENGINE_RANK,
    EVENT_TIME,
    NEIGHBOURHOOD,
    ColumnName,
    Features,
    Term,
    column_key,
)
from rankloop_core.config.gate import GateSettings
from rankloop_core.config.logs import Goal, LogLayout
from rankloop_core.config.metric import BOOKED, CLICKED, Metric
from rankloop_core.config.model import ModelSettings
from rankloop_core.config.section import Section
from rankloop_core.config.signals import SignalSettings

_LEAST_TRAIN_DAYS = 3


class WindowSettings(Section):
    train_days: int = Field(30, ge=1, le=3660)
    holdout_days: int = Field(7, ge=1, le=366)
    label_wait_days: int = Field(7, ge=0, le=366)

    @classmethod
    def for_history(cls, days: int) -> Self:
        """The defaults, or for fewer days of logs than they span, the same proportions of those.

        The holdout is rounded and the wait rounded down, so that they grow on different days and
        the last training day never moves back.

        >>> sizes = map(WindowSettings.for_history, (3, 4, 7, 10, 24, 44, 99))
        >>> [(each.holdout_days, each.label_wait_days) for each in sizes]
        [(1, 2), (1, 0), (1, 1), (2, 1), (4, 3), (7, 7), (7, 7)]
        """
        if days <= _LEAST_TRAIN_DAYS:
            return cls(holdout_days=1, label_wait_days=_LEAST_TRAIN_DAYS - 1)  # none is trained on
        full = cls()
        span = full.train_days + full.holdout_days + full.label_wait_days
        return cls(
            holdout_days=round(full.holdout_days * min(days, span) / span),
            label_wait_days=full.label_wait_days * min(days, span) // span,
        )


class Recipe(Section):
    logs: LogLayout
    features: Features
    window: WindowSettings = WindowSettings()
    metric: Metric = Metric()
    checks: CheckSettings = CheckSettings()
    model: ModelSettings = ModelSettings()
    gate: GateSettings = GateSettings()
    signals: SignalSettings = SignalSettings()
    formula: dict[ColumnName, Term] = Field(default_factory=dict)

    @property
    def goal(self) -> Goal:
        """What rankings are to bring about. Read it from a run, since `extract` may settle it."""
        return self.logs.goal or ("booking" if self.logs.columns.booked else "click")

    @property
    def goal_column(self) -> str:
        """The column that says whether an impression reached the goal."""
        roles = self.logs.columns
        return (roles.clicked if self.goal == "click" else None) or roles.booked or ""

    @property
    def goal_grade(self) -> int:
        """The least grade of an impression that reached the goal."""
        return BOOKED if self.goal == "booking" else CLICKED

    def with_goal(self, goal: Goal | None) -> Self:
        """With this goal, unless the config states one."""
        logs = self.logs.model_copy(update={"goal": self.logs.goal or goal})
        return self.model_copy(update={"logs": logs})

    @property
    def model_features(self) -> Features:
        """What the model takes: the features, the engine's inputs, and maybe the listing's id."""
        features, ids = self.features, [self.logs.columns.listing] * self.model.listing_ids
        numeric = tuple(dict.fromkeys([*features.numeric, *self.engine_inputs]))
        categorical = tuple(dict.fromkeys([*features.categorical, *ids]))
        return features.model_copy(update={"numeric": numeric, "categorical": categorical})

    @property
    def engine_inputs(self) -> tuple[str, ...]:
        """Those that a linear model takes, for the kind to learn the rest. That needs log odds."""
        model, features = self.model, self.features
        squared = model.loss == "squared" or (model.kind == "simple" and not model.loss)
        others = {*features.names, *features.derived} - set(ENGINE_INPUTS)
        if squared or model.kind == "formula" or not others:
            return ()
        return model.engine_inputs or ()

    def with_engine_inputs(self, columns: Container[str]) -> Self:
        """For logs with these columns, unless the config has made its own choice."""
        free = [name for name in ENGINE_INPUTS if name in columns and not self._is_taken(name)]
        if self.model.engine_inputs is not None or ENGINE_RANK not in free:
            return self
        logged = {"engine_inputs": tuple(free)}
        return self.model_copy(update={"model": self.model.model_copy(update=logged)})

    def _is_taken(self, name: str) -> bool:
        """Whether the config has this column as anything but a plain numeric feature."""
        features, roles = self.features, self.logs.columns
        plain = name in features.numeric and name not in features.static
        named = (*features.names, roles.position, roles.score)
        return not plain and name in map(column_key, filter(None, named))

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
        features |= set(map(column_key, self.features.times)) - {EVENT_TIME}  # hosts supply that
        if self.logs.is_events:
            for name in sorted(key for key in features if key.startswith("event.")):
                raise ValueError(
                    f'"{name}" is logged after a search is ranked, so it is no feature'
                )
        for role in ("booked", "clicked", "position", "score"):
            if (name := getattr(columns, role)) and column_key(name) in features:
                raise ValueError(
                    f'"{name}" is logs.columns.{role}, which is unknown when a search is ranked. '
                    "Take it out of [features]"
                )
        further = set(map(column_key, self.metric.further_events))
        keys = set(map(column_key, self.signals.logged_columns(self.logs, self.features)))
        for name in sorted(further & (features | keys)):
            raise ValueError(
                f'"{name}" is in metric.grades, so it is unknown when a search is ranked. Take it '
                "out of [features]"
            )
        needed = filter(None, (*columns.named, self.metric.revenue))
        for name in self.logs.drop:
            if column_key(name) in features | further | set(map(column_key, needed)):
                raise ValueError(f'"{name}" is in logs.drop, but a feature or a role needs it')
        for name, (low, high) in self.checks.ranges.items():
            if name not in self.features.inputs.numeric or low > high:
                raise ValueError(f"checks.ranges.{name} must be a numeric feature's [low, high]")
        self.signals.require_columns(self.logs, self.features)
        return self

    @model_validator(mode="after")
    def _no_time_of_a_click(self) -> Self:
        clicked = self.signals.history.click_time
        if clicked and column_key(clicked) in map(column_key, self.features.times):
            raise ValueError(f'"{clicked}" is unknown when a search is ranked, so it is no feature')
        return self

    @model_validator(mode="after")
    def _model_has_what_it_needs(self) -> Self:
        model, events = self.model, self.logs.is_events
        if model.kind == "formula" and not self.formula:
            raise ValueError('model.kind = "formula" needs a [formula] table')
        if model.position and not self.logs.columns.position:
            raise ValueError("model.position needs logs.columns.position")
        if events and model.listing_ids:
            raise ValueError("model.listing_ids needs an impression table, not events")
        if model.engine_inputs and ENGINE_RANK not in model.engine_inputs:
            raise ValueError(f'model.engine_inputs must be empty, or have "{ENGINE_RANK}"')
        for name in filter(self._is_taken, model.engine_inputs or ()):
            raise ValueError(f'"{name}" is in model.engine_inputs, so it can have no other use')
        self._require_features_of_options()
        return self

    def _require_features_of_options(self) -> None:
        features, cold, variety = self.features, self.model.cold_start, self.model.variety
        if variety and variety.feature not in features.categorical:
            raise ValueError(f'model.variety.feature "{variety.feature}" is no categorical feature')
        if cold is None:
            return
        for name in filter(None, (cold.count, cold.like, *cold.features)):
            if name not in features.numeric:
                raise ValueError(f'"{name}" is in model.cold_start, but is no numeric feature')
        if len(set(cold.features)) < len(cold.features):
            raise ValueError("model.cold_start.features lists a feature twice")
        if cold.near not in (*features.categorical, features.location and NEIGHBOURHOOD):
            raise ValueError(
                "model.cold_start.near must be a categorical feature, unless [features.location] "
                "gives the neighbourhood"
            )
