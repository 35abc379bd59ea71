"""The tf.data input: blocks are encoded once, cached on disk, and dealt out as padded batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from rankloop_model.blocks import DatasetFiles
from rankloop_model.encoder import Encoder
from rankloop_model.losses import PADDING
from rankloop_model.static_table import StaticTable

_SHUFFLE_SEARCHES = 20_000


@dataclass(frozen=True)
class SearchSource:
    """The useful searches of the training days, numbered in order of time."""

    days: Sequence[DatasetFiles]
    encoder: Encoder
    """For the features that are not static."""
    static: StaticTable
    scratch: Path

    def batches(self, searches: range, batch: int, seed: int | None = None) -> tf.data.Dataset:
        """`(inputs, grades)` for these searches: shuffled if there is a seed, else in order."""
        signature = (
            tf.TensorSpec([None], tf.int32),
            tf.TensorSpec([None, self.encoder.dense_width], tf.float32),
            tf.TensorSpec([None, len(self.encoder.categorical)], tf.int32),
            tf.TensorSpec([None], tf.int32),
            tf.TensorSpec([None], tf.float32),
        )
        blocks = tf.data.Dataset.from_generator(
            lambda: self._encoded(searches), output_signature=signature
        )
        blocks = blocks.cache(str(self.scratch / f"searches-{searches.start}-{searches.stop}"))
        # The cache is only kept after a whole pass, and Keras's first look at the data is not one.
        blocks.reduce(0, lambda count, _: count + 1)
        each = blocks.flat_map(_searches_of)
        if seed is not None:
            each = each.shuffle(_SHUFFLE_SEARCHES, seed=seed)
        padding = {"dense": 0.0, "ids": 0, "static_row": 0}, float(PADDING)
        batches = each.padded_batch(batch, padding_values=padding)
        count = -(-len(searches) // batch)
        return batches.apply(tf.data.experimental.assert_cardinality(count)).prefetch(4)

    def _encoded(self, wanted: range) -> Iterator[tuple[np.ndarray, ...]]:
        last = 0
        for day in self.days:
            first, last = last, last + day.dataset.useful_searches
            if max(first, wanted.start) >= min(last, wanted.stop):
                continue
            places = self.static.places(day)
            # Location is derived for each row, and its coordinates may be static.
            static = day.static_columns() if self.encoder.location else {}
            for block in day.blocks():
                useful = block.useful
                numbers = first + np.cumsum(useful) - 1
                first += int(useful.sum())
                chosen = useful & (numbers >= wanted.start) & (numbers < wanted.stop)
                rows = np.flatnonzero(chosen[block.rows.search])
                columns = {name: values[rows] for name, values in block.columns(static).items()}
                yield (
                    block.rows.sizes[chosen],
                    *self.encoder.encode(columns, len(rows)),
                    places[block.static_rows[rows]],
                    block.grades[rows].astype(np.float32),
                )


def _searches_of(sizes: Any, dense: Any, ids: Any, static_row: Any, grades: Any) -> tf.data.Dataset:
    def search(start: Any, stop: Any) -> tuple[dict[str, Any], Any]:
        inputs = {"dense": dense, "ids": ids, "static_row": static_row}
        return {name: values[start:stop] for name, values in inputs.items()}, grades[start:stop]

    stops = tf.cumsum(sizes)
    return tf.data.Dataset.from_tensor_slices((stops - sizes, stops)).map(search)
