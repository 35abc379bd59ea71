"""The daily DAG. What each task does, and what its failures mean, is in notes/daily.md."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Context, Param, TriggerRule, chain

from rankloop_core.config.signals import derived_features, uses_coview
from rankloop_dags.conventions import Loop
from rankloop_dags.operators.approval import approve
from rankloop_dags.operators.branches import (
    TASK_OF_VERDICT,
    UNDECIDED,
    announce,
    needs_model,
    verdict,
)
from rankloop_dags.operators.calls import Options
from rankloop_dags.operators.commands import AFTER_FAN_OUT, command, fan_out, for_the_day
from rankloop_dags.operators.sensors import wait_for_hosts, wait_for_logs
from rankloop_dags.outcomes import run_failed, run_passed
from rankloop_dags.run_facts import actor_of, result_of
from rankloop_dags.timetable import WholeDays


def daily_dag(loop: Loop) -> DAG:
    """From one day's logs to a model on every host, if it passes the gate."""
    settings, features = loop.settings, loop.config.features

    def push_options(context: Context) -> Options:
        who = result_of("approve", context) if settings.approval else {"by": actor_of(context)}
        return {**for_the_day(context), **who}

    whole_utc_days = WholeDays("0 0 * * *", timezone="UTC")
    day = Param(
        None,
        type=["null", "string"],
        format="date",
        title="Day",
        description="The last UTC day to read. Empty means yesterday.",
    )
    with loop.dag(
        "daily",
        schedule=whole_utc_days if settings.scheduled else None,
        params={"day": day},
        on_task_failure=[run_failed(loop)],
        max_active_runs=3,  # a run that waits must not hold up a repair; overlapping is safe
    ) as dag:
        accepted, rejected, held = (EmptyOperator(task_id=id_) for id_ in TASK_OF_VERDICT.values())
        offered = [accepted, *([EmptyOperator(task_id=UNDECIDED)] if loop.has_canaries else [])]
        chain(
            wait_for_logs(loop),
            *fan_out(loop, "files", "read_files"),
            *fan_out(loop, "days", "merge_days"),
            command(loop, "extract", trigger_rule=AFTER_FAN_OUT),
            *([command(loop, "coview")] if uses_coview(features) else []),
            *([command(loop, "history")] if derived_features(features) else []),
            *fan_out(loop, "datasets", "build_datasets"),
            command(loop, "build", trigger_rule=AFTER_FAN_OUT),
            needs_model(loop),
            checked := command(loop, "check"),
            *([command(loop, "rates")] if features.rates else []),
            command(loop, "train"),
            command(loop, "gate"),
            verdict(loop),
            [*offered, rejected, held],
        )
        pushing = [
            *([approve(loop)] if settings.approval else []),
            command(loop, "push", push_options),
        ]
        pushing[0].trigger_rule = TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS
        chain(offered, *pushing, announce(loop, after="push"), served := wait_for_hosts(loop))
        # The only last task. Its rule hands any failure on, so that the run fails too.
        last = {"trigger_rule": TriggerRule.NONE_FAILED, "on_success_callback": run_passed(loop)}
        prune = command(loop, "prune", lambda _: {}, **last)
        chain([served, rejected, held], prune)
        if loop.config.signals.pricing:
            chain(checked, command(loop, "price"), prune)
    return dag
