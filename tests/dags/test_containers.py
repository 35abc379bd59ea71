"""Tasks in containers, through the real Docker provider and a stand-in for the engine."""

import json
import os

import pytest

from rankloop_core.records.decisions import excluded_days
from rankloop_core.store import open_store
from tests.dags.engine import docker_engine
from tests.support.site import march

DAG = "rankloop_homes"


@pytest.fixture
def engine():
    with docker_engine() as server:
        yield server


def test_the_daily_dag_runs_in_containers_on_s3_with_a_connections_credentials(
    airflow, released_site, engine, s3_location
):
    """The day has its model already. The test of pods trains a new one."""
    site, key, secret = released_site, "test-access-key", "test-secret-key"
    store, logs = open_store(f"{s3_location}/store"), open_store(f"{s3_location}/logs")
    for entry in site.store.entries(""):
        store.create(entry.key, site.store.read(entry.key).data)
    for file in (site.folder / "logs").iterdir():
        logs.create(file.name, file)
    images = {"image": "ranker:cpu", "train_image": "ranker:cuda"}
    site.configure(
        store=store.address(),
        logs={"path": logs.address()},
        airflow={
            "workers": 1,
            "connection": "lake",
            "container": {**images, "gpu": True, "docker_url": engine.url},
        },
    )
    extra = {"endpoint_url": os.environ["AWS_ENDPOINT_URL"]}
    connection = {"conn_type": "aws", "login": key, "password": secret, "extra": extra}
    run = airflow.test(
        site.config_file,
        DAG,
        conf={"day": march(4)},
        AIRFLOW_CONN_LAKE=json.dumps(connection),
        AWS_ACCESS_KEY_ID="the-workers-own",
        AWS_SECRET_ACCESS_KEY="the-workers-own",
        AWS_SESSION_TOKEN="the-workers-own",
        AWS_ENDPOINT_URL="http://127.0.0.1:1",
    )

    assert {"read_files", "train", "push", "prune"} <= run.having("success")
    assert (run.state, site.pointer.live.day) == ("success", march(4))
    for container in engine.containers.values():
        request = container.request
        training = request["Cmd"][0] == "train"
        assert request["Image"] == images["train_image" if training else "image"]
        cards = [
            (d["Count"], d["Capabilities"]) for d in request["HostConfig"].get("DeviceRequests", ())
        ]
        assert cards == ([(-1, [["gpu"]])] if training else [])
        assert container.mounts == {str(site.config_file): True}
        assert container.environment["AWS_SECRET_ACCESS_KEY"] == secret
        assert (container.name, container.removed) == (None, True)

    written = [file.read_bytes() for file in airflow.home.rglob("*") if file.is_file()]
    for text in (run.output.encode(), *written):
        assert key.encode() not in text
        assert secret.encode() not in text


def test_a_retry_removes_the_container_that_was_left_and_text_arrives_as_typed(
    airflow, site, engine
):
    site.log(1)
    container = {"image": "ranker", "docker_url": engine.url}
    site.configure(airflow={"container": container, "retry_seconds": 0.1})
    engine.failing_removals = 1
    reason = "--undo {{ 7 * 7 }} $(id) 'é' notes.sh"
    (token := site.folder / "token").touch()
    conf, role = {"day": march(1), "reason": reason}, {"AWS_WEB_IDENTITY_TOKEN_FILE": str(token)}
    run = airflow.test(site.config_file, f"{DAG}_exclude", conf=conf, **role)

    assert (run.state, run.tries) == ("success", {"exclude": 2})
    assert run.last_words.startswith("Docker could not run ranker:")
    assert excluded_days(site.store) == {march(1)}
    first, second = engine.containers.values()
    assert (first.removed, second.removed) == (True, True)
    assert f"--reason={reason}" in second.request["Cmd"]
    assert second.request["User"] == f"{os.getuid()}:{os.getgid()}"
    assert second.mounts == {
        str(site.config_file): True,
        str(token): True,
        site.config.store: False,
    }
    assert second.environment.items() >= role.items()


def test_a_refusal_in_a_container_is_not_retried_whatever_else_it_prints(airflow, site, engine):
    noise = """printf '{"error": "noise", "live": "noise"}'"""
    noisy = ["sh", "-c", f'{noise}; rankloop "$@"; status=$?; {noise}; exit $status', "sh"]
    container = {"image": "ranker", "docker_url": engine.url}
    site.configure(airflow={"container": container, "command": noisy})
    run = airflow.test(site.config_file, f"{DAG}_rollback", conf={"reason": "bad"})

    assert (run.state, run.tries["rollback"]) == ("failed", 1)
    assert run.last_words.startswith("No model is live, so there is nothing to roll back.")
    assert [container.removed for container in engine.containers.values()] == [True]
