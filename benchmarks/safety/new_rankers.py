"""The checks while rankers change: no day may fail, and a fault on the day of a change must.

Run alone: python -m benchmarks.safety.new_rankers [WORLD ...]
"""

import json
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np

from benchmarks.safety.faults import names
from benchmarks.safety.faults_list import Fault, filled, scaled
from benchmarks.safety.faults_site import Day, categories_of
from rankloop_core.config import Config
from rankloop_core.config.recipe import Recipe
from rankloop_sandbox.cities import Floats
from rankloop_sandbox.shop.searches import CANDIDATES, PAGE_SIZE, Searches, pages_by
from rankloop_sandbox.shop.simulation import FIRST_DAY, SEARCHES_A_DAY, Shop
from rankloop_sandbox.shop.worlds import WORLDS
from rankloop_validation.checks.findings import Failure
from rankloop_validation.checks.profile import Profile
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.suite.validation import validate

MODELS: dict[str, dict[str, float]] = {
    "engine": {"engine": 1},
    "careful": {"engine": 0.4, "match": 0.4, "cheapness": 0.35, "rating": 0.2, "reviews": 0.15},
    "bold": {"match": 0.3, "cheapness": 0.3, "rating": 0.3, "speed": 0.3},
}
"""Weights. The second ignores the engine, and so brings up all that the engine hides."""

HOSTED = {6: ("careful", 0.1), 8: ("careful", 0.5), 9: ("careful", 0.95), 12: ("bold", 0.95),
          15: ("engine", 0)}  # fmt: skip
"""From which day a model has which share of the searches. Up to half are interleaved."""
SCORED = {9: ("careful", 1), 12: ("bold", 1), 15: ("engine", 0)}
"""The same for a team that calls /score. Its logs do not say who ranked."""
CHANGES = (9, 12, 15)
DAYS = 17
_EXPLORING = 0.05


def _recipe(sends_score: bool) -> Recipe:
    values = tomllib.loads(files("rankloop_sandbox.shop").joinpath("rankloop.toml").read_text())
    values["features"]["numeric"] += ["engine_rank", *["engine_score"] * sends_score]
    values["logs"]["columns"] = {"price": "price"}
    return Config.model_validate(values | {"window": {"label_wait_days": 0}}).recipe


class Rollout:
    """A shop's logs under a fixed schedule of rankers."""

    def __init__(self, world: str, seed: int, hosted: bool, searches: int = SEARCHES_A_DAY) -> None:
        self._shop, self._hosted = Shop(WORLDS[world], seed, searches), hosted
        self.recipe = _recipe(WORLDS[world].sends_score)
        self.days = [self._day(age) for age in range(DAYS)]
        self._profiles = [day.profiles() for day in self.days]

    def failures(self, age: int, fault: Fault | None = None) -> list[Failure]:
        """Of the run of that day, on which the fault is planted."""
        day, random = self.days[age], np.random.default_rng(age)
        last = fault.spoil(day, random).profiles() if fault else self._profiles[age]
        earlier: list[Profile] = sum(self._profiles[:age], [])  # noqa: RUF017
        passed = {profile.day: () for profile in earlier}
        return validate(
            ProfileSeries(self.recipe, day.day, earlier + last, verdicts=passed)
        ).failures

    def _day(self, age: int) -> Day:
        found, random = self._shop.searches(age), np.random.default_rng([self._shop.seed, age])
        schedule = HOSTED if self._hosted else SCORED
        model, share = schedule.get(max(at for at in (0, *schedule) if at <= age), ("engine", 0))
        ranks = (-_scores(found, model)).argsort(axis=1).argsort(axis=1)
        if share <= 0.5:
            ranks = np.minimum(ranks, np.arange(CANDIDATES))
        modelled = random.random(len(found)) < share
        pages = np.where(modelled[:, None], pages_by(-ranks.astype(float)), found.engine_pages)
        exploring = random.random(len(found)) < _EXPLORING * self._hosted
        for at in np.flatnonzero(exploring):
            beyond = np.setdiff1d(np.arange(CANDIDATES), pages[at])
            pages[at, random.integers(PAGE_SIZE)] = random.choice(beyond)

        own = found.values() | {"listing_id": found.product, "engine_score": found.engine_score}
        columns = {n: np.take_along_axis(v, pages, 1) for n, v in own.items() if v is not None}
        columns |= {"engine_rank": pages + 1, "booked": found.react(pages, random)[1]}
        search = np.arange(len(found))
        shared: dict[str, Any] = found.context | {
            "search": search,
            "hour": search * 24 // len(found),
        }
        shared |= {"modelled": modelled | exploring} if self._hosted and share else {}
        columns |= {name: values.repeat(PAGE_SIZE) for name, values in shared.items()}
        categorical = *self.recipe.features.categorical, "listing_id"
        texts = {name: categories_of(columns.pop(name).ravel().astype(str)) for name in categorical}
        numbers = {name: values.ravel().astype(float) for name, values in columns.items()}
        return Day(FIRST_DAY + timedelta(age), numbers, texts, self.recipe)


