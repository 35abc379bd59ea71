"""The training step: a batch's loss, its gradient and the optimiser's update.

It takes the place of `keras.Model.fit`, which bench-train compares it with. A whole pass over a
shard is one compiled program. The shard lies on the device and each step gathers its rows there.
The members of an ensemble take turns in that program, so five cost one compilation. The
optimiser sees all weights as one vector, since compiling its update for each would cost a small
site more than its training does.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops, tree

from rankloop_core.parallel import prefetched
from rankloop_model.data.batches import Batches, BatchShape, make_batches
from rankloop_model.data.searches import Float32s, Searches, StaticInputs
from rankloop_model.networks.architectures import Ensemble
from rankloop_model.networks.layers import Tensor, dropout_mask
from rankloop_model.networks.losses import PADDING, RankingLoss, softmax
from rankloop_model.training.backend import OneDevice, compiled, value_and_gradient

POSITION_DROPOUT = 0.15

Tensors = dict[str, Tensor]
Loaded = tuple[Searches, Tensors]
"""A shard's labels in memory, and its columns on the device."""


@dataclass(frozen=True)
class StepSettings:
    shape: BatchShape
    shard_searches: int
    shard_rows: int
    """Every shard is padded to these two, so that all share one program."""
    averaged_steps: float = 1
    """About how many steps the moving average of the weights spans."""
    position: bool = False
    """Whether the log of the logged rank is one more dense input, after all others."""
    long_views: bool = False
    """Whether the network's second head learns them."""


