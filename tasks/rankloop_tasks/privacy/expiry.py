"""Deletes the logs that are older than `retention.log_days`, and all that was derived from them."""

from collections.abc import Sequence
from datetime import date, timedelta

from rankloop_core.config import Config
from rankloop_core.records.erasures import Erased, read_erased, update_erased
from rankloop_core.records.runs import runs_latest_first
from rankloop_core.store import Entry, Store, layout
from rankloop_ingest.logs.orphans import has_orphans_before
from rankloop_ingest.sources.stored_rows import drop_days
from rankloop_model.signals.periods import days_read
from rankloop_tasks.privacy.derived import delete_files, derived_from, personal_tables, runs_since
from rankloop_tasks.privacy.quotations import remove_quotations
from rankloop_tasks.stages.rates import served_rates


def first_day_needed(store: Store, config: Config) -> date:
    """By the latest run and the next. Before any run, it is not known which days will be."""
    with_logs = (run for run in runs_latest_first(store) if run.partitions_on(run.window.days))
    if (run := next(with_logs, None)) is None:
        return date.min
    served = served_rates(store, config.retention.rollback_targets)
    first = min(days_read(run.day, recipe, served)[0] for recipe in (run.recipe, config.recipe))
    return first - timedelta(1)  # a search that crosses midnight is of the day on which it began


def expire(store: Store, config: Config, before: date, stored: Sequence[Entry]) -> list[Entry]:
    """Returns what it deleted. Extracted rows are only taken out of use, and left to `sweep`."""
    dated = ((layout.day_of_guest_data(entry.key), entry) for entry in stored)
    old = {entry: day for day, entry in dated if day and day < before}
    drop_days(store, config, before)
    orphans = (entry for entry in stored if layout.ORPHANS.parse(entry.key))
    files = {entry for entry in orphans if has_orphans_before(store, entry.key, before)}
    files.update(entry for entry in old if layout.EVENTS.parse(entry.key))
    if days := set(old.values()):
        runs = runs_since(store, min(days))
        remove_quotations(store, days, runs)
        files.update(derived_from(store, days, runs), personal_tables(store, max(days), runs))
    delete_files(store, files)
    if read_erased(store).guests:
        update_erased(store, lambda erased: _without_old_days(erased, before))
    return list(files)


def _without_old_days(erased: Erased, before: date) -> Erased:
    """A year on, nothing names a search or a booking of those days."""
    links = {day: own for day, own in erased.links.items() if (before - day).days < 366}
    stale = {day: revision for day, revision in erased.stale.items() if day >= before}
    return erased.model_copy(update={"links": links, "stale": stale})
