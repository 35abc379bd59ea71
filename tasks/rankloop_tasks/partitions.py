"""Opens a stored partition for SQL."""

from collections.abc import Iterator
from contextlib import contextmanager

from rankloop_core.config.recipe import Recipe
from rankloop_core.runs import Partition
from rankloop_core.store import Store
from rankloop_tasks.tables.engine import Engine, open_engine, parquet_files
from rankloop_tasks.tables.values import Values


@contextmanager
def open_partition(
    store: Store, partition: Partition, recipe: Recipe
) -> Iterator[tuple[Engine, Values]]:
    """An engine in which the view `impressions` is the partition, in its stored order."""
    with open_engine() as engine:
        file = store.fetch(partition.key, engine.scratch)
        engine.db.execute(f"CREATE VIEW impressions AS FROM {parquet_files([file])}")
        yield engine, Values(partition.columns, recipe.logs.null)
