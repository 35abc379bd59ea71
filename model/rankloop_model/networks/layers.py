"""The layers that Keras lacks. They use `keras.ops` only, so they run on any back end."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

Tensor = Any

_DROPOUT_MASKS = 2039


class InputVector(keras.Layer):
    """What a network sees of `(dense, ids)`: some columns of `dense`, then embeddings of `ids`."""

    def __init__(
        self,
        columns: Sequence[int],
        categories: Mapping[int, int],
        spread: float,
        scales: "FeatureScales | None" = None,
    ) -> None:
        """`categories` has the size of the vocabulary for some columns of `ids`."""
        super().__init__()
        self.columns, self.id_columns, self.scales = tuple(columns), tuple(categories), scales
        self.embeddings = [
            keras.layers.Embedding(
                rows, embedding_width(rows), keras.initializers.RandomUniform(-spread, spread)
            )
            for rows in categories.values()
        ]
        self.width = len(columns) + sum(each.output_dim for each in self.embeddings)
        for each in self.embeddings:
            each.build()
        self.built = True

    def call(self, inputs: tuple[Tensor, Tensor]) -> Tensor:
        dense, ids = inputs
        if len(self.columns) < dense.shape[1]:
            dense = ops.take(dense, np.array(self.columns, np.int32), axis=1)
        pairs = zip(self.id_columns, self.embeddings, strict=True)
        vector = ops.concatenate([dense, *(embed(ids[:, at]) for at, embed in pairs)], axis=1)
        return self.scales(vector) if self.scales else vector


class FeatureScales(keras.Layer):
    """Multiplies all inputs of a feature by one learnt number, which starts at 1.

    Under weight decay this acts as a group lasso: a useless feature fades out as a whole, where a
    plain network would fit its noise. The model file has the numbers in its first matrix.
    """

    def __init__(self, features: Sequence[str], speed: float) -> None:
        """`features` has each input's. The numbers learn `speed` times as fast as other weights."""
        super().__init__()
        names, self.feature = np.unique(features, return_inverse=True)
        self.speed = speed
        self.slowed = self.add_weight(names.shape, keras.initializers.Constant(1 / speed))
        self.built = True

    def factors(self) -> Tensor:
        """One for each input."""
        return self.speed * ops.take(self.slowed, self.feature.astype(np.int32))

    def call(self, inputs: Tensor) -> Tensor:
        return inputs * self.factors()


def embedding_width(rows: int) -> int:
    """Grows with the fourth root of the vocabulary: 2 for a handful, 16 from 50,000."""
    return int(np.clip(round(rows**0.25), 2, 16))


class Cross(keras.Layer):
    """A cross layer of DCN-V2 (Wang et al., 2021): `x0 * (W x + b) + x`.

    With a `rank`, W is the product of two thin matrices. Call it on the network's inputs and the
    last cross layer's output, or at first on the inputs alone.
    """

    def __init__(self, rank: int | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.rank = rank

    def build(self, x0_shape: tuple[int, ...]) -> None:
        width = x0_shape[-1]
        self.down = keras.layers.Dense(self.rank, use_bias=False) if self.rank else None
        self.up = keras.layers.Dense(width)
        if self.down:
            self.down.build(x0_shape)
        self.up.build((None, self.rank or width))

    def call(self, x0: Tensor, x: Tensor = None) -> Tensor:
        x = x0 if x is None else x
        return x0 * self.up(self.down(x) if self.down else x) + x

    def compute_output_shape(self, x0_shape: tuple[int, ...]) -> tuple[int, ...]:
        return x0_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "rank": self.rank}


class TableDropout(keras.layers.Dropout):
    """Takes its masks from a fixed table, since drawing them would cost six times the step.

    Searches are shuffled, so a row still meets another mask in each epoch.
    """

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training:
            return inputs
        kept = dropout_mask(inputs.shape, self.rate, self.seed_generator.next()[1], self.seed)
        return inputs * ops.cast(kept, inputs.dtype) / (1 - self.rate)


def dropout_mask(shape: tuple[int, ...], rate: float, step: Tensor, seed: int) -> Tensor:
    """True where a value is kept."""
    table = np.random.default_rng(seed).random((_DROPOUT_MASKS, *shape[1:])) >= rate
    rows = np.arange(shape[0], dtype=np.int32) + ops.cast(step, "int32")
    return ops.take(table, rows % _DROPOUT_MASKS, axis=0)


class FactorisationMachine(keras.Layer):
    """A linear model plus a factorised weight for each pair of inputs (Rendle, 2010):

    sum_i w_i x_i + 1/2 sum_f ((sum_i v_if x_i)^2 - sum_i (v_if x_i)^2)
    """

    def __init__(self, rank: int) -> None:
        super().__init__()
        self.rank = rank

    def build(self, shape: tuple[int, ...]) -> None:
        small = keras.initializers.RandomUniform(-0.02, 0.02)
        self.linear = self.add_weight((shape[-1], 1), "zeros")
        self.factors = self.add_weight((shape[-1], self.rank), small)

    def call(self, x: Tensor) -> Tensor:
        sums = ops.matmul(x, self.factors)
        squares = ops.matmul(ops.square(x), ops.square(self.factors))
        pairs = ops.sum(ops.square(sums) - squares, axis=-1, keepdims=True) / 2
        return ops.matmul(x, self.linear) + pairs

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape[0], 1
