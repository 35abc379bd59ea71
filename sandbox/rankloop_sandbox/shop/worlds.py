"""The five worlds in which rollouts are measured. They were fixed before any model met them.

Tastes and engines are weights on the terms of `searches.terms`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rankloop_sandbox.shop.browsing import CASCADE, POSITION_BASED, Browsing

Weights = Mapping[str, float]

_TASTES = {
    "base": -3.9,
    "match": 0.5,
    "fit": 0.3,
    "quality": 0.3,
    "popularity": 0.15,
    "cheapness": 0.35,
    "speed": 0.15,
    "premium": 0.1,
    "looks": 0.25,
    "whim": 0.5,
    "spare_part": -4.0,
}
_FAIR_ENGINE = {"match": 0.5, "fit": 0.15, "quality": 0.1, "popularity": 0.25, "error": 0.2}

SHIFT_DAY = 12
"""The first day, counted from 0, on which guests have their later tastes."""


@dataclass(frozen=True)
class World:
    engine: Weights
    """The engine's score. It shows the highest first."""
    sends_score: bool = True
    tastes: Weights = field(default_factory=lambda: _TASTES)
    """The log odds that a guest who sees a result wants to open it."""
    later_tastes: Weights | None = None
    spare_parts: float = 0
    """Their share of the catalog."""
    browsing: Browsing = POSITION_BASED

    def tastes_on(self, day: int) -> Weights:
        return self.later_tastes if self.later_tastes and day >= SHIFT_DAY else self.tastes


WORLDS = {
    # The engine matches text, and does that badly.
    "weak_engine": World(engine={"match": 0.5, "error": 0.5}, tastes=_TASTES | {"base": -3.5}),
    # What matters most is known to the engine alone, and only its order tells of it.
    "private_knowledge": World(
        engine={"match": 0.5, "fit": 0.8, "quality": 0.3, "cheapness": 0.15, "error": 0.15},
        sends_score=False,
        tastes=_TASTES | {"base": -4.7, "fit": 0.8},
    ),
    # By their logged values spare parts are the best offers. The engine knows them, and hides them.
    "hidden_candidates": World(
        engine=_FAIR_ENGINE | {"spare_part": -5.0}, sends_score=False, spare_parts=0.25
    ),
    "cascade": World(engine=_FAIR_ENGINE, tastes=_TASTES | {"base": -4.3}, browsing=CASCADE),
    # As before a holiday: guests stop minding the price, and want a good brand that comes soon.
    "shifting_tastes": World(
        engine=_FAIR_ENGINE,
        later_tastes=_TASTES | {"cheapness": -0.1, "speed": 0.45, "premium": 0.35},
    ),
}
