"""Brings shards to the training device, and keeps there those that fit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from rankloop_core.parallel import prefetched
from rankloop_model.data.searches import Searches
from rankloop_model.data.shards import Shards
from rankloop_model.training.trainer import Loaded


class ShardLoader:
    """The latest shards, which validation also reads, stay on the device up to `cache_bytes`."""

    def __init__(
        self, shards: Shards, load: Callable[[Searches], Loaded], cache_bytes: int
    ) -> None:
        self._shards, self._load = shards, load
        self._kept: dict[int, list[Loaded]] = {}
        room = cache_bytes // shards.max_bytes
        for at, period in reversed(list(enumerate(shards.periods))):
            if room > 0:
                latest = islice(shards.read([at]), max(0, period.shards - room), None)
                self._kept[at] = list(map(load, latest))
            room -= period.shards

    def shuffled(self, random: np.random.Generator) -> Iterator[Loaded]:
        """All shards, with the periods in a random order."""
        return prefetched(self._read(random.permutation(len(self._shards.periods)).tolist()))

    def validation(self) -> Iterable[Loaded]:
        """Shards that hold all of the validation searches, in order of time."""
        kept = [shard for at in sorted(self._kept) for shard in self._kept[at]]
        if sum((labels.folds >= 0).sum() for labels, _ in kept) == self._shards.validation_searches:
            return kept
        periods = [at for at, each in enumerate(self._shards.periods) if each.validates]
        return prefetched(self._read(periods))

    def _read(self, periods: Sequence[int]) -> Iterator[Loaded]:
        counts = {at: self._shards.periods[at].shards for at in periods}
        whole = {at for at in periods if len(self._kept.get(at, ())) == counts[at]}
        others = map(self._load, self._shards.read([at for at in periods if at not in whole]))
        for at in periods:
            yield from self._kept[at] if at in whole else islice(others, counts[at])
        next(others, None)  # lets tf.data come to its end
