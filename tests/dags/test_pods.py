"""Tasks in pods, through the real provider and a real API server, with the manual's Role."""

import json
import os
import re
import subprocess

import pytest
import yaml

from rankloop_core.errors import UsageError
from rankloop_core.store import open_store
from rankloop_dags.containers.manifests import pod_and_secret
from tests.dags.kubelet import node_of
from tests.support.servers import ROOT, eventually, running
from tests.support.site import march

DAG = "rankloop_homes"
MANUAL = (ROOT / "docs/kubernetes.md").read_text()
ROLE, TEMPLATE = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[:2])
SIDECAR = yaml.safe_load("""
name: proxy
image: proxy
securityContext:
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
""")


@pytest.fixture
def node(cluster):
    with node_of(cluster, cluster.namespace()) as node:
        yield node


@pytest.fixture
def worker(cluster, node):
    """The variables of a worker that has only the rights that the manual asks for."""
    rbac = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{node.namespace}"
    binding = {
        "metadata": {"name": "worker"},
        "roleRef": {"kind": "Role", "name": ROLE["metadata"]["name"]},
        "subjects": [{"kind": "ServiceAccount", "name": "default"}],
    }
    cluster.call("POST", f"{rbac}/roles", ROLE)
    cluster.call("POST", f"{rbac}/rolebindings", binding)
    account = f"/api/v1/namespaces/{node.namespace}/serviceaccounts/default"
    token = cluster.call("POST", f"{account}/token", {"spec": {}})["status"]["token"]
    extra = {"kube_config_path": cluster.kubeconfig(token), "namespace": node.namespace}
    connection = {"conn_type": "kubernetes", "extra": extra}
    return {"AIRFLOW_CONN_KUBERNETES_DEFAULT": json.dumps(connection)}


def on_a_volume(site, container=(), sidecars=(), **settings):
    """Has the site's commands run in pods that mount its store, inside a scratch volume."""
    places = {"store": site.config.store, "scratch": site.folder}
    mounts = [{"name": name, "mountPath": str(path)} for name, path in places.items()]
    spec = {
        "containers": [{"name": "base", "volumeMounts": mounts, **dict(container)}, *sidecars],
        "volumes": [
            {"name": "store", "persistentVolumeClaim": {"claimName": "store"}},
            {"name": "scratch", "emptyDir": {}},
        ],
    }
    (site.folder / "pod.yaml").write_text(yaml.safe_dump({"spec": spec}))
    pod = {"image": "ranker", "template": "pod.yaml"}
    site.configure(airflow={"pod": pod, "retry_seconds": 0.1, **settings})


def assert_nothing_is_left(node, secrets=()):
    def left(kind):
        return [each["metadata"]["name"] for each in node.cluster.items(node.namespace, kind)]

    eventually(lambda: (left("pods"), left("secrets")) == ([], list(secrets)))


def test_the_daily_dag_runs_in_pods_and_only_training_has_gpus(
    airflow, released_site, node, worker, s3_location
):
    site, secret = released_site, "test-secret-key"
    store, logs = open_store(f"{s3_location}/store"), open_store(f"{s3_location}/logs")
    site.log(5)
    for entry in site.store.entries(""):
        store.create(entry.key, site.store.read(entry.key).data)
    for file in (site.folder / "logs").iterdir():
        logs.create(file.name, file)
    (site.folder / "train.yaml").write_text(yaml.safe_dump(TEMPLATE))
    space = f"/api/v1/namespaces/{node.namespace}"
    node.cluster.call("POST", f"{space}/serviceaccounts", {"metadata": {"name": "rankloop-loop"}})
    own = {"metadata": {"name": "rankloop-loop"}, "stringData": {"PGPASSWORD": "hunter2"}}
    node.cluster.call("POST", f"{space}/secrets", own)
    pod = {"image": "cpu", "train_image": "cuda", "gpus": 2, "train_template": "train.yaml"}
    site.configure(
        store=store.address(),
        logs={"path": logs.address()},
        airflow={"workers": 1, "retries": 0, "connection": "lake", "pod": pod},
    )
    extra = {"endpoint_url": os.environ["AWS_ENDPOINT_URL"]}
    lake = {"conn_type": "aws", "login": "test-access-key", "password": secret, "extra": extra}
    run = airflow.test(
        site.config_file, DAG, conf={"day": march(5)}, AIRFLOW_CONN_LAKE=json.dumps(lake), **worker
    )

    assert (run.state, site.pointer.live.day) == ("success", march(5))
    assert run.having("skipped") == {"rejected", "held"}
    for started in node.started.values():
        training, container = started.command[1] == "train", started.container
        assert container["image"] == ("cuda" if training else "cpu")
        limits = {"memory": "16Gi", "nvidia.com/gpu": "2"} if training else None
        assert container["resources"].get("limits") == limits
        assert ("PGPASSWORD" in started.environment) == training
        assert started.environment["AWS_SECRET_ACCESS_KEY"] == secret
        assert started.files == {str(site.config_file): site.config_file.read_text()}
        assert started.manifest["spec"]["automountServiceAccountToken"] is False
        assert secret not in json.dumps(started.manifest)
    written = [file.read_bytes() for file in airflow.home.rglob("*") if file.is_file()]
    assert not any(secret.encode() in text for text in (run.output.encode(), *written))
    assert_nothing_is_left(node, secrets=["rankloop-loop"])


