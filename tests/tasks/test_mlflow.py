"""Against MLflow's own server, which `.ci/run` installs. It is read back through its REST API."""

import os
import socket

import httpx
import pytest

import rankloop
from rankloop_deploy import experiments
from rankloop_sandbox.site import with_prices_in_cents
from rankloop_tasks.tracking.launch import BLANK_PAGE, Blanked, blank_in_mlflow, update_mlflow
from tests.support.servers import eventually, free_ports, program, running
from tests.support.site import march

pytestmark = pytest.mark.slow

QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


@pytest.fixture
def server(tmp_path):
    (port,) = free_ports(1)
    command = [
        *(program("mlflow-server"), "server", "--host=127.0.0.1", f"--port={port}", "--workers=1"),
        f"--backend-store-uri=sqlite:///{tmp_path}/mlflow.db",
        f"--artifacts-destination={tmp_path}/artifacts",
    ]
    with (
        running(command, tmp_path / "mlflow.log", env=os.environ | QUIET, cwd=tmp_path),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):
        eventually(lambda: client.get("/health").is_success, seconds=400, pause=0.5)
        yield client


def get(server, path, **query):
    return server.get(f"/api/2.0/mlflow/{path}", params=query).raise_for_status().json()


def runs_by_day(server):
    id_ = get(server, "experiments/get-by-name", experiment_name="homes")["experiment"]
    asked = {"experiment_ids": [id_["experiment_id"]]}
    runs = server.post("/api/2.0/mlflow/runs/search", json=asked).json()["runs"]
    by_day = {int(run["info"]["run_name"][-2:]): run for run in runs}
    assert len(by_day) == len(runs)
    return by_day


def pairs(items):
    return {item["key"]: item["value"] for item in items}


def aliases(server):
    """Each with rankloop's version."""
    found = get(server, "registered-models/get", name="homes")["registered_model"]
    versions = get(server, "model-versions/search")["model_versions"]
    ours = {each["version"]: pairs(each["tags"])["rankloop.version"] for each in versions}
    assert len(set(ours.values())) == len(ours)
    return {each["alias"]: ours[each["version"]] for each in found.get("aliases", ())}


def test_runs_are_copied_once_and_the_alias_follows_the_pointer(
    released_site, server, monkeypatch, caplog
):
    site = released_site
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "120")  # a busy machine fails no test
    site.configure(mlflow={"tracking_uri": str(server.base_url), "timeout_seconds": 600})
    project = rankloop.open(site.config_file)
    first, second = (release.version for release in site.releases)

    verdict = project.stages.gate(march(4))  # and it catches up on the day before
    assert aliases(server) == {"live": second}
    experiments.start(site.store, first, None, site.config.experiment, "the old one", "test")
    project.stages.gate(march(4))
    runs = runs_by_day(server)
    assert (sorted(runs), aliases(server)) == ([3, 4], {"live": second, "challenger": first})
    data, id_ = runs[4]["data"], runs[4]["info"]["run_id"]
    assert pairs(data["params"])["window.train_days"] == "2"
    assert pairs(data["tags"])["rankloop.verdict"] == "promote"
    change = "gate.evidence.weighted.change"
    (logged,) = get(server, "metrics/get-history", run_id=id_, metric_key=change)["metrics"]
    assert logged["value"] == verdict.evidence.weighted.change
    page = {"run_id": id_, "path": f"report/{verdict.report_key.rpartition('/')[2]}"}
    copied = server.get("/get-artifact", params=page).content
    assert copied == site.store.read(verdict.report_key).data

    project.rollback("odd results")
    assert aliases(server) == {"live": first}

    site.configure(mlflow={"tracking_uri": ""})
    offline = rankloop.open(site.config_file)
    offline.rollback("still odd", to="engine")
    offline.resume("fixed")
    site.log(5, with_prices_in_cents)
    with pytest.raises(rankloop.RefusedError, match="checks failed"):
        offline.run(march(5))
    update_mlflow(project.config)
    assert (aliases(server), runs_by_day(server)[5]["info"]["status"]) == ({}, "FAILED")
    assert "MLflow" not in caplog.text

    assert blank_in_mlflow(project.config, [Blanked(run=verdict.run, pages="data-docs")]) is None
    docs = page | {"path": "report/data-docs.html"}
    assert server.get("/get-artifact", params=docs).text == BLANK_PAGE
    assert server.get("/get-artifact", params=page).text != BLANK_PAGE


def test_a_server_that_is_down_or_hangs_fails_nothing_and_shows_no_password(
    released_site, monkeypatch, caplog
):
    site, (closed,) = released_site, free_ports(1)
    first = site.releases[0].version
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ada:hunter2@127.0.0.1:{closed}")
    site.configure(mlflow={"timeout_seconds": 600})
    assert rankloop.open(site.config_file).rollback("odd results").live == first
    assert "MLflow is not up to date" in caplog.text
    assert ("Connection refused" in caplog.text, "hunter2" in caplog.text) == (True, False)

    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "600")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"http://127.0.0.1:{silent.getsockname()[1]}"
        site.configure(mlflow={"tracking_uri": uri, "timeout_seconds": 3})
        assert rankloop.open(site.config_file).stages.gate(march(4)).day == march(4)
    assert "longer than mlflow.timeout_seconds" in caplog.text

    site.configure(mlflow={"tracking_uri": "http://ada:hunter2@127.0.0.1"})
    with pytest.raises(rankloop.UsageError, match="must not hold a password"):
        rankloop.open(site.config_file)
