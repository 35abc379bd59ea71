"""The Keras models that are trained.

Each takes `(dense, ids)`, of shapes (rows, inputs) and (rows, categories), and gives
(rows, heads). The first head is the score.
"""

import random
from collections.abc import Callable, Sequence

import keras
from keras import ops

from rankloop_model.networks.layers import InputVector, TableDropout, Tensor

Architecture = Callable[[Tensor], Tensor]
"""Applies layers to a symbolic (rows, inputs) tensor, as in Keras's functional API. It is what
`model.network` names."""


def mlp(hidden: Sequence[int], dropout: float = 0) -> Architecture:
    """A multilayer perceptron: dense layers with a ReLU."""

    def layers(values: Tensor) -> Tensor:
        for at, units in enumerate(hidden):
            values = keras.layers.Dense(units, "relu")(values)
            if dropout:
                values = TableDropout(dropout, seed=1 + at)(values)
        return values

    return layers


def with_head(architecture: Architecture, outputs: int) -> Architecture:
    """Followed by a linear layer, which begins as a copy if the architecture ends in a score."""

    def layers(inputs: Tensor) -> Tensor:
        values = architecture(inputs)
        # A small site has too few steps to unlearn random scores of full size.
        small = keras.initializers.VarianceScaling(0.01, "fan_avg", "uniform")
        start = "ones" if values.shape[1] == outputs == 1 else small
        return keras.layers.Dense(outputs, kernel_initializer=start)(values)

    return layers


class Network(keras.Model):
    """The input vector, and the `body` that the model file holds as a network."""

    def __init__(self, vector: InputVector, architecture: Architecture) -> None:
        inputs = keras.Input((vector.width,))
        body = keras.Model(inputs, architecture(inputs))
        super().__init__()
        self.vector, self.body, self.built = vector, body, True

    def call(self, inputs: tuple[Tensor, Tensor], training: bool = False) -> Tensor:
        return self.body(self.vector(inputs), training=training)


class TwoTowers(keras.Model):
    """Minus the squared distance between the search's vector and the listing's."""

    def __init__(self, search: Network, listing: Network) -> None:
        super().__init__()
        self.search, self.listing, self.built = search, listing, True

    def call(self, inputs: tuple[Tensor, Tensor], training: bool = False) -> Tensor:
        gap = self.search(inputs, training=training) - self.listing(inputs, training=training)
        return -ops.sum(ops.square(gap), axis=-1, keepdims=True)


class Ensemble(keras.Model):
    """The mean of several models of one architecture."""

    def __init__(self, member: Callable[[], keras.Model], size: int, seed: int) -> None:
        super().__init__()
        # Keras draws its initialisers' seeds from Python's generator, which is the caller's too.
        callers = random.getstate()
        random.seed(seed)
        try:
            self.members = [member() for _ in range(size)]
        finally:
            random.setstate(callers)
        self.built = True

    def call(self, inputs: tuple[Tensor, Tensor]) -> Tensor:
        return ops.mean(ops.stack([each(inputs) for each in self.members]), axis=0)
