"""A linear model that tells what the engine knows from where a result was shown.

On a page that the engine ranked, its rank is the position, so no ordinary model can tell the two
apart. Here each has a term of its own in the log odds of a click:

    features + engine's score + f(engine's rank) + g(position)

Pages that were shuffled, explored or ranked by a model separate f from g. Until there are enough,
the prior does. It errs towards the engine: a model that trusts it too much only ranks as it does.
"""

import logging
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rankloop_core.arrays import Floats
from rankloop_core.config.columns import ENGINE_RANK
from rankloop_core.config.metric import BOOKED
from rankloop_model.data.searches import Indexes, Searches
from rankloop_model.data.training_set import TrainingSet
from rankloop_model.engine.change_point import change_point
from rankloop_model.engine.regression import Prior, choice_loss, fit, logistic_loss
from rankloop_model.features.engine import RANK_KNOTS
from rankloop_model.features.inputs import Input
from rankloop_model.features.transforms import piecewise_linear

log = logging.getLogger(__name__)

# The priors, in log odds: of a feature for a standard deviation, and of the others for a doubling.
_FEATURE_SPREAD = 0.3
_POSITION_MEAN, _POSITION_SPREAD = -0.5, 0.25
_RANK_MEAN, _RANK_SPREAD, _RANK_ROUGHNESS = -0.28, 0.2, 0.04
# An engine may have reasons to hide a candidate that no value shows. So each doubling beyond the
# page costs this much more than the last, until clicks down there say otherwise.
_BEYOND_MEAN, _BEYOND_SPREAD, _STEEPEST = -0.6, 0.6, -2.0
# What makes a click end in a booking is taken to matter this much as what brings the click.
_CONVERSION_SPREAD = 1 / 3

_BINS = len(RANK_KNOTS) - 1
_NO_RANK = Input("flag", ENGINE_RANK)


@dataclass(frozen=True)
class Linear:
    """Weights for a training set's inputs, the static ones among them."""

    dense: Floats
    categories: list[Floats]
    """For each categorical feature, a weight for each row of its embedding."""

    def score(self, searches: Searches) -> Floats:
        looked_up = map(np.take, self.categories, searches.ids.T)
        return np.asarray(searches.dense @ self.dense + sum(looked_up))


@dataclass(frozen=True)
class ClickModel:
    """What explains the clicks in the logs, and what of that is worth ranking by."""

    data: TrainingSet
    clicks: Floats
    """One weight for each column of `_design`."""
    bookings: Floats

    def logged_odds(self, searches: Searches) -> Floats:
        """The log odds of each row's click, at the position that it had."""
        position = _position_terms(searches, self.data)
        by_position = position @ self.clicks[-position.shape[1] :]
        return np.asarray(self._linear(self.clicks).score(searches) + by_position)

    @property
    def ranker(self) -> Linear:
        """The log odds of a booking, were all results at one position."""
        return self._linear(self.bookings)

    def _linear(self, weights: Floats) -> Linear:
        plain, ranks = _columns(self.data)
        edges = np.cumsum([len(ranks), len(plain), *self.data.embedding_rows])
        of_ranks, of_plain, *categories, _ = np.split(weights, edges)
        dense = np.zeros(len(self.data.dense))
        dense[plain], dense[ranks] = of_plain, np.minimum(of_ranks, 0)  # a worse rank never helps
        return Linear(dense, categories)


def fit_click_model(searches: Searches, data: TrainingSet) -> ClickModel:
    """`P(booking) = P(click) * P(booking | click)`. The searches are in order of time."""
    design, prior = _design(searches, data), _prior(data, page=float(np.median(searches.sizes)))
    clicked = searches.grades > 0
    chosen = clicked * searches.weights.astype(np.float64) / (searches.weights[clicked].mean() or 1)
    loss = choice_loss(chosen, searches.sizes)
    clicks = lately = fit(design, prior, loss)

    by_row = searches.dense[:, _columns(data)[0]] * loss(design @ clicks)[1][:, None]
    if change := change_point(np.add.reduceat(by_row, searches.starts)):
        log.info(
            "Tastes changed in the last %.0f%% of searches.", 100 - 100 * change / len(searches)
        )
        first = searches.starts[change]
        since = choice_loss(chosen[first:], searches.sizes[change:])
        lately = fit(design[first:], _after_a_change(prior, clicks), since)

    conversion = _conversion(design[clicked], searches.grades[clicked] == BOOKED, prior)
    return ClickModel(data, clicks, lately + conversion)


