"""The paper's DNN. It needs only Keras and NumPy, so it runs on any Keras back end."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops
from numpy.typing import NDArray

Tensor = Any


def embedding_width(rows: int) -> int:
    """Grows with the fourth root of the vocabulary: 2 for a handful, 16 from 50,000."""
    return int(np.clip(round(rows**0.25), 2, 16))


class Ranker(keras.Model):  # type: ignore[misc]
    """Scores padded searches.

    It takes `dense` and `ids`, of shape (searches, results, width), for the features that
    change, and `static_row`, of shape (searches, results). The static features' inputs lie in a
    frozen embedding, so they stay on the device and a row carries one index for all of them.
    """

    def __init__(
        self,
        embedding_shapes: Sequence[tuple[int, int]],
        hidden: Sequence[int],
        static_dense: NDArray[np.float32] | None = None,
        static_ids: NDArray[np.int32] | None = None,
    ) -> None:
        super().__init__()
        self.static_dense = _frozen(static_dense)
        self.static_ids = _frozen(static_ids)
        self.embeddings = [
            layers.Embedding(rows, width, keras.initializers.RandomUniform(-1, 1))
            for rows, width in embedding_shapes
        ]
        self.stack = [layers.Dense(units, activation="relu") for units in hidden]
        self.stack.append(layers.Dense(1))

    def call(self, inputs: dict[str, Tensor]) -> Tensor:
        dense, ids = inputs["dense"], inputs["ids"]
        if self.static_dense is not None:
            dense = ops.concatenate([dense, self.static_dense(inputs["static_row"])], axis=-1)
        if self.static_ids is not None:
            static_ids = ops.cast(self.static_ids(inputs["static_row"]), "int32")
            ids = ops.concatenate([ids, static_ids], axis=-1)
        return self.score(dense, ids)

    def score(self, dense: Tensor, ids: Tensor) -> Tensor:
        """Scores from the inputs of all features, static ones last."""
        embedded = [embedding(ids[..., at]) for at, embedding in enumerate(self.embeddings)]
        values = ops.concatenate([dense, *embedded], axis=-1)
        for layer in self.stack:
            values = layer(values)
        return ops.squeeze(values, axis=-1)


def _frozen(table: NDArray[Any] | None) -> Any:
    if table is None or table.size == 0:
        return None
    # Ids are below 2^24, so float32 holds them exactly.
    return layers.Embedding(*table.shape, weights=[table.astype(np.float32)], trainable=False)
