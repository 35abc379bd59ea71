"""Times two scorers on the same searches, in a way that a busy machine cannot fail."""

import time

import numpy as np
from numpy.typing import NDArray

from rankloop_core.config.gate import GateSettings
from rankloop_core.rows import Rows, Scorer
from rankloop_validation.gate.case import Timing

_ROWS = 1_000
_MIN_ROUNDS = 5
_PATIENCE_SECONDS = 10
"""Of processor time. A fresh JVM is slow until it has compiled the scorer."""


class TimedScorer:
    """Scores as usual, and keeps its first searches to be timed on."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._sample: Rows | None = None

    def __call__(self, rows: Rows) -> NDArray[np.float32]:
        if self._sample is None or self._sample.sizes.sum() < min(_ROWS, rows.sizes.sum()):
            self._sample = rows.first(int(np.searchsorted(np.cumsum(rows.sizes), _ROWS)) + 1)
        return self._scorer(rows)

    def milliseconds(self) -> float:
        """For 1,000 rows, by the clock."""
        assert self._sample
        started = time.perf_counter()
        self._scorer(self._sample)
        return (time.perf_counter() - started) * 1000 * _ROWS / int(self._sample.sizes.sum())


def time_scorers(candidate: TimedScorer, live: TimedScorer, settings: GateSettings) -> Timing:
    """Each one's best round. The candidate is too slow only if it stays so in every round.

    Other work can only lengthen a round. While the candidate is above the floor, rounds go on, as a
    cold live model must not excuse it either. This thread spins between them to learn what share of
    a core there is to be had, and times are scaled by that.
    """
    rounds = [(candidate.milliseconds(), live.milliseconds()) for _ in range(_MIN_ROUNDS)]
    timing, spun, waited = Timing(*np.min(rounds, axis=0)), 0.0, 0.0
    while timing.candidate > settings.scoring_ms and spun < _PATIENCE_SECONDS:
        spun, waited = spun + 0.2, waited + _spin(0.2)
        rounds.append((candidate.milliseconds(), live.milliseconds()))
        timing = Timing(*np.min(rounds, axis=0) * spun / waited)
    return timing


def _spin(seconds: float) -> float:
    """Use so much processor time, and return how long that took."""
    started, until = time.perf_counter(), time.thread_time() + seconds
    while time.thread_time() < until:
        pass
    return time.perf_counter() - started
