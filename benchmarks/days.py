"""Datasets made in memory from clean tables, for benchmarks that train many models.

A search's rows must lie together. A column `grade` takes the place of `booked` and `clicked`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankloop_core.config.columns import Features
from rankloop_core.config.recipe import Recipe
from rankloop_core.records.datasets import Dataset
from rankloop_core.rows import Categories, Columns, Rows
from rankloop_model.data.blocks import Block

_BLOCK_SEARCHES = 4096


@dataclass(frozen=True)
class MemoryDay:
    dataset: Dataset
    static: Columns
    kept: Sequence[Block]

    def static_columns(self) -> Columns:
        return self.static

    def blocks(self) -> Iterator[Block]:
        return iter(self.kept)


def day_of(table: pa.Table, recipe: Recipe, day: date = date.min) -> MemoryDay:
    """Static features must be the same in all rows of a listing."""
    roles, inputs = recipe.logs.columns, recipe.model_features.inputs
    listing = _codes(table[roles.listing]) if inputs.static else np.zeros(len(table), np.int32)
    firsts = np.unique(listing, return_index=True)[1]
    static = _columns(table.take(firsts), inputs.only(static=True))
    sizes = np.bincount(_codes(table[roles.search])).astype(np.int32)
    edges = np.concatenate([[0], np.cumsum(sizes)])
    blocks = []
    for first in range(0, len(sizes), _BLOCK_SEARCHES):
        own = sizes[first : first + _BLOCK_SEARCHES]
        start, stop = edges[first], edges[first + len(own)]
        blocks.append(_block(table[start:stop], own, listing[start:stop], recipe))
    useful = sum(int(block.useful.sum()) for block in blocks)
    counts = {"rows": len(table), "searches": len(sizes), "static_rows": len(firsts)}
    return MemoryDay(Dataset(day=day, digest="", useful_searches=useful, **counts), static, blocks)


def rows_of(table: pa.Table, recipe: Recipe) -> Rows:
    sizes = np.bincount(_codes(table[recipe.logs.columns.search])).astype(np.int32)
    return Rows(sizes, _columns(table, recipe.model_features.inputs))


def grades_of(table: pa.Table, recipe: Recipe) -> NDArray[np.uint8]:
    roles = recipe.logs.columns
    if "grade" in table.column_names:
        return _numbers(table, "grade").astype(np.uint8)
    clicked = _numbers(table, roles.clicked) if roles.clicked else 0
    booked = _numbers(table, roles.booked) if roles.booked else 0
    return np.asarray(np.maximum(5 * booked, clicked)).astype(np.uint8)


def _block(table: pa.Table, sizes: np.ndarray, listing: np.ndarray, recipe: Recipe) -> Block:
    rows = Rows(sizes, _columns(table, recipe.model_features.inputs.only(static=False)))
    position, model, none = recipe.logs.columns.position, recipe.model, np.empty(0)
    ranks, views = none, model.long_views
    if position:
        places = np.argsort(np.lexsort((_numbers(table, position), rows.search)))
        ranks = places - np.repeat(np.cumsum(sizes) - sizes, sizes) + 1
    return Block(
        rows,
        grades_of(table, recipe),
        listing,
        ranks.astype(np.int32),
        _numbers(table, model.label_weight) if model.label_weight else none.astype(np.float32),
        _numbers(table, views.column) >= views.seconds if views else none > 0,
    )


def _columns(table: pa.Table, features: Features) -> Columns:
    columns: dict[str, np.ndarray | Categories] = {}
    for name in features.categorical:
        coded = table[name].cast(pa.string()).combine_chunks().dictionary_encode()
        codes = coded.indices.fill_null(-1).to_numpy()
        columns[name] = Categories(coded.dictionary.to_pylist(), codes)
    return columns | {name: _numbers(table, name) for name in features.numeric}


def _numbers(table: pa.Table, name: str) -> NDArray[np.float32]:
    return np.asarray(pc.cast(table[name], pa.float32(), safe=False).to_numpy())


def _codes(ids: pa.ChunkedArray) -> NDArray[np.int32]:
    return np.asarray(ids.combine_chunks().dictionary_encode().indices.to_numpy())
