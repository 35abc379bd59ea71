"""Ranking losses: pure functions of padded grades and scores, on any Keras back end."""

from typing import Any

from keras import ops

Tensor = Any

PADDING = -1
"""The grade of a place that holds no result."""


def lambdarank(grades: Tensor, scores: Tensor, max_positives: int) -> Tensor:
    """Each search's sum, over pairs in which i has the higher grade, of

        |change in NDCG if i and j swapped ranks| * softplus(s_j - s_i)

    with ranks under the current scores. For one booking among unclicked results, the weight is
    the paper's `|d(r_i) - d(r_j)|`, with `d(r) = ln 2 / ln(2 + r)`.

    Both arguments have shape (searches, results). Only a result with a grade above 0 can be i,
    so there are `max_positives * results` pairs to form, not `results^2`.
    """
    real = grades > PADDING
    gains = ops.where(real, ops.power(2.0, grades) - 1, 0)
    order = ops.argsort(ops.where(real, -ops.stop_gradient(scores), float("inf")), axis=-1)
    discounts = _discount(ops.argsort(order, axis=-1))

    best = ops.argsort(-gains, axis=-1)[:, :max_positives]
    best_gains, best_scores, best_discounts = (
        ops.take_along_axis(values, best, axis=-1) for values in (gains, scores, discounts)
    )
    ideal = ops.sum(best_gains * _discount(ops.cumsum(ops.ones_like(best), axis=-1) - 1), axis=-1)

    gain_gaps = ops.relu(best_gains[:, :, None] - gains[:, None, :])
    swaps = gain_gaps * ops.abs(best_discounts[:, :, None] - discounts[:, None, :])
    pairs = swaps * ops.softplus(scores[:, None, :] - best_scores[:, :, None])
    return ops.divide_no_nan(ops.sum(ops.where(real[:, None, :], pairs, 0), axis=(1, 2)), ideal)


def _discount(ranks: Tensor) -> Tensor:
    return 1 / ops.log2(2 + ops.cast(ranks, "float32"))
