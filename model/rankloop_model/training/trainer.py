"""The training step: a batch's loss, its gradient and Adam's update.

A whole pass over a shard is one compiled program. The shard lies on the device and each step
gathers its rows there, so only row numbers are sent to the device.
"""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops, tree

from rankloop_model.data.batches import Batches, BatchShape, make_batches
from rankloop_model.data.searches import Float32s, Searches, StaticInputs
from rankloop_model.networks.architectures import Network, Tensor, Weights, no_dropout
from rankloop_model.networks.losses import PADDING, loss_named, softmax, targets_of
from rankloop_model.training.backend import compiled, compiled_loop, value_and_gradient

POSITION_DROPOUT = 0.15

_DROPOUT_MASKS = 2039

Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Hyperparameters:
    loss: str
    learning_rate: float
    weight_decay: float = 0
    """The share by which weights shrink in a step."""
    averaged_steps: float = 1
    """About how many steps the moving average of the weights spans."""
    dropout: float = 0
    position: bool = False
    """Whether the log of the logged rank is one more dense input, after all others."""
    long_views: bool = False
    """Whether the network's second head learns them."""
    precision: str = "float32"
    """Of the network's arithmetic. Weights, loss and optimiser stay in float32."""


class Trainer:
    """Trains all members of an ensemble at once, each on the searches outside its own fold."""

    def __init__(
        self,
        network: Network,
        weights: Weights,
        settings: Hyperparameters,
        shape: BatchShape,
        static: StaticInputs,
        strategy: Any = None,
    ) -> None:
        """With a tf.distribute strategy, each of its devices takes one batch in a step."""
        self._network, self._settings, self._shape = network, settings, shape
        self._ensemble_size = len(next(iter(weights.values())))
        self._static = _on_device(vars(static))
        self._strategy = strategy
        self._replicas = strategy.num_replicas_in_sync if strategy else 1
        self._current = {name: keras.Variable(values) for name, values in weights.items()}
        self._average = {name: keras.Variable(values) for name, values in weights.items()}
        # Keras multiplies the decay by the learning rate.
        decay = settings.weight_decay / settings.learning_rate
        self._optimiser = keras.optimizers.Adam(settings.learning_rate, weight_decay=decay or None)
        self._optimiser.build(list(self._current.values()))
        state = [*self._current.values(), *self._average.values(), *self._optimiser.variables]
        self._loop = compiled_loop(self._step, state, xla=strategy is None)
        self._forward = compiled(self._scores)

    @property
    def weights(self) -> Weights:
        """The moving average over recent steps, which has less noise than the last step's."""
        return {name: ops.convert_to_numpy(each) for name, each in _values(self._average).items()}

    def load(self, searches: Searches, rows: int = 0) -> Tensors:
        """Copies searches to the device. Padded to so many rows, all shards share one program."""
        columns = {
            "dense": searches.dense,
            "ids": searches.ids,
            "static_row": searches.static_row,
            "targets": targets_of(searches, self._settings.loss),
            "offsets": searches.offsets,
        }
        if self._settings.position:
            columns["position"] = np.log(searches.ranks, dtype=np.float32)
        if self._settings.long_views:
            columns["long_views"] = searches.long_views.astype(np.float32)
        if spare := max(0, rows - len(searches.grades)):
            columns = {
                name: np.concatenate([values, np.zeros((spare, *values.shape[1:]), values.dtype)])
                for name, values in columns.items()
            }
        return dict(_on_device(columns))

    def train_on(self, searches: Searches, loaded: Tensors, random: np.random.Generator) -> Tensor:
        """One pass in a random order. Returns the summed loss, which a GPU may not have yet."""
        wanted = np.flatnonzero((searches.folds != 0) | (self._ensemble_size > 1))
        if not len(wanted):
            return 0.0
        batches = make_batches(searches, random.permutation(wanted), self._shape, self._replicas)
        steps = len(batches.rows) // self._replicas
        return self._loop(steps, loaded, self._static, _on_device(batches))

    def score(self, loaded: Tensors, rows: np.ndarray) -> Float32s:
        """Each ensemble member's scores of these rows, with their positions as logged."""
        chunk = 4 * self._shape.rows
        padded = np.pad(rows.astype(np.int32), (0, -len(rows) % chunk)).reshape(-1, chunk)
        weights = _values(self._average)
        parts = [self._forward(weights, loaded, self._static, each) for each in padded]
        return np.hstack([ops.convert_to_numpy(part) for part in parts])[:, : len(rows)]

    def _step(self, step: Tensor, data: Tensors, static: Tensors, batches: Batches) -> Tensor:
        """One update from one batch for each device. Returns their summed loss."""

        def batch(at: Tensor) -> Tensors:
            own = {"sizes": batches.sizes[at], "folds": batches.folds[at], "number": at}
            return _gathered(data, static, batches.rows[at]) | own

        per_device = [batch(step * self._replicas + each) for each in range(self._replicas)]
        loss, gradient = self._gradient(_values(self._current), per_device)
        self._optimiser.apply([gradient[name] for name in self._current])
        done = ops.cast(self._optimiser.iterations, "float32")
        share = 1 / ops.minimum(done, self._settings.averaged_steps)
        for name, average in self._average.items():
            average.assign_add(share * (self._current[name] - average))
        return loss

    def _gradient(self, weights: Weights, batches: list[Tensors]) -> Any:
        if self._strategy is None:
            return value_and_gradient(self._loss, weights, batches[0])
        shares = self._strategy.experimental_distribute_values_from_function(
            lambda replica: batches[replica.replica_id_in_sync_group]
        )
        each = self._strategy.run(
            lambda own: value_and_gradient(self._loss, weights, own), (shares,)
        )
        return self._strategy.reduce("SUM", each, axis=None)

    def _loss(self, weights: Weights, batch: Tensors) -> Tensor:
        """The sum over the batch's searches, as a mean over the ensemble's members."""
        settings, shape, number = self._settings, self._shape, batch["number"]
        if settings.position:
            kept = _dropout_mask((shape.rows,), POSITION_DROPOUT, number, seed=0)
            batch = batch | {"position": ops.where(kept, batch["position"], 0)}

        def dropout(values: Tensor, layer: int) -> Tensor:
            kept = _dropout_mask(values.shape[1:], settings.dropout, number, seed=1 + layer)
            return values * ops.cast(kept, values.dtype) / (1 - settings.dropout)

        weights = tree.map_structure(lambda each: ops.cast(each, settings.precision), weights)
        drop = dropout if settings.dropout else no_dropout
        outputs = ops.cast(self._network(weights, _dense(batch), batch["ids"], drop), "float32")

        sizes, places = batch["sizes"][:, None], np.arange(shape.longest, dtype=np.int32)
        real = places < sizes
        slots = ops.minimum(ops.cumsum(sizes, axis=0) - sizes + places, shape.rows - 1)

        def by_search(targets: Tensor, head: int) -> tuple[Tensor, Tensor]:
            """Targets and scores as the losses take them: one padded row a member and search."""
            padded = ops.where(real, ops.take(targets, slots, axis=0), PADDING)
            scores = ops.take(outputs[:, :, head] + batch["offsets"], slots, axis=1)
            tiled = ops.tile(padded, (self._ensemble_size, 1))
            return tiled, ops.reshape(scores, (-1, shape.longest))

        losses = loss_named(settings.loss, shape.max_positives)(*by_search(batch["targets"], 0))
        if settings.long_views:
            losses += softmax(*by_search(batch["long_views"], 1))
        learns = batch["folds"] != np.arange(self._ensemble_size, dtype=np.int32)[:, None]
        return ops.sum(ops.where(ops.reshape(learns, (-1,)), losses, 0)) / self._ensemble_size

    def _scores(self, weights: Weights, data: Tensors, static: Tensors, rows: Tensor) -> Tensor:
        batch = _gathered(data, static, rows)
        return self._network(weights, _dense(batch), batch["ids"])[:, :, 0] + batch["offsets"]


