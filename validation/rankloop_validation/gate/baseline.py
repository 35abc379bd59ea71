"""What a candidate is judged against, and whether the logs can judge it fairly."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import ArrayLike

from rankloop_core.arrays import Flags, Floats
from rankloop_core.config.columns import ENGINE_RANK, column_key
from rankloop_core.partitions import open_partition
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.rankers import source_columns
from rankloop_core.records.runs import Partition, Run
from rankloop_core.records.verdict import BaselineName
from rankloop_core.store import Store
from rankloop_core.values.columns import Values
from rankloop_validation.gate.evidence import Labels


@dataclass(frozen=True)
class Baseline:
    name: BaselineName
    file: bytes | None
    """For the logged order it is the formula, if there is one, which may have made that order."""
    last_training_day: date = date.min

    @property
    def model(self) -> bytes | None:
        """The file, if its scores are what the candidate has to match."""
        return None if self.name == "the logged order" else self.file

    def order(self, values: Values, labels: Labels, scores: ArrayLike) -> tuple[Floats, Flags]:
        """A score for each row, and whether that is known. `scores` are those of its file.

        A page that was shuffled, explored or interleaved, or that a withdrawn model ranked, is not
        in the team's own order. Hosts' logs still tell that order: by the engine's ranks, or else
        by the formula. Of other logs, only the pages that were not shuffled do.
        """
        if self.name != "the logged order":
            return np.asarray(scores, np.float64), np.ones(values.length, bool)

        def whole(rows: Flags) -> Flags:
            return np.asarray(np.bincount(labels.search, ~rows) == 0)[labels.search]

        engine = values.finite(ENGINE_RANK)
        by_engine = whole(np.isfinite(engine))
        by_formula = whole(_from_a_snapshot(values)) & (self.file is not None)
        as_shown = whole((labels.rank > 0) & ~np.asarray(values.logged("_rl_randomised")))
        order = np.select([by_engine, by_formula], [-engine, scores], -labels.rank)
        return order, by_engine | by_formula | as_shown


RANDOM_ORDER = Baseline("random order", None)


def first_baseline(store: Store, run: Run, formula: bytes | None) -> Baseline:
    """What a first model has to beat: whatever the holdout's guests were given without one.

    Logs show no order of the team's own if they have no positions, or if every page was shuffled.
    """
    ordered, by_formula = False, True
    for partition in run.partitions_on(run.window.holdout):
        with open_partition(store, partition, run.recipe) as file:
            values = file.values
            own = ~np.asarray(values.logged("_rl_randomised")) | values.has(ENGINE_RANK)
            ordered |= bool(np.any(own & np.asarray(values.logged("_rl_rank").is_valid())))
            by_formula &= bool(_from_a_snapshot(values).all()) and not values.has(ENGINE_RANK)
    if formula and (by_formula or not ordered):
        return Baseline("the formula", formula)
    return Baseline("the logged order", formula) if ordered else RANDOM_ORDER


def _from_a_snapshot(values: Values) -> Flags:
    return np.asarray(values.keys("event.snapshot").is_valid())


def missing_feature(store: Store, run: Run, baseline: Baseline, latest: Partition) -> str | None:
    """A column that the baseline reads and the logs have lost, so that it cannot be judged fairly.

    Hosts may well still be sent that column, and then a worse candidate would win here. The
    checks vouch for the candidate's own features.
    """
    if baseline.model is None:
        return None
    read = source_columns(Model.FromString(baseline.model))
    vouched = set(map(column_key, (*run.recipe.features.inputs.names, *run.recipe.gate.gone)))
    others = [name for name in read if column_key(name) not in vouched]
    with open_partition(store, latest, run.recipe) as file:
        return next((name for name in others if not len(file.values.keys(name).dictionary)), None)
