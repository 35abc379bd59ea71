"""Experiments on real guests, and the rollout's decision."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from rankloop.arguments import actor_of, reason_of
from rankloop_core.config import Config
from rankloop_core.records.failures import DECISION, attempt
from rankloop_core.store import Store
from rankloop_tasks.commands.status import Status, status
from rankloop_tasks.tracking.launch import tracked

if TYPE_CHECKING:
    from rankloop_core.records.readings import ExperimentReport
    from rankloop_tasks.stages.rollout import Decided


@dataclass(frozen=True)
class Experiments:
    config: Config
    store: Store

    def start(
        self,
        challenger: str | None = None,
        *,
        share: float | None = None,
        kind: Literal["ab", "interleave"] | None = None,
        reason: str = "Started by hand.",
        by: str | None = None,
    ) -> Status:
        """Have hosts serve a challenger, by default the last candidate, to a share of guests."""
        from rankloop_tasks.commands.experiment import start

        with tracked(self.config):
            start(self.store, self.config, challenger, share, kind, reason_of(reason), actor_of(by))
        return status(self.store, self.config)

    def report(self) -> ExperimentReport:
        """Of the running or the last experiment. It may be read as often as you like."""
        from rankloop_tasks.commands.experiment import report

        return report(self.store, self.config)

    def stop(
        self,
        *,
        promote: bool = False,
        challenger: str | None = None,
        reason: str = "Stopped by hand.",
        by: str | None = None,
    ) -> Status:
        """End the experiment, if it is this challenger's. That is withdrawn, or else promoted."""
        from rankloop_tasks.commands.experiment import stop

        with tracked(self.config):
            stop(self.store, self.config, promote, reason_of(reason), actor_of(by), challenger)
        return status(self.store, self.config)

    def decide(self, *, by: str | None = None) -> Decided:
        """Make the rollout's decision now: widen, promote, withdraw, roll back or wait."""
        from rankloop_tasks.commands.experiment import decide

        with tracked(self.config), attempt(self.store, DECISION, None):
            return decide(self.store, self.config, actor_of(by))