def test_an_eviction_and_a_lack_of_memory_are_retried_a_refusal_is_not_and_text_stays_text(
    airflow, site, node, worker
):
    def evict_and_leave_an_orphan(node, name):
        """The orphan is what a killed worker leaves: the pod of another try of the same task."""
        manifest = node.started[name].manifest
        labels = manifest["metadata"]["labels"] | {"rankloop.try": "earlier"}
        node.started["orphan"] = node.started[name]
        orphan = {"metadata": {"name": "orphan", "labels": labels}, "spec": manifest["spec"]}
        node.cluster.call("POST", node.pods, orphan)
        node.end(name, 137, reason="Evicted", message="The node was low on memory.")

    own = {"env": [{"name": "KEY", "value": "hunter2"}], "args": ["of the template"]}
    on_a_volume(site, own, [SIDECAR], retries=5, timeout_hours=0.05)
    node.mishaps = [evict_and_leave_an_orphan, lambda node, name: node.end(name, 137)]
    reason = "--undo {{ 7 * 7 }} $(KEY) $$ 'é'"
    run = airflow.test(site.config_file, f"{DAG}_rollback", conf={"reason": reason}, **worker)

    assert (run.state, run.tries["rollback"]) == ("failed", 3)
    assert "Kubernetes could not run ranker: Evicted. The node was low on memory." in run.last_words
    assert '"rankloop rollback" was killed by signal 9' in run.last_words
    assert "No model is live, so there is nothing to roll back." in run.last_words
    assert "Removing orphan" in run.output
    last = list(node.started.values())[-1]
    assert f"--reason={reason}" in last.command
    assert list(last.files) == [str(site.config_file)]
    assert_nothing_is_left(node)


def test_a_pod_that_kubernetes_refuses_or_that_runs_too_long_fails_with_the_cause(
    airflow, site, node, worker
):
    on_a_volume(site, {"securityContext": {"runAsNonRoot": False}}, retries=0)
    run = airflow.test(site.config_file, f"{DAG}_resume", conf={"reason": "well"}, **worker)
    assert 'violates PodSecurity "restricted' in run.last_words

    on_a_volume(site, timeout_hours=0.001)
    node.mishaps = [lambda node, name: None]
    run = airflow.test(site.config_file, f"{DAG}_resume", conf={"reason": "well"}, **worker)
    assert "ran for longer than airflow.timeout_hours" in run.last_words
    assert_nothing_is_left(node)


def test_the_kubernetes_executor_makes_its_pod_as_the_config_says(airflow, site, cluster, tmp_path):
    namespace = cluster.namespace()
    on_a_volume(site)
    base = pod_and_secret(site.config, False, {}, [], "any")[0]
    (tmp_path / "worker.json").write_text(base.model_dump_json(by_alias=True, exclude_none=True))
    override = {"spec": {"containers": [{"name": "base", "resources": {"requests": {"cpu": 3}}}]}}
    executor_config = {"pod_template_file": str(tmp_path / "worker.json"), "pod_override": override}
    site.configure(airflow={"pod": None, "executor_config": executor_config})
    environment = airflow.environment(
        site.config_file,
        AIRFLOW__CORE__EXECUTOR="KubernetesExecutor",
        AIRFLOW__KUBERNETES_EXECUTOR__IN_CLUSTER="false",
        AIRFLOW__KUBERNETES_EXECUTOR__CONFIG_FILE=cluster.kubeconfig(),
        AIRFLOW__KUBERNETES_EXECUTOR__NAMESPACE=namespace,
        AIRFLOW__KUBERNETES_EXECUTOR__WORKER_CONTAINER_REPOSITORY="airflow",
        AIRFLOW__KUBERNETES_EXECUTOR__WORKER_CONTAINER_TAG="3",
    )
    for words in (["reserialize"], ["trigger", f"{DAG}_resume", "--conf", '{"reason": "well"}']):
        subprocess.run(["airflow", "dags", *words], env=environment, check=True)
    scheduler = ["airflow", "scheduler", "--skip-serve-logs"]
    with running(scheduler, tmp_path / "scheduler.log", env=environment):
        [pod] = eventually(lambda: cluster.items(namespace, "pods"), seconds=180, pause=0.5)

    assert pod["metadata"]["annotations"]["task_id"] == "resume"
    assert pod["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "3"}


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        (None, "cannot be read as YAML: .* No such file"),
        ("spec: [", "cannot be read as YAML"),
        ("", "is no Kubernetes pod"),
        ("kind: Pod", "needs spec.containers"),
        ("spec: {containers: [{name: base, envFrm: []}]}", "spec.containers.0.envFrm: Extra"),
        ("\ufeffspec:\r\n  containers: [{name: base}]\r\n", "is on no shared volume"),
        (
            "spec: {containers: [{name: base, volumeMounts: [{name: v, mountPath: /}]}],"
            " volumes: [{name: v, emptyDir: {}}]}",
            "is on no shared volume",
        ),
    ],
)
def test_a_template_that_would_not_do_what_was_meant_is_refused(site, template, cause):
    if template is not None:
        (site.folder / "pod.yaml").write_text(template, newline="")
    site.configure(airflow={"pod": {"image": "ranker", "template": "pod.yaml"}})
    with pytest.raises(UsageError, match=cause):
        pod_and_secret(site.config, False, {}, [], "any")
