"""Models of known worth: a trained one, plus just enough of a flaw or of the truth."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq

from benchmarks.rollout.offline import logs_of, scores_of, train_on
from rankloop_core.config.recipe import Recipe
from rankloop_deploy.batch import java_scorer
from rankloop_sandbox.cities import Floats, Ints
from rankloop_sandbox.shop.searches import Searches, pages_by
from rankloop_sandbox.shop.simulation import Shop

_POPULATION, _TRAINING_SEARCHES = 3_000, 10_000
_MOST = 4
"""Of a term. So much of it all but drowns the model's own scores."""


@dataclass(frozen=True)
class Ranker:
    """A model is only its scores, for a population of searches from which all traffic is drawn."""

    population: Searches
    scores: Floats

    @cached_property
    def pages(self) -> Ints:
        return pages_by(self.scores)

    @cached_property
    def bookings(self) -> float:
        return float(self.population.expected_bookings(self.pages).mean())

    @property
    def clicks(self) -> float:
        return float(self.population.expected_clicks(self.pages).mean())

    def changed(self, term: Floats, by: float) -> "Ranker":
        """With so much of the term added that true bookings change by this share."""

        def mixed(amount: float) -> Ranker:
            return Ranker(self.population, self.scores + amount * term)

        def miss(amount: float) -> float:
            return mixed(amount).bookings / self.bookings - 1 - by

        # A random flaw may happen to help, and then its opposite is the flaw.
        most = _MOST if miss(_MOST) * by > 0 else -_MOST
        return mixed(brentq(miss, 0, most, xtol=2e-4))


def live_model(shop: Shop, recipe: Recipe) -> Ranker:
    """The product's model of the engine's own pages."""
    logged, random = shop.searches(0, _TRAINING_SEARCHES), np.random.default_rng(shop.seed)
    model = train_on([logs_of(logged, logged.engine_pages, random)], recipe)
    population = shop.searches(0, _POPULATION, draw=1)
    with java_scorer(model.SerializeToString()) as scorer:
        return Ranker(population, scores_of(scorer, population, recipe))


def _noise(live: Ranker, random: np.random.Generator) -> Floats:
    """A random error for each product."""
    population = live.population
    return random.normal(size=len(population.catalog.price))[population.product]


def _wrong_weights(live: Ranker, random: np.random.Generator) -> Floats:
    values = live.population.values()
    logs = [np.log1p(values[name]) for name in ("price", "reviews", "delivery_days")]
    weights = random.normal(size=len(logs))
    return np.asarray(np.tensordot(weights / np.linalg.norm(weights), logs, 1))


def _unshown(live: Ranker, random: np.random.Generator) -> Floats:
    """It orders what the live model shows as that does, so the logs find no fault with it."""
    lift = np.maximum(_noise(live, random), 0)
    np.put_along_axis(lift, live.pages, 0, axis=1)
    return lift


def _clickbait(live: Ranker, random: np.random.Generator) -> Floats:
    """It favours photos, which bring clicks and no bookings."""
    return np.asarray(np.log(live.population.values()["photos"]) + 0.1 * _noise(live, random))


def _insight(live: Ranker, random: np.random.Generator) -> Floats:
    """What a product is truly worth in the search, blurred."""
    truth = np.log(live.population.wants * live.population.buys)
    return np.asarray(truth + 0.25 * _noise(live, random))


Term = Callable[[Ranker, np.random.Generator], Floats]

FLAWS: dict[str, Term] = {
    "noise": _noise,
    "wrong_weights": _wrong_weights,
    "unshown": _unshown,
    "clickbait": _clickbait,
}
INSIGHT: Term = _insight
