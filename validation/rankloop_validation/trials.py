"""Measures one trained model for `rankloop compare`: its NDCG, its ranking and its speed."""

import timeit
from dataclasses import dataclass

import numpy as np

from rankloop_core.arrays import Ints
from rankloop_core.errors import RefusedError
from rankloop_core.ndcg import ndcg
from rankloop_core.partitions import search_sizes
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.rankers import OpenRanker
from rankloop_core.records.runs import Run
from rankloop_core.rows import Rows, Scorer
from rankloop_core.store import Store
from rankloop_core.values.columns import Values
from rankloop_core.wording import span
from rankloop_validation.explain.sample import draw_sample
from rankloop_validation.explain.searches import ranks, some_of, take
from rankloop_validation.gate.baseline import RANDOM_ORDER
from rankloop_validation.gate.evidence import MIN_UNITS, Positives
from rankloop_validation.gate.holdout import score_holdout
from rankloop_validation.gate.propensities import Propensities

_TRAINING_SEARCHES = 10_000
_HOLDOUT_SEARCHES = 2_000
_ROWS_A_ROUND = 1_000
# A fresh JVM is slow until it has compiled the scorer.
_ROUNDS = 200
_HAS_NDCG = "max(_rl_grade) > 0"


@dataclass(frozen=True)
class Samples:
    """Searches with a click or a booking."""

    training: Values
    holdout: Values

    @property
    def holdout_search(self) -> Ints:
        """Each holdout row's search, numbered from 0."""
        return Rows(search_sizes(self.holdout), {}).search


@dataclass(frozen=True)
class Trial:
    """What was measured of one kind. All kinds are measured on the same searches."""

    kind: str
    positives: Positives
    """Of the whole holdout. Their baseline is not used."""
    ranks: Ints
    """Of a sample of the holdout."""
    training_ndcg: float
    training_seconds: float
    scoring_microseconds: float


def draw_samples(store: Store, run: Run) -> Samples:
    """Refuses a holdout that is too small for a comparison."""
    holdout, training = run.partitions_on(run.window.holdout), run.partitions_on(run.window.train)
    unseen = draw_sample(store, holdout, run.recipe, _HOLDOUT_SEARCHES, _HAS_NDCG)
    if (searches := len(search_sizes(unseen))) < MIN_UNITS:
        raise RefusedError(
            f"The holdout, with logs of {span(part.day for part in holdout)}, has {searches} "
            f"searches with a click or a booking, and a comparison needs {MIN_UNITS}. Name "
            "another --day, or raise window.holdout_days."
        )
    return Samples(draw_sample(store, training, run.recipe, _TRAINING_SEARCHES, _HAS_NDCG), unseen)


def measure_trial(
    store: Store, run: Run, model: Model, seconds: float, samples: Samples, open_ranker: OpenRanker
) -> tuple[Trial, Propensities]:
    """For a model that took `seconds` to train. The propensities are from the logs alone."""
    file, partitions = model.SerializeToString(), run.partitions_on(run.window.holdout)
    holdout, propensities = score_holdout(
        store, run, partitions, file, RANDOM_ORDER, None, open_ranker
    )
    with open_ranker(file) as ranker:
        seen, unseen = ranker.rows(samples.training), ranker.rows(samples.holdout)
        metric = run.recipe.metric
        grades = np.take(metric.ladder, samples.training.logged("_rl_grade").to_numpy())
        trial = Trial(
            model.training.kind,
            holdout.positives,
            ranks(unseen.search, ranker.scorer(unseen)),
            training_ndcg=float(
                np.mean(ndcg(seen.search, grades, ranker.scorer(seen), metric.cutoff))
            ),
            training_seconds=seconds,
            scoring_microseconds=_microseconds_a_search(ranker.scorer, unseen),
        )
    return trial, propensities


def _microseconds_a_search(score: Scorer, rows: Rows) -> float:
    """The best of many short rounds, since other work on the machine can only lengthen one."""
    timed = take(rows, some_of(rows, np.arange(len(rows.sizes)), _ROWS_A_ROUND, at_least=1))
    seconds = min(timeit.repeat(lambda: score(timed), number=1, repeat=_ROUNDS))
    return seconds * 1e6 / len(timed.sizes)
