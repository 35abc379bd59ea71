"""One run of the daily DAG on the whole stack, during which a worker is killed."""

import ipaddress
import shutil
from contextlib import suppress
from dataclasses import dataclass

import boto3
import httpx
import psutil
import pytest
from botocore.exceptions import ClientError

from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.pointer_log import read_releases
from rankloop_core.records.runs import current_run
from rankloop_core.store import layout, open_store
from tests.cluster.compose import EXAMPLE, read_env, rendered, write_env
from tests.cluster.stack import PATIENCE, Stack
from tests.support.servers import eventually, listeners
from tests.support.site import SEARCHES, Site, march

pytestmark = pytest.mark.slow

DAY = march(3)
DAG = "/api/v2/dags/rankloop_homes"
RUN = f"{DAG}/dagRuns/drill"
WORKERS = ("worker-1", "worker-2")
SHARD_ROWS = 4000

# All that differs from the compose file's Airflow settings: they save time.
HURRIED = {
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "15",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "1",
    "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.5",
    "AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL": "2",
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
}


@dataclass(frozen=True)
class Drill:
    stack: Stack
    secrets: dict
    airflow: httpx.Client
    killed: str
    listeners: set

    def s3(self, user):
        return boto3.client(
            "s3",
            endpoint_url=self.stack.url("s3", 8333),
            aws_access_key_id=user,
            aws_secret_access_key=self.secrets[f"S3_{user.upper()}_SECRET"],
        )

    def attempts(self, worker, task):
        """The logs that the worker has of the task."""
        logs = self.stack.path(worker, "/opt/airflow/logs")
        return sorted(log.name for log in logs.glob(f"*/*/task_id={task}/**/*.log"))