def _gathered(data: Tensors, static: Tensors, rows: Tensor) -> Tensors:
    """These rows of a shard, with their static inputs after their own."""
    batch = {name: ops.take(values, rows, axis=0) for name, values in data.items()}
    for name, table in static.items():
        if table.shape[1]:
            looked_up = ops.take(table, batch["static_row"], axis=0)
            batch[name] = ops.concatenate([batch[name], looked_up], axis=1)
    return batch


def _dropout_mask(shape: tuple[int, ...], rate: float, batch: Tensor, seed: int) -> Tensor:
    """True where a value is kept.

    Its rows come from a fixed table, since drawing them would cost six times the step.
    Searches are shuffled, so a row still meets another mask in each epoch.
    """
    table = np.random.default_rng(seed).random((_DROPOUT_MASKS, *shape[1:])) >= rate
    return ops.take(table, (np.arange(shape[0], dtype=np.int32) + batch) % _DROPOUT_MASKS, axis=0)


def _dense(batch: Tensors) -> Tensor:
    if "position" not in batch:
        return batch["dense"]
    return ops.concatenate([batch["dense"], batch["position"][:, None]], axis=1)


def _values(variables: dict[str, keras.Variable]) -> Weights:
    return {name: ops.copy(each.value) for name, each in variables.items()}


def _on_device(arrays: Any) -> Any:
    return tree.map_structure(ops.convert_to_tensor, arrays)
