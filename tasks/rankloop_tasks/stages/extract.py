"""Stage 1: turn the logs into one partition a day, and freeze the run record."""

from dataclasses import dataclass
from datetime import date

from rankloop_core.config import Config
from rankloop_core.records.decisions import excluded_days
from rankloop_core.records.runs import Run, renew_run, start_run
from rankloop_core.store import Store
from rankloop_ingest.logs.extraction import (
    Tally,
    logged_goal,
    merge_days,
    read_logs,
    refuse_bad_days,
)
from rankloop_ingest.logs.window import with_grown_window
from rankloop_ingest.sources.catalog import Catalog, read_catalog, set_file_status
from rankloop_model.signals.periods import days_read
from rankloop_tasks.frozen_run import run_record
from rankloop_tasks.privacy.keeping_out import keep_out
from rankloop_tasks.stages.rates import served_rates
from rankloop_validation.checks.rows.files import read_suites


class Extracted(Tally):
    day: date
    run: str


@dataclass(frozen=True)
class Prepared:
    run: Run
    summary: Extracted
    catalog: Catalog
    files: set[str]


def extract(store: Store, config: Config, day: date) -> Extracted:
    """Make the run that the day's later stages read. Idempotent while the logs stay the same."""
    renew_run(store, day)
    prepared = prepare(store, config, day)
    set_file_status(store, prepared.catalog, prepared.files, "accepted", day)
    start_run(store, prepared.run)
    return prepared.summary


def prepare(store: Store, config: Config, day: date) -> Prepared:
    """Store the window's partitions, and describe a run that is not yet the day's."""
    suites = read_suites(config.checks.suites)
    models_back = config.retention.rollback_targets
    left_out, served = excluded_days(store), served_rates(store, models_back)
    days = days_read(day, config.recipe, served)
    catalog = read_logs(store, config, days, left_out)
    if keep_out(store, config):
        catalog = read_catalog(store, config, days)
    config = with_grown_window(config, catalog, day)
    days = days_read(day, config.recipe, served)
    excluded = sorted(left_out & set(days))
    found = merge_days(store, catalog, config, days, excluded)

    refuse_bad_days(store, found, config, day)

    recipe = config.recipe.with_goal(logged_goal(catalog, config))
    run = run_record(
        store,
        recipe,
        day,
        found.partitions,
        excluded,
        found.sources,
        found.tally.tables,
        suites,
        models_back,
    )
    return Prepared(run, Extracted(day=day, run=run.id, **dict(found.tally)), catalog, found.files)