def _after_a_change(prior: Prior, before: Floats) -> Prior:
    """Features may have any new weight. The effects of rank and position stay as they were."""
    free = np.ones(len(before))
    free[:_BINS] = free[-_BINS - 1 :] = 0
    return Prior(before, sparse.diags_array(free) @ prior.factors)


def _conversion(design: sparse.csr_array, booked: NDArray[np.bool_], prior: Prior) -> Floats:
    """Weights for the log of the chance that a click ends in a booking."""
    none = np.zeros_like(prior.mean)
    if booked.all() or not booked.any():
        return none
    with_intercept = sparse.hstack([design, np.ones((len(booked), 1))], "csr")
    priors = [Prior(none, _CONVERSION_SPREAD * prior.factors), Prior.independent(1, spread=3)]
    log_odds = fit(with_intercept, Prior.joined(priors), logistic_loss(booked))[:-1]
    return np.asarray((1 - booked.mean()) * log_odds)  # the slope of log p in the log odds


def _columns(data: TrainingSet) -> tuple[list[int], list[int]]:
    """Of the dense inputs: the values and missing flags, and the bins of the engine's rank."""
    inputs = [(at, role == "bin", name) for at, (role, name, _) in enumerate(data.dense)]
    plain = [at for at, is_bin, name in inputs if not is_bin and name != ENGINE_RANK]
    return plain, [at for at, is_bin, name in inputs if is_bin and name == ENGINE_RANK]


def _design(searches: Searches, data: TrainingSet) -> sparse.csr_array:
    plain, ranks = _columns(data)
    parts = [
        searches.dense[:, ranks + plain],
        *map(_one_hot, searches.ids.T, data.embedding_rows),
        _position_terms(searches, data),
    ]
    return sparse.hstack([sparse.csr_array(part) for part in parts], "csr", np.float64)


def _prior(data: TrainingSet, page: float) -> Prior:
    plain = _columns(data)[0]
    depth = np.log2(RANK_KNOTS[1:] / page).clip(min=0)
    beyond = _BEYOND_SPREAD * depth.clip(max=1)
    shared = np.ones((_BINS, 1))
    rank = Prior(
        (_RANK_MEAN + _BEYOND_MEAN * depth).clip(min=_STEEPEST),
        np.column_stack([_RANK_SPREAD * shared, beyond, np.diag(_RANK_ROUGHNESS + beyond)]),
    )
    # Many features do not make guests easier to predict, so they share one variance.
    spread = min(_FEATURE_SPREAD, (len(plain) + len(data.categories)) ** -0.5)
    position = Prior(
        np.full(_BINS, _POSITION_MEAN), _POSITION_SPREAD * np.hstack([shared, np.eye(_BINS)])
    )
    features = Prior.independent(len(plain) + sum(data.embedding_rows), spread)
    return Prior.joined([rank, features, position, Prior.independent(1, _POSITION_SPREAD)])


def _position_terms(searches: Searches, data: TrainingSet) -> Floats:
    """The same bins as the engine's rank has. Were they finer, they would claim its effect.

    The last term is for rows without that rank, whose position also stands for it.
    """
    places, edges = np.log1p(searches.ranks, dtype=np.float32), np.log1p(RANK_KNOTS)
    bins = [piecewise_linear(places, *edges[at : at + 2]) for at in range(_BINS)]
    unranked = searches.dense[:, data.dense.index(_NO_RANK)] if _NO_RANK in data.dense else 0
    return np.column_stack([*bins, unranked * np.log2(searches.ranks)])


def _one_hot(ids: Indexes, rows: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(ids)), ids, np.arange(len(ids) + 1)), (len(ids), rows))
