"""The [model] table."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from rankloop_core.config.section import Section


class ModelSettings(Section):
    kind: Literal["dnn"] = "dnn"
    seed: int = Field(0, ge=0, lt=2**31)
    hidden: tuple[PositiveInt, ...] = (127, 83)
    learning_rate: PositiveFloat = 0.001
    batch_searches: PositiveInt = 200
    max_epochs: PositiveInt = 50
    require_gpu: bool = False
