"""A person's say before the push."""

from datetime import date, timedelta
from typing import Any

from airflow.providers.standard.operators.hitl import HITLOperator
from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException

from rankloop_core.errors import RefusedError
from rankloop_core.records.pointer import read_pointer
from rankloop_dags.conventions import Loop
from rankloop_dags.credentials import connected
from rankloop_dags.operators.readiness import why_not_ask
from rankloop_dags.run_facts import result_of

_PUSH = "Push "
_DECLINE = "Decline"


class Approval(HITLOperator):
    """The button names the candidate, so the answer holds for the version that was shown."""

    template_fields = ()

    def __init__(self, *, loop: Loop, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.loop = loop

    def execute(self, context: Context) -> None:
        judged = result_of("gate", context)
        with connected(self.loop.config) as store:
            if why := why_not_ask(read_pointer(store), date.fromisoformat(judged["day"])):
                raise AirflowSkipException(f"Nobody is asked, and nothing is pushed. {why}")
        named = f"{judged['candidate']}, from {judged['day']},"
        hosted = judged["coverage"]
        self.subject = f"Roll {named} out to guests?" if hosted else f"Make {named} the live model?"
        self.body = "\n\n".join(judged["reasons"])
        self.options = [_PUSH + judged["candidate"], _DECLINE]
        super().execute(context)

    def execute_complete(self, context: Context, event: dict[str, Any]) -> dict[str, str]:
        if "error" in event:
            raise RefusedError(
                "Nobody answered within airflow.approval_hours, so nothing was pushed. "
                'Clear "approve" to ask again.'
            )
        (choice,), person = event["chosen_options"], event["responded_by_user"]["name"]
        if not choice.startswith(_PUSH):
            raise AirflowSkipException(f"{person} declined.")
        approved, judged = choice.removeprefix(_PUSH), result_of("gate", context)
        if approved != judged["candidate"]:
            raise RefusedError(
                f"The question was about {approved}, but the candidate is now "
                f"{judged['candidate']}, and Airflow keeps a run's first question. "
                f"Trigger a new run for {judged['day']}."
            )
        return {"approved": approved, "by": person}


def approve(loop: Loop) -> Approval:
    """The task that asks, and fails if nobody answers within `approval_hours`."""
    return Approval(
        loop=loop,
        task_id="approve",
        subject="Make the candidate the live model?",
        options=[_DECLINE],
        response_timeout=timedelta(hours=loop.settings.approval_hours),
        execution_timeout=None,  # which this operator would take for the time to answer
    )
