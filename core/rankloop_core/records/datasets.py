"""A partition's training data in the store: Protobuf blocks and their static table."""

from collections.abc import Sequence
from datetime import date

from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import RefusedError
from rankloop_core.naming import name_of
from rankloop_core.records import Record, read_record
from rankloop_core.records.runs import Partition, Run
from rankloop_core.store import Store, layout
from rankloop_core.values.spelling import DecimalMark

DATASET_FORMAT = 2


class Dataset(Record):
    day: date
    digest: str
    """Of both files' bytes. Models are named by it, so only a change of values retrains."""
    rows: int
    searches: int
    useful_searches: int
    """Those with two different grades. The others hold no pair to learn from."""
    static_rows: int
    decimal_mark: DecimalMark = None
    """That of the logs, if they have just one."""

    @property
    def blocks_key(self) -> str:
        return layout.BLOCKS(day=self.day, digest=self.digest)

    @property
    def static_key(self) -> str:
        return layout.STATIC_TABLE(day=self.day, digest=self.digest)


def decimal_marks(datasets: Sequence[Dataset]) -> str:
    """The marks that these days' logs may have had, as a model file states them."""
    return "".join(mark for mark in ".," if any(d.decimal_mark in (mark, None) for d in datasets))


def dataset_key(partition: Partition, recipe: Recipe) -> str:
    """Where the manifest of this partition's dataset lies."""
    # A newer setting is part of the name only if it is used, so stored datasets keep their names.
    features = recipe.model_features.inputs
    unused = {name for name in ("rates", "derived") if not getattr(features, name)}
    columns = (
        features.model_dump(exclude=unused),
        recipe.model.label_weight,
        recipe.model.long_views,
    )
    revenue = filter(None, [recipe.metric.revenue])
    name = name_of(DATASET_FORMAT, partition.digest, columns, recipe.logs.null, *revenue)
    return layout.DATASET(day=partition.day, digest=name)


def training_datasets(store: Store, run: Run) -> list[Dataset]:
    """The manifests of the run's training days, oldest first."""
    datasets = []
    for partition in run.partitions_on(run.window.train):
        dataset = read_record(store, dataset_key(partition, run.recipe), Dataset)
        if dataset is None:
            raise RefusedError(f'There is no dataset for {partition.day}. Run or clear "build".')
        datasets.append(dataset)
    return datasets
