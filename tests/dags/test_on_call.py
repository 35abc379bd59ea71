"""`rankloop airflow`, used as on-call would: in a real browser, with a real scheduler and host.

The tests share one Airflow and follow one incident, so they run in order. The last one stops it.
"""

import json
import os
import re
import signal
import socket
import stat
import tomllib
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect

import rankloop
from rankloop_core.records.decisions import Acceptances, Exclusions
from rankloop_core.store import open_store
from tests.support.airflow import local_airflow
from tests.support.host import host_of
from tests.support.overviews import host as host_report
from tests.support.servers import ROOT, eventually, free_ports, has_ended, listeners, smtp_server
from tests.support.site import Site, march
from tests.tasks.test_check import dearer_in

pytestmark = pytest.mark.slow

DAG = "rankloop_homes"


@pytest.fixture(scope="module")
def homes(two_releases, tmp_path_factory):
    """It has the manual's notifier."""
    site = two_releases.copy(tmp_path_factory.mktemp("homes") / "site")
    rankloop.open(site.config_file).stages.gate(march(4))  # for its report
    manual = (ROOT / "docs/airflow.md").read_text()
    site.configure(**tomllib.loads(re.search(r"\[\[airflow.notifiers\]\][^`]*", manual)[0]))
    settings = {"scheduled": False, "workers": 1, "approval": True, "wait": {"poll_seconds": 1}}
    site.configure(airflow=settings | {"watch": {"max_age_days": 100_000}})
    return site


@pytest.fixture(scope="module")
def boats(tmp_path_factory):
    """Its store is on S3, behind a connection, and is empty at first."""
    return Site.create(tmp_path_factory.mktemp("boats") / "site")


@pytest.fixture(scope="module")
def smtp():
    with smtp_server() as server:
        yield server


@pytest.fixture(scope="module")
def local(homes, boats, s3_endpoint, smtp):
    """Besides its admin it has grace, and a user "boats" who may only read that config's DAGs.

    A third config is broken.
    """
    settings = {"connection": "lake", "wait": {"marker": "_done.{day}", "poll_seconds": 600}}
    boats.configure(name="boats", store="s3://tests/boats", airflow=settings | {"retries": 0})
    lake = {
        "conn_type": "aws",
        "login": os.environ["AWS_ACCESS_KEY_ID"],
        "password": os.environ["AWS_SECRET_ACCESS_KEY"],
        "extra": {"endpoint_url": s3_endpoint},
    }
    plain = {"disable_ssl": True, "disable_tls": True, "from_email": "airflow@example.com"}
    mail = {"conn_type": "smtp", "host": "127.0.0.1", "port": smtp[0], "extra": plain}
    variables = {
        "AIRFLOW_CONN_LAKE": json.dumps(lake),
        "AIRFLOW_CONN_SMTP_DEFAULT": json.dumps(mail),
        "AIRFLOW__API__HOST": "meant-for-another-airflow",
        "AWS_SECRET_ACCESS_KEY": "wrong",
    }
    (broken := homes.folder / "cars.toml").write_text("name = ")
    (dags := homes.folder / ".airflow/dags").mkdir(parents=True)
    loading = f"from rankloop_dags.loader import *\nglobals().update(airflow_dags({str(broken)!r}))"
    (dags / "cars.py").write_text(loading)
    configs, users = (homes.config_file, boats.config_file), "admin:admin,grace:user,boats:viewer"
    with local_airflow(homes.folder, *configs, users=users, **variables) as local:
        yield local


@pytest.fixture
def browse(local, browser):
    """Gives a new browser's page, signed in as this user or as nobody."""

    def browse(user=None):
        context = browser.new_context(base_url=local.url, viewport={"width": 1500, "height": 1000})
        context.set_default_timeout(120_000)
        if user:
            context.add_cookies(
                [{"name": "_token", "value": local.token_of(user), "url": local.url}]
            )
        return context.new_page()

    expect.set_options(timeout=120_000)
    yield browse
    for context in browser.contexts:
        context.close()


def trigger(page, dag_id, reason):
    """Through Airflow's own form."""
    page.goto(f"/dags/{dag_id}")
    page.get_by_role("button", name="Trigger").first.click()
    form = page.get_by_role("dialog")
    form.locator("[name=element_reason]").fill(reason)
    with page.expect_response(lambda reply: reply.request.method == "POST") as triggered:
        form.get_by_role("button", name="Trigger").click()
    run_id = triggered.value.json()["dag_run_id"]
    page.goto("about:blank")  # its polling would slow the run down
    return run_id


