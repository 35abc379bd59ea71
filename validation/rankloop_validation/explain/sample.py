"""Draws a bounded sample of whole searches from a run's partitions, the same each time."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from rankloop_core.config.recipe import Recipe
from rankloop_core.partitions import OWN_COLUMNS, open_partition, own_columns
from rankloop_core.records.runs import Partition
from rankloop_core.sql import query
from rankloop_core.store import Store
from rankloop_core.values.columns import Values, decoded

# Where searches are longer than this, fewer of them are drawn.
_ROWS_A_SEARCH = 40
_LEAST_PARTITIONS = 7


def draw_sample(
    store: Store, partitions: Sequence[Partition], recipe: Recipe, searches: int, having: str
) -> Values:
    """At most so many of the searches whose rows meet the SQL of `having`. There may be none."""
    plenty = sum(partition.searches for partition in partitions) // (10 * searches)
    partitions = partitions[:: max(1, min(plenty, len(partitions) // _LEAST_PARTITIONS))]
    parts = []
    for at, partition in enumerate(partitions):
        with open_partition(store, partition, recipe) as file:
            drawn = file.values
            if drawn.length > searches:  # a smaller one can wait for the last draw
                rows = own_columns(drawn, _rl_part=np.full(drawn.length, at))
                drawn = drawn.take(_drawn(rows, searches, having)["place"].to_numpy())
            columns = {name: decoded(drawn.logged(name)) for name in drawn.columns}
        parts.append(pa.table(columns | {"_rl_part": np.full(drawn.length, at)}))
    if not parts:
        return Values({}, 0)
    rows = pa.concat_tables(parts, promote_options="default")
    chosen = _drawn(rows, searches, having)
    sample = Values.of(rows.take(chosen["place"]), recipe.logs.null)
    return sample.with_columns({"_rl_search": chosen["search"]}, partitions[0].keyed)


def _drawn(rows: pa.Table, searches: int, having: str) -> pa.Table:
    """Each drawn row's `place`, and its `search` by number. A hash of the search draws the lots."""
    rows = rows.select(["_rl_part", *OWN_COLUMNS]).append_column("place", [np.arange(len(rows))])
    lots = f"""
        WITH chosen AS (
            SELECT *, row_number() OVER lots AS search FROM (
                SELECT _rl_part, _rl_search, count(*) AS size,
                    md5_number_lower(_rl_search || ' ' || min(_rl_time)) AS lot
                FROM impressions GROUP BY _rl_part, _rl_search HAVING {having}
                ORDER BY lot LIMIT {searches})
            WINDOW lots AS (ORDER BY lot)
            QUALIFY sum(size) OVER lots - size < {searches * _ROWS_A_SEARCH})
        SELECT place, search FROM impressions JOIN chosen USING (_rl_part, _rl_search)
        ORDER BY search, _rl_listing"""
    return query(lots, impressions=rows)
