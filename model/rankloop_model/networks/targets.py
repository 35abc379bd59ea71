"""What the losses are to learn of each row."""

import numpy as np

from rankloop_core.config.metric import BOOKED, USUAL_METRIC, Metric
from rankloop_model.data.searches import Float32s, Searches


def targets_of(
    searches: Searches, loss: str, metric: Metric = USUAL_METRIC, goal: int = BOOKED
) -> Float32s:
    """For the squared loss, whether a row has the `goal`. Else `(2^grade - 1) / ideal DCG`.

    A row's weight multiplies this afterwards: in the ideal DCG too, it would cancel itself.
    """
    if loss == "squared":
        return np.asarray((searches.grades == goal) * searches.weights, np.float32)
    positive = np.flatnonzero(searches.grades)
    search = searches.search[positive]
    gains = np.exp2(np.take(metric.ladder, searches.grades[positive])) - 1
    ranks = np.arange(len(search)) - np.searchsorted(search, search)
    ideal = np.bincount(search, gains[np.lexsort((-gains, search))] / np.log2(2 + ranks))
    targets = np.zeros(len(searches.grades), np.float32)
    targets[positive] = gains / ideal[search] * searches.weights[positive]
    return targets