def submit(page, **fields):
    """Sends the plugin's form that is open, and returns what it says in the end."""
    for name, value in fields.items():
        page.locator(f"[name={name}]").fill(value)
    with page.expect_response(lambda reply: reply.request.method == "POST"):
        page.get_by_role("button").click()
    expect(page.get_by_role("button")).to_be_enabled()
    return page.get_by_role("status").inner_text()


def status_of(page, name):
    page.goto("/rankloop/")
    return page.locator(f"section#{name}")


def test_it_listens_on_loopback_only_and_has_only_our_dags_and_a_private_password(local, homes):
    assert {f"http://{ip}:{port}" for ip, port in listeners(local.processes())} == {local.url}
    assert local.url.startswith("http://127.0.0.1:")
    eventually(lambda: len(local.call("GET", "dags")["dags"]) == 13)
    file = homes.folder / ".airflow/passwords.json"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert local.password in file.read_text()


def test_a_broken_config_fails_at_once_with_its_cause(local, homes):
    (dag,) = local.call("GET", "dags?tags=rankloop-broken")["dags"]
    runs = f"dags/{dag['dag_id']}/dagRuns"
    run = eventually(lambda: local.call("GET", runs)["dag_runs"][0], pause=0.5)
    assert local.await_run(dag["dag_id"], run["dag_run_id"]) == "failed"
    log, *_ = homes.folder.glob(".airflow/logs/*/*/task_id=read_config/attempt=1.log")
    eventually(lambda: re.search(r"cars\.toml.*rankloop_dags\.failures", log.read_text()))
    assert list(log.parent.iterdir()) == [log]


def test_the_status_page_is_refused_without_a_login(local):
    for cookies in ({}, {"_token": "made-up"}):
        reply = local.signed_out("/rankloop/", cookies=cookies)
        assert reply.status_code in (401, 403)
        assert "homes" not in reply.text


def test_a_taken_port_or_folder_is_refused(local, homes):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = homes.command("airflow", "--port", taken.getsockname()[1], status=2)
    assert "Name another with --port" in refused.stderr
    refused = homes.command("airflow", "--port", *free_ports(1), status=2)
    assert "An Airflow already runs in" in refused.stderr


def test_a_link_leads_through_the_login_to_its_page(local, homes, browse):
    page, report = browse(), homes.store.entries("reports/2026-03-04/")[-1].key
    page.goto(f"/rankloop/homes/{report}?from=a+mail")
    # The browser's first request after the login may still lack the cookie.
    first = local.signed_out(httpx.URL(page.url).params["next"])
    assert first.headers["location"] == f"/rankloop/homes/{report}?from=a+mail"
    page.locator("[name=username]").fill("admin")
    page.locator("[name=password]").fill(local.password)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("2026-03-04")

    page.goto("/rankloop")
    expect(page.get_by_role("heading", name="homes: All is well")).to_be_visible()
    expect(page.locator("section").first).to_contain_text(
        re.compile("boats: Not well.*is paused.*cannot be read.*s3://tests/boats", re.DOTALL)
    )
    expect(page.locator("section[id^=rankloop_broken_]")).to_contain_text(
        re.compile(r"Not well.*A config cannot be used.*cars\.toml", re.DOTALL)
    )
    expect(page.locator("body")).not_to_contain_text("No model is live")

    page.context.add_cookies([{"name": "_token", "value": "outdated", "url": local.url}])
    page.goto("/rankloop/")
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()


def test_a_user_who_may_read_only_some_dags_sees_only_those_and_changes_nothing(homes, browse):
    page, report = browse("boats"), homes.store.entries("reports/")[0].key
    page.goto("/rankloop/")
    expect(page.locator("section")).to_have_id("boats")
    assert "homes" not in page.content()
    for path in (f"homes/{report}", f"boats/{report}", "homes/forms/rollback"):
        assert page.goto(f"/rankloop/{path}").status == 404
    page.goto("/rankloop/boats/forms/resume")
    assert submit(page, reason="mine") == "You may not trigger or read this form's DAG."


