"""The DAG that makes the rollout's decision, whatever state the daily DAG is in."""

from airflow.sdk import DAG, CronTriggerTimetable, chain

from rankloop_dags.conventions import Loop
from rankloop_dags.operators.branches import announce
from rankloop_dags.operators.commands import command
from rankloop_dags.operators.sensors import wait_for_hosts
from rankloop_dags.outcomes import decision_failed
from rankloop_dags.run_facts import actor_of


def experiment_dag(loop: Loop) -> DAG:
    """Each midnight, widens, promotes or withdraws the challenger, or rolls a losing model back."""
    # The result is valid whenever it is read, so this waits for no logs and is done before the
    # day's push, which would else have to wait another day.
    midnight = CronTriggerTimetable("0 0 * * *", timezone="UTC")
    schedule = midnight if loop.settings.scheduled else None
    # It never starts a trial, and a harmful one must not go on because nobody switched this on.
    with loop.dag(
        "experiment",
        schedule=schedule,
        on_task_failure=[decision_failed(loop)],
        max_active_runs=1,
        is_paused_upon_creation=False,
    ) as dag:
        chain(
            command(loop, "experiment decide", lambda context: {"by": actor_of(context)}),
            announce(loop, after="decide"),
            wait_for_hosts(loop),
        )
    return dag
