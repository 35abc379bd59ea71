"""Gives each logged column the type that the config implies. This is where logs stop being text."""

from collections import defaultdict
from typing import Literal

import pyarrow as pa

from rankloop_core.config.columns import column_for, column_key, list_item
from rankloop_core.config.recipe import Recipe
from rankloop_core.config.signals import OWN_PRICE, affinity_columns, rate_columns
from rankloop_core.values.columns import Values

ColumnType = Literal["key", "number", "time"]


def column_types(recipe: Recipe) -> dict[str, ColumnType]:
    """By the names in the config. A column that is wanted as two types stays text."""
    roles, features, model = recipe.logs.columns, recipe.features.inputs, recipe.model
    signals, pricing = recipe.signals, recipe.signals.pricing
    wanted: dict[ColumnType, list[str | None]] = {
        "key": [roles.search, roles.listing, roles.guest, roles.market, *features.categorical,
                *affinity_columns(recipe.features), *signals.coview.alike,
                *rate_columns(recipe.features, recipe.logs)],
        "number": [roles.booked, roles.clicked, roles.randomised, roles.position, roles.price,
                   roles.score, *features.numeric, *recipe.formula, recipe.gate.new_if_zero,
                   recipe.metric.revenue, *recipe.metric.further_events,
                   model.label_weight, model.long_views.column if model.long_views else None,
                   *((pricing.nights, OWN_PRICE) if pricing else ())],
        "time": [roles.time, signals.history.click_time, pricing.check_in if pricing else None],
    }  # fmt: skip
    types, spelt = defaultdict(set), {}
    for kind, names in wanted.items():
        for name in filter(None, names):
            types[column_key(name)].add(kind)
            spelt[column_key(name)] = name
    return {spelt[key]: kinds.pop() for key, kinds in sorted(types.items()) if len(kinds) == 1}


def typed(values: Values, recipe: Recipe) -> Values:
    """The same rows with their columns typed. Each item of a list that is a feature gets one."""
    columns: dict[str, pa.Array] = {}
    keyed, logs = [], recipe.logs
    for name, kind in column_types(recipe).items():
        key, column = column_key(name), column_for(name, values.columns)
        if column is None:
            continue
        if kind == "number":
            columns[key] = values.typed_numbers(name, logs.time_format)
            if column not in columns and list_item(name):
                columns[column] = values.lists(column)
        elif kind == "key" and column == key:
            columns[key] = values.keys(name)
            keyed.append(key)
        elif key == column_key(logs.columns.time):
            columns[key] = values.logged("_rl_time")
        elif kind == "time":
            columns[key] = values.times(name, logs.time_format)
    return values.with_columns(columns, keyed)
