"""A simulated site's clean days for the checks' benchmarks, profiled as `check` profiles them."""

import tomllib
from dataclasses import dataclass, replace
from datetime import date, timedelta
from importlib.resources import files

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rankloop_core.config import Config
from rankloop_core.config.recipe import Recipe
from rankloop_core.rows import Categories
from rankloop_sandbox.cities import CITIES
from rankloop_sandbox.marketplace import RESULTS, Marketplace
from rankloop_sandbox.seasons import rhythm, season
from rankloop_sandbox.truth import ranked_by
from rankloop_validation.checks.profile import Profile, checked_features, profiled_columns
from rankloop_validation.checks.profiling import Impressions, profile_rows

SHOWN = 16
_GROWTH_A_DAY = 0.005
_DAY_NOISE = 0.05
_PRICE_NOISE = 0.02
_WEEKEND_PRICES = 1.1
_DAYS_A_RANKER = 20
_LONG_TAILED = ("lead_days", "guest_km")
"""Log-normal with sigma 1. The first is drawn for each search, and the second for each row."""


def _recipe() -> Recipe:
    """The sandbox's features with coordinates and two long-tailed ones, and the default window."""
    values = tomllib.loads(files("rankloop_sandbox").joinpath("rankloop.toml").read_text())
    values["features"]["location"] = {"latitude": "latitude", "longitude": "longitude"}
    values["features"]["numeric"] += _LONG_TAILED
    return Config.model_validate(values | {"window": {}}).recipe


RECIPE = _recipe()
FEATURES = checked_features(RECIPE)


@dataclass(frozen=True)
class Day:
    """A day's log: one entry a row in each column."""

    day: date
    numbers: dict[str, NDArray[np.float64]]
    texts: dict[str, Categories]
    recipe: Recipe = RECIPE

    def __len__(self) -> int:
        return len(self.numbers["search"])

    def where(self, rows: NDArray[np.bool_]) -> "Day":
        kept = np.flatnonzero(rows)
        numbers = {name: column[kept] for name, column in self.numbers.items()}
        texts = {name: column[kept] for name, column in self.texts.items()}
        return replace(self, numbers=numbers, texts=texts)

    def changed(self, **numbers: NDArray[np.float64]) -> "Day":
        return replace(self, numbers=self.numbers | numbers)

    def is_in(self, name: str, category: str) -> NDArray[np.bool_]:
        return np.append(np.array(self.texts[name].names) == category, False)[
            self.texts[name].codes
        ]

    def profiles(self) -> list[Profile]:
        if not len(self):
            return []
        features, roles = checked_features(self.recipe), self.recipe.logs.columns
        numbers = {name: self.numbers[name].astype(np.float32) for name in features.numeric}
        shown = Impressions(
            day=self.day,
            logged=profiled_columns(self.recipe),
            search=np.unique(self.numbers["search"], return_inverse=True)[1],
            hour=self.numbers["hour"].astype(int),
            listing=self.texts["listing_id"],
            booked=self.numbers["booked"] > 0,
            market=self.texts[roles.market] if roles.market else None,
            price=numbers["price"],
        )
        profile = profile_rows(shown, [numbers | {n: self.texts[n] for n in features.categorical}])
        if (modelled := self.numbers.get("modelled", np.zeros(0))).any():
            control = next(iter(self.where(modelled == 0).profiles()), None)
            profile = replace(profile, has_models=True, control=control)
        return [profile]


class Site:
    """Traffic grows. It and the prices have weekdays, seasons by market, and noise.

    Every 20 days another ranker takes over, and shows another 16 of each search's 24 listings.
    """

    def __init__(self, seed: int, searches: int) -> None:
        self._seed, self._searches, self._market = seed, searches, Marketplace(seed)
        self.first_day = date(2026, 1, 1) + timedelta(
            int(np.random.default_rng(seed).integers(365))
        )

    def day(self, age: int) -> Day:
        day, random = self.first_day + timedelta(age), np.random.default_rng([self._seed, age])
        demand = season(CITIES, day)
        hours = np.array([rhythm(day, hour) for hour in range(24)])
        level = hours.mean() * (1 + _GROWTH_A_DAY) ** age * random.lognormal(0, _DAY_NOISE)
        count = max(random.poisson(self._searches * level * demand.max()), 1)
        found = self._market.searches(day, count)
        table = ranked_by(found, self._scores(found.table, age), random).table

        names = {*FEATURES.numeric, "booked", "position", "score"} - {*_LONG_TAILED}
        numbers = {name: table[name].cast(pa.float64()).to_numpy() for name in names}
        categorical = *FEATURES.categorical, "listing_id"
        texts = {name: categories_of(table[name].combine_chunks()) for name in categorical}
        hour = np.sort(random.choice(24, count, p=hours / hours.sum()))
        numbers["hour"] = np.repeat(hour, RESULTS).astype(float)
        numbers["search"] = np.repeat(np.arange(count), RESULTS).astype(float)
        places = [CITIES.name.tolist().index(name) for name in texts["city"].names]
        own_demand = demand[places][texts["city"].codes]
        dearer = np.sqrt(own_demand) * (_WEEKEND_PRICES if day.weekday() in (4, 5) else 1)
        dearer *= random.lognormal(0, _PRICE_NOISE, len(places))[texts["city"].codes]
        numbers["price"] = (numbers["price"] * dearer).round(2)
        tails = np.random.default_rng([self._seed, age, 1])
        numbers["lead_days"] = np.repeat(tails.lognormal(3, 1, count), RESULTS).round(1)
        numbers["guest_km"] = tails.lognormal(5, 1, count * RESULTS).round(1)
        wanted = np.repeat(random.random(count), RESULTS) < own_demand / demand.max()
        return Day(day, numbers, texts).where(wanted & (numbers["position"] <= SHOWN))

    def _scores(self, table: pa.Table, age: int) -> NDArray[np.float64]:
        weights = np.random.default_rng([self._seed, age // _DAYS_A_RANKER, 0]).uniform(0, 2, 4)
        rating, reviews, price, km = (
            table[name].to_numpy() for name in ("rating", "reviews", "price", "distance_km")
        )
        terms = np.nan_to_num(rating, nan=4.3), 0.15 * np.log1p(reviews), -0.5 * np.log(price)
        return np.asarray(weights @ np.stack([*terms, -0.4 * np.log1p(km)]))


def first_bookings(profiles: list[Profile]) -> dict[date, tuple[float, float]]:
    """As daily runs record them."""
    return {p.day: (float(p.bookings[0, 0]), float(p.searches[0])) for p in profiles}


def categories_of(texts: object) -> Categories:
    coded = pa.array(texts).dictionary_encode()
    return Categories(coded.dictionary.to_pylist(), coded.indices.to_numpy())
