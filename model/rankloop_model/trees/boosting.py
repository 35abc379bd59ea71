"""Gradient-boosted trees from LightGBM."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import lightgbm
import numpy as np

from rankloop_core.arrays import Floats
from rankloop_core.proto import model_pb2 as pb
from rankloop_model.data.searches import Float32s, Indexes, Searches
from rankloop_model.data.training_set import TrainingSet
from rankloop_model.engine.regression import choice_loss
from rankloop_model.export.model_file import ModelFile
from rankloop_model.networks.targets import targets_of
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
        table = _table(tree_inputs(searches, self.data))
        return np.asarray(self.booster.predict(table), np.float32)

    def leaves(self, searches: Searches) -> Indexes:
        """For each row, the number of the leaf that it reaches in each tree."""
        reached = self.booster.predict(_table(tree_inputs(searches, self.data)), pred_leaf=True)
        return np.asarray(reached, np.int32).reshape(len(searches.dense), -1)

    def messages(self, scale: float = 1) -> list[pb.Tree]:
        """The trees as the model file holds them, with their leaf values times `scale`."""
        return tree_messages(self.booster.dump_model(), self.data, scale)

    def write(self, file: ModelFile, scale: float) -> None:
        file.message.trees.extend(self.messages(scale))


def train_trees(given: TrainingInputs, loss: str, max_trees: int) -> Forest:
    """Stops early on the validation folds. With several, it then trains again on all rows."""
    data = given.data
    sample = data.sample(MAX_TREE_CELLS, given.settings.seed, partial(tree_inputs, data=data))
    boosting = Boosting(given, loss, sample)
    forest = boosting.validated(range(data.ensemble_size), max_trees)
    curves = forest.curves
    log.info("%d trees: validation NDCG %.4f", curves.best_epoch, max(curves.validation_ndcg))
    if data.ensemble_size == 1:
        return forest
    return replace(boosting.grown(curves.best_epoch), curves=curves)


class Boosting:
    """Grows trees on searches that have been through `tree_inputs`."""

    def __init__(self, given: TrainingInputs, loss: str, searches: Searches) -> None:
        self._given, self._searches, self._likelihood = given, searches, None
        self._parameters = _parameters(given, loss, len(searches))
        self._rows = rows = _dataset(searches, given, loss, self._parameters).construct()
        if loss == "softmax":
            self._parameters["objective"], self._likelihood = _softmax_functions()
        if not any(map(rows.feature_num_bin, range(rows.num_feature()))):
            # With nothing to split on, LightGBM fails unless the objective is one of its own.
            self._parameters["objective"] = "regression"

    def grown(self, trees: int) -> Forest:
        """So many, on all the searches."""
        booster = lightgbm.train(self._parameters, self._rows, trees)
        return Forest(booster, pb.Training(best_epoch=trees), self._given.data)

    def validated(self, folds: Sequence[int], max_trees: int) -> Forest:
        """As many as did best on these folds, each left out in turn. They never saw the first."""
        fold = np.repeat(self._searches.folds, self._searches.sizes)
        rows = [(np.flatnonzero(fold != at), np.flatnonzero(fold == at)) for at in folds]
        recorded: dict[str, dict[str, list[float]]] = {}
        stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
        tried = lightgbm.cv(
            self._parameters,
            self._rows,
            max_trees,
            rows,
            feval=self._likelihood,
            fpreproc=self._with_positions,
            callbacks=[stop, lightgbm.record_evaluation(recorded)],
            return_cvbooster=True,
        )
        curve = next(iter(recorded["valid"].values()))
        best = 1 + int(np.argmax(curve))
        text = tried["cvbooster"].boosters[0].model_to_string(num_iteration=best)
        curves = pb.Training(best_epoch=best, validation_ndcg=() if self._likelihood else curve)
        return Forest(lightgbm.Booster(model_str=text), curves, self._given.data)

    def _with_positions(self, learnt: Any, validation: Any, settings: Any) -> tuple[Any, Any, Any]:
        """A fold is a subset, and LightGBM's subsets lose their positions."""
        if self._given.settings.position:
            learnt.construct().set_position(self._searches.ranks[learnt.used_indices] - 1)
        return learnt, validation, settings


