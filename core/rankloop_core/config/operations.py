"""The settings for hosts and housekeeping. They change no run's outputs."""

from pydantic import Field, PositiveFloat, PositiveInt

from rankloop_core.config.section import Section


class ServeSettings(Section):
    poll_seconds: PositiveFloat = 30
    host: str = "127.0.0.1"
    port: int = Field(8080, ge=0, le=65535)


class RetentionSettings(Section):
    days: PositiveInt = 30
    rollback_targets: PositiveInt = 5
    pinned: tuple[str, ...] = ()
