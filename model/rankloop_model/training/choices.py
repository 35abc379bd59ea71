"""What the default model works out from the logs, where other kinds have fixed settings.

Each is a smooth function of the searches, so a day more or less moves it a little.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from rankloop_core.arrays import Floats
from rankloop_core.config.metric import BOOKED, Metric
from rankloop_model.data.searches import Float32s, Searches
from rankloop_model.engine.regression import Prior, choice_loss, fit
from rankloop_model.networks.targets import targets_of

_SHARES = np.linspace(0.025, 0.975, 20)
_PRIOR = 7 * np.log(_SHARES * (1 - _SHARES))
"""The log density of Beta(8, 8): an even mix, until validation searches say otherwise."""
_MAX_SPREAD = 5
_MAX_POSITION_CELLS, _MAX_CLICK_CELLS = 4_000_000, 20_000_000
_FEATURE_SPREAD, _POSITION_SPREAD = 0.3, 0.25


def share_of(scores: Float32s, others: Float32s, searches: Searches, targets: Float32s) -> float:
    """The share of `scores` in the mix with `others` that best predicts the targets.

    This is stacking (Wolpert, 1992), so neither model may have learnt from these searches. The
    result is the posterior mean under the conditional logit, with each search counted once.
    """
    totals = np.add.reduceat(targets, searches.starts)
    if not totals.any():
        return 0.5
    loss = choice_loss(targets / totals[totals > 0].mean(dtype=float), searches.sizes)
    own, other = (each / (spread(each, searches) or 1) for each in (scores, others))

    def least_loss(share: float) -> float:
        mix = share * own + (1 - share) * other
        scaled = minimize_scalar(
            lambda scale: loss(scale * mix + searches.offsets.astype(float))[0],
            bounds=(0, _MAX_SPREAD),
            options={"xatol": 1e-3},
        )
        return float(scaled.fun)

    return float(softmax(_PRIOR - np.array([*map(least_loss, _SHARES)])) @ _SHARES)


def spread(scores: Float32s, searches: Searches) -> float:
    """The standard deviation within a search."""
    return float(np.std(_centred(scores, searches)))


def click_weight(searches: Searches, validation_fold: int, metric: Metric) -> float:
    """One regression learns from all grades, and one from bookings alone. Both predict bookings.

    Clicks count in full while the former earns at least half of the best mix, and less from there.
    Trees would differ more by the luck of their splits than by what they had learnt from.
    """
    step = 1 + searches.dense.size // _MAX_CLICK_CELLS
    thinned = np.arange(len(searches)) % step == 0
    searches = searches.take(thinned | (searches.folds == validation_fold))
    booked = searches.grades == BOOKED
    if not booked.any() or not searches.grades[~booked].any():
        return 1
    held = searches.folds == validation_fold
    held_rows, targets = held[searches.search], targets_of(searches, "softmax", metric)
    # The absolute value lets a feature's effect bend at its centre.
    design = _design(searches, np.abs(np.nan_to_num(searches.dense)))
    prior = Prior.independent(design.shape[1], _FEATURE_SPREAD)

    def predicted(chosen: Float32s) -> Float32s:
        loss = choice_loss((chosen * ~held_rows).astype(float), searches.sizes)
        weights = fit(design, prior, lambda scores: loss(scores + searches.offsets))
        return np.asarray(design[held_rows] @ weights, np.float32)

    of_all, of_bookings = predicted(targets), predicted(targets * booked)
    share = share_of(of_all, of_bookings, searches.take(held), (targets * booked)[held_rows])
    return min(1, 2 * share)


def position_bias(searches: Searches) -> float:
    """The exponent `eta` of the bias to correct for: rank r is taken to be seen `r^-eta` as often.

    A conditional logit on the features and the log of the rank gives the rank's whole effect. That
    is multiplied by the share of the logged order that the features explain. So far, a model would
    mistake the bias for their merit. The rest of the order comes from what only the old ranker
    knew, so there a good rank is also a sign of a good result.
    """
    step = 1 + searches.dense.size // _MAX_POSITION_CELLS
    searches = searches.take(np.arange(len(searches)) % step == 0)
    ranks = _centred(np.log(searches.ranks), searches)
    if not ranks.any():
        return 0
    features = _centred(_design(searches), searches)
    fitted, _, used, _ = np.linalg.lstsq(features, ranks, rcond=1e-6)
    free = len(ranks) - len(searches)
    explained = 1 - np.var(ranks - features @ fitted) / np.var(ranks) * free / max(1, free - used)

    priors = [
        Prior.independent(1, _POSITION_SPREAD),
        Prior.independent(len(fitted), _FEATURE_SPREAD),
    ]
    loss = choice_loss((searches.grades > 0).astype(float), searches.sizes)
    slope = fit(np.column_stack([ranks, features]).astype("f4"), Prior.joined(priors), loss)[0]
    return float(max(0, -slope) * max(0, explained))


def _design(searches: Searches, *more: Float32s) -> Float32s:
    """The values, flags for those that are missing, and any further columns."""
    missing = np.isnan(searches.dense)
    columns = np.hstack([np.nan_to_num(searches.dense), missing[:, missing.any(axis=0)], *more])
    columns /= np.maximum(columns.std(axis=0), 1)  # raw inputs may be of any size
    return columns


def _centred(values: np.ndarray, searches: Searches) -> Floats:
    """Less the mean of their search."""
    sums = np.add.reduceat(values, searches.starts, dtype=float)
    return np.asarray(values - np.repeat((sums.T / searches.sizes).T, searches.sizes, axis=0))
