"""The settings for hosts, experiments and housekeeping. They change no run's outputs."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from rankloop_core.config.columns import ColumnName
from rankloop_core.config.section import Section, holds_password

MAX_LOG_DAYS = 36_500


class ServeSettings(Section):
    poll_seconds: PositiveFloat = 30
    host: str = "127.0.0.1"
    port: int = Field(8080, ge=0, le=65535)
    ship_seconds: PositiveFloat = 900
    idle_seconds: float = Field(620, ge=0.001)
    """Above the idle timeout of common load balancers, which is 60 s to 600 s."""
    redis_timeout_seconds: float = Field(0.05, ge=0.001, le=60)


class SnapshotColumns(Section):
    """Which column of a table of listings plays which role."""

    listing: ColumnName = "listing_id"
    latitude: ColumnName = "latitude"
    longitude: ColumnName = "longitude"
    city: ColumnName = "city"
    capacity: ColumnName = "capacity"
    unavailable: ColumnName = "unavailable"


class SearchSettings(Section):
    columns: SnapshotColumns = SnapshotColumns()
    page_size: int = Field(24, ge=1, le=1000)
    randomised_share: float = Field(0.02, ge=0, le=1)
    explore_share: float = Field(0.05, ge=0, le=1)


class ExperimentSettings(Section):
    after_gate: bool = False
    kind: Literal["ab", "interleave"] = "ab"
    share: float = Field(0.5, gt=0, le=1)
    margin: float = Field(0.02, ge=0, lt=1)
    max_days: PositiveInt = 14

    @model_validator(mode="after")
    def _two_arms(self) -> Self:
        if self.kind == "ab" and self.share == 1:
            raise ValueError("an A/B experiment needs a share below 1, to compare with")
        return self


class RolloutSettings(Section):
    shares: tuple[Annotated[float, Field(gt=0, le=1)], ...] = (0.05, 0.25, 0.8)
    """The steps by which a canary widens. With none, the gate alone decides."""
    holdback: float = Field(0.05, ge=0, le=0.5)
    margin: float = Field(0.02, ge=0, lt=1)
    max_days: PositiveInt = 28

    @model_validator(mode="after")
    def _shares_rise(self) -> Self:
        if list(self.shares) != sorted(set(self.shares)):
            raise ValueError("each of the shares must be greater than the one before")
        return self


class RolloutPolicy(RolloutSettings):
    """What the rollout goes by: [rollout], or else [experiment] where that has `after_gate`."""

    after_gate: bool = False
    kind: Literal["ab", "interleave"] = "interleave"

    @classmethod
    def of(cls, rollout: RolloutSettings, trial: ExperimentSettings) -> Self:
        own = trial.model_dump(exclude={"share"}) | {"shares": (trial.share,)}
        return cls(**rollout.model_dump() | (own if trial.after_gate else {}))


class RetentionSettings(Section):
    days: PositiveInt = 30
    log_days: int | None = Field(None, ge=1, le=MAX_LOG_DAYS)
    """After so many days the logs go too, though the store may have the only copy."""
    rollback_targets: PositiveInt = 5
    pinned: tuple[str, ...] = ()


class MlflowSettings(Section):
    tracking_uri: str | None = None
    """None leaves it to MLFLOW_TRACKING_URI, and "" turns tracking off."""
    experiment: str | None = Field(None, pattern=r"\S")
    model: str | None = Field(None, pattern=r"^[\w. -]+$")
    timeout_seconds: float = Field(30, gt=0, le=3600)

    @field_validator("tracking_uri")
    @classmethod
    def _no_password(cls, uri: str | None) -> str | None:
        if uri and holds_password(uri):
            raise ValueError("must not hold a password. Put it in MLFLOW_TRACKING_PASSWORD")
        return uri
