"""A network as a list of steps, and its form in the model file."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankloop_core.proto import model_pb2 as pb
from rankloop_model.data.searches import Float32s
from rankloop_model.export.model_file import matrix_message, matrix_of

_RELU = pb.Activation(function=pb.Activation.RELU)


@dataclass(frozen=True)
class Value:
    """A row of units: the network's input, which is number 0, or what a step makes."""

    number: int
    width: int


class Steps:
    """Each method appends what it takes and returns the result. Arrays are constants."""

    def __init__(self, inputs: int) -> None:
        self.input = Value(0, inputs)
        self._steps: list[pb.Step] = []

    def append(self, width: int, *sources: Value, **operation: Any) -> Value:
        self._steps.append(pb.Step(sources=[each.number for each in sources], **operation))
        return Value(len(self._steps), width)

    def dense(self, x: Value, matrix: Float32s, bias: Any) -> Value:
        return self.append(matrix.shape[1], x, dense=_layer(matrix, bias))

    def scale(self, x: Value, factors: Any, offsets: Any) -> Value:
        x = self._spread(x, max(np.size(factors), np.size(offsets)))
        factors, offsets = (np.broadcast_to(np.ravel(each), x.width) for each in (factors, offsets))
        return self.append(x.width, x, scale=pb.Scale(factors=factors, offsets=offsets))

    def add(self, x: Any, y: Any) -> Value:
        x, y = (x, y) if isinstance(x, Value) else (y, x)
        return self._merge(pb.Step.ADD, x, y) if isinstance(y, Value) else self.scale(x, 1, y)

    def multiply(self, x: Any, y: Any) -> Value:
        x, y = (x, y) if isinstance(x, Value) else (y, x)
        return self._merge(pb.Step.MULTIPLY, x, y) if isinstance(y, Value) else self.scale(x, y, 0)

    def concatenate(self, x: Value, y: Value) -> Value:
        return self.append(x.width + y.width, x, y, merge=pb.Step.CONCATENATE)

    def network(self, scales: Float32s) -> pb.Network:
        """The last step is dense. `scales` multiplies its first outputs, and the rest are left out.

        Hosts precompute most of a network's first layer, so where the input goes to anything but
        one dense layer, a layer that copies it comes first.
        """
        *steps, last = self._steps
        matrix, bias = matrix_of(last.dense.weights), np.array(last.dense.bias, np.float32)
        head = _layer(matrix[:, : len(scales)] * scales, bias[: len(scales)] * scales)
        steps.append(pb.Step(sources=last.sources, dense=head))
        if not steps[0].HasField("dense") or any(0 in step.sources for step in steps[1:]):
            return pb.Network(layers=[_layer(np.eye(self.input.width), 0)], steps=steps)
        if _is_chain(steps):
            return pb.Network(layers=[step.dense for step in steps[::2]])
        network = pb.Network(layers=[steps[0].dense], steps=steps[1:])
        for step in network.steps:
            step.sources[:] = [source - 1 for source in step.sources]
        return network

    def _merge(self, merge: Any, x: Value, y: Value) -> Value:
        x, y = self._spread(x, y.width), self._spread(y, x.width)
        return self.append(x.width, x, y, merge=merge)

    def _spread(self, x: Value, width: int) -> Value:
        """Broadcasts one unit, such as a gate, over several."""
        return self.dense(x, np.ones((1, width), np.float32), 0) if x.width < width else x


def _is_chain(steps: list[pb.Step]) -> bool:
    """Whether they are dense layers with a ReLU between them, which every format can state."""
    return all(
        list(step.sources) == [at]
        and (step == pb.Step(sources=[at], activation=_RELU) if at % 2 else step.HasField("dense"))
        for at, step in enumerate(steps)
    )


def _layer(matrix: Any, bias: Any) -> pb.Layer:
    return pb.Layer(weights=matrix_message(matrix), bias=np.broadcast_to(bias, matrix.shape[1]))
