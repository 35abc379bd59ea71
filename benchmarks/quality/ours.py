"""Trains a rankloop model in process, as the `train` stage would."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import keras
import numpy as np
from google.protobuf.json_format import MessageToDict

from benchmarks.days import day_of, rows_of
from benchmarks.quality.splits import Split
from rankloop_core.arrays import Floats
from rankloop_core.config.recipe import Recipe
from rankloop_core.proto.model_pb2 import Model
from rankloop_model.data.blocks import Day
from rankloop_model.export.reference import keras_scorer
from rankloop_model.training.runtime import Devices
from rankloop_model.training.train import train_model

Settings = Mapping[str, object]


def with_model(recipe: Recipe, settings: Settings) -> Recipe:
    return Recipe.model_validate(recipe.model_dump() | {"model": settings})


def trained(days: Sequence[Day], recipe: Recipe, parent: Model | None = None) -> Model:
    with tempfile.TemporaryDirectory() as scratch:
        devices = Devices(keras.backend.backend(), cache_bytes=4 << 30)
        model = train_model(days, recipe, devices, Path(scratch), parent)
    model.version = "benchmark"
    return model


def default_scores(split: Split, seeds: int) -> tuple[np.ndarray, list[Settings]]:
    """For each seed, the scores of the test rows, and what the model chose."""
    days, rows = [day_of(split.train, split.recipe)], rows_of(split.test, split.recipe)
    models = [trained(days, with_model(split.recipe, {"seed": seed})) for seed in range(seeds)]
    return np.array([keras_scorer(model)(rows) for model in models]), [*map(choices_of, models)]


def choices_of(model: Model) -> Settings:
    return dict(MessageToDict(model.training.choices, True, preserving_proto_field_name=True))


def interval(gaps: Floats) -> list[float]:
    """The mean, and the half width of its 95% interval over the test searches."""
    return [round(float(gaps.mean()), 4), round(float(1.96 * gaps.std() / len(gaps) ** 0.5), 4)]
