"""The settings that shape a run's outputs. `extract` freezes them into the run record."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from rankloop_core.config.section import Section

ColumnName = Annotated[str, Field(pattern=r"\S")]


def column_key(name: str) -> str:
    """What two spellings of one column's name have in common.

    >>> column_key(" Search ID") == column_key("search_id")
    True
    """
    return re.sub(r"\s+", "_", name.strip()).lower()


class Columns(Section):
    """Which column of the logs plays which role."""

    search: ColumnName
    time: ColumnName
    listing: ColumnName
    booked: ColumnName
    clicked: ColumnName | None = None
    position: ColumnName | None = None
    guest: ColumnName | None = None
    randomised: ColumnName | None = None
    market: ColumnName | None = None
    price: ColumnName | None = None

    @property
    def required(self) -> list[str]:
        return [self.search, self.time, self.listing, self.booked]

    @property
    def named(self) -> list[str]:
        return [name for name in self.model_dump().values() if name]


class LogLayout(Section):
    """How to read the logs, wherever they lie."""

    format: Literal["impressions"] = "impressions"
    columns: Columns
    null: tuple[str, ...] = ()
    drop: tuple[ColumnName, ...] = ()
    time_format: str | None = None
    shard_rows: PositiveInt = 5_000_000


class Features(Section):
    numeric: tuple[ColumnName, ...] = ()
    categorical: tuple[ColumnName, ...] = ()
    static: tuple[ColumnName, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.numeric + self.categorical

    def only(self, *, static: bool) -> "Features":
        """The static features, or the others. Either may be none."""
        return Features.model_construct(
            numeric=tuple(name for name in self.numeric if (name in self.static) == static),
            categorical=tuple(name for name in self.categorical if (name in self.static) == static),
        )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        keys = [column_key(name) for name in self.names]
        if not keys:
            raise ValueError("name at least one numeric or categorical feature")
        for name in self.names:
            if keys.count(column_key(name)) > 1:
                raise ValueError(f'"{name}" is listed twice')
        for name in self.static:
            if name not in self.names:
                raise ValueError(f'"{name}" is static, but neither numeric nor categorical')
        return self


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


class Recipe(Section):
    logs: LogLayout
    features: Features
    window: WindowSettings = WindowSettings()
    checks: CheckSettings = CheckSettings()
    model: ModelSettings = ModelSettings()
    gate: GateSettings = GateSettings()

    @model_validator(mode="after")
    def _columns_fit_their_roles(self) -> Self:
        columns = self.logs.columns
        features = {column_key(name) for name in self.features.names}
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
            if name not in self.features.numeric or low > high:
                raise ValueError(f"checks.ranges.{name} must be a numeric feature's [low, high]")
        return self
