"""`rankloop airflow`, used as on-call would: in a real browser, with a real scheduler and host.

The tests share one Airflow, and the last one stops it.
"""

import json
import os
import re
import signal
import socket
import stat

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from rankloop_core.records.decisions import Acceptances
from rankloop_core.store import open_store
from tests.support.airflow import local_airflow
from tests.support.host import host_of
from tests.support.servers import eventually, free_ports, has_ended, listeners, program
from tests.support.site import Site, march

pytestmark = pytest.mark.slow

DAG = "rankloop_homes"


@pytest.fixture(scope="module")
def homes(two_releases, tmp_path_factory):
    site = two_releases.copy(tmp_path_factory.mktemp("homes") / "site")
    settings = {"scheduled": False, "workers": 1, "approval": True, "wait": {"poll_seconds": 1}}
    site.configure(airflow=settings)
    return site


@pytest.fixture(scope="module")
def boats(tmp_path_factory):
    """Its store is on S3, behind a connection, and has no live model."""
    return Site.create(tmp_path_factory.mktemp("boats") / "site")


@pytest.fixture(scope="module")
def local(homes, boats, s3_endpoint):
    # Without its marker, the run that unpausing schedules waits, and so disturbs no test.
    settings = {"connection": "lake", "wait": {"marker": "_done.{day}", "poll_seconds": 600}}
    boats.configure(name="boats", store="s3://tests/boats", airflow=settings)
    connection = {
        "conn_type": "aws",
        "login": os.environ["AWS_ACCESS_KEY_ID"],
        "password": os.environ["AWS_SECRET_ACCESS_KEY"],
        "extra": {"endpoint_url": s3_endpoint},
    }
    variables = {
        "AIRFLOW_CONN_LAKE": json.dumps(connection),
        "AIRFLOW__API__HOST": "meant-for-another-airflow",
        "AWS_SECRET_ACCESS_KEY": "wrong",
    }
    with local_airflow(homes.folder, homes.config_file, boats.config_file, **variables) as local:
        yield local


@pytest.fixture
def page(local):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(base_url=local.url, viewport={"width": 1500, "height": 1000})
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        yield page
        browser.close()


def submit(page, dag_id, reason, **fields):
    page.goto(f"/dags/{dag_id}")
    page.get_by_role("button", name="Trigger").first.click()
    form = page.get_by_role("dialog")
    for name, value in {"reason": reason, **fields}.items():
        form.locator(f"[name=element_{name}]").fill(value)
    with page.expect_response(lambda reply: reply.request.method == "POST") as triggered:
        form.get_by_role("button", name="Trigger").click()
    return triggered.value.json()["dag_run_id"]


def test_it_listens_on_loopback_only_and_has_only_our_dags_and_a_private_password(local, homes):
    assert {f"http://{ip}:{port}" for ip, port in listeners(local.processes())} == {local.url}
    assert local.url.startswith("http://127.0.0.1:")
    assert len(local.call("GET", "dags")["dags"]) == 12
    file = homes.folder / ".airflow/passwords.json"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert local.password in file.read_text()


def test_the_status_page_is_refused_without_a_login(local):
    for cookies in ({}, {"_token": "made-up"}):
        reply = httpx.get(f"{local.url}/rankloop/", cookies=cookies, trust_env=False)
        assert reply.status_code in (401, 403)
        assert "homes" not in reply.text


def test_a_taken_port_or_folder_is_refused(local, homes):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = homes.command("airflow", "--port", taken.getsockname()[1], status=2)
    assert "Name another with --port" in refused.stderr
    refused = homes.command("airflow", "--port", *free_ports(1), status=2)
    assert "An Airflow already runs in" in refused.stderr


