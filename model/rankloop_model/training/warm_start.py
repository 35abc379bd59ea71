"""Starts a network from the weights in an earlier model's file.

Transforms and vocabularies are fitted afresh, so weights are matched by name. An input that the
parent did not have starts with no effect.
"""

from itertools import chain, cycle

import numpy as np

from rankloop_core.proto import model_pb2 as pb
from rankloop_core.rows import Categories
from rankloop_model.data.training_set import TrainingSet
from rankloop_model.export.model_file import matrix_of
from rankloop_model.features.encoder import Encoder
from rankloop_model.features.inputs import Input, inputs_of
from rankloop_model.features.transforms import MISSING, UNSEEN
from rankloop_model.networks.architectures import Ensemble, Network
from rankloop_model.training.inputs import TrainingInputs


def inherit_weights(given: TrainingInputs, ensemble: Ensemble) -> bool:
    """False if there is no parent, or if it has no networks with the same hidden layers."""
    parent, hidden = given.parent, given.settings.hidden or ()
    if parent is None or parent.HasField("machine"):
        return False
    alike = [
        each
        for each in parent.networks
        if not each.steps and tuple(len(layer.bias) for layer in each.layers[:-1]) == hidden
    ]
    for member, old in zip(ensemble.members, cycle(alike)):
        _inherit_network(given, parent, old, member)
    return bool(alike)


def _inherit_network(
    given: TrainingInputs, parent: pb.Model, old: pb.Network, network: Network
) -> None:
    everything, data, vector = inputs_of(parent), given.data, network.vector
    inputs = [everything[place] for place in old.inputs] or everything
    layers = [(matrix_of(layer.weights), np.array(layer.bias)) for layer in old.layers]
    scale = parent.training.network_scale or 1
    layers[-1] = layers[-1][0] / scale, layers[-1][1] / scale

    ours: list[Input | None] = [*given.dense_inputs]
    for column, embedding in zip(vector.id_columns, vector.embeddings, strict=True):
        table = np.array(embedding.get_weights()[0])
        ours += _inherit_embedding(parent, data, data.categories[column], inputs, table)
        embedding.set_weights([table])
    rows: dict[Input | None, np.ndarray] = dict(zip(inputs, layers[0][0], strict=True))
    no_effect = np.zeros_like(layers[0][1])
    layers[0] = np.array([rows.get(each, no_effect) for each in ours]), layers[0][1]

    weights = [np.array(each) for each in network.body.get_weights()]
    for new, inherited in zip(weights, chain(*layers), strict=True):
        new[..., : inherited.shape[-1]] = inherited  # the parent's file has no second head
    network.body.set_weights(weights)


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
