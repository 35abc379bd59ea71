"""Trains an ensemble of networks epoch by epoch, and stops early on the validation folds."""

import logging
import math
from collections.abc import Callable
from functools import partial

import keras
import numpy as np

from rankloop_core.config.metric import Metric
from rankloop_core.errors import RefusedError
from rankloop_core.ndcg import ndcg_shares
from rankloop_core.proto import model_pb2 as pb
from rankloop_model.data.batches import BatchShape
from rankloop_model.data.searches import Searches
from rankloop_model.data.training_set import TrainingSet
from rankloop_model.engine.regression import choice_loss
from rankloop_model.export.model_file import DIVERGED
from rankloop_model.features.inputs import Input
from rankloop_model.networks.architectures import Ensemble, Network, with_head
from rankloop_model.networks.layers import FeatureScales, InputVector, embedding_width
from rankloop_model.networks.targets import targets_of
from rankloop_model.networks.trained import TrainedNetworks
from rankloop_model.training.backend import OneDevice
from rankloop_model.training.inputs import TrainingInputs
from rankloop_model.training.mirrored import MirroredDevices
from rankloop_model.training.named import architecture_of, loss_of
from rankloop_model.training.shard_loader import ShardLoader
from rankloop_model.training.trainer import Loaded, StepSettings, Tensors, Trainer
from rankloop_model.training.warm_start import inherit_weights

log = logging.getLogger(__name__)

_LEARNING_RATE = 0.001
_MIN_STEPS_PER_EPOCH = 50
_PATIENCE = {"ndcg": 5, "likelihood": 3}
# On a large site, so many idle epochs would be most of the work.
_PATIENCE_STEPS = 2_000
_MAX_AVERAGED_STEPS = 1_000
_MAX_SCALE_SPEED = 20


def train_networks(given: TrainingInputs, feature_scales: bool = False) -> TrainedNetworks:
    """An ensemble of the config's network on all inputs, warm-started if there is a parent."""
    layers = with_head(architecture_of(given.settings), 2 if given.settings.long_views else 1)
    ensemble = ensemble_of(
        given, lambda: Network(input_vector(given, scaled=feature_scales), layers)
    )
    warm = inherit_weights(given, ensemble)
    curves = fit(given, ensemble)
    curves.parent = given.parent.version if given.parent and warm else ""
    return TrainedNetworks(ensemble, curves, given)


def ensemble_of(given: TrainingInputs, member: Callable[[], keras.Model]) -> Ensemble:
    return Ensemble(member, given.data.ensemble_size, given.settings.seed)


def input_vector(
    given: TrainingInputs, wanted: Callable[[Input], bool] = lambda _: True, scaled: bool = False
) -> InputVector:
    """Those of the training set's inputs that are wanted, each category through an embedding."""
    data, dense, scales = given.data, given.dense_inputs, None
    columns = [column for column, each in enumerate(dense) if wanted(each)]
    tables = {
        at: rows for at, rows in enumerate(data.embedding_rows) if wanted(data.categories[at])
    }
    if scaled:
        features = [dense[column].name for column in columns]
        for at, rows in tables.items():
            features += [data.categories[at].name] * embedding_width(rows)
        # With more steps to an epoch, the scales get as far without the noise of long strides.
        speed = _MAX_SCALE_SPEED * min(1, _MIN_STEPS_PER_EPOCH / _batching(given)[1])
        scales = FeatureScales(features, max(1, speed))
    return InputVector(columns, tables, given.settings.embedding_spread or 1, scales)


