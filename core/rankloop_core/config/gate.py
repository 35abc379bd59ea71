"""The [gate] table."""

from pydantic import Field

from rankloop_core.config.columns import ColumnName
from rankloop_core.config.section import Section


class GateSettings(Section):
    margin: float = Field(0.005, ge=0, lt=1)
    eta: float | None = Field(None, ge=0, le=3)
    gone: tuple[ColumnName, ...] = ()
