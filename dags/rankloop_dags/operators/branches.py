"""The small tasks that steer a run, and that tell Airflow of a new live model."""

import logging

from airflow.sdk import XComArg, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from rankloop_core.records.pointer import read_pointer
from rankloop_dags.conventions import Loop
from rankloop_dags.credentials import connected
from rankloop_dags.run_facts import day_of, result_of

log = logging.getLogger(__name__)

TASK_OF_VERDICT = {"promote": "accepted", "reject": "rejected", "hold": "held"}
UNDECIDED = "undecided"
"""The branch of a hold that a canary can settle."""


def needs_model(loop: Loop) -> XComArg:
    """Skips the rest of a backfill, and of a run for a day before the live model's."""

    @task.short_circuit(task_id="needs_model")
    def decide() -> bool:
        context = get_current_context()
        if context["dag_run"].run_type == "backfill":
            log.info("A backfill only repairs data.")
            return False
        with connected(loop.config) as store:
            superseded = read_pointer(store).is_newer_than(day_of(context))
        if superseded:
            log.info("The live model is from a later day, so this run only repairs data.")
        return not superseded

    return decide()


def verdict(loop: Loop) -> XComArg:
    """Branches on the gate's verdict."""

    @task.branch(task_id="verdict")
    def choose() -> str:
        judged = result_of("gate", get_current_context())
        log.info("The verdict is %s. %s", judged["verdict"], " ".join(judged["reasons"]))
        if judged["verdict"] == "hold" and judged["coverage"] and loop.has_canaries:
            return UNDECIDED
        return TASK_OF_VERDICT[judged["verdict"]]

    return choose()


def announce(loop: Loop, after: str) -> XComArg:
    """Records an event on the live model's asset, if the task named left its model live."""
    asset = loop.live_model

    @task(task_id="announce", outlets=[asset])
    def record() -> None:
        context = get_current_context()
        moved = result_of(after, context)
        # Not "pushed", which is false when a retry finds that its first try had succeeded.
        if after == "push" and not (moved["live"] and moved["live"] == moved["candidate"]):
            raise AirflowSkipException(f"The live model stays. {moved['reason'] or ''}")
        if after == "decide" and moved["decision"] not in ("promote", "rollback"):
            raise AirflowSkipException(f"The decision is to {moved['decision']}. {moved['reason']}")
        with connected(loop.config) as store:
            if read_pointer(store).live_version != moved["live"]:
                raise AirflowSkipException(f"{moved['live']} is no longer live.")
        log.info("%s is live.", moved["live"])
        context["outlet_events"][asset].extra = {"version": moved["live"], "day": moved["day"]}

    return record()