def test_bad_logs_show_on_the_page_and_in_a_mail_until_they_are_fixed(local, homes, smtp, browse):
    page = browse("admin")
    homes.log(5).write_text("<html>Gateway timeout</html>\n")
    local.trigger(DAG, "night", day="2026-03-05")
    assert local.await_run(DAG, "night") == "failed"
    # A task's last words are logged after Airflow has marked it as failed.
    (written,) = homes.folder.glob(".airflow/logs/*/run_id=night/task_id=extract/*.log")
    eventually(lambda: re.search(r"Then clear.*rankloop_dags\.failures", written.read_text()))

    (mail,) = smtp[1]
    assert (mail["To"], mail["Subject"]) == ("on-call@example.com", f"{DAG}: extract failed")
    assert "2026-03-05.csv has no header" in mail.get_body().get_content()
    expect(status_of(page, "homes").locator(".alarm")).to_contain_text(
        re.compile('The run of 2026-03-05 failed at "extract".*has no header', re.DOTALL)
    )

    page.goto(f"/dags/{DAG}/runs/night?task_state=failed")
    page.get_by_role("table").get_by_role("link", name="extract").click()
    log = page.get_by_test_id("virtualized-list")
    expect(log).to_contain_text("2026-03-05.csv has no header")
    expect(log).to_have_text(re.compile(r'Then clear "extract"\.\s*$'), use_inner_text=True)

    homes.log(5, dearer_in("Cape Town"))
    page.get_by_role("button", name="to clear").click()
    page.get_by_role("dialog").get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_a_failed_check_links_to_its_form_which_refuses_a_slip(local, homes, smtp, browse):
    page = browse("grace")
    local.await_task(DAG, "night", "train", "upstream_failed")
    local.await_task(DAG, "night", "check", "failed")
    assert local.call("GET", f"dags/{DAG}/dagRuns/night/taskInstances/check")["try_number"] == 1
    form = "/forms/accept?feature=price&market=Cape+Town&since=2026-03-05"
    mail = eventually(lambda: smtp[1][1]).get_body().get_content()
    assert f"{local.url}/rankloop/homes{form}" in mail.replace("&amp;", "&")

    page.goto(f"/dags/{DAG}/runs/night/tasks/check")
    expect(page.locator(f"a[href$='{form}']").first).to_be_attached()
    alarm = status_of(page, "homes").locator(".alarm")
    expect(alarm).to_contain_text('failed at "check"')
    alarm.get_by_role("link", name="Accept price, in Cape Town, since 2026-03-05").click()
    refusal = submit(page, reason="a festival", market="Capetown")
    assert refusal.startswith('The logs have no market "Capetown". Did you mean "Cape Town"?')
    result = submit(page, market="Cape Town")
    assert "is accepted. grace decided so" in result
    assert 'Clear "check"' in result

    (accepted,) = Acceptances.read(homes.store).in_force
    assert accepted.subject == ("price", "Cape Town", march(5))
    expect(status_of(page, "homes").locator(".decisions tbody tr")).to_have_text(
        re.compile("price in market Cape Town.*grace.*a festival", re.DOTALL)
    )
    local.clear(DAG, "night", "check")


def test_an_approved_model_goes_live_and_two_responders_roll_it_back_once(local, homes, browse):
    page, other, old = browse("admin"), browse("grace"), homes.pointer.live_version
    local.await_task(DAG, "night", "approve", "awaiting_input")
    # Airflow drops an answer that comes before its scheduler has heard of the pause.
    scheduler_log = homes.folder / ".airflow/scheduler.log"
    heard = "Received executor event .*task_id='approve'"
    eventually(lambda: re.search(heard, scheduler_log.read_text()))
    expect(status_of(page, "homes").locator(".alarm")).to_contain_text("nothing was pushed")

    page.goto(f"/dags/{DAG}/runs/night/tasks/gate/details")
    report = page.get_by_role("link", name="Report").get_attribute("href")
    assert local.signed_out(report).status_code == 401
    assert page.goto(report).ok

    with host_of(homes) as host:
        host.await_model(old)
        page.goto(f"/dags/{DAG}/runs/night/tasks/approve/required_actions")
        with page.expect_response(lambda reply: reply.request.method == "PATCH"):
            page.get_by_role("button", name="Push ").click()
        page.goto("about:blank")
        assert local.await_run(DAG, "night") == "success"
        assert (homes.pointer.live.day, homes.pointer.recent[-1].by) == (march(5), "admin")
        new = homes.pointer.live_version
        assert host.model == new
        expect(status_of(other, "homes").get_by_role("heading").first).to_have_text(
            "homes: All is well"
        )
        other.locator("#homes").get_by_role("link", name="Roll back").click()
        expect(other.locator("[name=from]")).to_have_value(new)

        reason = "--to=x <b>slow</b> {{ 7 * 7 }} $(id)"
        run_id = trigger(page, f"{DAG}_rollback", reason)
        assert local.await_run(f"{DAG}_rollback", run_id) == "success"
        rolled_back = homes.pointer
        assert (rolled_back.paused.by, rolled_back.paused.reason) == ("admin", reason)
        assert host.model == rolled_back.live_version == old
        (log,) = homes.folder.glob(f".airflow/logs/*/run_id={run_id}/task_id=rollback/*.log")
        assert "Once the cause is fixed, resume." in log.read_text()

        told = submit(other, reason="bookings are down", version=f"{old} ")
        assert "there has been a rollback already" in told
        assert f"admin rolled back to model {old}: {reason}" in told
        assert homes.pointer == rolled_back

        page.add_init_script("localStorage.setItem('theme', 'dark')")  # as Airflow's menu does
        page.goto("/")
        page.get_by_role("button", name="Browse").click()
        page.get_by_role("menuitem", name="rankloop").click()
        section = page.frame_locator("iframe").locator("#homes")
        for text in (old, "1 of 1", "Promotion is paused", reason, f"{new} rolled back"):
            expect(section).to_contain_text(text)
        expect(section).to_have_css("color-scheme", "dark")
        expect(section.locator("svg circle")).to_have_count(3)
        page.goto("about:blank")

    local.clear(f"{DAG}_rollback", run_id, "rollback")
    assert local.await_run(f"{DAG}_rollback", run_id) == "success"
    assert homes.pointer == rolled_back


