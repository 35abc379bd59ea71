"""The public data sets, cut into what is learnt and what is ranked."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rankloop_core.config import load_config
from rankloop_core.config.recipe import Recipe

_EXPEDIA_CONFIG = Path(__file__).parents[2] / "examples/expedia/rankloop.toml"
_FIRST_TEST_MONTH = np.datetime64("2013-03")
_MQ_FEATURES = [f"feature{number}" for number in range(1, 47)]


@dataclass(frozen=True)
class Split:
    recipe: Recipe
    train: pa.Table
    test: pa.Table
    k: int | None = None


def expedia(folder: Path) -> list[Split]:
    """Each month from March to June 2013 is ranked by a model of the days before it."""
    recipe, table, month = _expedia(folder)
    months = _FIRST_TEST_MONTH + np.arange(4)
    return [Split(recipe, table.filter(month < m), table.filter(month == m), 38) for m in months]


def expedia_before_march(folder: Path) -> list[Split]:
    """For choosing settings: each fifth of the earlier searches is ranked by the other four."""
    recipe, table, month = _expedia(folder)
    table = table.filter(month < _FIRST_TEST_MONTH)
    search = (
        table[recipe.logs.columns.search].combine_chunks().dictionary_encode().indices.to_numpy()
    )
    fifth = search * 5 // (search.max() + 1)
    return [Split(recipe, table.filter(fifth != f), table.filter(fifth == f), 38) for f in range(5)]


def mq2008(folder: Path) -> list[Split]:
    """LETOR's five folds. Each ranker also gets the validation part, and stops early its way."""
    roles = {"search": "query", "time": "time", "listing": "document", "booked": "grade"}
    recipe = Recipe.model_validate(
        {"logs": {"columns": roles}, "features": {"numeric": _MQ_FEATURES}}
    )
    parts = [_svmlight(folder / f"mq2008/S{number}.txt.gz") for number in range(1, 6)] * 2
    return [
        Split(recipe, pa.concat_tables(parts[at : at + 4]), parts[at + 4], 10) for at in range(5)
    ]


def _expedia(folder: Path) -> tuple[Recipe, pa.Table, np.ndarray]:
    recipe = load_config(_EXPEDIA_CONFIG).recipe
    roles, features = recipe.logs.columns, recipe.features.model_copy(update={"static": ()})
    table = pyarrow.csv.read_csv(folder / "expedia/impressions.csv.gz")
    order = roles.time, roles.search, str(roles.position)
    table = table.sort_by([(name, "ascending") for name in order])
    month = table[roles.time].to_numpy().astype("datetime64[M]")
    return recipe.model_copy(update={"features": features}), table, month


def _svmlight(path: Path) -> pa.Table:
    with gzip.open(path, "rt") as file:
        cells = [[cell.split(":")[-1] for cell in line.split("#")[0].split()] for line in file]
    columns = np.array(cells, float).T
    return pa.table(dict(zip(["grade", "query", *_MQ_FEATURES], columns, strict=True)))
