"""Starts a network from the weights in an earlier model's file.

Transforms and vocabularies are fitted afresh, so weights are matched by name. An input that the
parent did not have starts with no effect.
"""

import numpy as np

from rankloop_core.proto import model_pb2 as pb
from rankloop_core.rows import Categories
from rankloop_model.data.training_set import TrainingSet
from rankloop_model.export.model_file import matrix_of
from rankloop_model.features.encoder import Encoder
from rankloop_model.features.inputs import Input, inputs_of
from rankloop_model.features.transforms import MISSING, UNSEEN
from rankloop_model.networks.architectures import MLP, Weights
from rankloop_model.training.inputs import TrainingInputs


def parents_weights(given: TrainingInputs, network: MLP) -> Weights | None:
    """None if there is no parent, or if it has no networks with the same hidden layers."""
    parent, data = given.parent, given.data
    if parent is None:
        return None
    # Beside its ensemble, a parent may have a linear model of the engine's order.
    members = [each for each in parent.networks if len(each.layers) == len(network.units)]
    hidden = {tuple(len(layer.bias) for layer in each.layers[:-1]) for each in members}
    if hidden != {tuple(network.units[:-1])} or parent.HasField("machine"):
        return None
    weights = network.initial(data.ensemble_size, np.random.default_rng(given.settings.seed))
    everything = inputs_of(parent)
    for member in range(data.ensemble_size):
        old = members[member % len(members)]
        inputs = [everything[place] for place in old.inputs] or everything
        layers = [(matrix_of(layer.weights), np.array(layer.bias)) for layer in old.layers]
        scale = parent.training.network_scale or 1
        layers[-1] = layers[-1][0] / scale, layers[-1][1] / scale

        ours: list[Input | None] = [*given.dense_inputs]
        for each in network.input_layer.embeddings:
            table = weights[each.name][member]
            ours += _inherit_embedding(parent, data, data.categories[each.column], inputs, table)
        rows: dict[Input | None, np.ndarray] = dict(zip(inputs, layers[0][0], strict=True))
        no_effect = np.zeros_like(layers[0][1])
        layers[0] = np.array([rows.get(each, no_effect) for each in ours]), layers[0][1]

        for (matrix, bias), (old_matrix, old_bias) in zip(
            network.layers(weights), layers, strict=True
        ):
            matrix[member, :, : len(old_bias)] = old_matrix
            bias[member, 0, : len(old_bias)] = old_bias
    return weights


def _inherit_embedding(
    parent: pb.Model, data: TrainingSet, source: Input, inputs: list[Input], table: np.ndarray
) -> list[Input | None]:
    """Fills the table in. Returns the parent's input behind each of its columns, if it has one."""
    width = table.shape[1]
    columns = [each for each in inputs if each[:2] == source[:2]][:width]
    if columns:
        old, new = (
            next(feature for feature in model.categorical if feature.name == source.name)
            for model in (parent, data.statistics.features)
        )
        keys = Categories(list(new.vocabulary), np.arange(len(new.vocabulary), dtype=np.int32))
        rows = [MISSING, UNSEEN, *Encoder(parent).ids(source.name, {source.name: keys})]
        parts = [each.part for each in columns]
        table[:, : len(columns)] = matrix_of(old.embedding)[np.ix_(rows, parts)]
    return [*columns, *[None] * (width - len(columns))]
