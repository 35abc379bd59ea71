"""Counts every row of a partition into its profile, once for all the runs that use it."""

import numpy as np
from numpy.typing import NDArray

from rankloop_core.config.recipe import Recipe
from rankloop_core.naming import name_of
from rankloop_core.records import read_record, write_record
from rankloop_core.runs import Partition
from rankloop_core.store import Store
from rankloop_tasks.partitions import open_partition
from rankloop_tasks.tables.engine import Engine
from rankloop_tasks.tables.feature_rows import search_numbers
from rankloop_tasks.tables.values import Values
from rankloop_validation.checks.profile import QUANTILES, ColumnProfile, Profile, profiled_columns

# So that no more values than this are in memory, a large partition is read in several passes.
_VALUES_A_PASS = 20_000_000


def profile_key(partition: Partition, recipe: Recipe) -> str:
    settings = profiled_columns(recipe), recipe.features.inputs.numeric, recipe.logs.null
    return f"profiles/day={partition.day}/{name_of(partition.digest, settings)}.json"


def profile_of(store: Store, partition: Partition, recipe: Recipe) -> Profile:
    key = profile_key(partition, recipe)
    if stored := read_record(store, key, Profile):
        return stored
    with open_partition(store, partition, recipe) as (engine, values):
        labels = engine.db.sql("SELECT _rl_search, _rl_grade FROM impressions").to_arrow_table()
        search = search_numbers(labels["_rl_search"])
        booked = labels["_rl_grade"].to_numpy() == 5
        numeric = list(recipe.features.inputs.numeric)
        others = [name for name in profiled_columns(recipe) if name not in numeric]
        step = max(1, _VALUES_A_PASS // partition.rows)
        columns = _text_profiles(engine, values, others, search)
        for first in range(0, len(numeric), step):
            columns += _number_profiles(engine, values, numeric[first : first + step], search)
    profile = Profile(
        day=partition.day,
        rows=partition.rows,
        searches=partition.searches,
        booked_rows=int(booked.sum()),
        booked_searches=_searches_with(booked, search),
        columns=tuple(columns),
    )
    return write_record(store, key, profile)


def _text_profiles(
    engine: Engine, values: Values, names: list[str], search: NDArray[np.int32]
) -> list[ColumnProfile]:
    selected = ", ".join(f"{values.text(name)} IS NOT NULL" for name in names)
    table = engine.db.sql(f"SELECT {selected} FROM impressions").to_arrow_table()
    return [
        _counted(values, name, column.to_numpy(), search)
        for name, column in zip(names, table.columns, strict=True)
    ]


def _number_profiles(
    engine: Engine, values: Values, names: list[str], search: NDArray[np.int32]
) -> list[ColumnProfile]:
    table = engine.db.sql(f"SELECT {values.numbers(names)} FROM impressions").to_arrow_table()
    flat = table[0].combine_chunks().flatten().to_numpy(zero_copy_only=False)
    profiles = []
    for name, column in zip(names, flat.reshape(-1, len(names)).T, strict=True):
        present = ~np.isnan(column)
        profile = _counted(values, name, present, search)
        if present.any():
            shares = {"lowest": 0, **QUANTILES, "highest": 1}
            found = np.quantile(column[present], list(shares.values()), method="nearest")
            profile = profile.model_copy(update=dict(zip(shares, found.tolist(), strict=True)))
        profiles.append(profile)
    return profiles


def _counted(
    values: Values, name: str, present: NDArray[np.bool_], search: NDArray[np.int32]
) -> ColumnProfile:
    return ColumnProfile(
        column=name,
        logged=values.has(name),
        present_rows=int(present.sum()),
        present_searches=_searches_with(present, search),
    )


def _searches_with(rows: NDArray[np.bool_], search: NDArray[np.int32]) -> int:
    return int(np.count_nonzero(np.bincount(search[rows])))
