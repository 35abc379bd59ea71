"""The public data sets, cut into what is learnt and what is ranked."""

import gzip
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import rankloop
from benchmarks.days import grades_of
from benchmarks.ranklens import events
from rankloop_core.config import load_config
from rankloop_core.config.metric import BOOKED
from rankloop_core.config.recipe import Recipe
from rankloop_core.records import read_record
from rankloop_core.records.datasets import Dataset, dataset_key
from rankloop_core.scratch import scratch_folder
from rankloop_model.data.local_disk import LocalDisk
from rankloop_model.data.stored_day import StoredDay

_EXPEDIA_CONFIG = Path(__file__).parents[2] / "examples/expedia/rankloop.toml"
_FIRST_TEST_MONTH = np.datetime64("2013-03")


@dataclass(frozen=True)
class Split:
    recipe: Recipe
    train: pa.Table
    test: pa.Table

    def grades(self, table: pa.Table) -> np.ndarray:
        return np.take(self.recipe.metric.ladder, grades_of(table, self.recipe))


Groups = list[list[Split]]
"""A peer is tuned once for each group, on its first split."""


def expedia(folder: Path) -> Groups:
    """Each month from March to June 2013 is ranked by a model of the days before it."""
    recipe = load_config(_EXPEDIA_CONFIG).recipe
    roles, features = recipe.logs.columns, recipe.features.model_copy(update={"static": ()})
    recipe = recipe.model_copy(update={"features": features})
    table = pyarrow.csv.read_csv(folder / "expedia/impressions.csv.gz")
    order = roles.time, roles.search, str(roles.position)
    table = table.sort_by([(name, "ascending") for name in order])
    month = table[roles.time].to_numpy().astype("datetime64[M]")
    months = _FIRST_TEST_MONTH + np.arange(4)
    return [[Split(recipe, table.filter(month < m), table.filter(month == m)) for m in months]]


def mq2008(folder: Path) -> Groups:
    """LETOR's five folds. Each ranker also gets the validation part, and stops early its way."""
    parts = [_svmlight(folder / f"mq2008/S{number}.txt.gz") for number in range(1, 6)] * 2
    recipe = _recipe(parts[0], {"grades": {"booking": 2}, "cutoff": 10})
    return [[Split(recipe, pa.concat_tables(parts[at : at + 4]), parts[at + 4])] for at in range(5)]


def ranklens(folder: Path) -> Groups:
    """The last fifth of the rankings, with the features that `init` chooses.

    Those include a click rate and each guest's affinities, as they stood before each ranking.
    """
    items, rankings = events.read(folder / "ranklens/events.jsonl.gz")
    with scratch_folder() as site:
        (site / "events.jsonl").write_text("".join(events.lines(items, rankings)))
        init = [str(Path(sys.executable).with_name("rankloop")), "init", "events.jsonl"]
        subprocess.run(init, cwd=site, stdout=subprocess.DEVNULL, check=True)
        project, day = rankloop.open(site / "rankloop.toml"), rankings[-1].time.date()
        project.stages.extract(day)
        project.stages.build(day)
        run, sizes, columns = project.stages.frozen(day), [], []
        for partition in run.partitions_on(run.window.days):
            dataset = read_record(project.store, dataset_key(partition, run.recipe), Dataset)
            assert dataset
            stored = StoredDay(project.store, dataset, LocalDisk(site))
            for block in stored.blocks():
                rows = block.whole_rows(stored.static_columns())
                sizes += rows.sizes.tolist()
                columns.append([block.grades, *map(np.asarray, rows.columns.values())])
    grades, *features = np.hstack(columns)
    search = np.repeat(np.arange(len(sizes)), sizes)
    table, learnt = _table(grades, search, features), search < 0.8 * len(sizes)
    return [[Split(_recipe(table, {"cutoff": 10}), table.filter(learnt), table.filter(~learnt))]]


def _svmlight(path: Path) -> pa.Table:
    with gzip.open(path, "rt") as file:
        cells = [[cell.split(":")[-1] for cell in line.split("#")[0].split()] for line in file]
    grades, search, *features = np.array(cells, float).T
    return _table(np.where(grades == 2, BOOKED, grades), search, features)


def _table(grades: np.ndarray, search: np.ndarray, features: Sequence[np.ndarray]) -> pa.Table:
    named = {f"feature{number}": values for number, values in enumerate(features, 1)}
    return pa.table({"grade": grades, "search": search, **named})


def _recipe(table: pa.Table, metric: Mapping[str, object]) -> Recipe:
    roles = {"search": "search", "time": "time", "listing": "listing", "booked": "grade"}
    features = {"numeric": table.column_names[2:]}
    return Recipe.model_validate(
        {"logs": {"columns": roles}, "features": features, "metric": metric}
    )
