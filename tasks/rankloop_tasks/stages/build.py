"""Stage 2: turn each partition into Protobuf blocks and a static table."""

from datetime import date

from rankloop_core.config.recipe import Recipe
from rankloop_core.config.signals import derived_features
from rankloop_core.parallel import overlapped_with_bar
from rankloop_core.partitions import open_partition
from rankloop_core.records import Value, read_record, write_record
from rankloop_core.records.datasets import Dataset, dataset_key
from rankloop_core.records.runs import Partition, Run
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import Store
from rankloop_model.data.day_dataset import write_dataset
from rankloop_tasks.stages.history import history


class Built(Value):
    day: date
    datasets: int
    built: int
    rows: int
    searches: int

    def __str__(self) -> str:
        return f"{self.datasets} datasets with {self.rows:,} rows, {self.built} of them new."


def build(store: Store, run: Run) -> Built:
    """Idempotent: a day whose partition and features are unchanged keeps its dataset."""
    partitions = run.partitions_on(run.window.days)
    missing = unbuilt(store, run)
    if missing and derived_features(run.recipe.features):
        history(store, run)  # it has nothing left to do, unless a script left that stage out
    overlapped_with_bar(lambda p: build_dataset(store, p, run.recipe), missing, "Building datasets")
    return Built(
        day=run.day,
        datasets=len(partitions),
        built=len(missing),
        rows=sum(partition.rows for partition in partitions),
        searches=sum(partition.searches for partition in partitions),
    )


def unbuilt(store: Store, run: Run) -> list[Partition]:
    """The window's partitions that have no dataset for the run's features yet."""
    return [
        partition
        for partition in run.partitions_on(run.window.days)
        if not read_record(store, dataset_key(partition, run.recipe), Dataset)
    ]


def build_dataset(store: Store, partition: Partition, recipe: Recipe) -> Dataset:
    """Stores one partition's dataset: its two files and, last, its manifest."""
    with open_partition(store, partition, recipe) as rows, scratch_folder() as scratch:
        files = write_dataset(partition, rows, recipe, scratch)
        store.create(files.dataset.blocks_key, files.blocks_path)
        store.create(files.dataset.static_key, files.static_path)
    return write_record(store, dataset_key(partition, recipe), files.dataset)
