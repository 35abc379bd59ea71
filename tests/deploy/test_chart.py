"""The Helm chart, installed into a real control plane that enforces "restricted"."""

import base64
import gzip
import json
import re
import subprocess
from contextlib import contextmanager

import httpx
import pytest
import yaml

from rankloop_deploy.jar import JAR
from tests.support.kubernetes import tool
from tests.support.servers import ROOT, eventually, running

pytestmark = pytest.mark.slow

CHART = ROOT / "deploy/chart"
LEAST = {"image": "host:1", "token": {"secretName": "ours"}, "store": "s3://bucket/homes"}


def helm(*words, **values):
    command = [tool("helm"), *words, CHART, "--values", "-"]
    return subprocess.run(command, input=json.dumps(LEAST | values), capture_output=True, text=True)


def mounted(path, kind="persistentVolumeClaim"):
    return {
        "extraVolumes": [{"name": "store", kind: {"claimName": "store"}}],
        "extraVolumeMounts": [{"name": "store", "mountPath": path}],
    }


def install(cluster, **values):
    """The namespace, and its pods once the controllers have made two."""
    namespace = cluster.namespace()
    place = ("--namespace", namespace, "--kubeconfig", cluster.kubeconfig())
    done = helm("install", "homes", *place, **values)
    assert (done.returncode, done.stderr) == (0, "")
    return namespace, eventually(lambda: (pods := cluster.items(namespace, "pods"))[1] and pods)


