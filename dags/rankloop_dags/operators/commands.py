"""Makes tasks of `rankloop` commands, which run as processes, containers or pods."""

from collections.abc import Callable
from typing import Any

from airflow.sdk import BaseOperator, Context, TriggerRule

from rankloop_dags.conventions import Loop, task_options
from rankloop_dags.links import ReportLink
from rankloop_dags.notes import notes_on
from rankloop_dags.operators.calls import Call, CallOperator, Options
from rankloop_dags.operators.process import ProcessOperator
from rankloop_dags.run_facts import day_of

# A mapped task with nothing to do is skipped, and what follows it must run all the same.
AFTER_FAN_OUT = TriggerRule.NONE_FAILED


def for_the_day(context: Context) -> Options:
    """The one option that every stage takes: the run's day."""
    return {"day": day_of(context)}


def command(
    loop: Loop, name: str, options: Callable[[Context], Options] = for_the_day, **task: Any
) -> BaseOperator:
    """A task that runs `rankloop NAME`. `task` goes to the operator."""
    words = tuple(name.split())
    if name == "train":
        task |= task_options(**loop.settings.train.model_dump())
    operator = _operator(loop)(task_id=words[-1], call=Call(loop, words, options), **task)
    if name in ("check", "gate", "push"):
        operator.operator_extra_links = (ReportLink(),)
    return operator


def fan_out(loop: Loop, step: str, work_id: str) -> tuple[BaseOperator, Any]:
    """A task that plans the step, and one that is mapped over the plan's batches."""

    def with_workers(context: Context) -> Options:
        return {**for_the_day(context), "workers": loop.settings.workers}

    operator = _operator(loop)
    plan = operator(
        task_id=f"plan_{step}",
        call=Call(loop, ("plan", step), with_workers),
        trigger_rule=AFTER_FAN_OUT,
    )
    work = operator.partial(
        task_id=work_id,
        call=Call(loop, ("work", step), for_the_day),
        doc_md=notes_on("daily")[1][work_id],  # a mapped task takes none later
        map_index_template="{{ task.batch.label[-200:] }}",
    ).expand(batch=plan.output)
    return plan, work


def _operator(loop: Loop) -> type[CallOperator]:
    """The providers are slow to import, and DAG files are parsed again and again."""
    if loop.settings.container:
        from rankloop_dags.containers.docker import DockerContainerOperator

        return DockerContainerOperator
    if loop.settings.pod:
        from rankloop_dags.containers.pod import PodOperator

        return PodOperator
    return ProcessOperator