def fit(given: TrainingInputs, ensemble: Ensemble) -> pb.Training:
    """Leaves it with the weights of the epoch that did best in validation. Returns the curves.

    That goes by NDCG, except with the softmax loss, which is itself a measure with far less noise.
    """
    data, settings = given.data, given.settings
    batch, steps = _batching(given)
    trainer = _trainer(given, ensemble, batch, steps)

    def load(searches: Searches) -> Loaded:
        targets = targets_of(searches, str(settings.loss), given.metric, data.shards.top_grade)
        return searches.labels_only(), trainer.load(searches, targets)

    loader = ShardLoader(data.shards, load, given.devices.cache_bytes)
    random = np.random.default_rng(settings.seed)
    measure = "likelihood" if settings.loss == "softmax" else "ndcg"
    patience = min(_PATIENCE[measure], 1 + math.ceil(_PATIENCE_STEPS / steps))
    stopping = keras.callbacks.EarlyStopping(
        measure, patience=patience, mode="max", restore_best_weights=True
    )
    callbacks = keras.callbacks.CallbackList([stopping], add_history=True, model=ensemble)

    ensemble.stop_training = False
    callbacks.on_train_begin()
    for epoch in range(settings.max_epochs):
        loss = trainer.train_on(loader.shuffled(random), random) / data.searches
        if not math.isfinite(loss):
            raise RefusedError(DIVERGED.format(f"the loss is {loss} in epoch {epoch + 1}"))
        sums = [_validated(trainer, *shard, given.metric) for shard in loader.validation()]
        quality, likelihood = np.sum(sums, axis=0) / data.shards.validation_searches
        log.info("Epoch %d: loss %.4f, validation NDCG %.4f", epoch + 1, loss, quality)
        trainer.update_members()
        callbacks.on_epoch_end(epoch, {"loss": loss, "ndcg": quality, "likelihood": likelihood})
        if ensemble.stop_training:
            break
    callbacks.on_train_end()

    _average_untrained_embeddings(ensemble, data)
    curves = ensemble.history.history
    best = stopping.best_epoch + 1
    return pb.Training(best_epoch=best, loss=curves["loss"], validation_ndcg=curves["ndcg"])


def _batching(given: TrainingInputs) -> tuple[int, int]:
    """The searches of a batch, and the steps of an epoch, which must not be too few."""
    searches = given.data.searches
    batch = min(given.settings.batch_searches, max(16, searches // _MIN_STEPS_PER_EPOCH))
    return batch, math.ceil(searches / batch)


def _trainer(given: TrainingInputs, ensemble: Ensemble, batch: int, steps: int) -> Trainer:
    data, settings, shards = given.data, given.settings, given.data.shards
    if data.ensemble_size > 1:  # each member leaves its fold out, and still takes so many steps
        fold = shards.validation_searches / data.ensemble_size
        batch = math.ceil(batch * (1 - fold / data.searches))
    names = given.devices.names
    devices = MirroredDevices(names) if len(names) > 1 else OneDevice()
    step = StepSettings(
        BatchShape.of(math.ceil(batch / devices.count), shards.sizes, shards.max_positives),
        shards.max_searches,
        shards.max_rows,
        averaged_steps=min(steps, _MAX_AVERAGED_STEPS),
        position=bool(settings.position),
        long_views=settings.long_views is not None,
    )
    rate = settings.learning_rate or _LEARNING_RATE
    decay = (settings.weight_decay or 0) / steps / rate  # Keras multiplies it by the rate
    adam = partial(keras.optimizers.Adam, rate, weight_decay=decay or None)
    loss = loss_of(settings, shards.max_positives)
    return Trainer(ensemble, adam, loss, step, data.static, devices)


def _validated(
    trainer: Trainer, shard: Searches, loaded: Tensors, metric: Metric
) -> tuple[float, float]:
    """The validation searches' summed NDCG and log likelihood.

    Each is ranked by the member that did not train on it.
    """
    held = shard.take(shard.folds >= 0)
    if not len(held):
        return 0, 0
    folds = np.repeat(shard.folds, shard.sizes)
    members = np.unique(held.folds).tolist()  # folds rise with time, as the rows do
    scores = np.hstack([trainer.score(at, loaded, np.flatnonzero(folds == at)) for at in members])
    shares = ndcg_shares(held.search, np.take(metric.ladder, held.grades), scores, metric.cutoff)
    loss = choice_loss(targets_of(held, "softmax", metric).astype(float), held.sizes)
    likelihood = -loss(scores.astype(float))[0]
    return np.sum(shares * held.weights if metric.revenue else shares), likelihood


def _average_untrained_embeddings(ensemble: Ensemble, data: TrainingSet) -> None:
    """An embedding that no training row used, such as a new market's, is still random noise."""
    used = [np.zeros((data.ensemble_size, rows, 1)) for rows in data.embedding_rows]
    for shard in data.shards if used else ():
        ids = np.hstack([shard.ids, data.static.ids[shard.static_row]])
        for member in range(data.ensemble_size):
            learnt = ids[np.repeat(shard.folds != member, shard.sizes)]
            for counts, column in zip(used, learnt.T, strict=True):
                counts[member, :, 0] += np.bincount(column, minlength=counts.shape[1])
    for at, member in enumerate(ensemble.members):
        for network in [member] if isinstance(member, Network) else member.layers:
            vector = network.vector
            for column, embedding in zip(vector.id_columns, vector.embeddings, strict=True):
                (table,), counts = embedding.get_weights(), used[column][at]
                mean = (table * counts).sum(axis=0) / counts.sum()
                embedding.set_weights([np.where(counts > 0, table, mean).astype(np.float32)])
