"""The daily DAG, run by `airflow dags test` with the real stages."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from rankloop_core.records.failures import read_failures, record_failure
from rankloop_core.records.hosts import HostReport
from rankloop_deploy.registry import rollback
from rankloop_tasks.frozen_run import frozen_run
from rankloop_tasks.run_report import write_report
from rankloop_tasks.stages.build import build
from rankloop_tasks.stages.check import check
from rankloop_tasks.stages.extract import extract
from rankloop_tasks.stages.gate import gate
from rankloop_tasks.stages.train import train
from tests.support.servers import eventually, has_ended
from tests.support.site import march

DAG = "rankloop_homes"
MAPPED = {"read_files", "merge_days", "build_datasets"}
AFTER_ACCEPTED = {"accepted", "push", "announce", "wait_for_hosts"}
DONE = "--mark-success-pattern=extract|build|check|train"
"""By `_judged`. Other tests have a DAG do it all."""


@pytest.fixture
def released_site(released_site):
    released_site.configure(airflow={"workers": 1})
    return released_site


def _judged(site, day):
    extract(site.store, site.config, march(day))
    run = frozen_run(site.store, site.config, march(day))
    for stage in (build, check, train):
        stage(site.store, run)
    return run, gate(site.store, run)


def test_a_run_older_than_the_live_model_stops_after_build(airflow, released_site):
    before = released_site.pointer
    run = airflow.test(released_site.config_file, DAG, conf={"day": march(3)})

    assert run.state == "success"
    assert run.having("success") - MAPPED == {
        *("wait_for_logs", "plan_files", "plan_days", "plan_datasets"),
        *("extract", "build", "needs_model"),
    }
    assert released_site.pointer == before


def test_a_rejected_candidate_is_a_green_run_that_says_so(airflow, released_site):
    """With the day named on the command line, east of UTC, and no rankloop on the PATH."""
    before = rollback(released_site.store, "bad", "test")
    write_report(released_site.store, *_judged(released_site, 4))
    path = [folder for folder in os.get_exec_path() if not Path(folder, "rankloop").exists()]
    variables = {"AIRFLOW__CORE__DEFAULT_TIMEZONE": "Asia/Tokyo", "PATH": os.pathsep.join(path)}
    run = airflow.test(released_site.config_file, DAG, "2026-03-04", DONE, **variables)

    assert run.state == "success"
    assert "rankloop gate --day=2026-03-04" in run.output
    assert run.having("skipped") - MAPPED == AFTER_ACCEPTED | {"held"}
    assert {"rejected", "prune"} <= run.having("success")
    assert released_site.pointer == before
    assert airflow.announced() == []


def test_a_held_candidate_is_a_green_run_that_says_so(airflow, site):
    """With every signal on, none of which has enough to go on either."""
    site.log(1)
    site.run(1)
    numeric = [*site.config.features.numeric, "coview.clicked"]
    site.configure(features={"numeric": numeric}, signals={"pricing": {}})
    site.configure(airflow={"wait": {"marker": "_done/{day:%Y/%m/%d}"}})
    (site.folder / "logs/_done/2026/03").mkdir(parents=True)
    (site.folder / "logs/_done/2026/03/01").touch()
    record_failure(site.store, "wait_for_logs", march(1), "The logs are late.")
    run = airflow.test(site.config_file, DAG, conf={"day": march(1)})

    assert (run.state, read_failures(site.store).stages) == ("success", {})
    assert run.having("skipped") - MAPPED == AFTER_ACCEPTED | {"rejected"}
    assert {"coview", "history", "price", "prune"} <= run.having("success")
    assert "The verdict is hold. The history is too short" in run.output


def test_a_push_killed_after_its_write_is_retried_and_then_waits_for_the_hosts(
    airflow, released_site
):
    site, old = released_site, released_site.pointer.live_version
    site.log(5)
    write_report(site.store, *_judged(site, 5))
    now = datetime.now(UTC)
    report = HostReport(
        host="h1", model=old, error="disk {full}", reported_at=now, expires_at=now + timedelta(1)
    )
    site.store.create("hosts/h1.json", report.to_bytes())
    dies_once = (
        'printf "[gc] "; rankloop "$@" || exit; echo "{}"; '  # and it is not alone on its stream
        'if [ "$1" = push ] && mkdir "$0"; then kill -9 $$; fi'
    )
    site.configure(
        airflow={
            "command": ["sh", "-c", dies_once, str(site.folder / "died")],
            "retry_seconds": 0.1,
            "workers": 2,
            "wait": {"hosts_deadline_minutes": 0.02, "poll_seconds": 0.5},
        }
    )
    run = airflow.test(site.config_file, DAG, DONE, conf={"day": march(5)})

    new = site.pointer.live_version
    assert [move.live.day for move in site.pointer.recent] == [march(3), march(4), march(5)]
    assert (run.tries["push"], airflow.announced()) == (2, [new])
    assert (run.state, run.having("failed")) == ("failed", {"wait_for_hosts"})
    assert f"Nothing was pushed. {new} is already live." in run.output
    assert '"rankloop push" was killed by signal 9' in run.last_words
    assert f"1 of 1 hosts do not serve {new}: h1 has {old} (disk {{full}})" in run.last_words


def test_a_marker_that_never_comes_fails_the_run_at_the_deadline(airflow, site):
    site.log(1)
    extract(site.store, site.config, march(1))
    wait = {"marker": "_done.{day}", "logs_deadline_hours": 0.0003, "poll_seconds": 0.5}
    site.configure(airflow={"wait": wait})
    run = airflow.test(site.config_file, DAG, conf={"day": march(1)})

    assert (run.state, run.having("failed")) == ("failed", {"wait_for_logs"})
    assert run.having("success") == set()
    assert run.tries["wait_for_logs"] == 1
    assert run.last_words.startswith("The logs are late. There is no marker")
    assert "logs/_done.2026-03-01" in run.last_words
    failure = read_failures(site.store).stages["wait_for_logs"]
    assert (failure.day, failure.cause[:17]) == (march(1), "The logs are late")


def test_a_task_that_is_stopped_takes_its_command_and_that_ones_children_with_it(airflow, site):
    pids = site.folder / "pids"
    hangs = ["sh", "-c", 'sleep 600 & echo $$ $! > "$0"; wait', str(pids)]
    site.configure(airflow={"command": hangs, "retries": 0, "timeout_hours": 0.0005})
    run = airflow.test(site.config_file, f"{DAG}_resume", conf={"reason": "fixed"})

    assert run.last_words.startswith("The task ran for longer than airflow.timeout_hours")
    shell, child = map(int, pids.read_text().split())
    eventually(lambda: has_ended(shell) and has_ended(child))