def _scores(found: Searches, model: str) -> Floats:
    values = found.values()
    terms = {
        "engine": np.broadcast_to(-np.log1p(np.arange(CANDIDATES)), found.match.shape),
        "match": found.match,
        "cheapness": -np.log(values["price"]) / 0.45,
        "rating": np.nan_to_num(values["rating"], nan=4) / 0.4,
        "reviews": np.log1p(values["reviews"]) / 1.4,
        "speed": -values["delivery_days"] / 1.6,
    }
    return np.asarray(sum(weight * terms[name] for name, weight in MODELS[model].items()))


def faults_of_a_shop() -> Iterator[Fault]:
    """`price` belongs to the listing, and `match` to the search and the listing together."""
    for name, factor in (("price", 1.6), ("price", 0.62), ("match", 1.6), ("match", 0.62)):
        yield Fault("Another unit", f"{name}, x{factor}", (name,), partial(scaled, name, factor))
    yield Fault("Another unit", "match, x100", ("match",), partial(scaled, "match", 100))
    for name, share in (("match", 1), ("rating", 0.5)):
        yield Fault("Gone missing", f"{name}, {share:.0%}", (name,), filled(name, share, np.nan))
    yield Fault("Zeroed", "match, 20%", ("match",), filled("match", 0.2, 0))
    for share in (0.8, 1):
        yield Fault("Lost bookings", f"{share:.0%}", ("event.booked",), filled("booked", share, 0))


def under_new_rankers(worlds: Sequence[str] = tuple(WORLDS), seed: int = 300) -> dict[str, Any]:
    figures = {}
    for kind, hosted in (("hosted", True), ("scored", False)):
        alarms, caught = [], defaultdict(list)
        for world in worlds:
            print(f"New rankers: {world}, {kind}", file=sys.stderr)
            rollout = Rollout(world, seed, hosted)
            daily = (rollout.failures(age) for age in range(min(HOSTED), DAYS))
            alarms += [f"{world}: {found[0].message}" for found in daily if found]
            for age in CHANGES:
                for fault in faults_of_a_shop():
                    is_named = names(fault, rollout.failures(age, fault), rollout.days[age].day)
                    caught[f"{fault.kind}: {fault.size}"].append(is_named)
        figures[kind] = {
            "false_alarms": len(alarms),
            "days": len(worlds) * (DAYS - min(HOSTED)),
            "faults_caught": round(float(np.mean(list(caught.values()))), 4),
            "faults_table": {fault: f"{sum(own)} of {len(own)}" for fault, own in caught.items()},
            "false_alarms_messages": alarms,
        }
    return {"new_rankers": figures}


if __name__ == "__main__":
    print(json.dumps(under_new_rankers(sys.argv[1:] or tuple(WORLDS))))
