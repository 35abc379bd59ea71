"""The DAGs that on-call triggers with a form. Each runs one command, and a field is its option.

The command judges the answers: its refusal is a sentence, and Airflow's would be a JSON Schema.
"""

from airflow.sdk import DAG, Context, Param, chain

from rankloop_dags.conventions import Loop
from rankloop_dags.operators.branches import announce
from rankloop_dags.operators.calls import Options
from rankloop_dags.operators.commands import command
from rankloop_dags.operators.sensors import wait_for_hosts
from rankloop_dags.run_facts import actor_of

FORMS = ("rollback", "resume", "exclude", "accept")

_OPTION_OF_FIELD = {"version": "to"}


def form_dag(loop: Loop, name: str) -> DAG:
    """`rankloop NAME`. A rollback then waits until the hosts have followed."""
    fields = fields_of(name)

    def options(context: Context) -> Options:
        run = context["dag_run"]
        answers = {field: (run.conf or {}).get(field) or None for field in fields}
        # With the idempotency key and the time, clearing the task later does not do it again.
        once = {"by": actor_of(context), "request": run.run_id}
        if name in ("rollback", "resume"):
            once["asked-at"] = run.run_after.isoformat()
        return {_OPTION_OF_FIELD.get(field, field): each for field, each in answers.items()} | once

    # A paused DAG would take the form and then do nothing.
    with loop.dag(name, params=fields, is_paused_upon_creation=False) as dag:
        done = command(loop, name, options, shares_outcome=True)
        if name == "rollback":
            chain(done, announce(loop, after=name), wait_for_hosts(loop))
    return dag


def fields_of(name: str) -> dict[str, Param]:
    """Empty if there is no such form."""
    own = {
        "rollback": {
            "from": _optional("Take down (--from)", "The live model, as you see it, or empty."),
            "version": _optional(
                "Go back to", 'A model that was live, "engine" or "formula". Empty: the one before.'
            ),
        },
        "resume": {},
        "exclude": {
            "day": _day("Day", "The UTC day to leave out."),
            "undo": Param(False, type="boolean", title="Undo", description="Use the day again."),
        },
        "accept": {
            "feature": _text(
                "Feature",
                "As the failure names it: a feature, a snapshot's column, or traffic, bookings, "
                "scores or listings.",
            ),
            "market": _optional("Market", "As the logs spell it. Empty means every market."),
            "since": _day("Since", "The change's first UTC day."),
            "undo": Param(False, type="boolean", title="Undo", description="Take it back."),
        },
    }
    reason = _text("Reason", "It is kept on record, with your name.")
    return {"reason": reason, **own[name]} if name in own else {}


def _text(title: str, description: str) -> Param:
    return Param(type="string", maxLength=1000, title=title, description=description)


def _optional(title: str, description: str) -> Param:
    return Param(None, type=["null", "string"], title=title, description=description)


def _day(title: str, description: str) -> Param:
    return Param(type="string", format="date", title=title, description=description)
