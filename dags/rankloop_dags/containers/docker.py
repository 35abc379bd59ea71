"""Runs a call in a Docker container, which sees the worker's files and has its credentials."""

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
from rankloop_dags.containers.environment import (
    client_prefixes,
    container_environment,
    files_named_in,
)
from rankloop_dags.containers.mounts import binds, input_paths
from rankloop_dags.containers.operator import ContainerOperator
from rankloop_dags.credentials import ON_CALL, command_environment
from rankloop_dags.operators.calls import Call


class DockerContainerOperator(ContainerOperator, DockerOperator):
    faults = (AirflowException, DockerException, OSError)

    def __init__(self, *, call: Call, **kwargs: Any) -> None:
        config = call.loop.config
        settings = config.airflow.container
        assert settings
        gpu = call.words == ("train",) and (settings.gpu or config.model.require_gpu)
        super().__init__(
            call=call,
            settings=settings,
            docker_url=settings.docker_url,
            docker_conn_id=settings.registry_connection,
            network_mode=settings.network,
            user=settings.user,
            device_requests=[DeviceRequest(count=-1, capabilities=[["gpu"]])] if gpu else None,
            shm_size=1 << 30 if gpu else None,  # NCCL passes gradients through shared memory
            auto_remove="never",
            mount_tmp_dir=False,
            xcom_all=True,
            **kwargs,
        )

    def prepare(self, command: list[str], labels: dict[str, str], context: Context) -> None:
        loop, word = self.call.loop, self.call.words[0]
        store, inputs = loop.config.store, input_paths(loop.config)
        self.entrypoint, self.command = command[:1], command[1:]
        self.labels = labels | {"rankloop.dag": self.dag_id}
        # No field is a template here, so Airflow stores and shows none of these.
        self.environment = container_environment(
            os.environ,
            command_environment(loop.settings, word),
            [store, *inputs],
            client_prefixes(loop.config),
        )
        files = [loop.file, *files_named_in(self.environment)]
        self.mounts = [
            Mount(str(bind.target), str(bind.source), type="bind", read_only=bind.read_only)
            for bind in binds(store, files if word in ON_CALL else [*files, *inputs])
        ]
        if store.is_local:
            self.user = self.user or f"{os.getuid()}:{os.getgid()}"  # who owns the folder

    def labelled(self, selector: str) -> list[str]:
        return [each["Id"] for each in self.cli.containers(all=True, filters={"label": selector})]

    def run_container(self, context: Context) -> tuple[int, list[str]]:
        try:
            return 0, list(DockerOperator.execute(self, context) or ())
        except DockerContainerFailedException as failed:
            status = self.cli.wait(self.container["Id"])["StatusCode"]
            return status, list(map(str, failed.logs or ()))

    def remove(self, name: str) -> None:
        with suppress(NotFound):
            self.cli.remove_container(name, force=True)

    def on_kill(self) -> None:
        if self.container:
            self.remove(self.container["Id"])

    def failure(self, error: Exception) -> RankloopError:
        return RankloopError(
            f"Docker could not run {self.image}: {error}\nCheck the engine at "
            f"{self.docker_url} and [airflow.container], then clear this task.",
            code="docker",
        )
