"""Trains the network on the training days, and stops early on the last of them."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from rich.console import Console
from rich.progress import Progress

from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import RefusedError
from rankloop_core.ndcg import ndcg
from rankloop_core.proto import model_pb2 as pb
from rankloop_model.blocks import DatasetFiles
from rankloop_model.export import DIVERGED, export
from rankloop_model.losses import PADDING, lambdarank
from rankloop_model.network import Ranker, embedding_width
from rankloop_model.pipeline import SearchSource
from rankloop_model.runtime import Devices
from rankloop_model.static_table import StaticTable
from rankloop_model.survey import survey

log = logging.getLogger(__name__)

_VALIDATION_SHARE = 0.15
_MAX_VALIDATION_SEARCHES = 50_000
_MIN_STEPS_AN_EPOCH = 50
_PATIENCE = 5


def train_model(
    days: Sequence[DatasetFiles], recipe: Recipe, devices: Devices, scratch: Path
) -> pb.Model:
    settings = recipe.model
    keras.utils.set_random_seed(settings.seed)
    tf.config.experimental.enable_op_determinism()

    found = survey(days, recipe)
    static = StaticTable(days, found.encoder.part(recipe.features.static, static=True))
    changing = found.encoder.part(recipe.features.static, static=False)
    source = SearchSource(days, changing, static, scratch)

    searches = sum(day.dataset.useful_searches for day in days)
    split = searches - min(math.ceil(searches * _VALIDATION_SHARE), _MAX_VALIDATION_SEARCHES)
    # A small site gets smaller batches, or an epoch would be a few steps.
    batch = min(settings.batch_searches, max(16, split // _MIN_STEPS_AN_EPOCH))
    learning = source.batches(range(split), batch, seed=settings.seed)
    validation = source.batches(range(split, searches), settings.batch_searches)

    with devices.strategy.scope():
        shapes = [(rows, embedding_width(rows)) for rows in found.encoder.embedding_rows]
        ranker = Ranker(shapes, settings.hidden, static.dense, static.ids)
        ranker(next(iter(validation))[0])
        ranker.compile(
            optimizer=keras.optimizers.Adam(settings.learning_rate),
            loss=lambda grades, scores: lambdarank(grades, scores, found.max_positives),
            jit_compile=False,  # each batch is padded to its own length, and XLA compiles for each
        )
    log.info("Training on %s with %s searches.", devices.description, f"{searches:,}")
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        watch = _EarlyStopping(validation, progress)
        ranker.fit(
            learning, epochs=settings.max_epochs, callbacks=[watch], shuffle=False, verbose=0
        )

    model = export(ranker, found)
    model.training.CopyFrom(watch.history)
    model.training.device = devices.description
    model.training.searches = searches
    return model


class _EarlyStopping(keras.callbacks.Callback):  # type: ignore[misc]
    """Keeps the weights of the epoch with the best validation NDCG, and shows the progress."""

    def __init__(self, validation: tf.data.Dataset, progress: Progress) -> None:
        super().__init__()
        self._validation = validation
        self._progress = progress
        self._task = progress.add_task("Training")
        self.history = pb.Training()

    def on_train_begin(self, logs: Any = None) -> None:
        self._score = tf.function(self.model, input_signature=[self._validation.element_spec[0]])

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        scores = self.history.validation_ndcg
        best = f", best validation NDCG {max(scores):.4f}" if scores else ""
        label = f"Epoch {epoch + 1}{best}"
        self._progress.reset(self._task, total=self.params["steps"], description=label)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._progress.advance(self._task)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["loss"]):
            raise RefusedError(DIVERGED.format(f"the loss is {logs['loss']} in epoch {epoch + 1}"))
        quality = self._validation_ndcg()
        if quality > max(self.history.validation_ndcg, default=-1):
            self.history.best_epoch = epoch + 1
            self._best = [variable.numpy() for variable in self.model.trainable_variables]
        self.history.loss.append(logs["loss"])
        self.history.validation_ndcg.append(quality)
        self.model.stop_training = epoch + 1 - self.history.best_epoch >= _PATIENCE
        if self._progress.disable:
            log.info("Epoch %d: loss %.4f, validation NDCG %.4f", epoch + 1, logs["loss"], quality)

    def on_train_end(self, logs: Any = None) -> None:
        for variable, value in zip(self.model.trainable_variables, self._best, strict=True):
            variable.assign(value)

    def _validation_ndcg(self) -> float:
        each = []
        for inputs, padded in self._validation:
            real = padded.numpy() > PADDING
            scores = self._score(inputs).numpy()
            each.append(ndcg(np.nonzero(real)[0], padded.numpy()[real], scores[real]))
        return float(np.concatenate(each).mean())
