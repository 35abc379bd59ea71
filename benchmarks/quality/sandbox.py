"""Every kind and option in the simulated marketplace, where true bookings are known."""

import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from datetime import date, timedelta
from functools import cache
from typing import Any

import numpy as np

from benchmarks.days import MemoryDay, day_of, grades_of, rows_of
from benchmarks.quality.ours import Settings, choices_of, interval, trained, with_model
from rankloop_core.arrays import Floats
from rankloop_core.config.model import KINDS as OWN_KINDS
from rankloop_core.config.model import ModelSettings
from rankloop_core.config.recipe import Recipe
from rankloop_core.ndcg import ndcg
from rankloop_core.proto.model_pb2 import Model
from rankloop_model.export.reference import keras_scorer
from rankloop_sandbox.marketplace import Marketplace, Searches
from rankloop_sandbox.truth import expected_bookings

DAYS, TEST_SEARCHES = 20, 30_000

_FIRST_DAY = date(2026, 3, 1)
_WINDOW_DAYS, _CHAIN_DAYS, _SEARCHES_A_DAY = 7, 6, 8_000
_LONG_VIEWS = {"column": "view_seconds", "seconds": 60}
_COLD_START = {"count": "reviews", "features": ["rating", "reviews"], "like": "capacity"}
_OF_LISTINGS = ["capacity", "amenities", "distance_km", "reviews", "rating"]
_ROLES = {"search": "search_id", "time": "shown_at", "listing": "listing_id"}

RECIPE = Recipe.model_validate(
    {
        "logs": {"columns": _ROLES | {role: role for role in ("booked", "clicked", "position")}},
        "features": {
            "numeric": ["price", "guests", "nights", *_OF_LISTINGS],
            "categorical": ["city", "room_type"],
            "static": [*_OF_LISTINGS, "room_type", "latitude", "longitude"],
            "location": {"latitude": "latitude", "longitude": "longitude", "city": "city"},
        },
        "formula": {
            "rating": {"weight": 1, "missing": 4.3},
            "reviews": {"weight": 0.15, "log": True},
            "price": {"weight": -0.3, "log": True},
        },
    }
)

_DNN_OPTIONS: dict[str, Settings] = {
    "another seed": {"seed": 1},
    "position": {"position": True},
    "cold start": {"cold_start": _COLD_START},
    "listing ids": {"listing_ids": True},
    "long views": {"long_views": _LONG_VIEWS},
    "dropout": {"dropout": 0.3},
    "raw inputs": {"raw_inputs": True},
    "pieces": {"pieces": 8},
    "softmax": {"loss": "softmax"},
    "bookings alone": {"enough_bookings": 20_000},
}
KINDS: dict[str, Settings] = {
    **{kind: {"kind": kind} for kind in OWN_KINDS if kind != ModelSettings().kind},
    "gbdt, squared": {"kind": "gbdt", "loss": "squared"},
}
VARIANTS: dict[str, Settings] = {
    "default": {},
    "default, position off": {"position": False},
    **KINDS,
    **{f"dnn, {name}": {"kind": "dnn", **option} for name, option in _DNN_OPTIONS.items()},
}

Worth = tuple[Floats, Floats]


@cache
def test_day(seed: int) -> Searches:
    """Shown in random order, so that its NDCG favours no ranker."""
    return Marketplace(seed, 1).searches(_FIRST_DAY + timedelta(DAYS), TEST_SEARCHES)


@cache
def training_days(seed: int, searches: int) -> list[MemoryDay]:
    """Ranked by the marketplace's formula. They hold all that any option reads."""
    recipe = with_model(RECIPE, {"listing_ids": True, "long_views": _LONG_VIEWS})
    market, days = Marketplace(seed), (_FIRST_DAY + timedelta(at) for at in range(DAYS))
    return [day_of(market.day(day, searches // DAYS), recipe, day) for day in days]


def beside_kinds(
    searches: int, variants: Sequence[str], markets: int, epochs: int, pool: Executor
) -> dict[str, Any]:
    """The regret is the default's worst shortfall in bookings, and below 0 if it books the most."""
    jobs = {
        name: [pool.submit(_variant, name, seed, searches, epochs) for seed in range(markets)]
        for name in dict.fromkeys(["default", *variants])
    }
    results = {name: [job.result() for job in own] for name, own in jobs.items()}
    table = _compared({name: [worth for worth, _ in own] for name, own in results.items()})
    default, *others = (each["bookings"] for each in table.values())
    return {
        "regret": round(1 - default / max(others or [default]), 4),
        "chosen": [chosen for _, chosen in results["default"]],
        **table,
    }


def warm_start(seed: int) -> dict[str, Any]:
    """The last of a chain of daily warm starts, beside a fresh model of the same window."""
    days = training_days(seed, _SEARCHES_A_DAY * DAYS)
    windows = [days[at : at + _WINDOW_DAYS] for at in range(_CHAIN_DAYS + 1)]
    warm = None
    for window in windows:
        warm = trained(window, RECIPE, warm)
    assert warm
    models = {"fresh": trained(windows[-1], RECIPE), "warm": warm}
    return _compared({name: [worth(seed, model, RECIPE)] for name, model in models.items()})


def worth(seed: int, model: Model, recipe: Recipe) -> Worth:
    """For each test search, its NDCG if it has one, and its true chance of a booking."""
    test = test_day(seed)
    rows = rows_of(test.table, recipe)
    scores = keras_scorer(model)(rows)
    each = ndcg(rows.search, grades_of(test.table, recipe), scores)
    return each[~np.isnan(each)], expected_bookings(test, scores)


def _variant(name: str, seed: int, searches: int, epochs: int) -> tuple[Worth, Settings]:
    recipe = with_model(RECIPE, {**VARIANTS[name], "max_epochs": epochs})
    model = trained(training_days(seed, searches), recipe)
    found = worth(seed, model, recipe)
    print(f"{name}, {searches:,} searches, market {seed}: {found[1].mean():.4f}", file=sys.stderr)
    return found, choices_of(model)


def _compared(results: Mapping[str, Sequence[Worth]]) -> dict[str, Any]:
    """Each one's means over all markets, and its bookings relative to the first one's."""
    joined = {name: [*map(np.hstack, zip(*own, strict=True))] for name, own in results.items()}
    _, first = next(iter(joined.values()))
    return {
        name: {
            "ndcg": round(ndcgs.mean(), 4),
            "bookings": round(bookings.mean(), 5),
            "bookings_gain": interval((bookings - first) / first.mean()),
        }
        for name, (ndcgs, bookings) in joined.items()
    }
