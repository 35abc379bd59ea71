"""Turns raw columns into a model's inputs."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from rankloop_core.proto import model_pb2 as pb
from rankloop_core.rows import Categories, Columns, Numbers, Rows
from rankloop_core.values.spelling import Spelling
from rankloop_core.values.vocabulary import KeyOf, format_2_keys_among, keys_among
from rankloop_model.data.searches import Float32s, Indexes
from rankloop_model.features.cold_start import with_neighbours
from rankloop_model.features.derived import with_derived
from rankloop_model.features.inputs import Input, inputs_of_number
from rankloop_model.features.location import with_location
from rankloop_model.features.transforms import (
    FIRST_KNOWN,
    MISSING,
    UNSEEN,
    normalised,
    piecewise_linear,
)


class Encoder:
    """Needs only a model's features: their transforms, vocabularies, location and cold start."""

    def __init__(self, model: pb.Model) -> None:
        self.model = model
        self.dense = [each for feature in model.numeric for each in inputs_of_number(feature)]
        self.categories = [feature.name for feature in model.categorical]

    def encode(
        self, rows: Rows, dense: Sequence[Input], categories: Sequence[str]
    ) -> tuple[Float32s, Indexes]:
        """These dense inputs, and for these categorical features the rows of their embeddings."""
        return self.encode_derived(Rows(rows.sizes, self.derived(rows.columns)), dense, categories)

    def derived(self, columns: Columns) -> Columns:
        """With location and derived features added, and new listings given neighbours' values."""
        model, columns = self.model, self.without_sentinels(columns)
        if model.derived:
            columns = self.without_sentinels(with_derived(model.derived, columns))
        if model.HasField("location"):
            located = with_location(model.location, columns, self._key_of[model.location.city])
            columns = self.without_sentinels(located)
        if model.HasField("cold_start"):
            near = self.ids(model.categorical[model.cold_start.near].name, columns)
            columns = with_neighbours(model, columns, near)
        return columns

    def encode_derived(
        self, rows: Rows, dense: Sequence[Input], categories: Sequence[str]
    ) -> tuple[Float32s, Indexes]:
        """As `encode`, for rows that need nothing more from `derived`."""
        count = int(rows.sizes.sum())
        features = {feature.name: feature for feature in self.model.numeric}
        value = cache(lambda name: normalised(features[name], np.asarray(rows.columns[name])))
        numbers = np.empty((len(dense), count), np.float32)
        for at, (role, name, part) in enumerate(dense):
            if role == "flag":
                numbers[at] = np.isnan(np.asarray(rows.columns[name]))
            elif role == "relative":
                numbers[at] = _less_its_mean(value(name), rows.sizes)
            elif role == "bin":
                numbers[at] = piecewise_linear(value(name), *features[name].edges[part : part + 2])
            else:
                numbers[at] = value(name)
        ids = np.array([self.ids(name, rows.columns) for name in categories], np.int32)
        return numbers.T.copy(), ids.reshape(len(categories), count).T.copy()

    def ids(self, name: str, columns: Columns) -> Indexes:
        """For each value of a categorical feature, the row of its embedding."""
        column, known = columns[name], self._rows_by_key[name]
        assert isinstance(column, Categories)
        keys = map(self._key_of[name], column.names)
        by_code = [known.get(key, UNSEEN) if key else MISSING for key in keys]
        return np.array([*by_code, MISSING], np.int32)[column.codes]  # code -1 takes the last

    def without_sentinels(self, columns: Columns) -> Columns:
        """With NaN for the numbers, such as -999, that `logs.null` lists."""
        marks = np.array(self._spelling.sentinels, np.float32)
        return {
            name: values
            if isinstance(values, Categories) or not len(marks)
            else np.where(np.isin(values, marks), np.nan, values)
            for name, values in columns.items()
        }

    @cached_property
    def _spelling(self) -> Spelling:
        return Spelling(self.model.missing_spellings)

    @cached_property
    def _key_of(self) -> dict[str, KeyOf]:
        """For each categorical feature, and for the location's city."""
        model, city = self.model, self.model.location.city
        known: dict[str, list[str]] = {city: []}
        known |= {each.name: list(each.vocabulary) for each in model.categorical}
        if model.format == 2:
            known[city] += [centre.city for centre in model.location.centres]
            null = model.missing_spellings
            return {name: format_2_keys_among(keys, null) for name, keys in known.items()}
        mark = "," if model.decimal_marks == "," else "."
        return {name: keys_among(keys, self._spelling, mark) for name, keys in known.items()}

    @cached_property
    def _rows_by_key(self) -> dict[str, dict[str, int]]:
        return {
            feature.name: {key: row for row, key in enumerate(feature.vocabulary, FIRST_KNOWN)}
            for feature in self.model.categorical
        }


def _less_its_mean(values: Numbers, sizes: Indexes) -> Numbers:
    """Only for stored models that have `relative` inputs. Training makes none: see model.proto."""
    sizes = sizes[sizes > 0]
    sums = np.add.reduceat(values, np.cumsum(sizes) - sizes, dtype=np.float64)
    return np.asarray(values - np.repeat(sums / sizes, sizes), np.float32)
