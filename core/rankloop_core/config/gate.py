"""The [gate] table."""

from pydantic import Field, PositiveFloat

from rankloop_core.config.columns import ColumnName
from rankloop_core.config.extension import Extension
from rankloop_core.config.section import Section


class GateSettings(Section):
    margin: float = Field(0.005, ge=0, lt=1)
    first_margin: float = Field(0, ge=0, lt=1)
    eta: float | None = Field(None, ge=0, le=3)
    gone: tuple[ColumnName, ...] = ()
    slice_margin: float = Field(0.02, ge=0, le=1)
    new_listing_margin: float = Field(0.15, ge=0, le=1)
    new_if_zero: ColumnName | None = None
    price_shift: PositiveFloat = 0.15
    scoring_ratio: float = Field(2, ge=1)
    scoring_ms: PositiveFloat = 50
    guards: tuple[Extension, ...] = ()

    def margin_against(self, baseline: str | None) -> float:
        """A retrain is fresher, which is worth a small doubt. A first model has to be better."""
        return self.margin if baseline == "the live model" else self.first_margin
