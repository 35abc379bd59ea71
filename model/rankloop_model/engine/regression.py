"""Generalised linear models with a Gaussian prior, fitted by maximum a posteriori."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from rankloop_core.arrays import Floats

Loss = Callable[[Floats], tuple[float, Floats]]
"""Takes each row's score. Gives the negative log likelihood, and its gradient."""


@dataclass(frozen=True)
class Prior:
    """The weights are `mean + factors @ u`, where each `u` is standard normal."""

    mean: Floats
    factors: sparse.sparray | Floats

    @classmethod
    def independent(cls, count: int, spread: float) -> "Prior":
        return cls(np.zeros(count), spread * sparse.eye_array(count))

    @classmethod
    def joined(cls, parts: Sequence["Prior"]) -> "Prior":
        factors = sparse.block_diag([sparse.coo_array(part.factors) for part in parts], "csr")
        return cls(np.concatenate([part.mean for part in parts]), factors)


def fit(design: sparse.csr_array | NDArray[np.float32], prior: Prior, loss: Loss) -> Floats:
    """The most probable weights, one for each column of the design."""

    def weights(u: Floats) -> Floats:
        return np.asarray(prior.mean + prior.factors @ u)

    def objective(u: Floats) -> tuple[float, Floats]:
        # NumPy would otherwise copy the design to the vector's type.
        value, gradient = loss(np.asarray(design @ weights(u).astype(design.dtype), float))
        return value + float(u @ u) / 2, gradient.astype(design.dtype) @ design @ prior.factors + u

    start, options = np.zeros(prior.factors.shape[1]), {"maxiter": 200, "ftol": 1e-7}
    return weights(minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x)


def choice_loss(chosen: Floats, sizes: NDArray[np.int32]) -> Loss:
    """The conditional logit: a search's row i is chosen with chance `exp(s_i) / sum_j exp(s_j)`.

    >>> value, gradient = choice_loss(np.array([1.0, 0.0]), np.array([2]))(np.zeros(2))
    >>> round(value, 3), gradient.tolist()
    (0.693, [-0.5, 0.5])
    """
    starts = np.cumsum(sizes) - sizes
    choices = np.add.reduceat(chosen, starts)

    def loss(scores: Floats) -> tuple[float, Floats]:
        scores = scores - np.repeat(np.maximum.reduceat(scores, starts), sizes)
        totals = np.add.reduceat(odds := np.exp(scores), starts)
        value = choices @ np.log(totals) - chosen @ scores
        return float(value), odds * np.repeat(choices / totals, sizes) - chosen

    return loss


def logistic_loss(happened: NDArray[np.bool_]) -> Loss:
    """A row's event happens with chance `1 / (1 + exp(-s))`."""

    def loss(scores: Floats) -> tuple[float, Floats]:
        return float(np.logaddexp(0, scores).sum() - happened @ scores), expit(scores) - happened

    return loss
