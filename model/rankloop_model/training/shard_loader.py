"""Brings shards to the training device, and keeps there those that fit."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from rankloop_model.data.searches import Searches
from rankloop_model.data.shards import Shards
from rankloop_model.training.trainer import Tensors

Loaded = tuple[Searches, Tensors]
"""A shard's labels in memory, and its columns on the device."""


class ShardLoader:
    """The latest periods, which validation also reads, stay on the device up to `cache_bytes`."""

    def __init__(
        self, shards: Shards, load: Callable[[Searches], Loaded], cache_bytes: int
    ) -> None:
        self._shards, self._load = shards, load
        self._kept: dict[int, list[Loaded]] = {}
        for at, period in reversed(list(enumerate(shards.periods))):
            if (cache_bytes := cache_bytes - period.shards * shards.max_bytes) >= 0:
                self._kept[at] = list(map(load, shards.read([at])))

    def shuffled(self, random: np.random.Generator) -> Iterator[Loaded]:
        """All shards, with the periods in a random order."""
        return self._read(random.permutation(len(self._shards.periods)).tolist())

    def validation(self) -> Iterator[Loaded]:
        """The shards of the periods that have validation searches."""
        return self._read([at for at, each in enumerate(self._shards.periods) if each.validates])

    def _read(self, periods: Sequence[int]) -> Iterator[Loaded]:
        others = map(self._load, self._shards.read([at for at in periods if at not in self._kept]))
        for at in periods:
            yield from self._kept.get(at) or islice(others, self._shards.periods[at].shards)
        next(others, None)  # lets tf.data come to its end
