"""Passes over the training days, in bounded memory, to fit every feature's transform."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rankloop_core.config.columns import LOCATION_NUMBERS, NEIGHBOURHOOD
from rankloop_core.config.model import ColdStartSettings
from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import RefusedError
from rankloop_core.proto import model_pb2 as pb
from rankloop_core.records.datasets import decimal_marks
from rankloop_core.rows import Categories, Columns, Numbers, Rows
from rankloop_core.values.spelling import Spelling
from rankloop_core.values.vocabulary import KeyOf
from rankloop_model.data.blocks import Day
from rankloop_model.features.cold_start import fit_neighbours
from rankloop_model.features.encoder import Encoder
from rankloop_model.features.engine import fit_engine_input
from rankloop_model.features.location import fit_location, with_location
from rankloop_model.features.transforms import (
    MAX_VOCABULARY,
    fit_categorical,
    fit_edges,
    fit_numeric,
    unknown_share,
    unnormalised,
)

_SAMPLE_ROWS = 200_000
_EXAMPLE_SEARCHES = 256


@dataclass(frozen=True)
class FeatureStatistics:
    features: pb.Model
    """A model with all that an Encoder needs, and nothing to score with yet."""
    varying: frozenset[str]
    """The features that differ between the rows of some search."""
    example: Rows
    """Some of the last searches, from which the model's self-test is made."""


def feature_statistics(days: Sequence[Day], recipe: Recipe) -> FeatureStatistics:
    """Fits the transforms, the vocabularies and any location and cold start on these days."""
    names, settings = recipe.model_features, recipe.model
    key_of = Spelling(recipe.logs.null).key
    location = None
    if names.location:
        location = fit_location(names.location, (rows.columns for rows in _rows_of(days)), key_of)

    share = _SAMPLE_ROWS / sum(day.dataset.rows for day in days)
    seen = _Accumulator(share, np.random.default_rng(settings.seed), key_of)
    expressions = Encoder(pb.Model(derived=names.expressions, missing_spellings=recipe.logs.null))
    for rows in _rows_of(days):
        columns = expressions.derived(rows.columns) if names.derived else rows.columns
        columns = with_location(location, columns, key_of) if location else columns
        seen.add(Rows(rows.sizes, columns))
    derived = tuple(sorted(names.derived))
    for name in set(derived) - seen.ever_given:
        raise RefusedError(
            f'The derived feature {name} = "{names.derived[name]}" is missing in every training '
            'row. Check its columns, and for times logs.time_format. Then clear "extract".'
        )

    offsets, neighbourhood = (LOCATION_NUMBERS, (NEIGHBOURHOOD,)) if location else ((), ())
    model = pb.Model(
        numeric=[_numeric(name, seen, recipe) for name in names.numeric + derived + offsets],
        categorical=[_categorical(name, seen) for name in names.categorical + neighbourhood],
        missing_spellings=recipe.logs.null,
        decimal_marks=decimal_marks([day.dataset for day in days]),
        location=location,
        derived=names.expressions,
    )
    if settings.cold_start:
        _add_cold_start(model, settings.cold_start, days)
    if variety := settings.variety:
        place = names.categorical.index(variety.feature)
        model.variety.CopyFrom(pb.Variety(feature=place, penalty=variety.penalty))
    return FeatureStatistics(model, frozenset(seen.varying), rows.first(_EXAMPLE_SEARCHES))


def _numeric(name: str, seen: "_Accumulator", recipe: Recipe) -> pb.NumericFeature:
    sample, settings = np.concatenate(seen.samples[name]), recipe.model
    if name in recipe.engine_inputs:
        feature = fit_engine_input(name, sample)
    else:
        feature = (unnormalised if settings.raw_inputs else fit_numeric)(name, sample)
        feature.edges.extend(fit_edges(feature, sample, settings.pieces or 0))
    feature.flag_missing = name in seen.ever_missing
    return feature


def _categorical(name: str, seen: "_Accumulator") -> pb.CategoricalFeature:
    feature = fit_categorical(name, seen.keys[name])
    feature.unknown_share = unknown_share(feature, seen.keys[name], seen.held_out[name])
    return feature


def _add_cold_start(model: pb.Model, settings: ColdStartSettings, days: Sequence[Day]) -> None:
    encoder = Encoder(pb.Model.FromString(model.SerializeToString()))
    place = [feature.name for feature in model.numeric].index
    model.cold_start.CopyFrom(
        pb.ColdStart(
            count=place(settings.count),
            near=encoder.categories.index(settings.near),
            like=place(settings.like) if settings.like else None,
            features=map(place, settings.features),
        )
    )
    derived = (encoder.derived(rows.columns) for rows in _rows_of(days))
    blocks = ((columns, encoder.ids(settings.near, columns)) for columns in derived)
    model.cold_start.groups.extend(fit_neighbours(model, blocks))


def _rows_of(days: Sequence[Day]) -> Iterator[Rows]:
    for day in days:
        static = day.static_columns()
        for block in day.blocks():
            yield block.whole_rows(static)


class _Accumulator:
    """A sample of each numeric feature, and the counts of each categorical one's keys."""

    def __init__(self, share: float, random: np.random.Generator, key_of: KeyOf) -> None:
        self._share, self._random, self._key_of = share, random, key_of
        self.ever_missing: set[str] = set()
        self.ever_given: set[str] = set()
        self.varying: set[str] = set()
        self.samples: dict[str, list[Numbers]] = defaultdict(list)
        self.keys: dict[str, Counter[str]] = defaultdict(Counter)
        self.held_out: dict[str, Counter[str]] = defaultdict(Counter)
        """The same counts, for the last tenth of each block's searches."""

    def add(self, rows: Rows) -> None:
        sampled = self._random.random(rows.sizes.sum()) < self._share
        held_from = rows.sizes[: len(rows.sizes) * 9 // 10].sum()
        for name, values in rows.columns.items():
            if isinstance(values, Categories):
                self._count(name, values, held_from)
            else:
                self.samples[name].append(values[sampled])
                if (missing := np.isnan(values)).any():
                    self.ever_missing.add(name)
                if not missing.all():
                    self.ever_given.add(name)
        self._note_varying(rows.columns, np.repeat(np.cumsum(rows.sizes) - rows.sizes, rows.sizes))

    def _note_varying(self, columns: Columns, firsts: np.ndarray) -> None:
        for name in columns.keys() - self.varying:
            column = columns[name]
            values = column.codes if isinstance(column, Categories) else column
            if not np.array_equal(values, values[firsts], equal_nan=True):
                self.varying.add(name)

    def _count(self, name: str, values: Categories, held_from: int) -> None:
        keys, held_out = self.keys[name], self.held_out[name]
        counts = np.bincount(values.codes + 1)[1:]
        held = np.bincount(values.codes[held_from:] + 1, minlength=len(counts) + 1)[1:].tolist()
        for code in np.flatnonzero(counts).tolist():
            if key := self._key_of(values.names[code]):
                keys[key] += int(counts[code])
                if held[code]:
                    held_out[key] += held[code]
        for counted in self.keys, self.held_out:
            if len(counted[name]) > 10 * MAX_VOCABULARY:  # an id, most likely: keep the commonest
                counted[name] = Counter(dict(counted[name].most_common(5 * MAX_VOCABULARY)))
