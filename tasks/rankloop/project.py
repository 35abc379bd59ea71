"""A config and its store. Each method imports its libraries when called, as they take seconds."""

from __future__ import annotations

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rankloop.arguments import Day, actor_of, day_of, reason_of
from rankloop.experiments import Experiments
from rankloop.stages import Stages, failed_checks
from rankloop_core.config import Config, load_config
from rankloop_core.errors import RefusedError
from rankloop_core.records.decisions import Exclusion, Exclusions
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.runs import Run, runs_latest_first
from rankloop_core.records.verdict import Verdict, verdicts_latest_first
from rankloop_core.store import Store, open_store
from rankloop_deploy import registry
from rankloop_tasks.commands.status import Status, status
from rankloop_tasks.tracking.launch import tracked

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    import tensorflow as tf
    from numpy.typing import NDArray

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

    def run(self, day: Day, *, by: str | None = None) -> Ran:
        """Run all the stages for a day, and write its report. Failed checks are raised."""
        from rankloop_tasks.run import run_day
        from rankloop_tasks.run_report import write_report

        with tracked(self.config, day := day_of(day)):
            try:
                ran = run_day(self.store, self.config, day, actor_of(by))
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
        """The last verdict of each of those runs that has one, oldest first."""
        return list(verdicts_latest_first(self.store))[::-1]

    def status(self) -> Status:
        """The live model, the hosts, and the log of promotions and rollbacks."""
        return status(self.store, self.config.signals.pricing)

    def rollback(
        self,
        reason: str,
        *,
        to: str | None = None,
        by: str | None = None,
        request: str | None = None,
    ) -> Status:
        """Go back to the model before, and pause promotion. `request` is an idempotency key."""
        with tracked(self.config):
            registry.rollback(self.store, reason_of(reason), actor_of(by), to, request)
        return status(self.store)

    def resume(self, reason: str, *, by: str | None = None, request: str | None = None) -> Status:
        """Allow promotion again after a rollback."""
        registry.resume(self.store, reason_of(reason), actor_of(by), request)
        return status(self.store)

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
        Exclusions.append(self.store, exclusion)
        return exclusion

    def publish(self, file: str | os.PathLike[str]) -> Published:
        """Publish a table of listings as the snapshot that hosts search."""
        from rankloop_tasks.commands.publish import publish

        return publish(self.store, self.config, Path(file))

    def prune(self) -> Pruned:
        """Delete old datasets and models, as the retention settings allow."""
        from rankloop_tasks.commands.prune import prune

        return prune(self.store, self.config.retention, datetime.now(UTC))
