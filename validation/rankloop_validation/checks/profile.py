"""What the checks know of a partition. Every row is counted into it, once.

A *segment* is the whole site (always the first) or one market. A *sketch* is a distribution told
as evenly spaced quantiles: see `statistics.sketches`.
A category is stood in for by a number, a hash of its name, and is then sketched like any other.
The *control* is the searches that no model ranked: all of them at first, and later the holdback.
"""

import io
import json
from dataclasses import dataclass, fields
from datetime import date

import numpy as np
from numpy.typing import NDArray

from rankloop_core.arrays import unpacked
from rankloop_core.config.columns import ENGINE_RANK, Features, column_key
from rankloop_core.config.expressions import time_part
from rankloop_core.config.recipe import Recipe
from rankloop_core.config.signals import is_derived
from rankloop_core.values.spelling import Spelling
from rankloop_validation.checks.statistics.sketches import Floats, Places

PROFILE_FORMAT = 4
EXTREME_POINTS = 32
LEAKS = ("the highest of its search", "the lowest of its search", "there alone", "missing alone")

_SAMPLE = 4_096
_SAMPLE_A_MARKET = 64


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """Shapes are in S segments, F features and P sampled listings."""

    day: date
    logged: list[str]
    """The configured columns that the day's files have."""
    features: list[str]
    markets: list[str]
    names: dict[str, dict[str, float]]
    """For each categorical feature, the numbers of its commonest categories."""

    rows: Floats
    searches: Floats
    listings: Floats
    """Each (S,)."""
    hours: Floats
    """(24,) searches by UTC hour."""
    bookings: Floats
    """(S, 3) booked rows, searches with one or more, searches with two or more."""
    strays: Floats
    """(S, 3) rows whose listing has another that day, those of them priced far above those
    others, and in how many independent cases."""

    present: Floats
    """(S, F) rows with a value."""
    sketches: Floats
    """(S, F, POINTS) of the rows with a value."""
    listed: Floats
    """(S, F, POINTS) of one row of each listing, so that a much shown one counts once."""
    extremes: Floats
    """(S, F, 2, EXTREME_POINTS) sketches of searches' lowest and highest values."""
    limits: Floats
    """(F, 2) the lowest and the highest value."""
    steps: Floats
    """(F,) how often the value differs from the row before, in order of time."""
    leaks: Floats
    """(F, 5) bookings in long enough searches, and how many of them stood out in each of LEAKS."""
    lower_leaks: Floats
    """The same for the bookings below the top of their page."""
    orders: Floats
    """(F, 3) pages, and those whose top value is above and below their bottom value."""

    sample_ids: NDArray[np.uint64]
    sample_segments: Places
    sample_values: Floats
    """(P,), (P,) and (F, P): a row of each listing with a low hash, so the same ones each day."""

    has_models: bool = False
    """Whether the logs say that a model ranked some searches."""
    control: "Profile | None" = None
    """Then the profile of the others, if there are any."""

    def to_bytes(self) -> bytes:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        if control := values.pop("control"):
            values["control"] = np.frombuffer(control.to_bytes(), np.uint8)
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        rest = {name: value for name, value in values.items() if name not in arrays}
        head = json.dumps(rest | {"day": str(self.day), "format": PROFILE_FORMAT})
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, head=np.frombuffer(head.encode(), np.uint8), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Profile":
        arrays = unpacked(data)
        head = json.loads(arrays.pop("head").tobytes())
        if (stated := head.pop("format")) not in (2, 3, PROFILE_FORMAT):
            raise ValueError("it has another format")
        if stated == 2:
            del arrays["prices"]
            head["markets"] = [Spelling().key(name) or name for name in head["markets"]]
        if stated <= 3:  # who ranked is not known, so it must not pass for a control
            head["has_models"], arrays["lower_leaks"] = True, np.zeros_like(arrays["leaks"])
            arrays["orders"] = np.zeros((len(head["features"]), 3))
        if "control" in arrays:
            head["control"] = cls.from_bytes(arrays.pop("control").tobytes())
        return cls(**head | {"day": date.fromisoformat(head["day"])}, **arrays)


def sample_size(markets: int) -> int:
    """How many listings a profile samples in each market, or on a site that has none."""
    return max(_SAMPLE // max(markets, 1), _SAMPLE_A_MARKET)


def checked_features(recipe: Recipe) -> Features:
    """Those that callers send. What hosts work out themselves has checks of its own.

    The parts of times are left out, since it is no fault that the weekday changes.
    """
    inputs = recipe.features.inputs
    sent = *inputs.numeric, *(name for name in recipe.engine_inputs if name != ENGINE_RANK)
    sent = tuple(name for name in sent if name in recipe.features.numeric or not time_part(name))
    numeric = tuple(name for name in dict.fromkeys(sent) if not is_derived(name))
    return Features.model_construct(numeric=numeric, categorical=inputs.categorical)


def checked_price(recipe: Recipe) -> str | None:
    """The feature that is the price, if one is."""
    price = column_key(recipe.logs.columns.price or "")
    return next((n for n in checked_features(recipe).numeric if column_key(n) == price), None)


def profiled_columns(recipe: Recipe) -> list[str]:
    """The columns that must be in the logs."""
    features = *checked_features(recipe).names, *recipe.features.times
    return list(dict.fromkeys([*features, *recipe.logs.columns.named]))
