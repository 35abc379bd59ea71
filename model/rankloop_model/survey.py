"""One pass over the training days, in bounded memory, to fit every feature's transform."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankloop_core.config.recipe import Recipe
from rankloop_core.rows import Categories, Columns, Numbers, Rows
from rankloop_model.blocks import DatasetFiles
from rankloop_model.encoder import Encoder
from rankloop_model.transforms import (
    MAX_VOCABULARY,
    category_key,
    fit_categorical,
    fit_numeric,
)

_SAMPLE_ROWS = 200_000


@dataclass(frozen=True)
class Survey:
    encoder: Encoder
    """Features that change come before static ones, as the network takes them."""
    max_positives: int
    rows_by_id: list[np.ndarray]
    """For each categorical feature, how many training rows use each row of its embedding."""
    example: Rows
    """The last block, with its static features."""


def survey(days: Sequence[DatasetFiles], recipe: Recipe) -> Survey:
    share = _SAMPLE_ROWS / sum(day.dataset.rows for day in days)
    tally = _Tally(share, np.random.default_rng(recipe.model.seed))
    max_positives = 1
    for day in days:
        static = day.static_columns()
        for block in day.blocks():
            looked_up = {name: values[block.static_rows] for name, values in static.items()}
            example = Rows(block.rows.sizes, {**block.rows.columns, **looked_up})
            tally.add(example.columns, len(block.grades))
            positives = np.bincount(block.rows.search, block.grades > 0)
            max_positives = max(max_positives, int(positives.max()))

    changing, fixed = recipe.features.only(static=False), recipe.features.only(static=True)
    numeric = [
        fit_numeric(name, np.concatenate(tally.samples[name]), tally.missing[name] > 0)
        for name in changing.numeric + fixed.numeric
    ]
    categorical = [
        fit_categorical(name, tally.keys[name]) for name in changing.categorical + fixed.categorical
    ]
    rows_by_id = []
    for feature in categorical:
        known = [tally.keys[feature.name][key] for key in feature.vocabulary]
        missing = tally.missing[feature.name]
        rows_by_id.append(np.array([missing, tally.rows - missing - sum(known), *known]))
    spellings = [spelling.strip(" ") for spelling in recipe.logs.null]
    return Survey(Encoder(numeric, categorical, spellings), max_positives, rows_by_id, example)


class _Tally:
    """A sample of each numeric feature, and the counts of each categorical one's keys."""

    def __init__(self, share: float, random: np.random.Generator) -> None:
        self._share, self._random = share, random
        self.rows = 0
        self.missing: Counter[str] = Counter()
        self.samples: dict[str, list[Numbers]] = defaultdict(list)
        self.keys: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, columns: Columns, rows: int) -> None:
        self.rows += rows
        sampled = self._random.random(rows) < self._share
        for name, values in columns.items():
            if isinstance(values, Categories):
                self._count(name, values)
            else:
                self.missing[name] += int(np.isnan(values).sum())
                self.samples[name].append(values[sampled])

    def _count(self, name: str, values: Categories) -> None:
        keys = self.keys[name]
        for code, rows in zip(*np.unique(values.codes, return_counts=True), strict=True):
            if code < 0:
                self.missing[name] += int(rows)
            else:
                keys[category_key(values.names[code])] += int(rows)
        if len(keys) > 10 * MAX_VOCABULARY:  # an id, most likely: only the commonest can matter
            self.keys[name] = Counter(dict(keys.most_common(5 * MAX_VOCABULARY)))
