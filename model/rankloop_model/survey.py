"""One pass over the training days, in bounded memory, to fit every feature's transform."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rankloop_core.config.columns import LOCATION_NUMBERS, NEIGHBOURHOOD
from rankloop_core.config.recipe import Recipe
from rankloop_core.rows import Categories, Columns, Numbers, Rows
from rankloop_model.blocks import DatasetFiles
from rankloop_model.encoder import Encoder
from rankloop_model.location import fit_location, with_location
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
    features = recipe.features
    spellings = [spelling.strip(" ") for spelling in recipe.logs.null]
    location = None
    if features.location:
        location = fit_location(
            features.location, (rows.columns for rows, _ in _all(days)), spellings
        )

    share = _SAMPLE_ROWS / sum(day.dataset.rows for day in days)
    tally = _Tally(share, np.random.default_rng(recipe.model.seed), spellings)
    max_positives = 1
    for rows, grades in _all(days):
        columns = with_location(location, rows.columns, spellings) if location else rows.columns
        tally.add(columns, len(grades))
        max_positives = max(max_positives, int(np.bincount(rows.search, grades > 0).max()))

    changing, fixed = features.only(static=False), features.only(static=True)
    offsets, neighbourhood = (LOCATION_NUMBERS, (NEIGHBOURHOOD,)) if location else ((), ())
    numeric = [
        fit_numeric(name, np.concatenate(tally.samples[name]), tally.missing[name] > 0)
        for name in changing.numeric + offsets + fixed.numeric
    ]
    categorical = [
        fit_categorical(name, tally.keys[name])
        for name in changing.categorical + neighbourhood + fixed.categorical
    ]
    rows_by_id = []
    for feature in categorical:
        known = [tally.keys[feature.name][key] for key in feature.vocabulary]
        missing = tally.missing[feature.name]
        rows_by_id.append(np.array([missing, tally.rows - missing - sum(known), *known]))
    return Survey(
        Encoder(numeric, categorical, spellings, location), max_positives, rows_by_id, rows
    )


def _all(days: Sequence[DatasetFiles]) -> Iterator[tuple[Rows, NDArray[np.uint8]]]:
    for day in days:
        static = day.static_columns()
        for block in day.blocks():
            yield Rows(block.rows.sizes, block.columns(static)), block.grades


class _Tally:
    """A sample of each numeric feature, and the counts of each categorical one's keys."""

    def __init__(self, share: float, random: np.random.Generator, spellings: Sequence[str]) -> None:
        self._share, self._random, self._spellings = share, random, spellings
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
            if code >= 0 and (key := category_key(values.names[code], self._spellings)):
                keys[key] += int(rows)
            else:
                self.missing[name] += int(rows)
        if len(keys) > 10 * MAX_VOCABULARY:  # an id, most likely: only the commonest can matter
            self.keys[name] = Counter(dict(keys.most_common(5 * MAX_VOCABULARY)))
