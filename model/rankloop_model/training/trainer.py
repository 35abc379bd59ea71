"""The training step: a batch's loss, its gradient and the optimiser's update.

It takes the place of `keras.Model.fit`, which bench-train compares it with. A whole pass over a
shard is one compiled program. The shard lies on the device and each step gathers its rows there.
The members of an ensemble take turns in that program, so five cost one compilation. The
optimiser sees all weights as one vector, since compiling its update for each would cost a small
site more than its training does.
"""

import math
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops, tree

from rankloop_model.data.batches import Batches, BatchShape, make_batches
from rankloop_model.data.searches import Float32s, Searches, StaticInputs
from rankloop_model.networks.architectures import Ensemble
from rankloop_model.networks.layers import Tensor, dropout_mask
from rankloop_model.networks.losses import PADDING, RankingLoss, softmax
from rankloop_model.training.backend import compiled, compiled_loop, value_and_gradient

POSITION_DROPOUT = 0.15

Tensors = dict[str, Tensor]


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
        optimiser: keras.Optimizer,
        loss: RankingLoss,
        settings: StepSettings,
        static: StaticInputs,
        strategy: Any = None,
    ) -> None:
        """With a tf.distribute strategy, each of its devices takes one batch in a step."""
        self._members, self._model = ensemble.members, ensemble.members[0]
        self._optimiser, self._ranking_loss, self._settings = optimiser, loss, settings
        self._static, self._strategy = _on_device(vars(static)), strategy
        self._replicas = strategy.num_replicas_in_sync if strategy else 1
        self._weights, self._average = (keras.Variable(_vector_of(self._model)) for _ in range(2))
        optimiser.build([self._weights])

        def state(member: keras.Model) -> list[Tensor]:
            weights, others = _vector_of(member), _values(member.non_trainable_variables)
            return [*_on_device([weights, *others, weights]), *_values(optimiser.variables)]

        # A state begins with what its member scores with: the average, and the untrained variables.
        self._others = self._model.non_trainable_variables
        variables = [self._average, *self._others, self._weights, *optimiser.variables]
        self._states = [state(each) for each in self._members]
        self._loop = compiled_loop(self._step, variables, xla=strategy is None)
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
        return {name: _on_device(_padded(values, rows)) for name, values in columns.items()}

    def train_on(self, searches: Searches, loaded: Tensors, random: np.random.Generator) -> Tensor:
        """One pass in a random order. Returns the summed loss, which a GPU may not have yet."""
        shape, replicas, total = self._settings.shape, self._replicas, 0.0
        most = math.ceil(self._settings.shard_searches / shape.searches / replicas) * replicas
        for member, state in enumerate(self._states):
            if len(order := random.permutation(np.flatnonzero(searches.folds != member))):
                batches = make_batches(searches, order, shape, replicas)
                steps = np.array(len(batches.rows) // replicas, np.int32)
                given = _on_device((steps, Batches(*(_padded(each, most) for each in batches))))
                state[:], loss = self._loop(state, given[0], loaded, self._static, given[1])
                total += loss
        return total / len(self._states)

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
        parts = [self._forward(average, others, loaded, self._static, each) for each in padded]
        return np.hstack([ops.convert_to_numpy(part) for part in parts])[: len(rows)]

    def _step(self, step: Tensor, data: Tensors, static: Tensors, batches: Batches) -> Tensor:
        """One update from one batch for each device. Returns their summed loss."""

        def batch(at: Tensor) -> Tensors:
            own = {"sizes": batches.sizes[at], "number": at}
            return _gathered(data, static, batches.rows[at]) | own

        per_device = [batch(step * self._replicas + each) for each in range(self._replicas)]
        weights, *others = _values([self._weights, *self._others])
        (loss, others), gradient = self._gradient(weights, others, per_device)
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

    def _gradient(self, weights: Tensor, others: list[Tensor], batches: list[Tensors]) -> Any:
        if (strategy := self._strategy) is None:
            return value_and_gradient(self._loss, weights, others, batches[0])
        shares = strategy.experimental_distribute_values_from_function(
            lambda replica: batches[replica.replica_id_in_sync_group]
        )
        (loss, updated), gradient = strategy.run(
            lambda own: value_and_gradient(self._loss, weights, others, own), (shares,)
        )
        loss, gradient = strategy.reduce("SUM", (loss, gradient), axis=None)
        return (loss, [strategy.experimental_local_results(each)[0] for each in updated]), gradient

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
    batch = {name: ops.take(values, rows, axis=0) for name, values in data.items()}
    for name, table in static.items():
        if table.shape[1]:
            looked_up = ops.take(table, batch["static_row"], axis=0)
            batch[name] = ops.concatenate([batch[name], looked_up], axis=1)
    return batch


def _inputs(batch: Tensors) -> tuple[Tensor, Tensor]:
    if "position" not in batch:
        return batch["dense"], batch["ids"]
    return ops.concatenate([batch["dense"], batch["position"][:, None]], axis=1), batch["ids"]


def _padded(values: np.ndarray, length: int) -> np.ndarray:
    spare = np.zeros((max(0, length - len(values)), *values.shape[1:]), values.dtype)
    return np.concatenate([values, spare]) if len(spare) else values


def _vector_of(model: keras.Model) -> np.ndarray:
    return np.concatenate([each.numpy().ravel() for each in model.trainable_variables])


def _values(variables: list[keras.Variable]) -> list[Tensor]:
    return [ops.copy(each.value) for each in variables]


def _on_device(arrays: Any) -> Any:
    return tree.map_structure(ops.convert_to_tensor, arrays)
