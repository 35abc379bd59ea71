"""Ranking losses: pure functions of padded targets and scores, on any Keras back end.

Both arguments have shape (searches, results), and each search gets one loss. A target is what
`targets.targets_of` gives for the loss, or PADDING.
"""

from collections.abc import Callable
from functools import partial

import keras
import numpy as np
from keras import ops

from rankloop_model.networks.layers import Tensor

PADDING = -1
"""The target of a place that holds no result."""

# Up to here, comparing all pairs is quicker than sorting.
_FEW_RESULTS = 128


def squared(targets: Tensor, scores: Tensor) -> Tensor:
    """The pointwise loss: the sum of `(score - target)^2`."""
    return ops.sum(ops.where(targets > PADDING, ops.square(scores - targets), 0), axis=-1)


def softmax(targets: Tensor, scores: Tensor) -> Tensor:
    """The listwise cross-entropy: `-sum_i target_i * log(exp(s_i) / sum_j exp(s_j))`.

    It is ListNet's top-one loss (Cao et al., 2007), with normalised gains as the targets.
    """
    log_probabilities = ops.log_softmax(ops.where(targets > PADDING, scores, -1e9), axis=-1)
    return -ops.sum(ops.relu(targets) * log_probabilities, axis=-1)


def lambdarank(targets: Tensor, scores: Tensor, max_positives: int) -> Tensor:
    """LambdaRank (Burges et al., 2006). The sum, over pairs where i has the higher target, of

        |change in NDCG if i and j swapped ranks| * softplus(s_j - s_i)

    with ranks under the current scores. For one booking among unclicked results, the weight is
    `|d(r_i) - d(r_j)|`, with `d(r) = ln 2 / ln(2 + r)` and ranks from 0, as in "Applying Deep
    Learning to Airbnb Search" (Haldar et al., 2019).

    Only a result with a target above 0 can be i, so there are `max_positives * results` pairs to
    form, not `results^2`.
    """
    real = targets > PADDING
    ranks = _ranks(ops.where(real, ops.stop_gradient(scores), float("-inf")))
    discounts = 1 / ops.log2(2 + ranks)

    best_targets, best = ops.top_k(targets, max_positives)
    best_scores, best_discounts = (
        ops.take_along_axis(values, best, axis=-1) for values in (scores, discounts)
    )
    gaps = ops.relu(best_targets[:, :, None] - targets[:, None, :])
    swaps = gaps * ops.abs(best_discounts[:, :, None] - discounts[:, None, :])
    pairs = swaps * ops.softplus(scores[:, None, :] - best_scores[:, :, None])
    return ops.sum(ops.where(real[:, None, :], pairs, 0), axis=(1, 2))


class RankingLoss(keras.losses.Loss):
    """The sum of a function that gives a loss for each search, or for each of its results."""

    def __init__(self, function: Callable[[Tensor, Tensor], Tensor]) -> None:
        super().__init__(reduction="sum", dtype="float32")
        self.function = function

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        losses = self.function(y_true, y_pred)
        return ops.sum(losses, axis=tuple(range(1, len(losses.shape))))


def loss_named(name: str, max_positives: int) -> RankingLoss:
    """One of the above. No search may have more than `max_positives`."""
    pairwise = partial(lambdarank, max_positives=max_positives)
    return RankingLoss({"squared": squared, "softmax": softmax}.get(name, pairwise))


def _ranks(scores: Tensor) -> Tensor:
    """From 0. Of equal scores, the earlier comes first."""
    results = scores.shape[-1]
    if results > _FEW_RESULTS:
        return ops.cast(ops.argsort(ops.argsort(-scores, axis=-1), axis=-1), "float32")
    own, other = scores[:, :, None], scores[:, None, :]
    ahead = ops.where(np.tri(results, k=-1, dtype=bool), other >= own, other > own)
    return ops.sum(ops.cast(ahead, "float32"), axis=-1)
