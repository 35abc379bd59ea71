"""Scores a model file in Python, straight from model.proto's text: a check on the Java scorer."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from rankloop_core.proto import model_pb2 as pb
from rankloop_core.rows import Rows, Scorer
from rankloop_model.data.searches import Float32s, Indexes
from rankloop_model.export.model_file import matrix_of
from rankloop_model.features.encoder import Encoder
from rankloop_model.features.variety import with_diversity_penalty

_ACTIVATIONS: dict[int, Callable[[Any, float], Any]] = {
    pb.Activation.RELU: lambda x, alpha: ops.where(x > 0, x, alpha * x),
    pb.Activation.ELU: ops.elu,
    pb.Activation.SIGMOID: lambda x, _: ops.sigmoid(x),
    pb.Activation.TANH: lambda x, _: ops.tanh(x),
    pb.Activation.SILU: lambda x, _: ops.silu(x),
    pb.Activation.SOFTPLUS: lambda x, _: ops.softplus(x),
    pb.Activation.GELU: lambda x, _: ops.gelu(x, approximate=False),
    pb.Activation.GELU_TANH: lambda x, _: ops.gelu(x, approximate=True),
}


def keras_scorer(model: pb.Model) -> Scorer:
    """A function from raw rows to their scores. It uses nothing but the model file."""
    encoder = Encoder(model)
    place = {each: at for at, each in enumerate(encoder.dense)}
    flags = [place.get(each._replace(role="flag", part=0)) for each in encoder.dense]

    def score(rows: Rows) -> Float32s:
        dense, ids = encoder.encode(rows, encoder.dense, encoder.categories)
        tables = (matrix_of(feature.embedding) for feature in model.categorical)
        inputs = np.hstack([dense, *(table[ids[:, at]] for at, table in enumerate(tables))])
        more, scores = [], np.zeros(len(inputs))
        if model.HasField("machine"):
            more.append(_factorisation_machine(model.machine, inputs)[:, None])
        for tree in model.trees:
            leaves = _leaves(tree, inputs, ids, flags)
            if tree.values:
                scores += np.array(tree.values)[leaves]
            else:
                more.append(matrix_of(tree.embedding)[leaves])
        scores += _networks(model, np.hstack([inputs, *more], dtype=np.float32))
        if not model.HasField("variety"):
            return scores.astype(np.float32)
        category = ids[:, model.variety.feature]
        return with_diversity_penalty(
            scores.astype(np.float32), rows.search, category, model.variety.penalty
        )

    return score


def _networks(model: pb.Model, inputs: Float32s) -> Any:
    scores = sum(_outputs(network, inputs)[:, 0] for network in model.networks)
    if model.HasField("towers"):
        gap = _outputs(model.towers.search, inputs) - _outputs(model.towers.listing, inputs)
        scores -= np.square(gap).sum(axis=1)
    return scores


def _outputs(network: pb.Network, inputs: Float32s) -> Any:
    takes_all = not network.inputs and network.layers[0].weights.rows
    taken = inputs if takes_all else inputs[:, list(network.inputs)]
    with keras.device("cpu"):  # a GPU multiplies float32 with fewer digits
        values = [_dense(network.layers[0], taken)]
        for layer in network.layers[1:]:
            values.append(_dense(layer, ops.relu(values[-1])))
        for step in network.steps:
            values.append(_step(step, *(values[at] for at in step.sources)))
        return ops.convert_to_numpy(values[-1])


def _dense(layer: pb.Layer, x: Any) -> Any:
    return ops.matmul(x, matrix_of(layer.weights)) + np.array(layer.bias, np.float32)


def _step(step: pb.Step, x: Any, y: Any = None) -> Any:
    match step.WhichOneof("operation"):
        case "dense":
            return _dense(step.dense, x)
        case "activation":
            return _ACTIVATIONS[step.activation.function](x, step.activation.alpha)
        case "scale":
            factors, offsets = np.array([step.scale.factors, step.scale.offsets], np.float32)
            return x * factors + offsets
        case "standardise":
            mean, variance = ops.mean(x, 1, keepdims=True), ops.var(x, 1, keepdims=True)
            return (x - mean) * ops.rsqrt(variance + step.standardise)
    if step.merge == pb.Step.CONCATENATE:
        return ops.concatenate([x, y], axis=1)
    return x + y if step.merge == pb.Step.ADD else x * y


def _factorisation_machine(machine: pb.Machine, inputs: Float32s) -> Any:
    values, factors = inputs[:, list(machine.inputs)], matrix_of(machine.factors)
    pairs = (np.square(values @ factors) - np.square(values) @ np.square(factors)).sum(axis=1) / 2
    return machine.bias + values @ np.array(machine.linear) + pairs


def _leaves(tree: pb.Tree, inputs: Float32s, ids: Indexes, flags: list[int | None]) -> Indexes:
    """A child comes after its parent, so one pass over the splits takes every row to its leaf."""
    reached = {0 if tree.splits else -1: np.arange(len(inputs))}
    for number, split in enumerate(tree.splits):
        rows = reached.pop(number)
        if split.HasField("membership"):
            left = np.isin(ids[rows, split.membership.feature], split.membership.rows)
        else:
            test = split.threshold
            left = inputs[rows, test.input] <= test.value
            if test.input < len(flags) and (flag := flags[test.input]) is not None:
                left = np.where(inputs[rows, flag] > 0, test.missing_left, left)
        reached |= {split.left: rows[left], split.right: rows[~left]}
    leaves = np.empty(len(inputs), np.int32)
    for child, rows in reached.items():
        leaves[rows] = -1 - child
    return leaves
