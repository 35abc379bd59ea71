"""LightGBM, XGBoost and CatBoost on the default model's inputs, each tuned for the same time."""

import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost

from benchmarks.days import day_of, rows_of
from benchmarks.quality.splits import Split
from rankloop_core.rows import Rows
from rankloop_model.features.encoder import Encoder
from rankloop_model.features.statistics import feature_statistics

_FOLDS, _MAX_TREES, _PATIENCE = 3, 1000, 60
_MANY_SEARCHES = 5_000

Settings = Mapping[str, Any]
Fitted = tuple[Callable[["Problem"], np.ndarray], Sequence[float]]
"""A way to score rows, and the NDCG of any held-out searches after each tree."""


@dataclass(frozen=True)
class Problem:
    table: np.ndarray
    categories: int
    """So many of the last columns are categorical."""
    grades: np.ndarray
    search: np.ndarray
    k: int

    def take(self, rows: np.ndarray) -> "Problem":
        search = np.unique(self.search[rows], return_inverse=True)[1]
        return replace(self, table=self.table[rows], grades=self.grades[rows], search=search)

    def folds(self) -> Iterator[tuple["Problem", "Problem"]]:
        """Each third is held out in turn, or of many searches the last alone."""
        fold = self.search * _FOLDS // (self.search[-1] + 1)
        for at in range(_FOLDS)[-1 if self.search[-1] > _MANY_SEARCHES else 0 :]:
            yield self.take(fold != at), self.take(fold == at)


def problems_of(split: Split) -> tuple[Problem, Problem]:
    """The training searches that have a positive, and the test."""
    recipe = split.recipe
    encoder = Encoder(feature_statistics([day_of(split.train, recipe)], recipe).features)

    def problem(rows: Rows, grades: np.ndarray) -> Problem:
        k = recipe.metric.cutoff or int(rows.sizes.max())
        return Problem(_table(encoder, rows), len(encoder.categories), grades, rows.search, k)

    train, test = (problem(rows_of(t, recipe), split.grades(t)) for t in (split.train, split.test))
    # The libraries break ties by row order, which must not be the order shown.
    order = np.lexsort((np.random.default_rng(0).random(len(train.grades)), train.search))
    return train.take(order[(np.bincount(train.search, train.grades) > 0)[train.search]]), test


def peer_scores(
    name: str, problems: Sequence[tuple[Problem, Problem]], seeds: int, seconds: float
) -> tuple[np.ndarray, Settings]:
    """For each seed, the scores of all test rows; and what the tuning found.

    Random search has `seconds` of processor time on the first problem, whose training rows all the
    problems must share, and finishes the trial that it is in. Each has its own number of trees.
    """
    fit, space = PEERS[name]
    first, *others = (dict(zip(space, values, strict=True)) for values in product(*space.values()))
    random.Random(0).shuffle(others)
    trials, end = [], time.process_time() + seconds
    for settings in (first, *others):
        trials.append((*_validated(fit, settings, problems[0][0]), settings))
        if time.process_time() > end:
            break
    _, trees, best = max(trials, key=lambda trial: trial[0])
    counts = [trees, *(_validated(fit, best, train)[1] for train, _ in problems[1:])]
    scores = [
        [fit(best, train, None, count, seed)[0](test) for seed in range(seeds)]
        for (train, test), count in zip(problems, counts, strict=True)
    ]
    return np.hstack(scores), {"trials": len(trials), "trees": counts, **best}


def _validated(fit: Callable[..., Fitted], settings: Settings, train: Problem) -> tuple[float, int]:
    """The best mean NDCG over the folds, and after how many trees."""
    curves = [fit(settings, learnt, held, _MAX_TREES, 0)[1] for learnt, held in train.folds()]
    longest = max(map(len, curves))
    curve = np.mean([np.pad(each, (0, longest - len(each)), "edge") for each in curves], axis=0)
    return float(curve.max()), 1 + int(curve.argmax())


