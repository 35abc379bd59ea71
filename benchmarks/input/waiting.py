"""How much of a real training is spent on its input, and what the cache of shards saves."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

from rankloop_core.config.recipe import Recipe
from rankloop_model.data.blocks import DatasetFiles
from rankloop_model.data.local_disk import LocalDisk
from rankloop_model.data.training_set import training_set
from rankloop_model.features.statistics import feature_statistics
from rankloop_model.training import shard_loader, trainer
from rankloop_model.training import train as training
from rankloop_model.training.runtime import Devices

_PASSES = 3
_TIMED: dict[str, list[tuple[object, str]]] = {
    "preparing": [(training, "feature_statistics"), (training, "training_set")],
    "waiting": [
        (shard_loader.ShardLoader, "__init__"),
        (shard_loader.ShardLoader, "validation"),
        (trainer, "prefetched"),
    ],
}


def shares(files: DatasetFiles, scratch: Path) -> dict[str, float]:
    """Preparing is done once: fitting the transforms, and encoding. Waiting is in every epoch."""
    spent: Counter[str] = Counter()
    with ExitStack() as patches:
        for name, functions in _TIMED.items():
            for owner, function in functions:
                timed = _timed(getattr(owner, function), spent, name)
                patches.enter_context(patch.object(owner, function, timed))
        train = _timed(training.train_model, spent, "all")
        epochs = len(train([files], _recipe(files), Devices("CPU"), scratch).training.loss)
    return {f"{name}_share": round(spent[name] / spent["all"], 3) for name in _TIMED} | {
        "epochs": epochs
    }


def pipeline_rates(files: DatasetFiles, scratch: Path) -> dict[str, float]:
    """The rows a second that tf.data gives an epoch, encoded: from its cache, and with no disk."""
    recipe, full = _recipe(files), LocalDisk(scratch, share=0)
    statistics, rates = feature_statistics([files], recipe), {}
    for name, disk in {"pipeline_cached": LocalDisk(scratch), "pipeline_streamed": full}.items():
        shards, passes = training_set([files], recipe, statistics, 1, disk).shards, []
        for _ in range(_PASSES):
            start = time.perf_counter()
            rows = sum(len(shard.grades) for shard in shards)
            passes.append(rows / (time.perf_counter() - start))
        rates[name] = median(passes)
    return rates


def _recipe(files: DatasetFiles) -> Recipe:
    static, own = list(files.static_columns()), list(next(files.blocks()).rows.columns)
    roles = {role: role for role in ("search", "time", "listing", "booked")}
    features = {"numeric": own + static, "static": static}
    return Recipe.model_validate(
        {"logs": {"columns": roles}, "features": features, "model": {"kind": "dnn"}}
    )


def _timed(function: Callable[..., Any], spent: Any, name: str) -> Callable[..., Any]:
    """If it returns an iterator, the time to give each item counts too."""

    def timed(*arguments: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments)
        spent[name] += time.perf_counter() - start
        if isinstance(result, Iterator):
            return iter(_timed(lambda: next(result, None), spent, name), None)
        return result

    return timed
