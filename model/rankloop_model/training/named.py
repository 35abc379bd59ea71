"""The network and the loss that the config names, be they rankloop's or a team's own."""

import inspect
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from rankloop_core.config.extension import Extension
from rankloop_core.config.model import ModelSettings
from rankloop_model.export.layers import UnscorableError, steps_of
from rankloop_model.networks.architectures import Architecture, mlp, with_head
from rankloop_model.networks.layers import Tensor
from rankloop_model.networks.losses import PADDING, RankingLoss, loss_named

_TRIAL_INPUTS = 16


def architecture_of(settings: ModelSettings) -> Architecture:
    """`model.network`, or else a multilayer perceptron."""
    if not (extension := settings.network):
        return mlp(settings.hidden or (), settings.dropout)

    def layers(inputs: Tensor) -> Tensor:
        outputs = _called(extension, lambda function: function(inputs))
        if not isinstance(outputs, keras.KerasTensor) or len(outputs.shape) != 2:
            raise extension.error(
                f"must apply its layers to its argument and return a (rows, units) tensor, but "
                f"returned {outputs!r}"
            )
        return outputs

    return layers


def loss_of(settings: ModelSettings, max_positives: int) -> RankingLoss:
    """`model.loss`. A Keras loss is taken before its own reduction."""
    if not isinstance(settings.loss, Extension):
        return loss_named(settings.loss or "softmax", max_positives)
    loss = _called(settings.loss, lambda found: found)
    return RankingLoss(loss.call if isinstance(loss, keras.Loss) else loss)


def try_extensions(settings: ModelSettings) -> None:
    """Refuses a team's network or loss before any data is read, if it could not go to hosts."""
    if settings.network:
        _try_network(settings.network, with_head(architecture_of(settings), 1))
    if isinstance(settings.loss, Extension):
        targets = ops.convert_to_tensor([[1, 0, 0], [0, 1, PADDING]], "float32")
        function = loss_of(settings, 1).function
        losses = _called(settings.loss, lambda _: function(targets, ops.zeros_like(targets)))
        if (shape := tuple(getattr(losses, "shape", ())))[:1] != (2,):
            raise settings.loss.error(
                f"must give a loss for each search or each result, but for 2 searches of 3 results "
                f"it gave the shape {shape}"
            )


def _try_network(network: Extension, layers: Architecture) -> None:
    inputs = keras.Input((_TRIAL_INPUTS,))
    outputs = layers(inputs), layers(inputs)
    first, second = _called(network, lambda _: [keras.Model(inputs, each) for each in outputs])
    if set(map(id, first.weights)) & set(map(id, second.weights)):
        raise network.error("must make new layers in each call, one set for each ensemble member")
    try:
        steps_of(first)
    except UnscorableError as error:
        raise network.error(f"has {error}. docs/extending.md lists what they can") from error


def _called(extension: Extension, use: Callable[[Any], Any]) -> Any:
    """Uses the function, or an instance of the class."""
    found = extension.load()
    try:
        return use(found() if inspect.isclass(found) else found)
    except Exception as error:
        raise extension.error(f"failed: {type(error).__name__}: {error}") from error
