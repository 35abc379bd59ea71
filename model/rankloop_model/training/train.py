"""Trains a model of any kind: fit the features, encode the searches, train, export."""

import logging
from collections.abc import Sequence
from pathlib import Path

from rankloop_core.config.recipe import Recipe
from rankloop_core.proto import model_pb2 as pb
from rankloop_core.records.datasets import decimal_marks
from rankloop_model.data.blocks import Day, useful_searches
from rankloop_model.data.bookings_only import without_clicks_if
from rankloop_model.data.local_disk import LocalDisk
from rankloop_model.data.training_set import training_set
from rankloop_model.engine.residual import train_on_engine
from rankloop_model.export.formula import formula_model
from rankloop_model.export.model_file import export
from rankloop_model.features.statistics import feature_statistics
from rankloop_model.kinds import kind_named
from rankloop_model.training.inputs import TrainingInputs
from rankloop_model.training.named import try_extensions
from rankloop_model.training.runtime import Devices

log = logging.getLogger(__name__)


def train_model(
    days: Sequence[Day],
    recipe: Recipe,
    devices: Devices,
    scratch: Path,
    parent: pb.Model | None = None,
) -> pb.Model:
    """The model file's message, as yet without a version. `scratch` is for its cache."""
    if recipe.model.relative:
        log.warning(
            "model.relative has no effect: means over a page caused training-serving skew, so a "
            "model's inputs now depend on the row alone. Take the setting out of the config."
        )
    if recipe.model.kind == "formula":
        model = formula_model(recipe)
        model.decimal_marks = decimal_marks([day.dataset for day in days])
    else:
        kind = kind_named(recipe.model.kind, useful_searches(days))
        settings = recipe.model.filled(kind.defaults)
        try_extensions(settings)
        recipe = recipe.model_copy(update={"model": settings})
        days = without_clicks_if(settings.enough_bookings, days)
        searches = f"{useful_searches(days):,}"
        log.info("Training on %s with %s searches.", devices.description, searches)
        statistics = feature_statistics(days, recipe)
        data = training_set(days, recipe, statistics, settings.members or 1, LocalDisk(scratch))
        given = TrainingInputs(data, settings, devices, parent, recipe.metric)
        engine = recipe.engine_inputs
        trained = train_on_engine(given, engine, kind.train) if engine else kind.train(given)
        model = export(trained, data)
    model.training.kind = recipe.model.kind
    model.training.device = devices.description
    model.training.searches = useful_searches(days)
    return model
