"""Trains an ensemble of networks epoch by epoch, and stops early on the validation folds."""

import logging
import math
from collections.abc import Callable

import keras
import numpy as np

from rankloop_core.config.metric import Metric
from rankloop_core.errors import RefusedError
from rankloop_core.ndcg import ndcg_shares
from rankloop_core.proto import model_pb2 as pb
from rankloop_model.data.batches import BatchShape
from rankloop_model.data.searches import Searches
from rankloop_model.data.training_set import TrainingSet
from rankloop_model.export.model_file import DIVERGED
from rankloop_model.features.inputs import Input
from rankloop_model.networks.architectures import Ensemble, Network, with_head
from rankloop_model.networks.layers import InputVector
from rankloop_model.networks.targets import targets_of
from rankloop_model.networks.trained import TrainedNetworks
from rankloop_model.training.inputs import TrainingInputs
from rankloop_model.training.named import architecture_of, loss_of
from rankloop_model.training.shard_loader import Loaded, ShardLoader
from rankloop_model.training.trainer import StepSettings, Tensors, Trainer
from rankloop_model.training.warm_start import inherit_weights

log = logging.getLogger(__name__)

_MIN_STEPS_PER_EPOCH = 50
_PATIENCE = 5
# On a large site, five idle epochs would be most of the work.
_PATIENCE_STEPS = 2_000
_MAX_AVERAGED_STEPS = 1_000


def train_networks(given: TrainingInputs) -> TrainedNetworks:
    """An ensemble of the config's network on all inputs, warm-started if there is a parent."""
    layers = with_head(architecture_of(given.settings), 2 if given.settings.long_views else 1)
    ensemble = ensemble_of(given, lambda: Network(input_vector(given), layers))
    warm = inherit_weights(given, ensemble)
    curves = fit(given, ensemble)
    curves.parent = given.parent.version if given.parent and warm else ""
    return TrainedNetworks(ensemble, curves, given)


def ensemble_of(given: TrainingInputs, member: Callable[[], keras.Model]) -> Ensemble:
    return Ensemble(member, given.data.ensemble_size, given.settings.seed)


def input_vector(
    given: TrainingInputs, wanted: Callable[[Input], bool] = lambda _: True
) -> InputVector:
    """Those of the training set's inputs that are wanted, each category through an embedding."""
    data = given.data
    return InputVector(
        [column for column, each in enumerate(given.dense_inputs) if wanted(each)],
        {at: rows for at, rows in enumerate(data.embedding_rows) if wanted(data.categories[at])},
        given.settings.embedding_spread or 1,
    )


def fit(given: TrainingInputs, ensemble: Ensemble) -> pb.Training:
    """Leaves it with the weights of the epoch with the best validation NDCG. Returns the curves."""
    data, settings = given.data, given.settings
    # A small site gets smaller batches, or an epoch would be a few steps.
    batch = min(settings.batch_searches, max(16, data.searches // _MIN_STEPS_PER_EPOCH))
    steps = math.ceil(data.searches / batch)
    trainer = _trainer(given, ensemble, batch, steps)

    def load(searches: Searches) -> Loaded:
        targets = targets_of(searches, str(settings.loss), given.metric, data.shards.top_grade)
        return searches.labels_only(), trainer.load(searches, targets)

    loader = ShardLoader(data.shards, load, given.devices.cache_bytes)
    random = np.random.default_rng(settings.seed)
    patience = min(_PATIENCE, 1 + math.ceil(_PATIENCE_STEPS / steps))
    stopping = keras.callbacks.EarlyStopping(
        "val_ndcg", patience=patience, mode="max", restore_best_weights=True
    )
    callbacks = keras.callbacks.CallbackList([stopping], add_history=True, model=ensemble)

    ensemble.stop_training = False
    callbacks.on_train_begin()
    for epoch in range(settings.max_epochs):
        losses = [trainer.train_on(*shard, random) for shard in loader.shuffled(random)]
        loss = sum(map(float, losses)) / data.searches
        if not math.isfinite(loss):
            raise RefusedError(DIVERGED.format(f"the loss is {loss} in epoch {epoch + 1}"))
        by_fold = [
            each
            for shard in loader.validation()
            for each in _validated(trainer, *shard, given.metric)
        ]
        quality = float(np.mean(np.concatenate(by_fold)))
        log.info("Epoch %d: loss %.4f, validation NDCG %.4f", epoch + 1, loss, quality)
        trainer.update_members()
        callbacks.on_epoch_end(epoch, {"loss": loss, "val_ndcg": quality})
        if ensemble.stop_training:
            break
    callbacks.on_train_end()

    _average_untrained_embeddings(ensemble, data)
    curves = ensemble.history.history
    best = stopping.best_epoch + 1
    return pb.Training(best_epoch=best, loss=curves["loss"], validation_ndcg=curves["val_ndcg"])


def _trainer(given: TrainingInputs, ensemble: Ensemble, batch: int, steps: int) -> Trainer:
    data, settings, shards = given.data, given.settings, given.data.shards
    if data.ensemble_size > 1:  # each member leaves its fold out, and still takes so many steps
        fold = shards.validation_searches / data.ensemble_size
        batch = math.ceil(batch * (1 - fold / data.searches))
    step = StepSettings(
        BatchShape.of(math.ceil(batch / given.devices.count), shards.sizes, shards.max_positives),
        shards.max_searches,
        shards.max_rows,
        averaged_steps=min(steps, _MAX_AVERAGED_STEPS),
        position=settings.position,
        long_views=settings.long_views is not None,
    )
    # Keras multiplies the decay by the learning rate.
    decay = (settings.weight_decay or 0) / steps / settings.learning_rate
    adam = keras.optimizers.Adam(settings.learning_rate, weight_decay=decay or None)
    loss = loss_of(settings, shards.max_positives)
    return Trainer(ensemble, adam, loss, step, data.static, given.devices.strategy)


def _validated(
    trainer: Trainer, searches: Searches, loaded: Tensors, metric: Metric
) -> list[np.ndarray]:
    """The NDCG of each fold's searches, as ranked by the member that did not train on them."""
    folds, search, found = np.repeat(searches.folds, searches.sizes), searches.search, []
    for member in np.unique(searches.folds[searches.folds >= 0]).tolist():
        rows = np.flatnonzero(folds == member)
        scores = trainer.score(member, loaded, rows)
        own, grades = search[rows] - search[rows[0]], np.take(metric.ladder, searches.grades[rows])
        shares = ndcg_shares(own, grades, scores, metric.cutoff)
        found.append(
            np.bincount(own, shares * searches.weights[rows] if metric.revenue else shares)
        )
    return found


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
