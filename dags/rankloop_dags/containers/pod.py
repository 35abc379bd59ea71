"""Runs a call in a Kubernetes pod."""

import json
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowException
from kubernetes.client import V1Pod
from kubernetes.client.exceptions import ApiException, NotFoundException
from kubernetes.config import ConfigException
from urllib3.exceptions import HTTPError

from rankloop_core.errors import RankloopError
from rankloop_dags.containers.manifests import literally, pod_and_secret
from rankloop_dags.containers.operator import ContainerOperator
from rankloop_dags.credentials import ON_CALL, command_environment, masked
from rankloop_dags.operators.calls import Call

_LINES_READ = 10_000


class PodOperator(ContainerOperator, KubernetesPodOperator):
    faults = (AirflowException, ApiException, ConfigException, HTTPError, OSError)

    def __init__(self, *, call: Call, **kwargs: Any) -> None:
        settings = call.loop.settings.pod
        assert settings
        kwargs["do_xcom_push"] = True
        super().__init__(
            call=call,
            settings=settings,
            kubernetes_conn_id=settings.connection,
            namespace=settings.namespace,
            durable=False,  # an earlier try's pod would frame its result with another token
            startup_timeout_seconds=settings.start_minutes * 60,
            startup_check_interval_seconds=1,
            container_name_log_prefix_enabled=False,
            **kwargs,
        )
        self.secret: dict[str, Any] = {}

    def execute(self, context: Context) -> Any:
        """While `do_xcom_push` is set, the provider adds a sidecar and reads a result from it."""
        self.do_xcom_push = False
        try:
            return super().execute(context)
        finally:
            self.do_xcom_push = True

    def prepare(self, command: list[str], labels: dict[str, str], context: Context) -> None:
        loop, word, this_try = self.call.loop, self.call.words[0], secrets.token_hex(8)
        self.name = f"rankloop-{self.task_id.replace('_', '-')}"
        self.cmds = list(map(literally, command))
        # The provider finds its pod by the labels, and an earlier try's may still be stopping.
        self.labels = labels | {"rankloop.try": this_try}
        connection = command_environment(loop.settings, word)
        files = [loop.file, *map(Path, () if word in ON_CALL else loop.config.checks.suites)]
        self.full_pod_spec, self.secret = pod_and_secret(
            loop.config, word == "train", connection, files, f"rankloop-{this_try}"
        )
        self.pod_request_obj = self.build_pod_request_obj(context)
        self.namespace = self.pod_request_obj.metadata.namespace

    def labelled(self, selector: str) -> list[str]:
        pods = self.client.list_namespaced_pod(self.namespace, label_selector=selector)
        return [pod.metadata.name for pod in pods.items]

    def get_or_create_pod(self, pod_request_obj: V1Pod, context: Context) -> V1Pod:
        """The pod waits for its Secret, and owns it, so that Kubernetes deletes both together."""
        pod = self.pod_manager.create_pod(pod=pod_request_obj)
        owner = {"apiVersion": "v1", "kind": "Pod", "name": pod.metadata.name}
        self.secret["metadata"]["ownerReferences"] = [owner | {"uid": pod.metadata.uid}]
        self.client.create_namespaced_secret(self.namespace, self.secret)
        return pod

    def is_istio_enabled(self, pod: V1Pod) -> bool:
        """Only then does the provider wait for our container alone. No sidecar ends by itself."""
        return True

    def cleanup(self, *args: Any, **kwargs: Any) -> None:
        """The provider would delete the pod before its status and its log are read."""

    def run_container(self, context: Context) -> tuple[int, list[str]]:
        self.execute_sync(context)
        assert self.remote_pod
        status = self.remote_pod.status
        states = {each.name: each.state for each in status.container_statuses or ()}
        state = states.get(self.base_container_name)
        if status.reason or not (state and state.terminated):  # evicted, or its node is gone
            raise AirflowException(f"{status.reason or status.phase}. {status.message or ''}")
        # Read anew, since the provider repeats lines whenever it has to reconnect.
        log = self.client.read_namespaced_pod_log(
            self.remote_pod.metadata.name,
            self.namespace,
            container=self.base_container_name,
            tail_lines=_LINES_READ,
            _preload_content=False,
        )
        output = log.read().decode(errors="replace") + (state.terminated.message or "")
        return state.terminated.exit_code, output.splitlines()

    def remove(self, name: str) -> None:
        with suppress(NotFoundException):
            self.client.delete_namespaced_pod(name, self.namespace)

    def on_kill(self) -> None:
        if self.pod_request_obj:
            self.remove(self.pod_request_obj.metadata.name)

    def failure(self, error: Exception) -> RankloopError:
        cause = str(error)
        if isinstance(error, ApiException):
            with suppress(KeyError, TypeError, ValueError):  # a proxy may answer with no JSON
                cause = json.loads(error.body)["message"]
        return RankloopError(
            f"Kubernetes could not run {self.image}: {masked(cause).strip()}\nCheck the pod's "
            "events above, the worker's Role and [airflow.pod], then clear this task.",
            code="kubernetes",
        )
