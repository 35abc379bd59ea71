"""Runs a call in a container, for workers that have only rankloop's "airflow" extra."""

import os
from contextlib import suppress
from typing import Any

from airflow.providers.docker.exceptions import DockerContainerFailedException
from airflow.providers.docker.operators.docker import DockerOperator
from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowException
from docker.errors import DockerException, NotFound
from docker.types import DeviceRequest, Mount

from rankloop_core.errors import RankloopError
from rankloop_core.naming import name_of
from rankloop_dags.containers.environment import (
    client_prefixes,
    container_environment,
    files_named_in,
)
from rankloop_dags.containers.mounts import binds, input_paths
from rankloop_dags.credentials import ON_CALL, command_environment
from rankloop_dags.operators.calls import Call, CallOperator

_LABEL = "rankloop.task"


class ContainerOperator(CallOperator, DockerOperator):
    """The container has no name, so a retry cannot clash with one that a killed worker left."""

    def __init__(self, *, call: Call, **kwargs: Any) -> None:
        config = call.loop.config
        settings = config.airflow.container
        assert settings
        training = call.words == ("train",)
        gpu = training and (settings.gpu or config.model.require_gpu)
        super().__init__(
            call=call,
            image=(training and settings.train_image) or settings.image,
            entrypoint=list(config.airflow.command or ["rankloop"]),
            docker_url=settings.docker_url,
            docker_conn_id=settings.registry_connection,
            network_mode=settings.network,
            user=settings.user,
            device_requests=[DeviceRequest(count=-1, capabilities=[["gpu"]])] if gpu else None,
            auto_remove="never",  # we remove it, once the engine has told us its exit status
            mount_tmp_dir=False,
            xcom_all=True,
            **kwargs,
        )

    def run_command(self, arguments: list[str], context: Context) -> tuple[int, list[str]]:
        instance = context["ti"]
        self.command = arguments
        self._share_files_and_credentials()
        store = self.call.loop.config.store
        label = name_of(store, instance.run_id, self.task_id, instance.map_index)
        self.labels = {_LABEL: label, "rankloop.dag": self.dag_id}
        try:
            for left in self.cli.containers(all=True, filters={"label": f"{_LABEL}={label}"}):
                self.log.info("Removing %s, which an earlier try left behind.", left["Id"])
                self.cli.remove_container(left["Id"], force=True)
            return self._run_container(context)
        except (AirflowException, DockerException, OSError) as error:
            raise RankloopError(
                f"Docker could not run {self.image}: {error}\nCheck the engine at "
                f"{self.docker_url} and [airflow.container], then clear this task.",
                code="docker",
            ) from None

    def on_kill(self) -> None:
        """Removes the container, running or not. A stage is safe to kill at any point."""
        if self.container:
            with suppress(NotFound):
                self.cli.remove_container(self.container["Id"], force=True)

    def _share_files_and_credentials(self) -> None:
        """Not in __init__, because no connection or folder may be read while a DAG is parsed."""
        loop = self.call.loop
        store, inputs = loop.config.store, input_paths(loop.config)
        connection = command_environment(loop.settings, self.call.words[0])
        self._private_environment = container_environment(
            os.environ, connection, [store, *inputs], client_prefixes(loop.config)
        )
        files = [loop.file, *files_named_in(self._private_environment)]
        self.mounts = [
            Mount(str(bind.target), str(bind.source), type="bind", read_only=bind.read_only)
            for bind in binds(store, files if self.call.words[0] in ON_CALL else [*files, *inputs])
        ]
        if not store.startswith("s3://"):
            self.user = self.user or f"{os.getuid()}:{os.getgid()}"  # who owns the folder

    def _run_container(self, context: Context) -> tuple[int, list[str]]:
        try:
            return 0, list(DockerOperator.execute(self, context) or ())
        except DockerContainerFailedException as failed:
            assert self.container
            status = self.cli.wait(self.container["Id"])["StatusCode"]
            return status, list(map(str, failed.logs or ()))
        finally:
            self.on_kill()
