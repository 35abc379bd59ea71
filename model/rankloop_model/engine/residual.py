"""Trains any kind of model on what the linear model leaves unexplained, and adds the two up.

The kind never sees the engine's rank or score. So it cannot mistake position bias for quality, and
is never asked about ranks that it has not seen.
"""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace

import numpy as np

from rankloop_core.proto import model_pb2 as pb
from rankloop_model.data.searches import Float32s, Searches
from rankloop_model.data.training_set import TrainingSet
from rankloop_model.engine.linear import Linear, fit_click_model
from rankloop_model.export.model_file import ModelFile, TrainedModel, matrix_message
from rankloop_model.training.inputs import TrainingInputs

_MAX_CELLS = 10_000_000
"""The linear model learns from a sample of so many values."""


@dataclass(frozen=True)
class LinearAndResidual:
    linear: Linear
    residual: TrainedModel
    data: TrainingSet
    hidden: list[int]
    """The dense inputs that only the linear model takes."""

    @property
    def curves(self) -> pb.Training:
        return self.residual.curves

    def score(self, searches: Searches) -> Float32s:
        rest = replace(searches, dense=np.delete(searches.dense, self.hidden, axis=1))
        return np.asarray(self.linear.score(searches) + self.residual.score(rest), np.float32)

    def write(self, file: ModelFile, scale: float) -> None:
        """The linear model is the last network, of one layer."""
        self.residual.write(file, scale)
        used = np.flatnonzero(self.linear.dense)
        inputs = [self.data.dense[column] for column in used]
        for source, weights in zip(self.data.categories, self.linear.categories, strict=True):
            inputs += file.add_embedding(source, weights[:, None].astype(np.float32))
        weights = np.append(self.linear.dense[used], np.ones(len(self.data.categories)))
        network = file.message.networks.add()
        network.layers.add(weights=matrix_message(scale * weights[:, None]), bias=[0])
        file.add_network(network, inputs)


def train_on_engine(
    given: TrainingInputs, names: Container[str], train: Callable[[TrainingInputs], TrainedModel]
) -> LinearAndResidual:
    """`names` are the engine's inputs, and `train` is the kind's."""
    data = given.data
    clicks = fit_click_model(data.sample(_MAX_CELLS, given.settings.seed), data)
    hidden = [column for column, each in enumerate(data.dense) if each.name in names]

    def explained(shard: Searches) -> Searches:
        offsets = clicks.logged_odds(shard.with_static_inputs(data.static)).astype(np.float32)
        return replace(shard, dense=np.delete(shard.dense, hidden, axis=1), offsets=offsets)

    rest = [each for each in data.dense if each.name not in names]
    residual = train(replace(given, data=replace(data.rewritten(explained), dense=rest)))
    return LinearAndResidual(clicks.ranker, residual, data, hidden)
