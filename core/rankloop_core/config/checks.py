"""The [checks] table."""

from pydantic import Field

from rankloop_core.config.columns import ColumnName
from rankloop_core.config.extension import Extension
from rankloop_core.config.section import Location, Section


class CheckSettings(Section):
    ranges: dict[ColumnName, tuple[float, float]] = Field(default_factory=dict)
    volatile: tuple[ColumnName, ...] = ()
    rules: tuple[Extension, ...] = ()
    suites: tuple[Location, ...] = ()
    """A recipe names no location, so a run has these files' content in `Run.suites` instead."""
