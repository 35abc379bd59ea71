"""Counts every row of a partition into its profile, once for all the runs that use it."""

from collections.abc import Iterator
from dataclasses import replace
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.config.columns import Features
from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import RefusedError
from rankloop_core.naming import name_of
from rankloop_core.partitions import open_partition, search_sizes
from rankloop_core.records.pointer import ENGINE, FORMULA
from rankloop_core.records.runs import Partition
from rankloop_core.rows import Categories, Columns
from rankloop_core.store import Store, layout
from rankloop_core.values.columns import Values, categories, decoded
from rankloop_validation.checks.profile import (
    PROFILE_FORMAT,
    Profile,
    checked_features,
    checked_price,
    profiled_columns,
)

# So that no more values than this are in memory, a large partition is read in several passes.
_VALUES_A_PASS = 20_000_000

MODEL = "event.model"
_PROPENSITY = "event.propensity"


def profile_key(partition: Partition, recipe: Recipe) -> str:
    settings = checked_features(recipe), recipe.logs.columns, recipe.logs.null, recipe.goal
    name = name_of(PROFILE_FORMAT, partition.digest, settings)
    return layout.PROFILE(day=partition.day, digest=name)


def read_profile(store: Store, key: str) -> Profile | None:
    stored = store.read(key)
    try:
        return Profile.from_bytes(stored.data) if stored else None
    except (BadZipFile, EOFError, KeyError, ValueError):
        raise RefusedError(
            f'{store.address(key)} is damaged. Delete it, then clear "check".'
        ) from None


def profile_of(store: Store, partition: Partition, recipe: Recipe) -> Profile:
    """The stored profile, which is counted and stored first if there is none."""
    key = profile_key(partition, recipe)
    if stored := read_profile(store, key):
        return stored
    with open_partition(store, partition, recipe) as file:
        profile = _with_control(file.values, partition, recipe)
    store.create(key, profile.to_bytes())
    return profile


def _with_control(values: Values, partition: Partition, recipe: Recipe) -> Profile:
    """One result of a model makes an interleaved page no part of the control.

    Pages that explore are never interleaved, so during a canary they would crowd it.
    """
    profile = _profile(values, partition, recipe)
    if not values.has(MODEL):
        return profile
    base, sizes = pa.array([ENGINE, FORMULA, None]), search_sizes(values)
    of_base = pc.is_in(decoded(values.trimmed(MODEL)), base).to_numpy(zero_copy_only=False)
    if of_base.all():
        return profile
    plain = of_base & np.isnan(values.numbers(_PROPENSITY))
    rows = np.flatnonzero(np.logical_and.reduceat(plain, sizes.cumsum() - sizes).repeat(sizes))
    control = _profile(values.take(rows), partition, recipe) if len(rows) else None
    return replace(profile, has_models=True, control=control)


def _profile(values: Values, partition: Partition, recipe: Recipe) -> Profile:
    # pandas and SciPy are slow to import, and most users of this module only read.
    from rankloop_validation.checks.profiling import Impressions, profile_rows

    sizes, listing = search_sizes(values), values.logged("_rl_listing")
    price, market = checked_price(recipe), recipe.logs.columns.market
    shown = Impressions(
        day=partition.day,
        logged=[name for name in profiled_columns(recipe) if values.has(name)],
        search=np.repeat(np.arange(len(sizes), dtype=np.int32), sizes),
        hour=pc.hour(values.logged("_rl_time")).to_numpy(),
        listing=Categories(listing.dictionary.to_numpy(False), listing.indices.to_numpy()),
        booked=values.logged("_rl_grade").to_numpy() >= recipe.goal_grade,
        market=categories(values.keys(market)) if market else None,
        price=values.finite(price).astype(np.float32) if price else None,
    )
    return profile_rows(shown, _batches(values, checked_features(recipe)))


def _batches(values: Values, features: Features) -> Iterator[Columns]:
    step = max(1, _VALUES_A_PASS // values.length)
    for first in range(0, len(features.names), step):
        names = features.names[first : first + step]
        numeric = [name for name in names if name in features.numeric]
        yield values.features(numeric, [name for name in names if name not in numeric])