def _lightgbm(
    tried: Settings, train: Problem, held: Problem | None, trees: int, seed: int
) -> Fitted:
    fixed = {"metric": "ndcg", "eval_at": [train.k], "min_data_per_group": 1000, "cat_l2": 100}
    settings = {
        **tried,
        **fixed,
        "bagging_freq": 1,
        "seed": seed,
        "num_threads": 1,
        "verbosity": -1,
    }
    width = train.table.shape[1]
    categorical = list(range(width - train.categories, width))
    rows, *held_out = (
        lightgbm.Dataset(
            p.table, p.grades, None, group=np.bincount(p.search), categorical_feature=categorical
        )
        for p in filter(None, (train, held))
    )
    recorded: dict[str, Any] = {}
    stop = [lightgbm.early_stopping(_PATIENCE, verbose=False), lightgbm.record_evaluation(recorded)]
    booster = lightgbm.train(settings, rows, trees, held_out, callbacks=stop if held else [])
    curve = recorded["valid_0"][f"ndcg@{train.k}"] if held else []
    return lambda test: np.asarray(booster.predict(test.table)), curve


def _xgboost(
    tried: Settings, train: Problem, held: Problem | None, trees: int, seed: int
) -> Fitted:
    metric = f"ndcg@{train.k}"
    fixed = {"objective": "rank:ndcg", "eval_metric": metric, "max_bin": 64, "subsample": 0.8}
    kinds = ["q"] * (train.table.shape[1] - train.categories) + ["c"] * train.categories

    def matrix(p: Problem) -> Any:
        typed = {"feature_types": kinds, "enable_categorical": True}
        return xgboost.DMatrix(p.table, p.grades, qid=p.search, **typed)

    recorded: dict[str, Any] = {}
    stop = {"evals": [(matrix(held), "held")], "early_stopping_rounds": _PATIENCE} if held else {}
    settings = {**tried, **fixed, "seed": seed, "nthread": 1}
    booster = xgboost.train(
        settings, matrix(train), trees, evals_result=recorded, verbose_eval=False, **stop
    )
    return lambda test: booster.predict(matrix(test)), recorded["held"][metric] if held else []


def _catboost(
    tried: Settings, train: Problem, held: Problem | None, trees: int, seed: int
) -> Fitted:
    def pool(p: Problem) -> Any:
        frame = pd.DataFrame(p.table)
        categorical = list(frame.columns[frame.shape[1] - p.categories :])
        frame = frame.astype(dict.fromkeys(categorical, int))
        return catboost.Pool(frame, p.grades, categorical, group_id=p.search)

    fixed = {"border_count": 64, "max_ctr_complexity": 1, "thread_count": 1, "verbose": False}
    model = catboost.CatBoostRanker(
        trees,
        loss_function="YetiRank",
        eval_metric=f"NDCG:top={train.k};type=Exp",
        random_seed=seed,
        allow_writing_files=False,
        **fixed,
        **tried,
    )
    stop = {"eval_set": pool(held), "early_stopping_rounds": _PATIENCE} if held else {}
    model.fit(pool(train), **stop)
    curves = model.get_evals_result().get("validation", {})
    curve: list[float] = next(
        (each for name, each in curves.items() if name.startswith("NDCG")), []
    )
    return lambda test: model.predict(pool(test)), curve


PEERS: dict[str, tuple[Callable[..., Fitted], Mapping[str, Sequence[object]]]] = {
    "lightgbm": (
        _lightgbm,
        {
            "objective": ("lambdarank", "rank_xendcg"),
            "num_leaves": (7, 15, 31),
            "extra_trees": (True, False),
            "learning_rate": (0.05, 0.1),
            "min_data_in_leaf": (100, 20),
            "feature_fraction": (0.6, 0.3, 1),
            "bagging_fraction": (1, 0.7),
        },
    ),
    "xgboost": (
        _xgboost,
        {
            "lambdarank_pair_method": ("mean", "topk"),
            "max_depth": (4, 2, 6),
            "eta": (0.05, 0.1),
            "min_child_weight": (3, 0.3),
            "colsample_bytree": (0.6, 0.3),
        },
    ),
    "catboost": (
        _catboost,
        # It gets few trials, so none goes to mode=NDCG or no penalty, which lost in validation.
        {
            "depth": (6, 4),
            "learning_rate": (0.08, 0.15),
            "l2_leaf_reg": (3, 10),
            "one_hot_max_size": (255, 2),
        },
    ),
}
"""How to fit each, and its settings to try. The first trial takes the first of each."""


def _table(encoder: Encoder, rows: Rows) -> np.ndarray:
    inputs = [each for each in encoder.dense if each.role != "flag"]
    dense, ids = encoder.encode(rows, inputs, encoder.categories)
    columns = encoder.derived(rows.columns)
    missing = np.column_stack([np.isnan(np.asarray(columns[each.name])) for each in inputs])
    return np.hstack([np.where(missing, np.nan, dense), ids], dtype=np.float32)