def test_two_hosts_start_a_drain_takes_one_at_a_time_and_its_volume_stays(cluster):
    namespace, (first, second) = install(cluster)
    pods = f"/api/v1/namespaces/{namespace}/pods"
    budget = f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets/homes-hosts"
    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    for pod in (first, second):
        cluster.call("PATCH", f"{pods}/{pod['metadata']['name']}/status", {"status": ready})
    eventually(lambda: cluster.call("GET", budget)["status"]["currentHealthy"] == 2)
    claims = {
        each["metadata"]["uid"] for each in cluster.items(namespace, "persistentvolumeclaims")
    }

    def evict(name):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        return cluster.api.post(f"{pods}/{name}/eviction", json=eviction).status_code

    assert (evict("homes-hosts-0"), evict("homes-hosts-1")) == (201, 429)
    again = eventually(lambda: cluster.call("GET", f"{pods}/homes-hosts-0"))
    assert again["metadata"]["uid"] != first["metadata"]["uid"]
    assert again["spec"]["volumes"] == first["spec"]["volumes"]
    kept = {each["metadata"]["uid"] for each in cluster.items(namespace, "persistentvolumeclaims")}
    assert (kept, len(kept)) == (claims, 2)

    for service in cluster.items(namespace, "services"):
        assert service["spec"]["selector"].items() <= first["metadata"]["labels"].items()
    drain = first["spec"]["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert first["spec"]["terminationGracePeriodSeconds"] > drain + 45


@contextmanager
def as_a_process(pod, root):
    """The pod's command and variables, on loopback, with its own folders below `root`."""
    [container] = pod["spec"]["containers"]
    name = pod["metadata"]["name"]
    known = {"POD_NAME": name, "RANKLOOP_TOKEN": "secret", "MEMORY_LIMIT": str(1000 << 20)}

    def local(text):
        text = text.replace("/opt/rankloop/rankloop.jar", str(JAR)).replace("=8080", "=0")
        text = re.sub(r"\$\((\w+)\)", lambda at: known[at[1]], text.replace("0.0.0.0", "127.0.0.1"))
        return re.sub(r"(?=/(etc|var/lib)/rankloop)", str(root), text)

    variables = {e["name"]: local(e.get("value") or known[e["name"]]) for e in container["env"]}
    command = list(map(local, container["command"] + container["args"]))
    (log := root / "log").write_text("")
    with running([tool("java"), "-XshowSettings:vm", *command[1:]], log, env=variables):
        address = eventually(lambda: re.search(r"listening on (\S+)\n", log.read_text()))[1]
        assert re.search(r"Max. Heap Size.*: 65\d\.00M", log.read_text())
        with httpx.Client(base_url=address, trust_env=False, timeout=30) as http:
            for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
                path = container[probe]["httpGet"]["path"]
                eventually(lambda path=path: http.get(path).is_success)
            yield http


def test_a_pods_command_is_ready_without_a_model_and_ships_what_a_killed_one_left(
    cluster, site, tmp_path
):
    site.configure(store=str(site.config.store), search={"page_size": 1})
    values = {"store": "", "config": site.config_file.read_text(), **mounted(site.config.store)}
    namespace, (pod, _) = install(cluster, **values)
    config = cluster.call("GET", f"/api/v1/namespaces/{namespace}/secrets/homes-hosts-config")
    (folder := tmp_path / "etc/rankloop").mkdir(parents=True)
    (folder / "rankloop.toml").write_bytes(base64.b64decode(config["data"]["rankloop.toml"]))
    search = {"id": "q1", "candidates": [{"listing": "a"}, {"listing": "b"}]}

    with as_a_process(pod, tmp_path) as http:
        assert http.post("/rank", json=search).status_code == 401
        page = http.post("/rank", json=search, headers={"Authorization": "Bearer secret"}).json()
        assert len(page["results"]) == 1
        volume = tmp_path / "var/lib/rankloop"
        eventually(lambda: any(b"q1" in file.read_bytes() for file in volume.rglob("*.jsonl")))
    with as_a_process(pod, tmp_path):
        [shipped] = eventually(lambda: list(site.store.entries("events/")))
    assert b'"q1"' in gzip.decompress(site.store.read(shipped.key).data)
    assert site.store.read(f"hosts/homes-hosts-0.{namespace}.json")


def test_every_value_gives_objects_that_the_api_server_takes_as_they_are(cluster):
    values = {
        "autoscaling": {"enabled": False},
        "redis": {"secretName": "history"},
        "env": [{"name": "AWS_REGION", "value": "eu-west-3"}],
        "envFrom": [{"secretRef": {"name": "s3"}}],
        "imagePullSecrets": [{"name": "registry"}],
        "serviceAccount": {"name": "default"},
        "service": {"port": 80, "annotations": {"a": "b: c"}},
        "readinessPath": "/health",
        "maxUnavailable": "25%",
        "spool": {"storageClassName": "fast"},
        "podLabels": {"team": "search"},
        "podAnnotations": {"a": "b"},
        "nodeSelector": {"pool": "web"},
        "tolerations": [{"key": "web", "operator": "Exists"}],
        "podSecurityContext": dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup")),
    }
    namespace, (pod, _) = install(cluster, **values, monitoring={"dashboard": True})
    [container] = pod["spec"]["containers"]
    references = {
        each["name"]: each["valueFrom"]["secretKeyRef"]
        for each in container["env"]
        if "secretKeyRef" in each.get("valueFrom", ())
    }
    assert references == {
        "RANKLOOP_TOKEN": {"name": "ours", "key": "token"},
        "RANKLOOP_REDIS": {"name": "history", "key": "url"},
    }
    assert list(pod["spec"]["securityContext"]) == ["fsGroupChangePolicy"]
    assert container["envFrom"] == values["envFrom"]
    maps = f"/api/v1/namespaces/{namespace}/configmaps"
    [dashboard] = cluster.call("GET", maps, labelSelector="grafana_dashboard=1")["items"]
    assert list(dashboard["data"].values()) == [(CHART / "files/dashboard.json").read_text()]


def test_the_prometheus_operator_gets_the_rules_and_the_token():
    monitoring = {"podMonitor": True, "rules": True, "labels": {"release": "prometheus"}}
    rendered = helm("template", "homes", monitoring=monitoring).stdout
    objects = {each["kind"]: each for each in yaml.safe_load_all(rendered)}
    rules, [endpoint] = (
        objects["PrometheusRule"],
        objects["PodMonitor"]["spec"]["podMetricsEndpoints"],
    )
    assert rules["spec"] == yaml.safe_load((CHART / "files/alerts.yml").read_text())
    assert rules["metadata"]["labels"]["release"] == "prometheus"
    assert endpoint["authorization"] == {"credentials": {"name": "ours", "key": "token"}}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"image": ""}, "Set image"),
        ({"token": {"secretName": ""}}, "Set token.secretName"),
        ({"token": {"value": "hunter2"}}, "additional properties 'value' not allowed"),
        ({"store": ""}, "Set config"),
        ({"config": "name = "}, "config is no valid TOML"),
        ({"store": "", "config": '\ufeffstore = "store"\r\n'}, 'The store "store" is not on S3'),
        ({"store": "/data2", **mounted("/data")}, "is not on S3"),
        ({"store": "/data", **mounted("/data", "emptyDir")}, "nor on a shared volume"),
    ],
)
def test_values_that_would_give_no_working_host_are_refused(values, cause):
    assert cause in helm("template", "homes", **values).stderr


@pytest.mark.parametrize("name", ["1st", "homes.eu", "h" * 47])
def test_a_name_that_only_some_objects_could_have_is_refused(name):
    assert "The release's name must" in helm("template", name).stderr
