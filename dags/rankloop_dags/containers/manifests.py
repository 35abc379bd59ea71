"""What is asked of Kubernetes for a command: the team's template with what the command needs."""

import base64
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from kubernetes.client import V1Pod
from pydantic import ValidationError

from rankloop_core.config import Config
from rankloop_core.errors import UsageError
from rankloop_dags.containers.environment import container_environment
from rankloop_dags.containers.mounts import input_paths

_GPU = "nvidia.com/gpu"
_RESTRICTED = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}


def literally(text: str) -> str:
    """In a command, Kubernetes would put a variable's value, even a secret, in place of $(NAME)."""
    return text.replace("$", "$$")


def pod_of(manifest: object, source: str) -> V1Pod:
    """Refuses a field that pods do not have, which Kubernetes would ignore."""
    try:
        return V1Pod.model_validate(_quantities_as_text(manifest))
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, e['loc'])) or 'Its top'}: {e['msg']}" for e in error.errors()
        )
        raise UsageError(f"{source} is no Kubernetes pod. {'; '.join(faults)}") from None


def pod_and_secret(
    config: Config,
    training: bool,
    connection: Mapping[str, str],
    files: Iterable[Path],
    secret_name: str,
) -> tuple[V1Pod, dict[str, Any]]:
    """The Secret has the files and the connections' variables. The pod only refers to them."""
    settings = config.airflow.pod
    assert settings
    file = (training and settings.train_template) or settings.template
    pod = _template(file)
    spec = pod["spec"]
    container = spec["containers"][0]
    container.pop("args", None)  # they would be appended to the command
    container["securityContext"] = _RESTRICTED | container.get("securityContext", {})
    spec.setdefault("automountServiceAccountToken", False)
    spec.setdefault("terminationGracePeriodSeconds", 5)
    # This ends a pod that has lost its worker. It is later than Airflow's own time-out.
    spec.setdefault("activeDeadlineSeconds", round(config.airflow.timeout_hours * 3600) + 60)
    gpus = int(config.model.require_gpu) if settings.gpus is None else settings.gpus
    if training and gpus:
        _ask_for_gpus(spec, gpus)
    if config.store.is_local and not _is_shared(config.store, spec):
        raise UsageError(
            f"The store {config.store} is on no shared volume, and would be lost with the pod. "
            "Mount one there in airflow.pod.template, or use S3. Then clear this task."
        )

    home = {"HOME": os.environ.get("HOME", "")}
    variables = container_environment(home, connection, [config.store, *input_paths(config)])
    for name in variables:
        reference = {"secretKeyRef": {"name": secret_name, "key": name}}
        _add(container, "env", name=name, valueFrom=reference)
    data = {name: value.encode() for name, value in variables.items()}

    _add(spec, "volumes", name="rankloop-files", secret={"secretName": secret_name})
    # A file that is missing is left out. The command names it.
    unseen = [file for file in files if file.is_file() and not _is_shared(file, spec)]
    for number, path in enumerate(dict.fromkeys(unseen)):
        data[key := f"file-{number}"] = path.read_bytes()
        _add(container, "volumeMounts", name="rankloop-files", mountPath=str(path), subPath=key)

    encoded = {key: base64.b64encode(value).decode() for key, value in data.items()}
    secret = {"metadata": {"name": secret_name}, "immutable": True, "data": encoded}
    return pod_of(pod, f"The template {file}"), secret


def _template(file: str | None) -> dict[str, Any]:
    """Its first container is the command's."""
    if file is None:
        return {"spec": {"containers": [{"name": "base"}]}}
    try:
        pod = pod_of(yaml.safe_load(Path(file).read_bytes()), f"The template {file}")
    except (OSError, yaml.YAMLError) as error:
        raise UsageError(f"The template {file} cannot be read as YAML: {error}") from None
    if not (pod.spec and pod.spec.containers):
        raise UsageError(f"The template {file} needs spec.containers, as in [{{name: base}}].")
    return dict(pod.model_dump(by_alias=True, exclude_none=True))


def _ask_for_gpus(spec: dict[str, Any], count: int) -> None:
    container = spec["containers"][0]
    container.setdefault("resources", {}).setdefault("limits", {})[_GPU] = count
    _add(spec, "tolerations", key=_GPU, operator="Exists", effect="NoSchedule")
    if not _volume_at("/dev/shm", spec):  # NCCL passes gradients through shared memory
        _add(spec, "volumes", name="rankloop-shm", emptyDir={"medium": "Memory"})
        _add(container, "volumeMounts", name="rankloop-shm", mountPath="/dev/shm")


def _is_shared(path: str | Path, spec: Mapping[str, Any]) -> bool:
    """Whether it is on a volume that is not made empty for each pod."""
    volume = _volume_at(path, spec)
    return bool(volume) and volume.keys().isdisjoint({"emptyDir", "ephemeral"})


def _volume_at(path: str | Path, spec: Mapping[str, Any]) -> dict[str, Any]:
    """The innermost one that the command's container has at or above this path, if any."""
    mounts = spec["containers"][0].get("volumeMounts", ())
    names = {Path(each["mountPath"]): each["name"] for each in mounts}
    place = Path(os.path.normpath(path))
    name = next((names[at] for at in (place, *place.parents) if at in names), None)
    return next((each for each in spec.get("volumes", ()) if each["name"] == name), {})


def _add(parent: dict[str, Any], field: str, **item: object) -> None:
    parent.setdefault(field, []).append(item)


def _quantities_as_text(value: Any, key: str = "") -> Any:
    """Kubernetes takes `cpu: 4`, but its Python client only `cpu: "4"`."""
    match value:
        case dict() if key in ("limits", "requests"):
            return {name: str(amount) for name, amount in value.items()}
        case dict():
            return {name: _quantities_as_text(part, name) for name, part in value.items()}
        case list():
            return [_quantities_as_text(part) for part in value]
    return value
