"""A day's stages, one at a time. Each imports its libraries when called, as they take seconds."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from rankloop.arguments import Day, actor_of, day_of
from rankloop.erasures import beside_erasures
from rankloop_core.config import Config
from rankloop_core.errors import RefusedError
from rankloop_core.records.failures import attempt
from rankloop_core.records.runs import Run
from rankloop_core.records.verdict import Verdict
from rankloop_core.store import Store
from rankloop_tasks.tracking.launch import tracked, update_mlflow

if TYPE_CHECKING:
    from rankloop_tasks.run import Ran
    from rankloop_tasks.stages.build import Built
    from rankloop_tasks.stages.check import Checked
    from rankloop_tasks.stages.coview import CoviewFitted
    from rankloop_tasks.stages.extract import Extracted
    from rankloop_tasks.stages.history import FeaturesDerived
    from rankloop_tasks.stages.price import Priced
    from rankloop_tasks.stages.push import Pushed
    from rankloop_tasks.stages.rates import RatesPublished
    from rankloop_tasks.stages.train import Trained

log = logging.getLogger(__name__)

Stage = TypeVar("Stage", bound=Callable[..., Any])


def _recorded(stage: Stage) -> Stage:
    """The store learns whether the stage failed, so that `status` knows of red runs."""

    @wraps(stage)
    def recorded(self: Stages, day: Day, **options: Any) -> Any:
        erasures = beside_erasures(self.store, self.config, stage.__name__ == "extract")
        with attempt(self.store, stage.__name__, day_of(day)), erasures:
            return stage(self, day, **options)

    return cast(Stage, recorded)


@dataclass(frozen=True)
class Stages:
    """In the order in which `Project.run` calls them. Each is idempotent."""

    config: Config
    store: Store

    @_recorded
    def extract(self, day: Day) -> Extracted:
        """Read new logs into one partition a day, and freeze the run's inputs."""
        from rankloop_tasks.stages.extract import extract

        return extract(self.store, self.config, day_of(day))

    def frozen(self, day: Day) -> Run:
        """The record of the settings and the data that `extract` froze for the later stages."""
        from rankloop_tasks.frozen_run import frozen_run

        return frozen_run(self.store, self.config, day_of(day))

    @_recorded
    def coview(self, day: Day) -> CoviewFitted:
        """Fit and check the listing vectors that the run lacks."""
        from rankloop_tasks.stages.coview import coview

        return coview(self.store, self.frozen(day))

    @_recorded
    def history(self, day: Day) -> FeaturesDerived:
        """Work out the features that come from earlier clicks and bookings."""
        from rankloop_tasks.stages.history import history

        return history(self.store, self.frozen(day))

    @_recorded
    def build(self, day: Day) -> Built:
        """Build the Protobuf dataset of each day that has none."""
        from rankloop_tasks.stages.build import build

        return build(self.store, self.frozen(day))

    @_recorded
    def check(self, day: Day) -> Checked:
        """Check the window's data. A failure is a `RefusedError` with the code "checks_failed"."""
        from rankloop_tasks.stages.check import check

        run = self.frozen(day)
        if not (checked := check(self.store, run)).passed:
            refusal = failed_checks(self.store, run, checked)
            update_mlflow(self.config, run.day)
            raise refusal
        return checked

    @_recorded
    def rates(self, day: Day) -> RatesPublished:
        """Publish the rate tables that hosts need for the next two days."""
        from rankloop_tasks.stages.rates import rates

        return rates(self.store, self.frozen(day))

    @_recorded
    def price(self, day: Day) -> Priced:
        """Suggest prices, and publish them if they pass their gate."""
        from rankloop_tasks.stages.price import price

        return price(self.store, self.frozen(day))

    @_recorded
    def train(self, day: Day) -> Trained:
        """Train a candidate on the training days."""
        from rankloop_tasks.stages.train import train

        return train(self.store, self.frozen(day))

    @_recorded
    def gate(self, day: Day) -> Verdict:
        """Judge the candidate against the live model, and write the run's report."""
        from rankloop_tasks.run_report import write_report
        from rankloop_tasks.stages.gate import gate

        run = self.frozen(day)
        with tracked(self.config, run.day):
            verdict = gate(self.store, run)
            write_report(self.store, run, verdict)
        return verdict

    @_recorded
    def push(self, day: Day, *, approved: str | None = None, by: str | None = None) -> Pushed:
        """Take the candidate as far as its verdict allows. With `approved`, no other version."""
        from rankloop_tasks.run_report import write_report
        from rankloop_tasks.stages.push import push

        run = self.frozen(day)
        with tracked(self.config, run.day):
            pushed = push(self.store, self.config, run, actor_of(by), approved)
            if pushed.new_verdict:
                write_report(self.store, run, pushed.new_verdict)
        return pushed


def failed_checks(store: Store, run: Run, result: Checked | Ran) -> RefusedError:
    """Writes the report on the failures. The error's summary has the result and that page."""
    from rankloop_tasks.run_report import write_report
    from rankloop_validation.checks.findings import repairs_of

    where = report_fields(store, write_report(store, run, None))
    log.info("The report is at %s", where["report"])
    refusal = RefusedError(str(result), code="checks_failed", day=str(run.day))
    repairs = [repair.model_dump() for repair in repairs_of(result.failures)]
    refusal.summary = result.model_dump(mode="json") | where | {"repairs": repairs}
    return refusal


def report_fields(store: Store, key: str) -> dict[str, str]:
    return {"report": store.address(key), "report_key": key}
