"""Runs a call in a container, for workers that have only rankloop's "airflow" extra."""

from collections.abc import Iterable
from typing import Any, ClassVar

from airflow.sdk import Context

from rankloop_core.config.airflow import ImageSettings
from rankloop_core.errors import RankloopError
from rankloop_core.naming import name_of
from rankloop_dags.operators.calls import Call, CallOperator

LABEL = "rankloop.task"


class ContainerOperator(CallOperator):
    """A subclass joins this to a provider's operator, for Docker or for Kubernetes.

    Each try has a container of its own, labelled with the task. It first removes any that a killed
    worker left, and then its own. A stage is safe to kill at any point.
    """

    faults: ClassVar[tuple[type[Exception], ...]]
    """What the provider and its client raise."""

    def __init__(self, *, call: Call, settings: ImageSettings, **kwargs: Any) -> None:
        image = (call.words == ("train",) and settings.train_image) or settings.image
        super().__init__(call=call, image=image, **kwargs)

    def prepare(self, command: list[str], labels: dict[str, str], context: Context) -> None:
        """Not in __init__, because no connection or folder may be read while a DAG is parsed."""
        raise NotImplementedError

    def labelled(self, selector: str) -> Iterable[str]:
        """The names of the containers that have this `label=value`."""
        raise NotImplementedError

    def run_container(self, context: Context) -> tuple[int, list[str]]:
        raise NotImplementedError

    def remove(self, name: str) -> None:
        """Whether it runs, has ended or is gone."""
        raise NotImplementedError

    def failure(self, error: Exception) -> RankloopError:
        raise NotImplementedError

    def run_command(self, arguments: list[str], context: Context) -> tuple[int, list[str]]:
        config, instance = self.call.loop.config, context["ti"]
        task = name_of(config.store, self.dag_id, instance.run_id, self.task_id, instance.map_index)
        command = [*(config.airflow.command or ["rankloop"]), *arguments]
        try:
            self.prepare(command, {LABEL: task}, context)
            for name in self.labelled(f"{LABEL}={task}"):
                self.log.info("Removing %s, which an earlier try left behind.", name)
                self.remove(name)
            try:
                return self.run_container(context)
            finally:
                self.on_kill()
        except self.faults as error:
            raise self.failure(error) from None
