"""The DAGs that on-call triggers with a form. Each runs one command."""

from typing import Any

from airflow.sdk import DAG, Context, Param, chain

from rankloop_dags.conventions import Loop
from rankloop_dags.operators.branches import announce
from rankloop_dags.operators.calls import Options
from rankloop_dags.operators.commands import command
from rankloop_dags.operators.sensors import wait_for_hosts
from rankloop_dags.run_facts import actor_of


def rollback_dag(loop: Loop) -> DAG:
    """`rankloop rollback`, then a wait until the hosts have followed."""

    def options(context: Context) -> Options:
        return {**_once(context), "to": _answers(context).get("version") or None}

    version = Param(
        None,
        type=["null", "string"],
        pattern="^([0-9a-f]*|engine|formula)$",
        title="Version",
        description='A model that was live, "engine" or "formula". Empty means the one before.',
    )
    with loop.dag("rollback", **_form(version=version)) as dag:
        chain(
            command(loop, "rollback", options),
            announce(loop, after="rollback"),
            wait_for_hosts(loop),
        )
    return dag


def resume_dag(loop: Loop) -> DAG:
    with loop.dag("resume", **_form()) as dag:
        command(loop, "resume", _once)
    return dag


def exclude_dag(loop: Loop) -> DAG:
    def options(context: Context) -> Options:
        answers = _answers(context)
        return {**_once(context), "day": answers.get("day"), "undo": answers.get("undo")}

    day = Param(type="string", format="date", title="Day", description="The UTC day to leave out.")
    undo = Param(False, type="boolean", title="Undo", description="Use the day again.")
    with loop.dag("exclude", **_form(day=day, undo=undo)) as dag:
        command(loop, "exclude", options)
    return dag


def accept_dag(loop: Loop) -> DAG:
    def options(context: Context) -> Options:
        answers = _answers(context)
        asked = {name: answers.get(name) for name in ("feature", "since", "undo")}
        return {**_once(context), **asked, "market": answers.get("market") or None}

    fields = {
        "feature": Param(
            type="string",
            minLength=1,
            title="Feature",
            description="As the failure names it: a feature, a snapshot's column, or traffic, "
            "bookings, scores or listings.",
        ),
        "market": Param(
            None, type=["null", "string"], title="Market", description="Empty means every market."
        ),
        "since": Param(
            type="string", format="date", title="Since", description="The change's first UTC day."
        ),
        "undo": Param(False, type="boolean", title="Undo", description="Take it back."),
    }
    with loop.dag("accept", **_form(**fields)) as dag:
        command(loop, "accept", options)
    return dag


def _form(**fields: Param) -> dict[str, Any]:
    reason = Param(
        type="string",
        minLength=1,
        maxLength=1000,
        title="Reason",
        description="It is kept on record, with your name.",
    )
    # A paused DAG would take the form and then do nothing.
    return {"params": {"reason": reason, **fields}, "is_paused_upon_creation": False}


def _answers(context: Context) -> dict[str, Any]:
    return context["dag_run"].conf or {}


def _once(context: Context) -> Options:
    """The run's id is the idempotency key, so clearing the task does not do it again."""
    signed = {"reason": _answers(context).get("reason"), "by": actor_of(context)}
    return {**signed, "request": context["dag_run"].run_id}
