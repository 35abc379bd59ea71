"""Turns a partition into its dataset: a static table, and blocks of searches that point into it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rankloop_core.config.columns import Features
from rankloop_core.config.model import ModelSettings
from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import RefusedError
from rankloop_core.naming import name_of, sha256_of
from rankloop_core.partitions import PartitionFile, revenue_weights, search_sizes
from rankloop_core.proto.dataset_pb2 import StaticTable
from rankloop_core.records.datasets import DATASET_FORMAT, Dataset
from rankloop_core.records.runs import Partition
from rankloop_core.rows import Rows, column_messages
from rankloop_core.values.columns import Values
from rankloop_model.data.blocks import Block, DatasetFiles
from rankloop_model.data.tfrecord import append_record

BLOCK_SEARCHES = 256
MAX_LABEL_WEIGHT = 1_000


def write_dataset(
    partition: Partition, rows: PartitionFile, recipe: Recipe, folder: Path
) -> DatasetFiles:
    """Writes the two files of a partition's dataset into a local folder."""
    table, static_rows = _static_table(rows.values, recipe.features.inputs.only(static=True))
    blocks_path, static_path = folder / "blocks", folder / "static"
    static_path.write_bytes(table.SerializeToString())
    useful = 0
    with blocks_path.open("wb") as file:
        for block in _blocks(rows, recipe, static_rows):
            append_record(file, block.to_bytes())
            useful += int(block.useful.sum())
    dataset = Dataset(
        day=partition.day,
        digest=name_of(sha256_of(blocks_path), sha256_of(static_path)),
        rows=partition.rows,
        searches=partition.searches,
        useful_searches=useful,
        static_rows=table.size,
        decimal_mark=partition.decimal_mark,
    )
    return DatasetFiles(dataset, blocks_path, static_path)


def _static_table(values: Values, static: Features) -> tuple[StaticTable, NDArray[np.int32]]:
    """The distinct combinations of static values, sorted, and each row's place among them.

    Rows start in one group for each listing. Few listings change within a day, so most columns
    split no group, and only one row of each group has to be sorted.
    """
    first, group = _groups(values.logged("_rl_listing").indices.to_numpy())
    for name in static.names:
        column = _sortable(values, name, static)
        if (column != column[first][group]).any():
            first, group = _groups(np.column_stack([group, column]))
    versions = values.take(first)
    described = [
        np.zeros(len(first)),
        *(_sortable(versions, name, static) for name in static.names),
    ]
    distinct, version = _groups(np.column_stack(described))
    columns = versions.take(distinct).features(static.numeric, static.categorical)
    table = StaticTable(format=DATASET_FORMAT, size=len(distinct), columns=column_messages(columns))
    return table, version[group].astype(np.int32)


def _blocks(file: PartitionFile, recipe: Recipe, static_rows: NDArray[np.int32]) -> Iterator[Block]:
    """The partition's searches, with the features that are not static."""
    changing, done = recipe.model_features.inputs.only(static=False), 0
    revenue = revenue_weights(file.values, recipe.metric)
    for chunk in file.chunks():
        arrays = _labels(chunk, recipe.model)
        if revenue is not None:
            own = arrays["weights"] if recipe.model.label_weight else 1
            arrays["weights"] = own * revenue[done : done + chunk.length]
        arrays["static_rows"] = static_rows[done:]
        rows = Rows(search_sizes(chunk), chunk.features(changing.numeric, changing.categorical))
        for block in rows.blocks(BLOCK_SEARCHES):
            size = int(block.sizes.sum())
            yield Block(block, **{name: array[:size] for name, array in arrays.items()})
            arrays = {name: array[size:] for name, array in arrays.items()}
        done += chunk.length


def _groups(rows: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first row of each distinct value, sorted by value, and each row's place among them."""
    _, first, group = np.unique(
        rows, return_index=True, return_inverse=True, axis=0 if rows.ndim > 1 else None
    )
    return first, group.ravel()


def _sortable(values: Values, name: str, features: Features) -> NDArray[np.float64]:
    """Numbers that compare as the column's values do, with a missing one last."""
    if name in features.numeric:
        return np.nan_to_num(values.finite(name), nan=np.inf)
    return np.asarray(values.keys(name).indices.cast(pa.float64()).fill_null(np.inf))


def _labels(values: Values, model: ModelSettings) -> dict[str, Any]:
    """The fields of a block that say what guests did. Those that are not in use are empty."""
    views, weight = model.long_views, model.label_weight
    for name in filter(None, (weight, views.column if views else None)):
        if not values.has(name):
            raise RefusedError(
                f'[model] names the column "{name}", which the logs lack. Fix the config, '
                'then clear "extract".'
            )
    unused = np.empty(0)
    return {
        "grades": values.logged("_rl_grade").to_numpy(),
        "ranks": values.logged("_rl_rank").fill_null(1).to_numpy(),
        "weights": np.nan_to_num(values.finite(weight), nan=1).clip(0, MAX_LABEL_WEIGHT)
        if weight
        else unused,
        "long_views": values.finite(views.column) >= views.seconds if views else unused,
    }
