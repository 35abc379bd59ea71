"""Deletes what was derived from some days' rows. The next run makes again what it needs."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date

from rankloop_core.config.columns import EVENT_ROLES, column_key
from rankloop_core.config.recipe import Recipe
from rankloop_core.config.signals import id_names
from rankloop_core.proto.signals_pb2 import Rate
from rankloop_core.records import read_record
from rankloop_core.records.runs import Run
from rankloop_core.records.signals import read_rates
from rankloop_core.store import Entry, Store, layout
from rankloop_model.signals.rate_tables import first_counted_day, rates_of
from rankloop_validation.checks.inputs.checked_days import remembered_profiles

_OF_A_DAY = (layout.ACTIONS, layout.PARTITION, layout.QUARANTINE, layout.DATASET, layout.PROFILE,
             layout.RATE_COUNTS, layout.SERVED_SIGNALS)  # fmt: skip
"""One kind of each folder that a day has. All that is in those folders goes."""


def runs_since(store: Store, first: date) -> list[Run]:
    """Of that day and later ones, also those that another run of their day has replaced."""
    days = (name for name in store.children(layout.RUN.folder())[0] if name >= str(first))
    keys = [entry.key for day in days for entry in store.entries(layout.RUN.folder(day=day))]
    return [run for key in keys if layout.RUN.parse(key) and (run := read_record(store, key, Run))]


def learns_ids(recipe: Recipe) -> bool:
    """Whether a guest's or a search's id is a feature. Then it is wherever features' values are."""
    ids = {name for role in ("guest", "search") for name in id_names(role, recipe.logs)}
    return not ids.isdisjoint(map(column_key, recipe.features.inputs.names))


def is_personal(rate: Rate) -> bool:
    """Whether its tables have hashes of guests' or searches' ids."""
    return not {EVENT_ROLES["guest"], EVENT_ROLES["search"]}.isdisjoint([*rate.by, *rate.group])


def derived_from(store: Store, days: Collection[date], runs: Sequence[Run]) -> Iterator[Entry]:
    """`runs` are all that can have read these days.

    The profiles of days before the window stay, or the checks would lose their baseline.
    """
    kept = set() if any(learns_ids(run.recipe) for run in runs) else remembered_profiles(store)
    for kind in _OF_A_DAY:
        stored = store.children(kind.folder())[0]
        for day in (day for day in days if f"day={day}" in stored):
            yield from (e for e in store.entries(kind.folder(day=day)) if e.key not in kept)


def orphans_since(store: Store, first: date) -> Iterator[Entry]:
    """They are filed under their run's day, which is later than their own."""
    for entry in store.entries(layout.ORPHANS.folder()):
        if (fields := layout.ORPHANS.parse(entry.key)) and fields["day"] >= str(first):
            yield entry


def personal_tables(store: Store, last: date, runs: Sequence[Run]) -> Iterator[Entry]:
    """The rate tables that may have guests of this day or an earlier one, but for those in use.

    A table does not say which rate it is of, so those of other rates are among them.
    """
    rates = [(r, run.recipe) for run in runs for r in rates_of(run.recipe) if is_personal(r)]
    served = {layout.RATE_TABLE(day=t.day, version=t.version) for t in read_rates(store).tables}
    for entry in store.entries(layout.RATE_TABLE.folder()) if rates else ():
        if (fields := layout.RATE_TABLE.parse(entry.key)) and entry.key not in served:
            day = date.fromisoformat(fields["day"])
            if any(first_counted_day(rate, day, recipe) <= last for rate, recipe in rates):
                yield entry


def delete_files(store: Store, files: Collection[Entry]) -> None:
    """Manifests first: were this killed, what is left must not look finished."""
    for entry in sorted(files, key=lambda entry: not entry.key.endswith(".json")):
        store.delete(entry.key)
