"""The alarms that only Airflow can raise: its scheduler is down, a DAG is paused, a run is red.

A task that is killed, or cannot write to the store, leaves no failure there. So the page asks.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote

from rankloop_core.health.answer import Alarm
from rankloop_core.health.overview import Overview
from rankloop_core.wording import moment

WHILE_PAUSED = {
    "daily": "no model is trained",
    "experiment": "only a push can withdraw a harmful canary",
    "watch": "nobody is told of a fault",
}
"""The kinds of DAG that have a schedule."""


@dataclass(frozen=True)
class RedRun:
    run_id: str
    ended_at: datetime
    tasks: tuple[str, ...]
    """Those that failed. A run that was marked as failed may have none."""


@dataclass(frozen=True)
class DagState:
    dag_id: str
    kind: str
    is_paused: bool = False
    """Only if it would else run by itself."""
    red_run: RedRun | None = None
    """The last run to end, if that failed."""


@dataclass(frozen=True)
class Schedule:
    """Of one config, as far as the page's visitor may read it."""

    has_scheduler: bool = True
    dags: tuple[DagState, ...] = ()

    def alarms(self, seen: Overview | None) -> Iterator[Alarm]:
        """A link is relative to the status page."""
        if not self.has_scheduler:
            yield Alarm(
                check="runs",
                cause="Airflow's scheduler is down, so no run, watch or form is carried out.",
                next_step="Start it. Meanwhile use the commands in place of the forms, such as "
                '"rankloop rollback".',
            )
        for dag in self.dags:
            if dag.is_paused:
                yield Alarm(
                    check="runs",
                    severity="critical" if dag.kind == "daily" else "warning",
                    cause=f"The DAG {dag.dag_id} is paused, so {WHILE_PAUSED[dag.kind]}.",
                    next_step="Switch it on.",
                    link=f"../dags/{dag.dag_id}",
                )
            if (run := dag.red_run) and not (seen and _is_known(dag.kind, run, seen)):
                where = " and ".join(f'"{task}"' for task in run.tasks)
                yield Alarm(
                    check="runs",
                    cause=f"The last run of {dag.dag_id} failed{where and f' at {where}'}, "
                    f"on {moment(run.ended_at)}.",
                    next_step="Read the task's log. If that just stops, the task was killed, most "
                    "often for lack of memory. Fix the cause, then clear the task.",
                    link=f"../dags/{dag.dag_id}/runs/{quote(run.run_id, safe='')}"
                    + ("?task_state=failed" if run.tasks else ""),
                )


def _is_known(kind: str, run: RedRun, seen: Overview) -> bool:
    """Whether the store has the failure with its cause, or a verdict that was reached since."""
    if kind == "daily" and any(verdict.judged_at > run.ended_at for verdict in seen.verdicts):
        return True
    return bool(run.tasks) and {*run.tasks} <= {failure.stage for failure in seen.red}
