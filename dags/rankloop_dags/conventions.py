"""What every DAG has in common: retries, notifiers, and a page of notes for each task."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Asset, BaseOperator, Context

from rankloop_core.config import Config
from rankloop_core.config.airflow import AirflowSettings
from rankloop_dags.failures import RETRY_POLICY, explain_failure, explain_retry
from rankloop_dags.notes import notes_on
from rankloop_dags.page.source import DAILY_TAG, SOURCE_ARGUMENT, Source

Notifier = Callable[[Context], object]

ASSET_GROUP = "rankloop"


@dataclass(frozen=True)
class Loop:
    """One config, as its DAGs see it."""

    file: Path
    config: Config
    notifiers: tuple[Notifier, ...] = ()

    def __deepcopy__(self, memo: object) -> "Loop":
        return self  # Airflow copies tasks, and a notifier need not survive that

    @property
    def settings(self) -> AirflowSettings:
        return self.config.airflow

    @property
    def has_canaries(self) -> bool:
        """Whether a held candidate may be tried on a few guests."""
        policy = self.config.policy
        return self.config.logs_tell_rankers and bool(policy.shares) and not policy.after_gate

    @property
    def dag_id(self) -> str:
        return f"rankloop_{self.config.name}"

    @property
    def live_model(self) -> Asset:
        return Asset(
            name=f"{self.dag_id}_live_model",
            uri=f"rankloop://live-model/{self.config.name}",
            group=ASSET_GROUP,
        )

    @contextmanager
    def dag(
        self, kind: str, on_task_failure: Sequence[Notifier] = (), **options: Any
    ) -> Iterator[DAG]:
        """This config's DAG of one kind, such as "daily", as a block to add tasks in."""
        dag_id = self.dag_id if kind == "daily" else f"{self.dag_id}_{kind}"
        callbacks = (*self.notifiers, *on_task_failure)
        with conventional_dag(dag_id, kind, self.settings, callbacks, **options) as dag:
            yield dag
        if kind == "daily":
            dag.tags.add(DAILY_TAG)
            dag.default_args[SOURCE_ARGUMENT] = Source.of(self.config).model_dump_json()


@contextmanager
def conventional_dag(
    dag_id: str, kind: str, settings: AirflowSettings, notifiers: Sequence[Notifier], **options: Any
) -> Iterator[DAG]:
    """A DAG with the retries and callbacks that all have, and the notes in notes/KIND.md."""
    summary, task_notes = notes_on(kind)
    options.setdefault("description", summary.partition("\n\n")[0].replace("\n", " "))
    with DAG(
        dag_id,
        doc_md=summary,
        tags={"rankloop"},
        catchup=False,
        auto_register=False,  # else a config that fails halfway would leave half a DAG
        default_args={
            "owner": "rankloop",
            "retries": settings.retries,
            "retry_delay": timedelta(seconds=settings.retry_seconds),
            "retry_policy": RETRY_POLICY,
            "execution_timeout": timedelta(hours=settings.timeout_hours),
            "on_failure_callback": [*notifiers, explain_failure],
            "on_retry_callback": [explain_retry],
            **task_options(executor_config=settings.executor_config),
        },
        **options,
    ) as dag:
        yield dag
    for task in dag.tasks:
        if isinstance(task, BaseOperator):
            task.doc_md = task_notes[task.task_id]


def task_options(**settings: Any) -> dict[str, Any]:
    """Those that are set. The KubernetesExecutor takes a `pod_override` only as an object."""
    options = {name: value for name, value in settings.items() if value is not None}
    if "pod_override" in (given := options.get("executor_config", {})):
        from rankloop_dags.containers.manifests import pod_of  # slow to import

        pod = pod_of(given["pod_override"], "executor_config.pod_override")
        options["executor_config"] = given | {"pod_override": pod}
    return options
