"""Encodes the training days, for any kind of model to learn from."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rankloop_core.config.recipe import Recipe
from rankloop_core.rows import Rows
from rankloop_model.data.blocks import Block, Day, useful_searches
from rankloop_model.data.local_disk import LocalDisk
from rankloop_model.data.searches import NO_FOLD, NO_STATIC_INPUTS, Indexes, Searches, StaticInputs
from rankloop_model.data.shards import Period, Shards, periods_of, searches_per_shard
from rankloop_model.data.static_table import StaticTable
from rankloop_model.features.encoder import Encoder
from rankloop_model.features.inputs import Input
from rankloop_model.features.statistics import FeatureStatistics
from rankloop_model.features.transforms import FIRST_KNOWN

_VALIDATION_SHARE = 0.2
_MAX_VALIDATION_SEARCHES = 30_000
# Every batch's loss is as wide as the longest search, which may be a crawler's.
_MAX_ROWS, _MAX_POSITIVES = 256, 32


@dataclass(frozen=True)
class TrainingSet:
    """The searches that have two different grades. The others hold nothing to learn from."""

    statistics: FeatureStatistics
    dense: list[Input]
    """What the columns of `Searches.dense` are, followed by those of the static table."""
    categories: list[Input]
    """The same for `Searches.ids`."""
    embedding_rows: list[int]
    static: StaticInputs
    shards: Shards
    searches: int
    ensemble_size: int

    def with_extra_inputs(
        self,
        dense: list[Input],
        categories: dict[Input, int],
        append: Callable[[Searches], Searches],
    ) -> "TrainingSet":
        """With further inputs, which `append` adds to searches that have all the present ones."""
        return replace(
            self.rewritten(lambda shard: append(shard.with_static_inputs(self.static))),
            dense=self.dense + dense,
            categories=self.categories + list(categories),
            embedding_rows=self.embedding_rows + list(categories.values()),
            static=NO_STATIC_INPUTS,
        )

    def rewritten(self, change: Callable[[Searches], Searches]) -> "TrainingSet":
        """With `change` applied to its searches, some at a time."""
        return replace(self, shards=self.shards.map(change))

    def viewed(self, change: Callable[[Searches], Searches]) -> "TrainingSet":
        """As `rewritten`, for a change that is quicker to make at each reading than to store."""
        return replace(self, shards=self.shards.view(change))

    def fold(self, member: int) -> "TrainingSet":
        """For sampling the searches that this ensemble member validates on."""
        own = self.viewed(lambda shard: shard.take(shard.folds == member))
        return replace(
            own, searches=math.ceil(self.shards.validation_searches / self.ensemble_size)
        )

    def sample(
        self, max_cells: int, seed: int, narrow: Callable[[Searches], Searches] = lambda same: same
    ) -> Searches:
        """Searches in memory, with their static inputs and then without those that `narrow` drops.

        They have at most about so many values.
        """

        def kept(searches: Searches) -> Searches:
            return narrow(searches.with_static_inputs(self.static))

        width = kept(self.shards.sample).dense.shape[1] + len(self.categories)
        share = max_cells / (self.searches * self.shards.sizes.mean() * width)
        random = np.random.default_rng(seed)
        parts = [kept(shard.take(random.random(len(shard)) < share)) for shard in self.shards]
        # LightGBM breaks ties by row order. In the order shown, its first trees would seem best.
        return Searches.concatenate(parts).shuffled(random)

    def encode(self, rows: Rows) -> Searches:
        """Raw rows, with their static inputs among the others."""
        names = [each.name for each in self.categories]
        encoded = Encoder(self.statistics.features).encode(rows, self.dense, names)
        return Searches.unlabelled(rows.sizes, *encoded)


def training_set(
    days: Sequence[Day],
    recipe: Recipe,
    statistics: FeatureStatistics,
    ensemble_size: int,
    disk: LocalDisk,
) -> TrainingSet:
    """Makes the days' pipeline of shards, and encodes their static features into one table."""
    encoder = Encoder(statistics.features)
    cold_start = recipe.model.cold_start
    # What cold start replaces depends on the listing's place, which need not be static.
    fixed = set(recipe.features.static) - set(cold_start.features if cold_start else ())
    static_dense = [each for each in encoder.dense if each.name in fixed]
    static_names = [name for name in encoder.categories if name in fixed]
    dense = [each for each in encoder.dense if each not in static_dense]
    names = [name for name in encoder.categories if name not in fixed]
    table = StaticTable(days, encoder, static_dense, static_names)

    searches = useful_searches(days)
    # Static columns are looked up for each row only if something there is made from them.
    derives = cold_start or recipe.features.location or recipe.features.derived
    needed = fixed.union(recipe.features.static) if derives else {each.name for each in dense}

    counts = [day.dataset.useful_searches for day in days]

    def encoded(period: range) -> Iterator[Searches]:
        done = sum(counts[: period.start])
        random = np.random.default_rng([recipe.model.seed, done])
        for day in days[period.start : period.stop]:
            places = table.places(day)
            static = {name: kept for name, kept in day.static_columns().items() if name in needed}
            for block in day.blocks():
                inputs = encoder.encode(block.whole_rows(static), dense, names)
                part = _labelled(Searches.unlabelled(block.rows.sizes, *inputs), block, places)
                part = part.take(block.useful).truncated(_MAX_ROWS, _MAX_POSITIVES, random)
                numbers = done + np.arange(len(part))
                yield replace(part, folds=folds(numbers, searches, ensemble_size))
                done += len(part)

    length = sum(day.dataset.rows for day in days) / sum(day.dataset.searches for day in days)
    size = searches_per_shard(length, len(dense) + len(names))
    periods = []
    for period, shards in periods_of(counts, size):
        last = folds(np.array([sum(counts[: period.stop]) - 1]), searches, ensemble_size)[0]
        own = sum(counts[at] for at in period)
        periods.append(Period(partial(encoded, period), own, shards, validates=last != NO_FOLD))
    vocabularies = {each.name: len(each.vocabulary) for each in statistics.features.categorical}
    return TrainingSet(
        statistics=statistics,
        dense=dense + static_dense,
        categories=[Input("category", name) for name in names + static_names],
        embedding_rows=[FIRST_KNOWN + vocabularies[name] for name in names + static_names],
        static=table.inputs,
        shards=Shards(periods, disk),
        searches=searches,
        ensemble_size=ensemble_size,
    )


def folds(numbers: np.ndarray, searches: int, ensemble_size: int) -> Indexes:
    """The fold of each search. An ensemble member validates on its own run of the latest ones.

    >>> folds(np.arange(10), 10, ensemble_size=1).tolist()
    [-1, -1, -1, -1, -1, -1, -1, -1, 0, 0]
    >>> folds(np.arange(10), 10, ensemble_size=5).tolist()
    [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    """
    validation = min(
        math.ceil(searches * _VALIDATION_SHARE * ensemble_size), searches, _MAX_VALIDATION_SEARCHES
    )
    places = numbers - (searches - validation)
    return np.where(places < 0, NO_FOLD, places * ensemble_size // validation).astype(np.int32)


def _labelled(searches: Searches, block: Block, places: Indexes) -> Searches:
    optional = {name: vars(block)[name] for name in ("ranks", "weights", "long_views")}
    given = {name: values for name, values in optional.items() if len(values)}
    return replace(searches, static_row=places[block.static_rows], grades=block.grades, **given)
