"""The [checks] table."""

from pydantic import Field

from rankloop_core.config.columns import ColumnName
from rankloop_core.config.section import Section


class CheckSettings(Section):
    ranges: dict[ColumnName, tuple[float, float]] = Field(default_factory=dict)
    volatile: tuple[ColumnName, ...] = ()
