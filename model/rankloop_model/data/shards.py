"""The tf.data pipeline from the stored datasets to encoded searches, a shard at a time.

Days are grouped into *periods*, which an epoch takes in any order. A period is read, encoded and
cut into shards, so memory does not grow with the days. Reading it from tf.data's file cache is
several times quicker than encoding it again (see bench-input), so periods are cached while the
disk has room, and the others are streamed from the store in every epoch.
"""

import copy
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from rankloop_model.data.local_disk import LocalDisk
from rankloop_model.data.searches import Indexes, Searches

_SHARD_BYTES = 64 << 20
_SHARD_ROWS = 500_000
_SAMPLE_SEARCHES = 1_000


@dataclass(frozen=True)
class Period:
    """Some consecutive days."""

    encoded: Callable[[], Iterable[Searches]]
    """Reads its searches from their datasets, alike each time."""
    searches: int
    shards: int
    validates: bool
    """Whether it has validation searches."""


class Shards:
    """Making it is one pass over the periods, which fills the cache and finds the shapes."""

    def __init__(self, periods: Sequence[Period], disk: LocalDisk) -> None:
        self.periods, self._disk = periods, disk
        self._failures: list[Exception] = []
        self._view: Callable[[Searches], Searches] = lambda same: same
        first = next(part for part in periods[0].encoded() if len(part))
        self._spec = {
            name: tf.TensorSpec((None, *values.shape[1:]), values.dtype)
            for name, values in vars(first).items()
        }
        # The latest are the first to get room, since validation reads them too.
        each_search = _bytes(first) / len(first)
        self._datasets = [self._dataset(each, each_search) for each in reversed(periods)][::-1]

        self.max_searches = self.max_rows = self.max_bytes = self.validation_searches = 0
        self.max_positives, self.top_grade = 1, 0
        sizes: list[Indexes] = []
        for shard in self:
            if not sizes:
                self.sample = shard.take(np.arange(len(shard)) < _SAMPLE_SEARCHES)
            sizes += [
                shard.sizes[:: 1 + len(shard) // 2_000].copy(),
                shard.sizes.max(keepdims=True),
            ]
            positives = np.add.reduceat(shard.grades > 0, shard.starts, dtype=int)
            self.max_positives = max(self.max_positives, int(positives.max()))
            self.top_grade = max(self.top_grade, int(shard.grades.max()))
            self.max_searches = max(self.max_searches, len(shard))
            self.max_rows = max(self.max_rows, len(shard.grades))
            self.max_bytes = max(self.max_bytes, _bytes(shard))
            self.validation_searches += int((shard.folds >= 0).sum())
        self.sizes: Indexes = np.concatenate(sizes)
        """Of a sample of the searches that includes the longest."""

    def __iter__(self) -> Iterator[Searches]:
        """In order of time."""
        return self.read(range(len(self.periods)))

    def read(self, periods: Sequence[int]) -> Iterator[Searches]:
        """The shards of these periods. Each is prepared while the one before it is in use."""
        if not periods:
            return
        chosen = [self._datasets[at] for at in periods]
        while len(chosen) > 1:  # in pairs, since tf.data recurses through a chain
            pairs = zip(chosen[::2], chosen[1::2], strict=False)
            chosen = [a.concatenate(b) for a, b in pairs] + chosen[len(chosen) // 2 * 2 :]
        try:
            for columns in chosen[0].prefetch(1).as_numpy_iterator():
                yield self._view(Searches(**columns))
        except Exception:
            if self._failures:  # tf.data keeps only the text of what Python raised
                raise self._failures[0] from None
            raise

    def map(self, change: Callable[[Searches], Searches]) -> "Shards":
        """The same searches, each changed."""

        def changed(period: Period) -> Period:
            return replace(period, encoded=lambda: map(change, filter(len, period.encoded())))

        return Shards([changed(each) for each in self.periods], self._disk)

    def view(self, change: Callable[[Searches], Searches]) -> "Shards":
        """These shards and their cache, with each shard changed as it is read."""
        viewed = copy.copy(self)
        viewed._view = lambda shard: change(self._view(shard))
        return viewed

    def _dataset(self, period: Period, bytes_a_search: float) -> Any:
        failures = self._failures

        def shards() -> Iterator[dict[str, np.ndarray]]:
            try:
                yield from map(vars, _split(period.encoded(), period.searches, period.shards))
            except Exception as error:
                failures.append(error)
                raise

        dataset = tf.data.Dataset.from_generator(shards, output_signature=self._spec)
        if not self._disk.reserve(int(period.searches * bytes_a_search)):
            return dataset
        return dataset.cache(str(Path(tempfile.mkdtemp(dir=self._disk.folder)) / "shards"))


def searches_per_shard(rows_per_search: float, inputs: int) -> int:
    """As many as fit the limits on a shard's bytes and rows."""
    return max(1, int(min(_SHARD_ROWS, _SHARD_BYTES / (4 * inputs + 16)) / rows_per_search))


def periods_of(searches: Sequence[int], size: int) -> Iterator[tuple[range, int]]:
    """Given each day's searches, the days of each period and its number of shards.

    >>> list(periods_of([3, 4, 0, 25, 0, 2], size=10))
    [(range(0, 3), 1), (range(3, 5), 3), (range(5, 6), 1)]
    """
    first = total = 0
    for at, count in enumerate(searches):
        if total and count and total + count > size:
            yield range(first, at), math.ceil(total / size)
            first, total = at, 0
        total += count
    yield range(first, len(searches)), math.ceil(total / size)


def _split(parts: Iterable[Searches], searches: int, shards: int) -> Iterator[Searches]:
    """The same searches, in so many shards of nearly one size."""
    sizes = np.diff(np.arange(shards + 1) * searches // shards).tolist()
    waiting: list[Searches] = []
    for part in parts:
        waiting.append(part)
        while sizes and (lacking := sizes[0] - sum(map(len, waiting[:-1]))) <= len(waiting[-1]):
            last = waiting.pop()
            taken = np.arange(len(last)) < lacking
            yield Searches.concatenate([*waiting, last.take(taken)])
            waiting, sizes = [last.take(~taken)], sizes[1:]


def _bytes(searches: Searches) -> int:
    return sum(values.nbytes for values in vars(searches).values())
