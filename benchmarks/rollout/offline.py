"""Trains and serves the product's models on a shop's searches, without a host or a store."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from benchmarks.days import day_of, rows_of
from rankloop_core.config.recipe import Recipe
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.rows import Scorer
from rankloop_sandbox.cities import Floats, Ints
from rankloop_sandbox.shop.searches import Searches


def table_of(searches: Searches, pages: Ints) -> pa.Table:
    """The values that a host would log for these pages."""
    search, place = np.indices(pages.shape).reshape(2, -1)
    shown = search, pages.ravel()
    columns = {name: values[shown] for name, values in searches.values().items()}
    columns |= {name: values[search] for name, values in searches.context.items()}
    columns |= {"event.search": search, "event.position": place + 1, "engine_rank": shown[1] + 1}
    if searches.engine_score is not None:
        columns["engine_score"] = searches.engine_score[shown]
    return pa.table(columns)


def logs_of(searches: Searches, pages: Ints, random: np.random.Generator) -> pa.Table:
    """The same, with what guests did."""
    clicked, booked = searches.react(pages, random)
    return table_of(searches, pages).append_column("grade", [(clicked + 4 * booked).ravel()])


def train_on(logs: Sequence[pa.Table], recipe: Recipe) -> Model:
    from benchmarks.quality.ours import trained  # imports Keras, which takes seconds

    recipe = recipe.with_engine_inputs(logs[0].column_names)
    return trained([day_of(table, recipe) for table in logs], recipe)


def scores_of(scorer: Scorer, searches: Searches, recipe: Recipe) -> Floats:
    """One row a search, and one column a candidate."""
    table = table_of(searches, np.indices(searches.product.shape)[1])
    rows = rows_of(table, recipe.with_engine_inputs(table.column_names))
    return np.asarray(scorer(rows), np.float64).reshape(searches.product.shape)
