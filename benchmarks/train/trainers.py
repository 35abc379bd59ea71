"""The same network and loss, trained by rankloop's loop and by Keras's `fit`."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from benchmarks.train.data import INPUTS, LONGEST, padded
from rankloop_model.data.batches import BatchShape
from rankloop_model.data.searches import Searches, StaticInputs
from rankloop_model.networks.architectures import Ensemble, Network, mlp, with_head
from rankloop_model.networks.layers import InputVector
from rankloop_model.networks.losses import PADDING, loss_named
from rankloop_model.networks.targets import targets_of
from rankloop_model.training.trainer import StepSettings, Trainer

BATCH, HIDDEN, RATE, MAX_POSITIVES = 200, (127, 83), 0.001, 4


def _start() -> Ensemble:
    layers = with_head(mlp(HIDDEN), 1)
    return Ensemble(lambda: Network(InputVector(range(INPUTS), {}, 1), layers), size=1, seed=0)


class Ours:
    def __init__(self, searches: Searches, static: StaticInputs, policy: str) -> None:
        self._searches, self._random = searches, np.random.default_rng(0)
        keras.config.set_dtype_policy(policy)
        ensemble = _start()
        keras.config.set_dtype_policy("float32")
        shape = BatchShape.of(BATCH, searches.sizes, MAX_POSITIVES)
        settings = StepSettings(shape, len(searches), len(searches.grades))
        loss = loss_named("lambdarank", MAX_POSITIVES)
        self._trainer = Trainer(ensemble, keras.optimizers.Adam(RATE), loss, settings, static)
        self._loaded = self._load(searches)

    def train(self, epochs: int) -> None:
        losses = [
            self._trainer.train_on(self._searches, self._loaded, self._random)
            for _ in range(epochs)
        ]
        float(losses[-1])  # waits for the device

    def score(self, searches: Searches) -> np.ndarray:
        return self._trainer.score(0, self._load(searches), np.arange(len(searches.grades)))

    def _load(self, searches: Searches) -> Any:
        return self._trainer.load(searches, targets_of(searches, "lambdarank"))


@dataclass(frozen=True)
class FitSettings:
    jit_compile: bool
    steps_per_execution: int = 1
    max_positives: int = LONGEST
    """The plain loss forms all pairs."""


class Fit:
    def __init__(
        self, lists: tuple[np.ndarray, np.ndarray], static: StaticInputs, settings: FitSettings
    ) -> None:
        self._lists, self._static = lists, static
        keras.utils.set_random_seed(0)
        hidden = [keras.layers.Dense(units, "relu") for units in HIDDEN]
        scores = keras.layers.Dense(1), keras.layers.Flatten()
        self._model: Any = keras.Sequential([keras.Input((LONGEST, INPUTS)), *hidden, *scores])
        self._model.set_weights(_start().get_weights())
        self._model.compile(
            keras.optimizers.Adam(RATE),
            loss_named("lambdarank", settings.max_positives).function,
            jit_compile=settings.jit_compile,
            steps_per_execution=settings.steps_per_execution,
        )

    def train(self, epochs: int) -> None:
        self._model.fit(*self._lists, batch_size=BATCH, epochs=epochs, verbose=0)

    def score(self, searches: Searches) -> np.ndarray:
        inputs, targets = padded_lists(searches, self._static)
        return np.asarray(self._model.predict(inputs, BATCH, verbose=0)[targets > PADDING])


def padded_lists(searches: Searches, static: StaticInputs) -> tuple[np.ndarray, np.ndarray]:
    inputs = padded(searches.with_static_inputs(static).dense, searches, 0)
    return inputs, padded(targets_of(searches, "lambdarank"), searches, PADDING)