def test_a_host_that_was_killed_shows_as_lost_and_a_pause_ends_from_the_page(homes, browse):
    (entry,) = homes.store.entries("hosts/")
    expired = host_report("pod-1", "aa", at=datetime.now(UTC) - timedelta(minutes=4))
    homes.store.swap(entry.key, expired.to_bytes(), homes.store.read(entry.key).tag)
    page = browse("grace")
    section = status_of(page, "homes")
    expect(section.locator(".alarm").first).to_contain_text("No host reports. 1 host lost: pod-1")

    section.get_by_role("link", name="Resume").click()
    assert "Say why, in up to 1,000 characters" in submit(page, reason="   ")
    assert "grace resumed promotion: fixed." in submit(page, reason="fixed")
    assert homes.pointer.paused is None

    status_of(page, "homes").get_by_role("link", name="Exclude a day").click()
    assert "Did you mean 2026-03-02?" in submit(page, reason="an outage", day="2062-03-02")
    assert Exclusions.read(homes.store).entries == ()


def test_a_backfill_only_repairs_data(local, boats, s3_endpoint, monkeypatch):
    boats.log(1).with_name("_done.2026-03-01").touch()
    local.call("PATCH", "dags/rankloop_boats", is_paused=False)
    day = "2026-03-01T00:00:00Z"
    local.call("POST", "backfills", dag_id="rankloop_boats", from_date=day, to_date=day)
    (run,) = local.call("GET", "dags/rankloop_boats/dagRuns?run_type=backfill")["dag_runs"]

    assert local.await_run("rankloop_boats", run["dag_run_id"]) == "success"
    tasks = local.tasks("rankloop_boats", run["dag_run_id"])
    scheduled = local.call("GET", "dags/rankloop_boats/dagRuns?run_type=scheduled")["dag_runs"]
    for due in scheduled:  # none, unless it is just past midnight
        assert datetime.fromisoformat(due["queued_at"]).hour == 0
    assert (tasks["build"], tasks["check"], tasks["push"]) == ("success", "skipped", "skipped")
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    assert open_store(boats.config.store).entries("impressions/day=2026-03-01/")


def test_the_page_and_a_reports_links_work_on_s3(homes, boats, browse, s3_endpoint, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    for folder in ("registry/", "reports/", "runs/2026-03-04/"):
        for entry in homes.store.entries(folder):
            boats.store.create(entry.key, homes.store.read(entry.key).data)
    page = browse("boats")
    section = status_of(page, "boats")
    expect(section.locator(".moves")).to_contain_text("pruned")  # no model was copied
    section.locator(".verdicts").get_by_role("link", name="2026-03-04").click()
    page.get_by_role("link", name="Data Docs").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Data Docs of 2026-03-04")


def test_a_task_that_is_killed_without_a_word_is_the_first_fault_on_the_page(local, boats, browse):
    boats.configure(airflow={"command": ["sh", "-c", "kill -9 $PPID"]})
    local.trigger("rankloop_boats", "killed", day="2026-03-01")
    assert local.await_run("rankloop_boats", "killed") == "failed"
    alarm = status_of(browse("boats"), "boats").locator(".alarm").first
    expect(alarm).to_contain_text('The last run of rankloop_boats failed at "plan_files"')
    expect(alarm.get_by_role("link")).to_have_js_property(
        "href", f"{local.url}/dags/rankloop_boats/runs/killed?task_state=failed"
    )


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
