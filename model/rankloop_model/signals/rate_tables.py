"""Which events the rate table of a day may know of, and how it is made from the store.

The run of a day starts after that day's end, and has until the next midnight to reach the hosts.
So the searches of a day get the table that knows of nothing after the day before yesterday, in
training as on hosts. Each partition is counted once, and a table adds up those counts.
"""

import math
from collections.abc import Container, Sequence
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa

from rankloop_core.config.columns import BOOKED_AT, column_for
from rankloop_core.config.recipe import Recipe
from rankloop_core.config.signals import rate_column
from rankloop_core.errors import StoreError
from rankloop_core.naming import name_of
from rankloop_core.partitions import open_partition
from rankloop_core.proto import signals_pb2 as pb
from rankloop_core.records.runs import Partition, Run
from rankloop_core.sql import Engine, literal, open_engine, parquet_files
from rankloop_core.store import Store, layout
from rankloop_core.values.columns import Values
from rankloop_model.signals.clicks import click_time_column
from rankloop_model.signals.rates import TABLE_FORMAT, Counts, bands, fit_table, hashes

DELAY_DAYS = 2

# Part of the names of counts and tables. Raise it when the same logs would now give others.
_METHOD = 1


def rates_of(recipe: Recipe) -> list[pb.Rate]:
    """The config's rates, as a model file states them."""
    logs, rates = recipe.logs, []
    for rate in recipe.features.rates:
        named = filter(None, [logs.columns.market]) if rate.group is None else rate.group
        by, group = ([rate_column(name, logs) for name in names] for names in (rate.by, named))
        rates.append(
            pb.Rate(
                name=rate.name,
                id=name_of(rate.event, by, group, rate.days, rate.max_keys),
                event=rate.event,
                by=by,
                group=group,
                days=rate.days,
                max_keys=rate.max_keys,
            )
        )
    return rates


def first_counted_day(rate: pb.Rate, day: date, recipe: Recipe) -> date:
    """The earliest day whose searches can be in the table of `day`."""
    return day - timedelta(DELAY_DAYS + _presumed_days(rate, recipe) + rate.days - 1)


def table_version(rate: pb.Rate, day: date, recipe: Recipe, logged: Sequence[Partition]) -> str:
    """A digest of all that the table is made from."""
    sources = _sources(rate, day, recipe, logged)
    return name_of(rate.id, day, _counting(rate, recipe), [part.digest for part in sources])


def counts_key(rate: pb.Rate, partition: Partition, recipe: Recipe) -> str:
    """Rates that differ only in their days share their counts."""
    digest = name_of(partition.digest, _counting(rate, recipe))
    return layout.RATE_COUNTS(day=partition.day, digest=digest)


def table_of(store: Store, run: Run, rate: pb.Rate, day: date) -> pb.RateTable:
    """For the searches of a day. It is made from the run's logs, unless it has been published."""
    recipe, logged = run.recipe, run.logged or run.partitions
    version = table_version(rate, day, recipe, logged)
    if published := store.read(layout.RATE_TABLE(day=day, version=version)):
        return pb.RateTable.FromString(published.data)
    sources = _sources(rate, day, recipe, logged)
    if not sources:
        return pb.RateTable(format=TABLE_FORMAT)
    last = day - timedelta(DELAY_DAYS)
    with open_engine() as engine:
        files = [_counts_file(engine, store, rate, part, recipe) for part in sources]
        summed = engine.table(f"""
            SELECT "key", "group", band, sum(impressions)::DOUBLE,
                coalesce(sum(impressions) FILTER (known <= '{last}'), 0)::DOUBLE
            FROM {parquet_files(files)} GROUP BY ALL ORDER BY 1, 2, 3""")
    return fit_table(Counts(*(column.to_numpy() for column in summed.columns)), rate.max_keys)


def _sources(
    rate: pb.Rate, day: date, recipe: Recipe, logged: Sequence[Partition]
) -> list[Partition]:
    """Where events have no time, a day's searches count only once all their events have come."""
    first, sources = first_counted_day(rate, day, recipe), []
    for part in logged:
        if part.rows and part.day >= first:
            timed = column_for(_time_column(rate, recipe, part.columns), part.columns)
            age = (
                (day - part.day).days - DELAY_DAYS - (0 if timed else _presumed_days(rate, recipe))
            )
            if 0 <= age < rate.days:
                sources.append(part)
    return sources


def _counts_file(
    engine: Engine, store: Store, rate: pb.Rate, partition: Partition, recipe: Recipe
) -> Path:
    """Impressions by key, group and band, and by the day on which their event was `known`."""
    key = counts_key(rate, partition, recipe)
    try:
        return store.fetch(key, engine.scratch)
    except StoreError as error:
        if error.code != "missing":
            raise
    path = engine.scratch / Path(key).name
    with open_partition(store, partition, recipe) as file:
        engine.db.register("shown", _impressions(file.values, rate, recipe))
    presumed = partition.day + timedelta(_presumed_days(rate, recipe))
    engine.db.execute(f"""COPY (
        SELECT "key", "group", band, count(*)::INTEGER AS impressions,
            coalesce(time::DATE, CASE WHEN happened THEN DATE '{presumed}' END) AS known
        FROM shown GROUP BY ALL ORDER BY ALL) TO {literal(path)}""")
    store.create(key, path)
    return path


def _impressions(values: Values, rate: pb.Rate, recipe: Recipe) -> pa.Table:
    """A booking that has a time counts even if it was cancelled, which came later."""
    roles = recipe.logs.columns
    happened = values.finite(roles.clicked if rate.event == "click" else roles.booked) > 0
    time = values.times(_time_column(rate, recipe, values.columns), recipe.logs.time_format)
    if rate.event == "click":
        time = time.take(pa.array(np.arange(values.length), mask=~happened))
    ranks = values.logged("_rl_rank").cast(pa.float64()).to_numpy(zero_copy_only=False)
    return pa.table(
        {
            "key": hashes(values, rate.by),
            "group": hashes(values, rate.group),
            "band": bands(ranks).astype(np.int8),
            "happened": happened,
            "time": time,
        }
    )


def _time_column(rate: pb.Rate, recipe: Recipe, columns: Container[str]) -> str | None:
    return click_time_column(recipe, columns) if rate.event == "click" else BOOKED_AT


def _presumed_days(rate: pb.Rate, recipe: Recipe) -> int:
    """How many days after its search an event that has no time has surely come."""
    if rate.event == "booking":
        return recipe.window.label_wait_days
    return math.ceil(timedelta(minutes=recipe.signals.history.click_delay_minutes) / timedelta(1))


def _counting(rate: pb.Rate, recipe: Recipe) -> object:
    logs, history = recipe.logs, recipe.signals.history
    reading = logs.columns, logs.null, logs.time_format, history.click_time
    return _METHOD, rate.event, [*rate.by], [*rate.group], _presumed_days(rate, recipe), reading
