"""Starts the host's image as a kubelet would start the chart's pod."""

import json
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import psutil
import yaml

from benchmarks.images.container import Container

_ROOT = Path(__file__).parents[2]
_SEARCH = {"id": "q1", "candidates": [{"listing": "a", "values": {"price": 80}}, {"listing": "b"}]}


def serve(container: Container) -> dict[str, object]:
    """Answers the probes and a search, and on SIGTERM ships that search to the store."""
    pod, token = _pod(container.site), secrets.token_hex(16)
    [spec], ids = pod["containers"], pod["securityContext"]
    variables = {"POD_NAME": "homes-hosts-0", "MEMORY_LIMIT": str(2 << 30), "RANKLOOP_TOKEN": token}

    def expanded(text: str) -> str:
        return re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], text)

    variables |= {each["name"]: expanded(each["value"]) for each in spec["env"] if "value" in each}
    options = [
        f"--user={ids['runAsUser']}:{ids['runAsGroup']}",
        *(f"--env={name}={value}" for name, value in variables.items()),
        *(_volume(container.site, mount, ids["fsGroup"]) for mount in spec["volumeMounts"][:-1]),
    ]
    command = container.command(*map(expanded, spec["command"] + spec["args"]), options=options)

    def call(path: str, *more: str) -> Any:
        # Not 127.0.0.1, where a host that listens on no other address would answer too.
        url = f"http://127.0.0.2:{spec['ports'][0]['containerPort']}{path}"
        patiently = ("--retry", "60", "--retry-delay", "1", "--retry-connrefused")
        return json.loads(container.output("curl", "--silent", "--fail", *patiently, *more, url))

    with subprocess.Popen(command, stdout=sys.stderr) as process:
        try:
            for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
                ready = call(spec[probe]["httpGet"]["path"])
            page = call("/rank", "--oauth2-bearer", token, "--json", json.dumps(_SEARCH))
        finally:
            for child in psutil.Process(process.pid).children(recursive=True):
                if child.name() == "java":
                    child.terminate()
    return {
        "serves": ready["model"],
        "ranked": len(page["results"]),
        "status_after_sigterm": process.returncode,
        "files_shipped": len(list(container.site.glob("store/events/*/*.gz"))),
    }


def _pod(site: Path) -> Any:
    """With the chart's defaults, the site's config, and the site's folder as the last volume."""
    values = {
        "image": "rankloop-host",
        "token": {"secretName": "rankloop"},
        "config": (site / "rankloop.toml").read_text(),
        "store": "/site/store",
        "extraVolumes": [{"name": "site", "persistentVolumeClaim": {"claimName": "site"}}],
        "extraVolumeMounts": [{"name": "site", "mountPath": "/site"}],
    }
    helm = shutil.which("helm") or _ROOT / ".tools/kubernetes/bin/helm"
    command = [helm, "template", "homes", _ROOT / "deploy/chart", "--values", "-"]
    objects = yaml.safe_load_all(
        subprocess.check_output(command, input=json.dumps(values).encode())
    )
    return next(each for each in objects if each["kind"] == "StatefulSet")["spec"]["template"][
        "spec"
    ]


def _volume(site: Path, mount: dict[str, Any], group: int) -> str:
    """As a kubelet leaves a volume: it is root's, and the pod's `fsGroup` may write it."""
    (folder := site / "volumes" / mount["name"]).mkdir(parents=True)
    shutil.chown(folder, group=group)
    folder.chmod(0o2770)
    if mount["name"] == "config":
        shutil.copy(site / "rankloop.toml", folder)
    return f"--volume={folder}:{mount['mountPath']}:{'ro' if mount.get('readOnly') else 'rw'}"
