"""Which days each signal may see, and what its outputs are called. Nothing here reads the store."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from rankloop_core.config.recipe import Recipe
from rankloop_core.config.signals import (
    HISTORY_COLUMNS,
    derived_features,
    list_columns,
    personal_features,
    uses_coview,
)
from rankloop_core.naming import name_of
from rankloop_core.proto.signals_pb2 import Rate
from rankloop_core.records.runs import Partition, Run
from rankloop_core.records.signals import served_signals_key
from rankloop_core.store import layout
from rankloop_core.window import Window
from rankloop_model.signals.rate_tables import (
    counts_key,
    first_counted_day,
    rates_of,
    table_version,
)

SIGNALS_FORMAT = 1

# Part of the names of vectors and histories. Raise it when the same logs would now give others.
_METHOD = 5


@dataclass(frozen=True)
class Period:
    """Some days that share their listing vectors, which are fitted on `sources`."""

    first_day: date
    sources: tuple[Partition, ...]
    version: str

    @property
    def manifest_key(self) -> str:
        return layout.VECTORS_MANIFEST(day=self.first_day, version=self.version)

    @property
    def vectors_key(self) -> str:
        return layout.VECTORS(day=self.first_day, version=self.version)


def days_read(day: date, recipe: Recipe, served: Sequence[Rate] = ()) -> tuple[date, ...]:
    """The run's window, and before it the days that the signals of its first day rest on.

    `served` are the rates of the models in use, which the config may no longer name.
    """
    first = Window.ending(day, recipe.window).days[0]
    rates = *rates_of(recipe), *served
    earliest = [first, *(first_counted_day(rate, first, recipe) for rate in rates)]
    if personal_features(recipe.features):
        earliest.append(first - timedelta(recipe.signals.history.days))
    if uses_coview(recipe.features):
        earliest.append(_fitting_days(first, recipe)[0])
    return tuple(day - timedelta(back) for back in range((day - min(earliest)).days, -1, -1))


def period_of(day: date, recipe: Recipe, logged: Sequence[Partition]) -> Period:
    """The period that the day is in, with the earlier partitions that its vectors are fitted on."""
    days, settings = _fitting_days(day, recipe), recipe.signals
    sources = tuple(part for part in logged if part.day in days and part.rows)
    shaping = settings.coview, settings.history.click_time, recipe.features.location
    version = name_of(_METHOD, _content(sources), shaping, _reading(recipe))
    return Period(_first_day(day, recipe), sources, version)


def periods_of(run: Run) -> list[Period]:
    """Oldest first."""
    days = run.window.days if uses_coview(run.recipe.features) else ()
    firsts = dict.fromkeys(_first_day(day, run.recipe) for day in days)
    return [period_of(day, run.recipe, run.logged) for day in firsts]


def guest_history_sources(day: date, days: int, logged: Sequence[Partition]) -> list[Partition]:
    """Where the clicks lie that a search of this day can know of."""
    first = day - timedelta(days)
    return [part for part in logged if first <= part.day <= day and part.rows]


def with_derived_features(
    day: date, recipe: Recipe, logged: Sequence[Partition]
) -> tuple[tuple[Partition, ...], tuple[Partition, ...]]:
    """A run record's `partitions` and `logged`.

    With features from behaviour, the later stages read partitions that `history` has yet to
    write. They are named here by their inputs, so that `extract` freezes them like all else.
    """
    days = Window.ending(day, recipe.window).days
    own = [part for part in logged if part.day in days]
    if not derived_features(recipe.features):
        return tuple(own), tuple(logged) if len(own) < len(logged) else ()
    return tuple(derived_from(part, recipe, logged) for part in own), tuple(logged)


def derived_from(partition: Partition, recipe: Recipe, logged: Sequence[Partition]) -> Partition:
    """The record of the partition that `history` makes of this one, named by all its inputs."""
    features, personal = derived_features(recipe.features), personal_features(recipe.features)
    digest = name_of(
        _METHOD,
        partition.digest,
        personal
        and _content(guest_history_sources(partition.day, recipe.signals.history.days, logged)),
        [table_version(rate, partition.day, recipe, logged) for rate in rates_of(recipe)],
        uses_coview(recipe.features) and period_of(partition.day, recipe, logged).version,
        (features, list_columns(recipe.features), recipe.signals.history, _reading(recipe)),
    )
    histories = HISTORY_COLUMNS if personal else ()
    columns = tuple(dict.fromkeys([*partition.columns, *histories, *features]))
    return partition.model_copy(update={"digest": digest, "columns": columns})


def signal_keys(run: Run) -> Iterator[str]:
    """What a run needs besides the partitions that its later stages read."""
    for partition in run.logged:
        yield from (partition.key, partition.merge_key)
        yield from (counts_key(rate, partition, run.recipe) for rate in rates_of(run.recipe))
    yield from map(served_signals_key, run.partitions)
    for period in periods_of(run):
        yield from (period.manifest_key, period.vectors_key)


def _first_day(day: date, recipe: Recipe) -> date:
    """Periods follow the calendar, not the run, so that tomorrow's run finds them fitted."""
    return day - timedelta(day.toordinal() % recipe.signals.coview.refresh_days)


def _fitting_days(day: date, recipe: Recipe) -> list[date]:
    # A day's labels hold the bookings of its waiting days, and its clicks can come after it.
    delay = timedelta(minutes=recipe.signals.history.click_delay_minutes) / timedelta(1)
    gap = max(recipe.window.label_wait_days, math.ceil(delay), 1)
    end = _first_day(day, recipe) - timedelta(gap)
    return [end - timedelta(back) for back in range(recipe.signals.coview.days, 0, -1)]


def _content(partitions: Sequence[Partition]) -> list[tuple[date, str]]:
    return [(part.day, part.digest) for part in partitions]


def _reading(recipe: Recipe) -> object:
    return recipe.logs.columns, recipe.logs.null, recipe.logs.time_format
