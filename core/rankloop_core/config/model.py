"""The [model] table. A setting that is None takes the default of the model's kind."""

import importlib.util
import pkgutil
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from rankloop_core.config.columns import NEIGHBOURHOOD, ColumnName
from rankloop_core.config.extension import Extension, own_or_extension
from rankloop_core.config.section import Section


def _own_kinds() -> tuple[str, ...]:
    """The modules in rankloop_model/kinds, which are listed and not imported."""
    package = importlib.util.find_spec("rankloop_model")
    folders = [f"{each}/kinds" for each in (package and package.submodule_search_locations) or ()]
    return "formula", *(module.name for module in pkgutil.iter_modules(folders))


KINDS = _own_kinds()
Kind = Annotated[str, own_or_extension(*KINDS)]
Loss = Annotated[str, own_or_extension("squared", "lambdarank", "softmax")]

_OF_NETWORKS = (
    "network",
    "hidden",
    "dropout",
    "long_views",
    "pieces",
    "weight_decay",
    "embedding_spread",
    "warm_start",
)
_UNFIT: dict[Kind, tuple[str, ...]] = {
    "formula": (*_OF_NETWORKS, "loss", "members", "position", "cold_start", "variety",
                "listing_ids", "raw_inputs", "label_weight", "enough_bookings"),
    "gbdt": _OF_NETWORKS,
    "hybrid": ("members", "warm_start"),
    "two_tower": ("members", "long_views", "warm_start"),
}  # fmt: skip


class TreeSettings(Section):
    leaves: int | None = Field(None, ge=2, le=255)
    rate: PositiveFloat | None = None
    rows_a_leaf: PositiveInt | None = None
    max_trees: int = Field(1000, ge=1, le=10_000)


class ColdStartSettings(Section):
    count: ColumnName
    features: tuple[ColumnName, ...] = Field(min_length=1)
    near: ColumnName = NEIGHBOURHOOD
    like: ColumnName | None = None


class LongViewSettings(Section):
    column: ColumnName
    seconds: PositiveFloat = 60


class VarietySettings(Section):
    feature: ColumnName
    penalty: float = Field(0.1, gt=0, le=10)


class ModelSettings(Section):
    kind: Kind = "blend"
    seed: int = Field(0, ge=0, lt=2**31)
    network: Extension | None = None
    hidden: tuple[PositiveInt, ...] | None = None
    loss: Loss | None = None
    learning_rate: PositiveFloat | None = None
    weight_decay: float | None = Field(None, ge=0, le=1)
    embedding_spread: PositiveFloat | None = None
    batch_searches: PositiveInt = 200
    max_epochs: PositiveInt = 50
    members: int | None = Field(None, ge=1, le=10)
    tree_share: float | None = Field(None, ge=0, lt=1)
    trees: TreeSettings = TreeSettings()
    relative: bool | None = None
    """Has no effect. Released configs and stored runs have it, and `train` warns if it is on."""
    pieces: int | None = Field(None, ge=0, le=64)
    enough_bookings: int | None = Field(None, ge=100)
    position: bool | None = None
    engine_inputs: tuple[Literal["engine_rank", "engine_score"], ...] | None = None
    """`extract` fills in those that the run's logs have."""
    cold_start: ColdStartSettings | None = None
    label_weight: ColumnName | None = None
    variety: VarietySettings | None = None
    warm_start: bool = False
    listing_ids: bool = False
    long_views: LongViewSettings | None = None
    dropout: float = Field(0, ge=0, lt=1)
    raw_inputs: bool = False
    require_gpu: bool = False

    def filled(self, defaults: Mapping[str, object]) -> Self:
        """With these defaults in the settings that the config leaves open."""
        left_open = {name: value for name, value in defaults.items() if vars(self)[name] is None}
        return self.model_copy(update=left_open)

    def of_kind(self, kind: Kind) -> "ModelSettings":
        """For comparing kinds: another kind has its own layers and loss, and the options it can."""
        if kind == self.kind:
            return self
        own = {"kind", "network", "hidden", "loss", "members", "tree_share", *_UNFIT.get(kind, ())}
        return ModelSettings(kind=kind, **self.model_dump(exclude=own))

    @model_validator(mode="after")
    def _options_fit_the_kind(self) -> Self:
        for name in _UNFIT.get(self.kind, ()) + ("tree_share",) * (self.kind != "blend"):
            if vars(self)[name]:
                raise ValueError(f'the kind "{self.kind}" has no use for {name}. Take it out')
        for name in ("hidden", "dropout", "warm_start") if self.network else ():
            if vars(self)[name]:
                raise ValueError(f"{name} is for rankloop's own network. Take it or network out")
        if self.kind == "gbdt" and self.loss not in (None, "squared", "lambdarank"):
            raise ValueError('the kind "gbdt" takes the loss "squared" or "lambdarank"')
        if self.kind == "gbdt" and self.loss == "squared" and self.position:
            raise ValueError('the kind "gbdt" takes position with the loss "lambdarank" only')
        return self