def tree_inputs(searches: Searches, data: TrainingSet) -> Searches:
    """With only the normalised values as dense inputs, and NaN for those flagged as missing."""
    column = {each: at for at, each in enumerate(data.dense)}
    sources = tree_sources(data)
    values = searches.dense[:, [column[each] for each in sources]]
    for at, each in enumerate(sources):
        if (flag := column.get(each._replace(role="flag"))) is not None:
            values[searches.dense[:, flag] > 0, at] = np.nan
    return replace(searches, dense=values)


def leaves_for(searches: int) -> int:
    """The leaves of a tree, unless the config says otherwise."""
    return int(np.clip(np.sqrt(searches) / 6, 4, 31))


def _parameters(given: TrainingInputs, loss: str, searches: int) -> dict[str, Any]:
    """More searches bear larger trees and larger steps."""
    chosen = given.settings.trees
    usual = {
        "objective": "regression" if loss == "squared" else "lambdarank",
        "metric": "ndcg",
        "eval_at": [given.metric.cutoff or int(given.data.shards.sizes.max())],
        "label_gain": [2**grade - 1 for grade in given.metric.ladder],
        "num_leaves": chosen.leaves or max(8, leaves_for(searches)),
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
    if loss != "softmax":
        return usual
    return usual | {
        "metric": "none",
        "num_leaves": chosen.leaves or leaves_for(searches),
        "learning_rate": chosen.rate or float(np.clip(np.sqrt(searches) / 500, 0.15, 0.4)),
        "extra_trees": True,
        "feature_fraction": 0.6,
        # In searches: a leaf where fewer than so many choices are expected is shrunk by over half.
        "lambda_l2": float(np.clip(searches / 100, 3, 30)),
        "max_bin": 63,
    }


def _dataset(
    searches: Searches, given: TrainingInputs, loss: str, parameters: dict[str, Any]
) -> Any:
    table, weights = _table(searches), np.ones(len(searches))
    if loss == "softmax":
        targets = targets_of(searches, loss, given.metric)
        totals = np.add.reduceat(targets, searches.starts)
        labels = targets * np.count_nonzero(totals) / (totals.sum() or 1)
    else:
        top = searches.grades == given.data.shards.top_grade
        labels = top if loss == "squared" else searches.grades
        # A pair's gradient is shared by its two rows, so a search takes its positives' weight.
        weights = np.maximum.reduceat(searches.weights * (searches.grades > 0), searches.starts)
    return lightgbm.Dataset(
        table,
        labels,
        group=searches.sizes,
        weight=np.repeat(weights, searches.sizes) if (weights != 1).any() else None,
        init_score=searches.offsets if searches.offsets.any() else None,
        position=searches.ranks - 1 if given.settings.position else None,
        categorical_feature=list(range(table.shape[1] - searches.ids.shape[1], table.shape[1])),
        params=parameters,
        free_raw_data=False,
    )


def _table(searches: Searches) -> Float32s:
    return np.hstack([searches.dense, searches.ids], dtype="f4")


def _softmax_functions() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The networks' listwise loss, as LightGBM's objective and as its metric."""
    loss_on = cache(lambda rows: choice_loss(rows.get_label(), rows.get_group()))

    def objective(scores: Floats, rows: Any) -> tuple[Floats, Floats]:
        """The gradient, and a bound on the second derivative."""
        gradient = loss_on(rows)(scores)[1]
        return gradient, gradient + rows.get_label()

    def likelihood(scores: Floats, rows: Any) -> tuple[str, float, bool]:
        """It has far less noise than NDCG, so the number of trees moves less from day to day."""
        return "likelihood", -loss_on(rows)(scores)[0], True

    return objective, likelihood
