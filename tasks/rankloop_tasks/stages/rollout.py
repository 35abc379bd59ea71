"""The day's rollout decision: read what guests did, then widen, promote, withdraw or roll back.

It needs neither a candidate nor checks that pass, so harm is withdrawn while the loop is stuck too.
"""

from datetime import date
from typing import Literal

from rankloop_core.config import Config
from rankloop_core.naming import name_of
from rankloop_core.records import Value, update_record
from rankloop_core.records.decisions import excluded_days
from rankloop_core.records.pointer import Action, Experiment, read_pointer
from rankloop_core.records.readings import ExperimentReport, HoldbackReport, Readings, read_readings
from rankloop_core.store import Store, layout
from rankloop_deploy import registry
from rankloop_ingest.experiments import Split, read_guests
from rankloop_ingest.logs.extraction import logged_goal
from rankloop_ingest.sources.catalog import Catalog, read_catalog
from rankloop_ingest.sources.feeds import feeds_of, files_of
from rankloop_tasks.live_report import refresh_reports
from rankloop_validation.experiments.result import Guests, summarise, summarise_holdback

HOLDBACK_SPANS = (28, 7)
"""In days. The short one keeps a good month from hiding a bad week."""


class Decided(Value):
    decision: Action | Literal["wait"]
    reason: str
    live: str | None
    day: date | None
    """That of the live model's run."""

    def __str__(self) -> str:
        action = "roll back" if self.decision == "rollback" else self.decision
        return f"The decision is to {action}. {self.reason}"


def decide(store: Store, config: Config, by: str) -> Decided:
    """On the logs that have been read. It is idempotent, and leaves a person's experiment alone."""
    pointer, step = registry.roll_out(store, take_readings(store, config), config.policy, by)
    if step.action != "wait":
        refresh_reports(store, pointer)
    return Decided(
        decision=step.action,
        reason=step.reason,
        live=pointer.live_version,
        day=pointer.live.day if pointer.live else None,
    )


def take_readings(store: Store, config: Config) -> Readings:
    """Of the running experiment and the holdback. They are stored, and reused until logs come."""
    pointer = read_pointer(store)
    running, holdback = pointer.experiment, pointer.holdback
    if not (running or holdback or config.reads_hosts):
        return Readings()
    catalog = read_catalog(store, config, ())
    excluded = _days_left_out(store, catalog)
    pages = [page.digest for page in catalog.index.pages.values()]
    inputs = name_of(running and running.id, holdback, config.policy.margin, excluded, pages)
    if (stored := read_readings(store)).inputs == inputs:
        return stored

    spans: list[HoldbackReport] = []
    for days in HOLDBACK_SPANS:
        if holdback and (not spans or spans[0].days > days):
            guests = _guests(store, config, catalog, Split(holdback.id, "holdback", excluded, days))
            spans.append(summarise_holdback(holdback, guests))
    report = running and report_on(store, config, catalog, running, running=True)
    shipped = any(
        feed.from_hosts and files_of(feed, catalog.index.pages) for feed in feeds_of(config)
    )
    hosted = shipped or bool(holdback or (report and report.guests))
    readings = Readings(inputs=inputs, hosted=hosted, experiment=report, holdback=tuple(spans))
    return update_record(store, layout.READINGS(), lambda _: readings, Readings())


def report_on(
    store: Store, config: Config, catalog: Catalog, experiment: Experiment, running: bool
) -> ExperimentReport:
    split = Split(experiment.id, experiment.kind, _days_left_out(store, catalog))
    margin = config.policy.margin if experiment.automatic else config.experiment.margin
    return summarise(experiment, _guests(store, config, catalog, split), running, margin)


def _days_left_out(store: Store, catalog: Catalog) -> list[date]:
    """Also those that no run has used and a file still holds up, as today's may all day."""
    waiting = {day for file in catalog.index.unread for day in file.waiting or ()}
    unfinished = {day for day in waiting if day > (catalog.index.used_through or date.max)}
    return sorted(excluded_days(store) | unfinished)


def _guests(store: Store, config: Config, catalog: Catalog, split: Split) -> Guests:
    goal = config.recipe.with_goal(logged_goal(catalog, config)).goal
    return Guests(**read_guests(store, config, catalog.index, split), goal=goal)