@pytest.fixture(scope="module")
def drill(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    write_env(folder / "env").check_returncode()
    secrets = read_env(folder / "env")
    variables = {"CONFIG_FOLDER": str(small_config(folder)), "SLOTS_PER_WORKER": "1", "SLOTS": "2"}
    with Stack(rendered(folder / "env", **variables), folder, HURRIED) as stack:
        stack.up()
        stack.run("sample-logs", f"--last-day={DAY}", "--days=3", f"--searches={SEARCHES}")
        address = stack.url("api-server", 8080)
        with httpx.Client(base_url=address, trust_env=False, timeout=60) as airflow:
            trigger(airflow, secrets["AIRFLOW_ADMIN_PASSWORD"])
            killed = eventually(lambda: caught_training(stack) or ended(airflow), 3 * PATIENCE, 0.5)
            assert killed in WORKERS, unfinished(airflow)
            before = listeners_of(stack)
            stack.kill(killed)
            eventually(lambda: ended(airflow), 2 * PATIENCE, pause=1)
            yield Drill(stack, secrets, airflow, killed, before | listeners_of(stack))


@pytest.fixture
def s3_store(drill, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", drill.stack.url("s3", 8333))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "admin")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", drill.secrets["S3_ADMIN_SECRET"])
    return open_store("s3://rankloop")


def small_config(folder):
    """The example, with the window, model and gate of the other tests' site."""
    site = Site.create(folder / "config")
    small = site.config.model_dump(include={"window", "model", "gate"}, exclude_unset=True)
    shutil.copy(EXAMPLE / "rankloop.toml", site.config_file)
    site.configure(
        **small,
        logs={"shard_rows": SHARD_ROWS},
        serve={"poll_seconds": 1},
        # Spare retries: on a busy machine so short a heartbeat time-out may hit a sound task too.
        airflow={
            "scheduled": False,
            "workers": 2,
            "retries": 5,
            "retry_seconds": 1,
            "wait": {"poll_seconds": 1},
        },
    )
    return site.folder


def trigger(airflow, password):
    login = airflow.post("/auth/token", json={"username": "admin", "password": password})
    airflow.headers["Authorization"] = f"Bearer {login.raise_for_status().json()['access_token']}"
    eventually(lambda: airflow.patch(DAG, json={"is_paused": False}).raise_for_status(), PATIENCE)
    run = {"dag_run_id": "drill", "logical_date": None, "conf": {"day": str(DAY)}}
    airflow.post(f"{DAG}/dagRuns", json=run).raise_for_status()


def ended(airflow):
    return airflow.get(RUN).json()["state"] in ("success", "failed")


def unfinished(airflow):
    tasks = airflow.get(f"{RUN}/taskInstances").json()["task_instances"]
    return {task["task_id"]: task["state"] for task in tasks if task["state"] != "success"}


def caught_training(stack):
    """The worker below which `rankloop train` runs now. It is suspended, so it cannot finish."""
    for worker in WORKERS:
        for process in stack.tree(worker):
            with suppress(psutil.NoSuchProcess):
                if "train" in process.cmdline():
                    process.suspend()
                    return worker
    return None


def listeners_of(stack):
    return {(name, ip) for name in stack.processes for ip, _ in listeners(stack.tree(name))}


def test_the_dag_finishes_although_a_worker_is_killed_in_training(drill):
    assert unfinished(drill.airflow) == {"rejected": "skipped", "held": "skipped"}
    assert drill.airflow.get(RUN).json()["state"] == "success"

    [survivor] = set(WORKERS) - {drill.killed}
    assert drill.attempts(drill.killed, "train")
    assert drill.attempts(survivor, "train")[-1] > drill.attempts(drill.killed, "train")[-1]
    events = drill.airflow.get("/api/v2/eventLogs", params={"task_id": "train"}).json()
    assert "heartbeat timeout" in [event["event"] for event in events["event_logs"]]


def test_a_large_day_is_split_and_both_workers_share_the_work(drill, s3_store):
    shares = [part.rows for part in current_run(s3_store, DAY).partitions if part.day == DAY]
    logged = drill.s3("admin").get_object(Bucket="logs", Key=f"{DAY}.csv")["Body"].read()
    assert len(shares) > 1
    assert sum(shares) == len(logged.splitlines()) - 1
    for worker in WORKERS:
        mapped = ("read_files", "merge_days", "build_datasets")
        assert any(drill.attempts(worker, task) for task in mapped)


@pytest.mark.parametrize("host", ["host-1", "host-2"])
def test_each_host_serves_the_one_pushed_model_to_callers_with_the_token(drill, s3_store, host):
    [release] = read_releases(s3_store, read_pointer(s3_store))
    token = {"Authorization": f"Bearer {drill.secrets['RANKLOOP_TOKEN']}"}
    request = {"rows": [{"price": 120}]}
    with httpx.Client(base_url=drill.stack.url(host, 8080), trust_env=False, timeout=60) as http:
        assert http.post("/score", json=request, headers=token).json()["model"] == release.version
        assert http.post("/score", json=request).status_code == 401
    assert len(s3_store.entries("hosts/")) == 2
    assert any(path.is_file() for path in drill.stack.path(host, "/var/lib/rankloop").rglob("*"))


def test_the_status_page_shows_the_live_model_only_after_a_login(drill, s3_store):
    assert read_pointer(s3_store).live_version in drill.airflow.get("/rankloop/").text
    page = f"{drill.stack.url('api-server', 8080)}/rankloop/"
    assert httpx.get(page, trust_env=False, timeout=60).status_code == 401


def test_the_health_check_tells_the_killed_worker_from_the_other(drill):
    [survivor] = set(WORKERS) - {drill.killed}
    eventually(lambda: drill.stack.healthy(survivor))  # Compose too tries several times
    assert not drill.stack.healthy(drill.killed)


def test_every_listener_is_on_loopback(drill):
    assert {"postgres", "redis", "s3", "api-server", "host-1"} <= {n for n, _ in drill.listeners}
    for name, address in drill.listeners:
        assert ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback, name


def test_no_secret_appears_in_a_log(drill):
    folder = drill.stack.folder
    logs = [*folder.glob("*.log"), *folder.glob("*/opt/airflow/logs/**/*.log")]
    assert any("task_id=push" in str(log) for log in logs)
    for log in logs:
        text = log.read_text(errors="replace")
        assert not [name for name, secret in drill.secrets.items() if secret in text], log


@pytest.mark.parametrize(
    ("user", "action", "bucket", "key"),
    [
        ("host", "put_object", "rankloop", "registry/other.json"),
        ("host", "put_object", "rankloop", "models/other/model.pb"),
        ("host", "delete_object", "rankloop", layout.POINTER()),
        ("host", "get_object", "rankloop", "extracted/catalog.json"),
        ("host", "get_object", "logs", f"{DAY}.csv"),
        ("loop", "put_object", "logs", "other.csv"),
        ("loop", "delete_object", "logs", f"{DAY}.csv"),
    ],
)
def test_a_key_allows_no_more_than_its_user_needs(drill, user, action, bucket, key):
    with pytest.raises(ClientError, match="AccessDenied"):
        getattr(drill.s3(user), action)(Bucket=bucket, Key=key)