class Trainer:
    """Trains each member of an ensemble on the searches outside its own fold."""

    def __init__(
        self,
        ensemble: Ensemble,
        optimiser: Callable[[], keras.Optimizer],
        loss: RankingLoss,
        settings: StepSettings,
        static: StaticInputs,
        devices: OneDevice,
    ) -> None:
        self._members, self._model = ensemble.members, ensemble.members[0]
        self._ranking_loss, self._settings, self._devices = loss, settings, devices
        self._static = devices.copy(vars(static))
        with devices.scope():
            variables = [keras.Variable(v, dtype=v.dtype.name) for v in _state_of(self._model)]
            self._average, *self._others, self._weights = variables
            self._optimiser = optimiser()
            self._optimiser.build([self._weights])
        fresh = [each.numpy() for each in self._optimiser.variables]
        states = [_state_of(each) + fresh for each in self._members]
        self._states = tree.map_structure(ops.convert_to_tensor, states)
        variables += self._optimiser.variables
        self._loop = devices.loop(self._gradient, self._update, variables)
        self._forward = compiled(self._scores)

    def load(self, searches: Searches, targets: Float32s) -> Tensors:
        """Copies a shard to the device."""
        columns = {name: vars(searches)[name] for name in ("dense", "ids", "static_row", "offsets")}
        columns["targets"] = targets
        if self._settings.position:
            columns["position"] = np.log(searches.ranks, dtype=np.float32)
        if self._settings.long_views:
            columns["long_views"] = searches.long_views.astype(np.float32)
        rows = self._settings.shard_rows
        loaded: Tensors = self._devices.copy({k: _padded(v, rows) for k, v in columns.items()})
        return loaded

    def train_on(self, shards: Iterable[Loaded], random: np.random.Generator) -> float:
        """One pass over each shard, in a random order of its searches. Returns the summed loss."""
        losses = []
        # A loop holds its caller until it ends, and a GPU would idle while the next is prepared.
        for state, steps, loaded, batches in prefetched(self._passes(shards, random)):
            state[:], loss = self._loop(state, steps, loaded, self._static, batches)
            losses.append(loss)
        return sum(map(float, losses)) / len(self._states)

    def _passes(self, shards: Iterable[Loaded], random: np.random.Generator) -> Iterator[Any]:
        shape, replicas = self._settings.shape, self._devices.count
        most = math.ceil(self._settings.shard_searches / shape.searches / replicas) * replicas
        for searches, loaded in shards:
            for member, state in enumerate(self._states):
                if len(order := random.permutation(np.flatnonzero(searches.folds != member))):
                    batches = make_batches(searches, order, shape, replicas)
                    steps = np.array(len(batches.rows) // replicas, np.int32)
                    padded = Batches(*(_padded(each, most) for each in batches))
                    yield state, steps, loaded, self._devices.copy(padded)

    def update_members(self) -> None:
        """Gives them their weights' moving average, which has less noise than the last step's."""
        for member, (average, *rest) in zip(self._members, self._states, strict=True):
            variables = member.trainable_variables + member.non_trainable_variables
            for variable, value in zip(variables, self._split(average) + rest, strict=False):
                variable.assign(value)

    def score(self, member: int, loaded: Tensors, rows: np.ndarray) -> Float32s:
        """A member's scores of these rows by its moving average, with their positions as logged."""
        chunk = 4 * self._settings.shape.rows
        padded = np.pad(rows.astype(np.int32), (0, -len(rows) % chunk)).reshape(-1, chunk)
        average, *others = self._states[member][: 1 + len(self._others)]
        data = self._devices.first((loaded, self._static))
        parts = [self._forward(average, others, *data, each) for each in padded]
        return np.hstack([ops.convert_to_numpy(part) for part in parts])[: len(rows)]

    def _gradient(self, at: Tensor, data: Tensors, static: Tensors, batches: Batches) -> Any:
        own = {"sizes": _signed(batches.sizes[at]), "number": at}
        batch = _gathered(data, static, _signed(batches.rows[at])) | own
        weights, *others = (ops.copy(each.value) for each in (self._weights, *self._others))
        return value_and_gradient(self._loss, weights, others, batch)

    def _update(self, found: Any) -> Tensor:
        """Applies what `_gradient` found, and returns the batch's loss."""
        (loss, others), gradient = found
        self._optimiser.apply([gradient])
        self._constrain()
        for variable, value in zip(self._others, others, strict=True):
            variable.assign(value)
        done = ops.cast(self._optimiser.iterations, "float32")
        share = 1 / ops.minimum(done, self._settings.averaged_steps)
        self._average.assign_add(share * (self._weights - self._average))
        return loss

    def _constrain(self) -> None:
        """Applies the layers' constraints, as the optimiser would to their own variables."""
        constraints = [each.constraint for each in self._model.trainable_variables]
        if any(constraints):
            pairs = zip(constraints, self._split(self._weights.value), strict=True)
            kept = [ops.ravel(limit(each) if limit else each) for limit, each in pairs]
            self._weights.assign(ops.concatenate(kept))

    def _split(self, vector: Tensor) -> list[Tensor]:
        shapes = [each.shape for each in self._model.trainable_variables]
        ends = np.cumsum([math.prod(shape) for shape in shapes]).tolist()
        parts = ops.split(vector, ends[:-1]) if len(shapes) > 1 else [vector]
        return [ops.reshape(part, shape) for part, shape in zip(parts, shapes, strict=True)]

    def _loss(self, weights: Tensor, others: list[Tensor], batch: Tensors) -> Any:
        """The sum over the batch's searches, and the new values of the untrained variables."""
        settings, shape = self._settings, self._settings.shape
        if settings.position:
            kept = dropout_mask((shape.rows,), POSITION_DROPOUT, batch["number"], seed=0)
            batch = batch | {"position": ops.where(kept, batch["position"], 0)}
        outputs, others, penalties = self._model.stateless_call(
            self._split(weights), others, _inputs(batch), training=True, return_losses=True
        )
        outputs = ops.cast(outputs, "float32")

        # A spare search repeats the first with no weight, so that no loss meets an empty one.
        sizes, places = batch["sizes"][:, None], np.arange(shape.longest, dtype=np.int32)
        used = sizes > 0
        real = places < ops.where(used, sizes, sizes[0])
        starts = ops.where(used, ops.cumsum(sizes, axis=0) - sizes, 0)
        slots = ops.minimum(starts + places, shape.rows - 1)
        weight = ops.cast(used[:, 0], "float32")

        def summed(loss: RankingLoss, targets: Tensor, scores: Tensor) -> Tensor:
            padded = ops.where(real, ops.take(targets, slots, axis=0), PADDING)
            return loss(padded, ops.take(scores, slots, axis=0), weight)

        loss = summed(self._ranking_loss, batch["targets"], outputs[:, 0] + batch["offsets"])
        if settings.long_views:
            loss += summed(RankingLoss(softmax), batch["long_views"], outputs[:, 1])
        for penalty in penalties:  # Keras adds them to a mean loss
            loss += ops.sum(weight) * ops.cast(penalty, "float32")
        return loss, others

    def _scores(
        self, weights: Any, others: Any, data: Tensors, static: Tensors, rows: Tensor
    ) -> Tensor:
        batch = _gathered(data, static, rows)
        outputs, _ = self._model.stateless_call(self._split(weights), others, _inputs(batch))
        return ops.cast(outputs[:, 0], "float32") + batch["offsets"]


def _gathered(data: Tensors, static: Tensors, rows: Tensor) -> Tensors:
    """These rows of a shard, with their static inputs after their own."""
    batch = {name: _signed(ops.take(values, rows, axis=0)) for name, values in data.items()}
    for name, table in static.items():
        if table.shape[1]:
            looked_up = _signed(ops.take(table, batch["static_row"], axis=0))
            batch[name] = ops.concatenate([batch[name], looked_up], axis=1)
    return batch


def _inputs(batch: Tensors) -> tuple[Tensor, Tensor]:
    if "position" not in batch:
        return batch["dense"], batch["ids"]
    return ops.concatenate([batch["dense"], batch["position"][:, None]], axis=1), batch["ids"]


def _padded(values: np.ndarray, length: int) -> np.ndarray:
    spare = np.zeros((max(0, length - len(values)), *values.shape[1:]), values.dtype)
    return np.concatenate([values, spare]) if len(spare) else values


def _signed(values: Tensor) -> Tensor:
    """Undoes what `OneDevice.copy` did to indexes."""
    return ops.cast(values, "int32") if ops.dtype(values) == "uint32" else values


def _state_of(model: keras.Model) -> list[np.ndarray]:
    """What it scores with (the moving average, then its untrained variables), and its weights."""
    vector = np.concatenate([each.numpy().ravel() for each in model.trainable_variables])
    return [vector, *(each.numpy() for each in model.non_trainable_variables), vector]
