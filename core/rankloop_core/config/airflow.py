"""The settings for the DAGs. They change no run's outputs."""

from datetime import date
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from rankloop_core.config.section import Location, Section

Text = Annotated[str, Field(pattern=r"\S")]
Span = Annotated[float, Field(gt=0, le=10_000)]


class WaitSettings(Section):
    """When a day's logs count as complete, and how long the DAG waits for them and for hosts."""

    marker: Text | None = None
    quiet_minutes: NonNegativeFloat = Field(30, le=1440)
    settle_hours: NonNegativeFloat = Field(3, le=24)
    logs_deadline_hours: float = Field(6, gt=0, le=24)
    hosts_deadline_minutes: Span = 15
    poll_seconds: Span = 60

    @field_validator("marker")
    @classmethod
    def _one_name_a_day(cls, marker: str | None) -> str | None:
        if marker is None:
            return None
        try:
            first, second = (marker.format(day=date(2026, 3, day)) for day in (1, 2))
        except (AttributeError, LookupError, TypeError, ValueError):
            first = second = marker
        if first == second or first.startswith(("/", "s3://")) or ".." in first.split("/"):
            raise ValueError('must be a name below the logs\' folder with {day}, as "_done/{day}"')
        return marker


class TrainSettings(Section):
    queue: Text | None = None
    pool: Text | None = None
    executor: Text | None = None
    executor_config: dict[str, Any] | None = None


class ImageSettings(Section):
    image: Text
    train_image: Text | None = None


class PodSettings(ImageSettings):
    gpus: NonNegativeInt | None = None
    namespace: Text | None = None
    connection: Text = "kubernetes_default"
    template: Location | None = None
    train_template: Location | None = None
    start_minutes: Span = 15


class ContainerSettings(ImageSettings):
    gpu: bool = False
    docker_url: Text | None = None
    registry_connection: Text | None = None
    network: Text | None = None
    user: Text | None = None


class WatchSettings(Section):
    max_age_days: PositiveInt = 7
    stalled_days: PositiveInt = 3
    min_hosts: NonNegativeInt = 0


class NotifierSettings(Section):
    use: str = Field(pattern=r"^\w+(\.\w+)+$")
    arguments: dict[str, Any] = Field(default_factory=dict)


class AirflowSettings(Section):
    scheduled: bool = True
    workers: int = Field(4, ge=1, le=1024)
    retries: int = Field(2, ge=0, le=100)
    retry_seconds: Span = 60
    timeout_hours: Span = 12
    command: tuple[Text, ...] | None = Field(None, min_length=1)
    connection: Text | None = None
    database_connection: Text | None = None
    approval: bool = False
    approval_hours: Span = 20
    notifiers: tuple[NotifierSettings, ...] = ()
    wait: WaitSettings = WaitSettings()
    train: TrainSettings = TrainSettings()
    container: ContainerSettings | None = None
    pod: PodSettings | None = None
    executor_config: dict[str, Any] | None = None
    watch: WatchSettings = WatchSettings()

    @model_validator(mode="after")
    def _one_place_to_run(self) -> Self:
        if self.container and self.pod:
            raise ValueError("set either [airflow.container] or [airflow.pod], not both")
        return self