def test_on_call_fixes_bad_logs_approves_rolls_back_and_resumes(local, homes, page):
    old = homes.pointer.live_version
    homes.log(5).write_text("<html>Gateway timeout</html>\n")
    local.trigger(DAG, "night", day="2026-03-05")

    page.goto("/")
    page.locator("[name=username]").fill("admin")
    page.locator("[name=password]").fill(local.password)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("link", name="Dags", exact=True).first).to_be_visible()
    assert local.await_run(DAG, "night") == "failed"
    # A task's last words are logged after Airflow has marked it as failed.
    (written,) = homes.folder.glob(".airflow/logs/*/run_id=night/task_id=extract/*.log")
    eventually(lambda: re.search(r"Then clear.*rankloop_dags\.failures", written.read_text()))

    page.goto(f"/dags/{DAG}/runs/night?task_state=failed")
    page.get_by_role("table").get_by_role("link", name="extract").click()
    log = page.get_by_test_id("virtualized-list")
    expect(log).to_contain_text("2026-03-05.csv has no header")
    assert log.inner_text().strip().endswith('Then clear "extract".')

    homes.log(5)
    page.get_by_role("button", name="to clear").click()
    page.get_by_role("dialog").get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.goto("about:blank")  # its polling would slow the run down
    local.await_task(DAG, "night", "approve", "awaiting_input")
    # Airflow drops an answer that comes before its scheduler has heard of the pause.
    scheduler_log = homes.folder / ".airflow/scheduler.log"
    heard = "Received executor event .*task_id='approve'"
    eventually(lambda: re.search(heard, scheduler_log.read_text()))
    assert homes.pointer.live_version == old

    page.goto(f"/dags/{DAG}/runs/night/tasks/gate/details")
    report = page.get_by_role("link", name="Report").get_attribute("href")
    assert httpx.get(local.url + report, trust_env=False).status_code in (401, 403)
    assert page.goto(report.replace("/homes/", "/boats/")).status == 404
    page.goto(report)
    expect(page.get_by_role("heading", level=1)).to_have_text(
        "The run of 2026-03-05: the gate says promote"
    )
    page.get_by_role("link", name="Data Docs").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Data Docs of 2026-03-05")

    with host_of(homes) as host:
        host.await_model(old)
        page.goto(f"/dags/{DAG}/runs/night/tasks/approve/required_actions")
        page.get_by_role("button", name="Push ").click()
        assert local.await_run(DAG, "night") == "success"
        assert (homes.pointer.live.day, homes.pointer.history[-1].by) == (march(5), "admin")
        assert host.model == homes.pointer.live_version

        reason = "--to=x <b>slow</b> {{ 7 * 7 }} $(id)"
        run_id = submit(page, f"{DAG}_rollback", reason)
        assert local.await_run(f"{DAG}_rollback", run_id) == "success"
        rolled_back = homes.pointer
        assert (rolled_back.paused.by, rolled_back.paused.reason) == ("admin", reason)
        assert host.model == rolled_back.live_version == old

        page.get_by_role("button", name="Browse").click()
        page.get_by_role("menuitem", name="rankloop").click()
        sections = page.frame_locator("iframe").locator("section")
        expect(sections.first).to_contain_text("No model is live, so")  # read from S3
        for text in (old, "1 of 1", "Promotion is paused", reason):
            expect(sections.last).to_contain_text(text)
        expect(sections.last.locator("svg circle")).to_have_count(3)

    local.clear(f"{DAG}_rollback", run_id, "rollback")
    assert local.await_run(f"{DAG}_rollback", run_id) == "success"
    assert homes.pointer == rolled_back

    assert local.await_run(f"{DAG}_resume", submit(page, f"{DAG}_resume", "fixed")) == "success"
    assert homes.pointer.paused is None

    change = {"feature": "price", "market": "Cape Town", "since": "2026-03-05"}
    run_id = submit(page, f"{DAG}_accept", "a festival", **change)
    assert local.await_run(f"{DAG}_accept", run_id) == "success"
    (accepted,) = Acceptances.read(homes.store).in_force
    assert (accepted.subject, accepted.by) == (("price", "Cape Town", march(5)), "admin")


def test_a_backfill_only_repairs_data(local, boats, s3_endpoint, monkeypatch):
    boats.log(1).with_name("_done.2026-03-01").touch()
    local.call("PATCH", "dags/rankloop_boats", is_paused=False)
    day = "2026-03-01T00:00:00Z"
    local.call("POST", "backfills", dag_id="rankloop_boats", from_date=day, to_date=day)
    (run,) = local.call("GET", "dags/rankloop_boats/dagRuns?run_type=backfill")["dag_runs"]

    assert local.await_run("rankloop_boats", run["dag_run_id"]) == "success"
    tasks = local.tasks("rankloop_boats", run["dag_run_id"])
    assert (tasks["build"], tasks["check"], tasks["push"]) == ("success", "skipped", "skipped")
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    assert open_store(boats.config.store).entries("impressions/day=2026-03-01/")


def test_a_connections_keys_reach_no_log_even_if_a_command_prints_them(local, homes, boats):
    boats.configure(airflow={"command": ["sh", "-c", "env | grep AWS_ >&2; exit 3"]})
    local.trigger("rankloop_boats_exclude", "talks", day="2026-03-01", reason="talks")
    assert local.await_run("rankloop_boats_exclude", "talks") == "failed"

    logs = "".join(file.read_text() for file in (homes.folder / ".airflow").rglob("*.log"))
    assert "AWS_SECRET_ACCESS_KEY=***" in logs
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        assert logs.count(os.environ[name]) == 0


def test_a_task_that_gets_a_workers_ctrl_c_takes_its_command_with_it(local, boats):
    pids = boats.folder / "pids"
    until_read = "yes '' | head -n 100000 >&2"  # more than a pipe holds
    interrupts = f'sleep 600 & echo $$ $! > "$0"; {until_read}; kill -INT $PPID; wait'
    boats.configure(airflow={"command": ["sh", "-c", interrupts, str(pids)]})
    local.trigger("rankloop_boats_rollback", "interrupted", reason="interrupted")
    shell, child = map(int, eventually(lambda: pids.read_text().split(), seconds=300))
    eventually(lambda: has_ended(shell) and has_ended(child))


def test_ctrl_c_stops_everything_even_a_running_task(local, boats):
    started = boats.folder / "started"
    boats.configure(airflow={"command": ["sh", "-c", 'touch "$0"; sleep 600', str(started)]})
    local.trigger("rankloop_boats_resume", "hangs", reason="hangs")
    eventually(started.exists, seconds=300)
    processes = local.processes()

    os.killpg(local.process.pid, signal.SIGINT)
    assert local.process.wait(60) == 0
    assert [process for process in processes if process.is_running()] == []
