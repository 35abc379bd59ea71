"""Gradient-boosted trees from LightGBM."""

import logging
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from rankloop_core.proto import model_pb2 as pb
from rankloop_model.data.searches import Float32s, Indexes, Searches
from rankloop_model.data.training_set import TrainingSet
from rankloop_model.export.model_file import ModelFile
from rankloop_model.training.inputs import TrainingInputs
from rankloop_model.trees.export import tree_messages, tree_sources

log = logging.getLogger(__name__)

MAX_TREE_CELLS = 50_000_000
"""LightGBM holds its rows in memory. A training set with more values than this is sampled."""

FEW_SEARCHES = 20_000
"""Below this, noise in the labels is what limits a model."""

_PATIENCE = 100


@dataclass(frozen=True)
class Forest:
    """Trained trees, whose leaf values add up to the score."""

    booster: Any
    curves: pb.Training
    data: TrainingSet

    def score(self, searches: Searches) -> Float32s:
        return np.asarray(self.booster.predict(_table(searches, self.data)), np.float32)

    def leaves(self, searches: Searches) -> Indexes:
        """For each row, the number of the leaf that it reaches in each tree."""
        reached = self.booster.predict(_table(searches, self.data), pred_leaf=True)
        return np.asarray(reached, np.int32).reshape(len(searches.dense), -1)

    def messages(self, scale: float = 1) -> list[pb.Tree]:
        """The trees as the model file holds them, with their leaf values times `scale`."""
        return tree_messages(self.booster.dump_model(), self.data, scale)

    def write(self, file: ModelFile, scale: float) -> None:
        file.message.trees.extend(self.messages(scale))


def train_trees(given: TrainingInputs, loss: str, max_trees: int) -> Forest:
    """Stops early on the validation folds. With several, it then trains again on all rows."""
    data = given.data
    searches = data.sample(MAX_TREE_CELLS, given.settings.seed)
    parameters = _parameters(given, loss, len(searches))
    rows = _dataset(searches, given, loss, parameters)
    member = np.repeat(searches.folds, searches.sizes)
    folds = [
        (np.flatnonzero(member != at), np.flatnonzero(member == at))
        for at in range(data.ensemble_size)
    ]
    recorded: dict[str, dict[str, list[float]]] = {}
    stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
    callbacks = [stop, lightgbm.record_evaluation(recorded)]

    def with_positions(learnt: Any, validation: Any, settings: Any) -> tuple[Any, Any, Any]:
        """A fold is a subset, and LightGBM's subsets lose their positions."""
        if given.settings.position:
            learnt.construct().set_position(searches.ranks[learnt.used_indices] - 1)
        return learnt, validation, settings

    options = {"fpreproc": with_positions, "callbacks": callbacks, "return_cvbooster": True}
    tried = lightgbm.cv(parameters, rows, max_trees, folds, **options)
    curve = next(iter(recorded["valid"].values()))
    best = 1 + int(np.argmax(curve))
    if data.ensemble_size > 1:
        booster = lightgbm.train(parameters, rows, best)
    else:
        text = tried["cvbooster"].boosters[0].model_to_string(num_iteration=best)
        booster = lightgbm.Booster(model_str=text)
    log.info("%d trees: validation NDCG %.4f", best, curve[best - 1])
    return Forest(booster, pb.Training(best_epoch=best, validation_ndcg=curve), data)


def _parameters(given: TrainingInputs, loss: str, searches: int) -> dict[str, Any]:
    """More searches bear larger trees and larger steps."""
    chosen = given.settings.trees
    return {
        "objective": "regression" if loss == "squared" else "lambdarank",
        "metric": "ndcg",
        "eval_at": [given.metric.cutoff or int(given.data.shards.sizes.max())],
        "label_gain": [2**grade - 1 for grade in given.metric.ladder],
        "num_leaves": chosen.leaves or int(np.clip(np.sqrt(searches) / 6, 8, 31)),
        "learning_rate": chosen.rate or float(np.clip(np.sqrt(searches) / 1500, 0.05, 0.1)),
        "min_data_in_leaf": chosen.rows_a_leaf or int(np.clip(searches / 10, 5, 100)),
        "extra_trees": searches < FEW_SEARCHES,
        # LightGBM's defaults count rows, and a search's rows often share their category.
        "min_data_per_group": int(np.clip(searches, 20, 1000)),
        "cat_l2": 100,
        # On few rows, threads spend longer waiting for each other than working.
        "num_threads": 1 if searches < FEW_SEARCHES else 0,
        "seed": given.settings.seed,
        "deterministic": True,
        "force_row_wise": True,
        "verbosity": -1,
    }


def _dataset(
    searches: Searches, given: TrainingInputs, loss: str, parameters: dict[str, Any]
) -> Any:
    table = _table(searches, given.data)
    # A pair's gradient is shared by its two rows, so a whole search takes its positives' weight.
    weights = np.maximum.reduceat(searches.weights * (searches.grades > 0), searches.starts)
    return lightgbm.Dataset(
        table,
        searches.grades == given.data.shards.top_grade if loss == "squared" else searches.grades,
        group=searches.sizes,
        weight=np.repeat(weights, searches.sizes) if (weights != 1).any() else None,
        init_score=searches.offsets if searches.offsets.any() else None,
        position=searches.ranks - 1 if given.settings.position else None,
        categorical_feature=list(range(table.shape[1] - searches.ids.shape[1], table.shape[1])),
        params=parameters,
        free_raw_data=False,
    )


def _table(searches: Searches, data: TrainingSet) -> Float32s:
    """The normalised values, with NaN for those that are flagged missing; then categories."""
    column = {each: at for at, each in enumerate(data.dense)}
    sources = tree_sources(data)
    table = np.hstack(
        [searches.dense[:, [column[each] for each in sources]], searches.ids], dtype="f4"
    )
    for at, each in enumerate(sources):
        if (flag := column.get(each._replace(role="flag"))) is not None:
            table[searches.dense[:, flag] > 0, at] = np.nan
    return table
