"""The same network and loss, trained by rankloop's loop and by Keras's `fit`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
import numpy as np

from benchmarks.train.data import INPUTS, LONGEST, padded
from rankloop_core.parallel import prefetched
from rankloop_model.data.batches import BatchShape
from rankloop_model.data.searches import Searches, StaticInputs
from rankloop_model.networks.architectures import Ensemble, Network, mlp, with_head
from rankloop_model.networks.layers import InputVector
from rankloop_model.networks.losses import PADDING, loss_named
from rankloop_model.networks.targets import targets_of
from rankloop_model.training.backend import OneDevice
from rankloop_model.training.trainer import Loaded, StepSettings, Trainer

BATCH, HIDDEN, RATE, MAX_POSITIVES = 200, (127, 83), 0.001, 4
SHARD_SEARCHES = 20_000


def _start() -> Ensemble:
    layers = with_head(mlp(HIDDEN), 1)
    return Ensemble(lambda: Network(InputVector(range(INPUTS), {}, 1), layers), size=1, seed=0)


class Ours:
    def __init__(
        self,
        searches: Searches,
        static: StaticInputs,
        policy: str = "float32",
        resident: bool = True,
    ) -> None:
        """Unless the shards are `resident`, each is copied to the device for every pass."""
        self._random = np.random.default_rng(0)
        shard = np.arange(len(searches)) // SHARD_SEARCHES
        self._shards = [searches.take(shard == at) for at in np.unique(shard)]
        keras.config.set_dtype_policy(policy)
        ensemble = _start()
        keras.config.set_dtype_policy("float32")
        settings = StepSettings(
            BatchShape.of(BATCH, searches.sizes, MAX_POSITIVES),
            max(map(len, self._shards)),
            max(len(each.grades) for each in self._shards),
        )
        loss = loss_named("lambdarank", MAX_POSITIVES)
        adam = partial(keras.optimizers.Adam, RATE)
        self._trainer = Trainer(ensemble, adam, loss, settings, static, OneDevice())
        self._kept = list(self._loaded()) if resident else []

    def train(self, epochs: int) -> None:
        for _ in range(epochs):
            self._trainer.train_on(self._kept or prefetched(self._loaded()), self._random)

    def _loaded(self) -> Iterator[Loaded]:
        return ((shard, self._load(shard)) for shard in self._shards)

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


class ResidentFit(Fit):
    """Its batches are made once, and stay on the device. Only their order is shuffled."""

    def __init__(
        self, lists: tuple[np.ndarray, np.ndarray], static: StaticInputs, settings: FitSettings
    ) -> None:
        super().__init__(lists, static, settings)
        self._random = np.random.default_rng(0)
        self._batches = [
            tuple(keras.ops.convert_to_tensor(each[start : start + BATCH]) for each in lists)
            for start in range(0, len(lists[0]), BATCH)
        ]

    def train(self, epochs: int) -> None:
        orders = (self._random.permutation(len(self._batches)) for _ in range(epochs))
        batches = (self._batches[at] for order in orders for at in order)
        self._model.fit(batches, shuffle=False, verbose=0)


def padded_lists(searches: Searches, static: StaticInputs) -> tuple[np.ndarray, np.ndarray]:
    inputs = padded(searches.with_static_inputs(static).dense, searches, 0)
    return inputs, padded(targets_of(searches, "lambdarank"), searches, PADDING)
