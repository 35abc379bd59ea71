"""Walks a Keras model's layers, and states them as the steps of model.proto's Network.

A layer with no rule here is opened by calling it on symbolic tensors. So a cross layer, a residual
block or a nested model is scored if all that it is made of is.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import keras
import numpy as np
from keras import layers, ops, tree

from rankloop_core.proto import model_pb2 as pb
from rankloop_model.data.searches import Float32s
from rankloop_model.export.steps import Steps, Value
from rankloop_model.networks.layers import TableDropout, Tensor

_TRAINING_ONLY = (
    layers.Dropout,
    layers.AlphaDropout,
    layers.GaussianDropout,
    layers.GaussianNoise,
    layers.ActivityRegularization,
    TableDropout,
)
_PLAIN_ACTIVATIONS = {
    "Relu": pb.Activation.RELU,
    "Sigmoid": pb.Activation.SIGMOID,
    "Tanh": pb.Activation.TANH,
    "Silu": pb.Activation.SILU,
    "Softplus": pb.Activation.SOFTPLUS,
}
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805

Rule = Callable[..., Value | None]
"""Takes the steps, a layer and its operands. Gives None if hosts cannot score it."""
Known = dict[str, Value]
"""The values of symbolic tensors, by their names."""


class UnscorableError(Exception):
    """Says which layer the Java scorer cannot score."""


def steps_of(model: keras.Model) -> Steps:
    """Of a functional model from (rows, inputs) to (rows, outputs), as it runs after training."""
    steps = Steps(model.input.shape[1])
    _Walk(steps).through(model.output, {model.input.name: steps.input}, within=None)
    return steps


class _Walk:
    def __init__(self, steps: Steps) -> None:
        self._steps = steps

    def through(self, tensor: Tensor, known: Known, within: Any) -> Any:
        """The value of a symbolic tensor. A weight or a number is a constant array."""
        if not isinstance(tensor, keras.KerasTensor):
            return ops.convert_to_numpy(ops.convert_to_tensor(tensor, "float32"))
        if tensor.name not in known:
            operation, at, _ = tensor._keras_history
            node = operation._inbound_nodes[at]
            for each in node.input_tensors:
                self.through(each, known, within)
            layer = within or operation
            if len(tensor.shape) != 2 or len(node.output_tensors) != 1:
                raise _refusal(layer, operation, "it gives other than one vector for each row")
            known[tensor.name] = self._apply(operation, node.arguments, known, layer)
        return known[tensor.name]

    def _apply(self, operation: Any, call: Any, known: Known, layer: Any) -> Any:
        if call.kwargs.get("training"):
            raise _refusal(layer, operation, "it is called with training=True")
        is_layer = isinstance(operation, keras.Layer)
        if is_layer and type(operation) not in _RULES:
            return self._open(operation, call, known, layer)
        given = [*call.args, *call.kwargs.values()]
        given = tree.flatten(given[0] if is_layer else given)
        operands = [self.through(each, known, layer) for each in given]
        rule: Rule = _RULES.get(type(operation), _operation)
        value = rule(self._steps, operation, *operands)
        if value is None:
            raise _refusal(layer, operation)
        if type(operation) is not layers.Dense:
            return value
        sums = keras.Input((value.width,))
        try:
            activated = operation.activation(sums)
        except Exception as error:
            raise _refusal(layer, operation, f"it uses {operation.activation.__name__}") from error
        return self.through(activated, {sums.name: value}, layer)

    def _open(self, operation: Any, call: Any, known: Known, layer: Any) -> Any:
        # A model is only a container, so the layer to name lies inside it.
        within = None if isinstance(layer, keras.Model) else layer
        if isinstance(operation, keras.Function):  # a functional model, which has its graph
            pairs = zip(operation.inputs, tree.flatten(call.args), strict=True)
            inner = {own.name: self.through(given, known, within) for own, given in pairs}
            return self.through(operation.outputs[0], inner, within)
        try:
            if isinstance(operation, keras.Sequential):
                output = reduce(lambda x, each: each(x), operation.layers, call.args[0])
            else:
                output = operation.call(*call.args, **call.kwargs)
        except Exception as error:
            raise _refusal(layer, operation) from error
        return self.through(output, known, within)


def _dense(steps: Steps, layer: Any, x: Value) -> Value:
    bias = _array(layer.bias) if layer.use_bias else 0
    return steps.dense(x, _array(layer.kernel), bias)


def _batch_normalisation(steps: Steps, layer: Any, x: Value) -> Value:
    factors = _array(layer.gamma, 1) / np.sqrt(_array(layer.moving_variance) + layer.epsilon)
    return steps.scale(x, factors, _array(layer.beta, 0) - _array(layer.moving_mean) * factors)


def _layer_normalisation(steps: Steps, layer: Any, x: Value) -> Value | None:
    if getattr(layer, "rms_scaling", False) or np.ravel(layer.axis).tolist() not in ([-1], [1]):
        return None
    standardised = steps.append(x.width, x, standardise=layer.epsilon)
    return steps.scale(standardised, _array(layer.gamma, 1), _array(layer.beta, 0))


_RULES: dict[type, Rule] = dict.fromkeys(_TRAINING_ONLY, lambda steps, layer, x: x)
_RULES |= {
    layers.Dense: _dense,
    layers.BatchNormalization: _batch_normalisation,
    layers.LayerNormalization: _layer_normalisation,
    layers.Add: lambda steps, layer, *values: reduce(steps.add, values),
    layers.Average: lambda steps, layer, *values: steps.multiply(
        reduce(steps.add, values), 1 / len(values)
    ),
    layers.Concatenate: lambda steps, layer, *values: _concatenate(steps, layer.axis, values),
    layers.Multiply: lambda steps, layer, *values: reduce(steps.multiply, values),
    layers.Subtract: lambda steps, layer, x, y: steps.add(x, steps.multiply(y, -1)),
}


def _operation(steps: Steps, operation: Any, *operands: Any) -> Value | None:
    """Those of `keras.ops`, whose classes Keras does not export."""
    match type(operation).__name__, operands:
        case "Add" | "Multiply" as name, (x, y):
            return steps.add(x, y) if name == "Add" else steps.multiply(x, y)
        case "Subtract", (x, y):
            return steps.add(x, steps.multiply(y, -1) if isinstance(y, Value) else -y)
        case "Divide" | "TrueDivide", (Value() as x, np.ndarray() as divisor):
            return steps.multiply(x, 1 / divisor)
        case "Matmul", (Value() as x, np.ndarray(ndim=2) as matrix):
            return steps.dense(x, matrix, 0)
        case "Concatenate", _:
            return _concatenate(steps, operation.axis, operands)
        case name, (Value() as x,):
            return _activation(steps, name, operation, x)
    return None


def _activation(steps: Steps, name: str, operation: Any, x: Value) -> Value | None:
    def of(function: Any, alpha: float = 0) -> Value:
        return steps.append(x.width, x, activation=pb.Activation(function=function, alpha=alpha))

    match name:
        case "ReLU" if operation.max_value is None and not operation.threshold:
            return of(pb.Activation.RELU, operation.negative_slope)
        case "LeakyRelu":
            return of(pb.Activation.RELU, operation.negative_slope)
        case "Elu":
            return of(pb.Activation.ELU, operation.alpha)
        case "Selu":
            return steps.multiply(of(pb.Activation.ELU, _SELU_ALPHA), _SELU_SCALE)
        case "Gelu":
            return of(pb.Activation.GELU_TANH if operation.approximate else pb.Activation.GELU)
    return of(_PLAIN_ACTIVATIONS[name]) if name in _PLAIN_ACTIVATIONS else None


def _concatenate(steps: Steps, axis: int, operands: Sequence[Any]) -> Value | None:
    of_units = axis in (-1, 1) and all(isinstance(each, Value) for each in operands)
    return reduce(steps.concatenate, operands) if of_units else None


def _array(weight: Any, absent: float = 0) -> Float32s:
    return np.asarray(absent if weight is None else ops.convert_to_numpy(weight), np.float32)


def _refusal(layer: Any, operation: Any, cause: str = "") -> UnscorableError:
    kind = "layer" if isinstance(layer, keras.Layer) else "operation"
    if not cause and operation is not layer:
        cause = f"it uses {type(operation).__name__}"
    named = f'the {kind} "{layer.name}" ({type(layer).__name__})'
    return UnscorableError(f"{named}, which hosts cannot score" + f": {cause}" * bool(cause))
