"""Runs a call in a container, for workers that have only rankloop's "airflow" extra."""

import os
import re
from pathlib import Path
from typing import Any

from airflow.providers.docker.exceptions import DockerContainerFailedException
from airflow.providers.docker.operators.docker import DockerOperator
from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowException
from docker.errors import DockerException
from docker.types import DeviceRequest, Mount

from rankloop_core.errors import RankloopError
from rankloop_core.log_files import find_logs
from rankloop_core.naming import name_of
from rankloop_dags.calls import Batch, Call
from rankloop_dags.conventions import Loop
from rankloop_dags.credentials import aws_environment, connected
from rankloop_dags.process import unwind_on_ctrl_c

_LABEL = "rankloop.task"
_INHERITED = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_ENDPOINT_URL",
    "AWS_DEFAULT_REGION",
    "AWS_EC2_METADATA_DISABLED",
)
_READERS_OF_LOGS = ("plan", "work", "extract", "experiment")


class ContainerOperator(DockerOperator):
    """The container has no name, so a retry cannot clash with one that a killed worker left."""

    template_fields = ()  # users' text reaches the command as it was typed

    def __init__(self, *, call: Call, batch: Batch | None = None, **kwargs: Any) -> None:
        config = call.loop.config
        settings = config.airflow.container
        assert settings
        training = call.words == ("train",)
        gpu = training and (settings.gpu or config.model.require_gpu)
        super().__init__(
            image=(training and settings.train_image) or settings.image,
            entrypoint=list(config.airflow.command or ["rankloop"]),
            docker_url=settings.docker_url,
            docker_conn_id=settings.registry_connection,
            network_mode=settings.network,
            user=settings.user,
            device_requests=[DeviceRequest(count=-1, capabilities=[["gpu"]])] if gpu else None,
            auto_remove="force",
            mount_tmp_dir=False,
            xcom_all=True,
            **kwargs,
        )
        self.call = call
        self.batch = batch
        self.report: str | None = None

    def execute(self, context: Context) -> Any:
        unwind_on_ctrl_c()
        loop, instance = self.call.loop, context["ti"]
        self.command = self.call.arguments(context, self.batch)
        self.mounts = _mounts(loop, with_logs=self.call.words[0] in _READERS_OF_LOGS)
        if not loop.config.store.startswith("s3://"):
            self.user = self.user or f"{os.getuid()}:{os.getgid()}"  # who owns the folder
        # Not given to __init__, because a connection must not be read while a DAG is parsed.
        self._private_environment = {
            name: os.environ[name] for name in _INHERITED if name in os.environ
        } | aws_environment(loop.settings.connection)
        label = name_of(loop.config.store, instance.run_id, self.task_id, instance.map_index)
        self.labels = {_LABEL: label, "rankloop.dag": self.dag_id}
        try:
            for left in self.cli.containers(all=True, filters={"label": f"{_LABEL}={label}"}):
                self.log.info("Removing %s, which an earlier try left behind.", left["Id"])
                self.cli.remove_container(left["Id"], force=True)
            status, lines = 0, list(super().execute(context) or ())
        except DockerContainerFailedException as failed:
            status, lines = _status_of(failed), list(map(str, failed.logs or ()))
        except (AirflowException, DockerException, OSError) as error:
            raise RankloopError(
                f"Docker could not run {self.image}: {error}\nCheck the engine at "
                f"{self.docker_url} and [airflow.container], then clear this task."
            ) from None
        self.report = self.call.report(lines)
        return self.call.result(self.task_id, status, lines)


def _status_of(failed: DockerContainerFailedException) -> int:
    """The provider removes the container and gives its status only in the message."""
    found = re.search(r"'StatusCode': (\d+)", str(failed))
    return int(found[1]) if found else 1


def _mounts(loop: Loop, with_logs: bool) -> list[Mount]:
    """The config, and the logs and the store unless on S3, at the paths that they have here."""
    read_only = {str(loop.file): True}
    # Docker refuses to mount what is not there, and a rollback must not wait for the logs.
    if with_logs and not loop.config.logs.path.startswith("s3://"):
        with connected(loop.config):
            folder = find_logs(loop.config).files.address()
        if Path(folder).exists():
            read_only[folder] = True
    if not loop.config.store.startswith("s3://"):
        Path(loop.config.store).mkdir(parents=True, exist_ok=True)
        read_only[loop.config.store] = False
    return [Mount(path, path, type="bind", read_only=only) for path, only in read_only.items()]
