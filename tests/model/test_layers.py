"""What a Keras model computes, its file computes: in Python and in Java."""

import keras
import numpy as np
import pytest
from keras import layers, ops

from rankloop_core.proto import model_pb2 as pb
from rankloop_core.rows import Rows
from rankloop_deploy.batch import java_scorer
from rankloop_model.export.layers import UnscorableError, steps_of
from rankloop_model.export.reference import keras_scorer
from rankloop_model.networks.architectures import mlp, with_head
from rankloop_model.networks.layers import Cross

WIDTH = 5
ACTIVATIONS = ["relu", "leaky_relu", "elu", "selu", "gelu", "silu", "sigmoid", "tanh", "softplus"]


class Gated(keras.Layer):
    """With weights of its own, a sublayer and arithmetic."""

    def build(self, shape):
        self.matrix, self.gate = self.add_weight((shape[-1], 4)), layers.Dense(1, "sigmoid")
        self.gate.build(shape)

    def call(self, x):
        return (1 - self.gate(x)) * ops.matmul(x, self.matrix) / 2 - 0.5


class Block(keras.Model):
    def __init__(self):
        super().__init__()
        self.inner = keras.Sequential([layers.Dense(3, "relu"), layers.Dense(WIDTH)])

    def call(self, x, training=False):
        return x + self.inner(x, training=training)


def crossed(x):
    return layers.Concatenate()([Cross(rank=2)(x, Cross()(x)), x])


def residual(x):
    x = layers.BatchNormalization()(layers.Dense(7, use_bias=False)(x))
    inner = layers.Dense(7)(layers.Dropout(0.5)(layers.ReLU(negative_slope=0.1)(x)))
    return layers.LayerNormalization()(layers.Add()([x, inner, x]))


def activations(x):
    parts = [layers.Dense(2, name)(x) for name in ACTIVATIONS]
    parts += [layers.LeakyReLU(0.4)(x), layers.ELU(0.7)(x), ops.gelu(x, approximate=True)]
    return ops.concatenate([*parts, layers.Activation("swish")(x)], axis=-1)


def merged(x):
    shared, y = layers.Dense(WIDTH), layers.BatchNormalization(center=False, scale=False)(x)
    pair = [shared(x), shared(y)]
    kinds = layers.Multiply, layers.Subtract, layers.Average
    return layers.Concatenate()([kind()(pair) for kind in kinds])


def nested(x):
    inputs = keras.Input((WIDTH,))
    functional = keras.Model(inputs, Block()(inputs))
    return Gated()(layers.Lambda(lambda y: 2 * y)(functional(functional(x))))


def model_of(architecture):
    inputs, random = keras.Input((WIDTH,)), np.random.default_rng(0)
    model = keras.Model(inputs, with_head(architecture, 1)(inputs))
    for weight in model.weights:
        low = 0.2 if "variance" in weight.name else -0.7
        weight.assign(random.uniform(low, 0.7, weight.shape).astype(np.float32))
    return model


def network_of(model):
    return steps_of(model).network(np.float32([1]))


@pytest.mark.slow
@pytest.mark.parametrize("architecture", [crossed, residual, activations, merged, nested])
def test_hosts_score_as_keras_does(architecture):
    model = model_of(architecture)
    values = np.random.default_rng(1).normal(0, 2, (150, WIDTH)).clip(-6, 6).astype(np.float32)
    rows = Rows(np.int32([150]), {f"x{at}": column for at, column in enumerate(values.T)})
    expected = ops.convert_to_numpy(model(values))[:, 0]
    unchanged = {"standard": pb.Standard(scale=1), "limit": 6}
    file = pb.Model(
        format=4,
        version="test",
        decimal_marks=".",
        numeric=[pb.NumericFeature(name=name, **unchanged) for name in rows.columns],
        networks=[network_of(model)],
        self_test=pb.SelfTest(rows=rows.to_message(), scores=expected),
    )
    assert expected.std() > 0.1
    assert keras_scorer(file)(rows) == pytest.approx(expected, abs=1e-4)
    with java_scorer(file.SerializeToString()) as java:
        assert java(rows) == pytest.approx(expected, abs=1e-4)


def test_a_perceptron_needs_no_steps_and_a_first_dense_layer_stays_the_first():
    plain = network_of(model_of(mlp([4, 3], dropout=0.5)))
    assert ([len(layer.bias) for layer in plain.layers], list(plain.steps)) == ([4, 3, 1], [])
    assert [len(layer.bias) for layer in network_of(model_of(residual)).layers] == [7]


@pytest.mark.parametrize(
    ("layer", "named"),
    [
        (lambda x: layers.Softmax(name="odd")(x), r'"odd" \(Softmax\)'),
        (lambda x: layers.Dense(2, "mish", name="odd")(x), r'"odd" \(Dense\).*uses mish'),
        (lambda x: layers.ReLU(max_value=6, name="odd")(x), r'"odd" \(ReLU\)'),
        (lambda x: layers.Flatten()(layers.RepeatVector(2, name="odd")(x)), '"odd".*one vector'),
        (lambda x: layers.Dropout(0.1, name="odd")(x, training=True), '"odd".*training=True'),
        (lambda x: keras.Sequential([layers.PReLU(name="odd")])(x), r'"odd" \(PReLU\)'),
        (lambda x: x - ops.mean(x, axis=0, keepdims=True), r"operation .*\(Mean\)"),
    ],
)
def test_what_hosts_cannot_score_is_refused_by_name(layer, named):
    with pytest.raises(UnscorableError, match=named):
        steps_of(model_of(layer))
