"""A run's training data as it was logged, for a notebook."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from rankloop_core.records.datasets import training_datasets
from rankloop_core.records.runs import Run
from rankloop_core.rows import Categories, Numbers
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import Store
from rankloop_model.data.local_disk import LocalDisk
from rankloop_model.data.stored_day import StoredDay


def training_dataset(store: Store, run: Run) -> Any:
    """A finite tf.data.Dataset of `(features, grades)`, one for each search, oldest first.

    Both have a value for each result. `features` holds the raw values by name: float32 with NaN
    for a missing number, and strings with "" for a missing category. It reads a day at a time.
    """
    datasets, names = training_datasets(store, run), run.recipe.model_features.inputs
    types = dict.fromkeys(names.numeric, tf.float32) | dict.fromkeys(names.categorical, tf.string)

    ladder = np.array(run.recipe.metric.ladder, np.float32)

    def blocks() -> Iterator[Any]:
        for dataset in datasets:
            with scratch_folder() as scratch:
                day = StoredDay(store, dataset, LocalDisk(scratch))
                static = day.static_columns()
                for block in day.blocks():
                    columns = block.whole_rows(static).columns
                    features = {name: _array(columns[name]) for name in types}
                    yield (
                        (features, ladder[block.grades]),
                        np.append(0, np.cumsum(block.rows.sizes)),
                    )

    def searches(rows: Any, edges: Any) -> Any:
        def search(start: Any, end: Any) -> Any:
            return tf.nest.map_structure(lambda values: values[start:end], rows)

        return tf.data.Dataset.from_tensor_slices((edges[:-1], edges[1:])).map(search)

    kinds = (types, tf.float32), tf.int64
    spec = tf.nest.map_structure(lambda kind: tf.TensorSpec([None], kind), kinds)
    count = tf.data.experimental.assert_cardinality(sum(each.searches for each in datasets))
    stored = tf.data.Dataset.from_generator(blocks, output_signature=spec)
    return stored.flat_map(searches).apply(count)


def _array(values: Numbers | Categories) -> np.ndarray:
    if not isinstance(values, Categories):
        return values
    return np.array([*values.names, ""], object)[values.codes]  # code -1 takes the last
