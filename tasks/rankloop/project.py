"""A config and its store. Each method imports its libraries when called, as they take seconds."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rankloop.arguments import Day, actor_of, day_of, ids_of, reason_of, time_of, version_of
from rankloop.erasures import beside_erasures
from rankloop.experiments import Experiments
from rankloop.stages import Stages, failed_checks
from rankloop_core.config import Config, load_config
from rankloop_core.errors import RefusedError
from rankloop_core.records.decisions import Acceptance, Exclusion
from rankloop_core.records.failures import WHOLE_RUN, attempt
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.runs import Run, runs_latest_first
from rankloop_core.records.verdict import Verdict, verdicts_latest_first
from rankloop_core.store import Store, open_store
from rankloop_deploy import registry
from rankloop_tasks.commands import decisions
from rankloop_tasks.commands.status import Status, status
from rankloop_tasks.tracking.launch import tracked

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    import tensorflow as tf
    from numpy.typing import NDArray

    from rankloop_tasks.commands.erase import GuestsErased
    from rankloop_tasks.commands.prune import Pruned
    from rankloop_tasks.commands.publish import Published
    from rankloop_tasks.run import Ran
    from rankloop_tasks.stages.push import Pushed


@dataclass(frozen=True, repr=False)
class Project:
    """It holds no state of its own, so it sees what Airflow and the command line do meanwhile."""

    config: Config
    store: Store

    @classmethod
    def open(cls, config_file: str | os.PathLike[str]) -> Project:
        config = load_config(Path(config_file).expanduser())
        return cls(config, open_store(config.store))

    def __repr__(self) -> str:
        return f"<Project {self.config.name} in {self.store.address()}>"

    @property
    def stages(self) -> Stages:
        return Stages(self.config, self.store)

    @property
    def experiment(self) -> Experiments:
        return Experiments(self.config, self.store)

    def run(self, day: Day, *, by: str | None = None, parallel: bool = False) -> Ran:
        """Run all the stages for a day, and write its report. Failed checks are raised.

        With `parallel`, the checks run in a second process, which pays in a process's first run.
        """
        from rankloop_tasks.check_ahead import start_checker
        from rankloop_tasks.run import run_day
        from rankloop_tasks.run_report import write_report

        checker = start_checker(self.config.store) if parallel else nullcontext()
        day = day_of(day)
        erasures = beside_erasures(self.store, self.config)
        with (
            tracked(self.config, day),
            attempt(self.store, WHOLE_RUN, day),
            erasures,
            checker as ahead,
        ):
            try:
                ran = run_day(self.store, self.config, day, actor_of(by), ahead)
            except RefusedError as error:
                live = read_pointer(self.store).live_version
                held = {"candidate": None, "verdict": "hold", "reasons": [str(error)], "live": live}
                error.summary = held | error.summary
                raise
            if ran.judged is None:
                raise failed_checks(self.store, self.stages.frozen(day), ran)
            write_report(self.store, self.stages.frozen(day), ran.judged)
        return ran

    def impressions(self, day: Day) -> pa.Table:
        """The day's clean rows, as the latest run that read the day has them, or else the logs."""
        from rankloop_tasks.commands.impressions import impressions

        return impressions(self.store, self.config, day_of(day))

    def dataset(self, day: Day) -> tf.data.Dataset:
        """What that day's run trains on: `(features, grades)` of each search, in one pass."""
        from rankloop_model.training.runtime import load_tensorflow
        from rankloop_tasks.run import derive_features
        from rankloop_tasks.stages.build import build

        run = self.stages.frozen(day)
        derive_features(self.store, run)
        build(self.store, run)
        load_tensorflow()
        from rankloop_model.data.raw_searches import training_dataset

        return training_dataset(self.store, run)

    def score(
        self,
        frame: pd.DataFrame | pa.Table,
        model: str | None = None,
        *,
        runtime: Literal["java", "keras"] = "java",
    ) -> NDArray[np.float32]:
        """One score for each row, in the frame's order, by this version or the live one."""
        from rankloop_tasks.commands.score import score_frame

        return score_frame(self.store, self.config, frame, model, runtime)

    def runs(self) -> list[Run]:
        """Each day's current run, oldest first."""
        return list(runs_latest_first(self.store))[::-1]

    def verdicts(self) -> list[Verdict]:
        """The last verdict of each day that has one, oldest first."""
        return list(verdicts_latest_first(self.store))[::-1]

    def status(self, *, whole_log: bool = False) -> Status:
        """Whether all is well, the live model, the hosts, and the pointer's last moves, or all."""
        return status(self.store, self.config, whole_log)

    def rollback(
        self,
        reason: str,
        *,
        to: str | None = None,
        from_: str | None = None,
        by: str | None = None,
        request: str | None = None,
        asked_at: datetime | None = None,
    ) -> Status:
        """Go back to the model before, and pause promotion.

        While promotion is paused, it must name the model that goes or the one that comes.
        `request` is an idempotency key. If the live model changed after `asked_at`, it is refused.
        """
        from rankloop_tasks.live_report import refresh_reports

        reason, by, asked_at = reason_of(reason), actor_of(by), time_of(asked_at)
        with tracked(self.config):
            to, from_ = version_of(to), version_of(from_)
            pointer = registry.rollback(self.store, reason, by, to, request, from_, asked_at)
            refresh_reports(self.store, pointer)
        return self.status()

    def resume(
        self,
        reason: str,
        *,
        by: str | None = None,
        request: str | None = None,
        asked_at: datetime | None = None,
    ) -> Status:
        """Allow promotion again after a rollback, unless that came after `asked_at`."""
        from rankloop_tasks.live_report import refresh_reports

        reason, by, asked_at = reason_of(reason), actor_of(by), time_of(asked_at)
        refresh_reports(self.store, registry.resume(self.store, reason, by, request, asked_at))
        return self.status()

    def override(
        self, day: Day, reason: str, *, as_reference: bool = False, by: str | None = None
    ) -> Pushed:
        """Make a day's candidate live, though the gate held or rejected it."""
        from rankloop_tasks.stages.push import override

        run = self.stages.frozen(day)
        with tracked(self.config, run.day):
            return override(self.store, run, reason_of(reason), actor_of(by), as_reference)

    def exclude(
        self,
        day: Day,
        reason: str,
        *,
        undo: bool = False,
        by: str | None = None,
        request: str | None = None,
    ) -> Exclusion:
        """Leave a bad day out of every stage from now on."""
        exclusion = Exclusion(
            day=day_of(day),
            excluded=not undo,
            reason=reason_of(reason),
            by=actor_of(by),
            at=datetime.now(UTC),
            request=request,
        )
        return decisions.exclude(self.store, self.config, exclusion)

    def accept(
        self,
        feature: str,
        since: Day,
        reason: str,
        *,
        market: str | None = None,
        undo: bool = False,
        by: str | None = None,
        request: str | None = None,
    ) -> Acceptance:
        """Accept a real change in the data: the checks learn a new baseline from that day."""
        acceptance = Acceptance(
            feature=feature.strip(),
            market=(market or "").strip() or None,
            since=day_of(since),
            accepted=not undo,
            reason=reason_of(reason),
            by=actor_of(by),
            at=datetime.now(UTC),
            request=request,
        )
        return decisions.accept(self.store, self.config, acceptance)

    def publish(self, file: str | os.PathLike[str]) -> Published:
        """Publish a table of listings as the snapshot that hosts search."""
        from rankloop_tasks.commands.publish import publish

        return publish(self.store, self.config, Path(file))

    def prune(self) -> Pruned:
        """Delete old datasets, models, reports and logs, as the retention settings allow."""
        from rankloop_tasks.commands.prune import prune

        return prune(self.store, self.config, datetime.now(UTC))

    def erase(
        self,
        guests: str | int | Iterable[str | int] = (),
        *,
        reason: str,
        file: str | os.PathLike[str] | None = None,
        column: str | None = None,
        by: str | None = None,
    ) -> GuestsErased:
        """Take these guests, and those that a file lists, out of the store and Redis for good."""
        from rankloop_tasks.commands.erase import erase, ids_in_file

        ids = ids_of(guests) + (ids_in_file(self.config, Path(file), column) if file else [])
        return erase(self.store, self.config, ids, reason_of(reason), actor_of(by))
