"""What Airflow finds in the dags folder, with daylight saving in its default time zone."""

import json
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest

from rankloop_core.config import load_config
from rankloop_core.config.columns import EVENT_ROLES
from rankloop_core.errors import UsageError
from tests.support.airflow import Airflow
from tests.support.servers import ROOT
from tests.support.site import Site

pytestmark = pytest.mark.slow

KINDS = ("", "_watch", "_rollback", "_resume", "_exclude", "_accept")
ON_GPUS = {
    "spec": {"containers": [{"name": "base", "resources": {"limits": {"nvidia.com/gpu": 2}}}]}
}
SMTP = "airflow.providers.smtp.notifications.smtp.SmtpNotifier"


def described(folder, *config_files, **variables):
    environment = Airflow(folder / "airflow").environment(
        *config_files, AIRFLOW__CORE__DEFAULT_TIMEZONE="Europe/Berlin", **variables
    )
    script, output = Path(__file__).with_name("describe.py"), folder / "found.json"
    subprocess.run([sys.executable, "-P", script, output], env=environment, check=True)
    return json.loads(output.read_text())


@pytest.fixture(scope="module")
def configs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("configs")
    everything = {
        "approval": True,
        "connection": "absent-while-parsing",
        "container": {"image": "rankloop", "docker_url": "tcp://127.0.0.1:1"},
        "train": {"queue": "gpu", "pool": "cards", "executor_config": {"pod_override": ON_GPUS}},
        "notifiers": [{"use": SMTP, "arguments": {"to": "on-call@example.com"}}],
    }
    roles = dict.fromkeys(EVENT_ROLES)
    on_trial = {"logs": {"format": "events", "columns": roles}, "experiment": {"after_gate": True}}
    changes = {
        "misspelt": {"name": "misspelt", "airflow": {"aproval": True}},
        "homes": {},
        "boats": {"name": "boats", "airflow": everything, "signals": {"pricing": {}}} | on_trial,
        "twin": {},
        "mute": {"name": "mute", "airflow": {"notifiers": [{"use": "no_such.Notifier"}]}},
    }
    for name, change in changes.items():
        Site.create(folder / name).configure(**change)
    written = [folder / name / "rankloop.toml" for name in (*changes, "absent")]
    return [*written, ROOT / "examples/experiences/3-query.toml"]


@pytest.fixture(scope="module")
def found(configs, tmp_path_factory):
    return described(tmp_path_factory.mktemp("found"), *configs)


def test_every_dag_keeps_the_conventions(found):
    assert found["errors"] == {}
    assert len(found["dags"]) == 24
    for dag_id, dag in found["dags"].items():
        assert dag["doc"], dag_id
        assert not dag["catchup"], dag_id
        for task_id, task in dag["tasks"].items():
            place = f"{dag_id}.{task_id}"
            assert "If it fails" in task["doc"] or "cannot fail" in task["doc"], place
            assert "clear" in task["doc"].lower(), place
            assert task["retries"] > 0, place
            assert task["has_retry_policy"], place
            assert task["on_failure"][-1] == "explain_failure", place
            assert ("SmtpNotifier" in task["on_failure"]) == ("boats" in dag_id), place
            assert task["sensor_mode"] in (None, "reschedule"), place


def test_parsing_imports_no_stage_library(found):
    heavy = {"tensorflow", "keras", "great_expectations", "duckdb", "rankloop_tasks"}
    assert "rankloop_dags.definitions.daily" in found["modules"]
    assert not heavy & set(found["modules"])


def test_each_sound_config_has_its_own_dags_and_each_broken_one_shows_its_cause(found):
    broken = {i: dag["description"] for i, dag in found["dags"].items() if "_broken_" in i}
    sound = {
        f"rankloop_{name}{kind}" for name in ("homes", "boats", "experiences") for kind in KINDS
    }
    with_events = {"rankloop_boats_experiment", "rankloop_experiences_experiment"}
    assert set(found["dags"]) - set(broken) == sound | with_events
    causes = {dag_id.split("_")[2]: cause for dag_id, cause in broken.items()}
    assert 'Did you mean "approval"?' in causes["misspelt"]
    assert "gives the DAG rankloop_homes, as an earlier config does" in causes["twin"]
    assert "No module named 'no_such'" in causes["mute"]
    assert "There is no config at" in causes["absent"]


def test_a_two_line_file_gives_the_same_stored_dags_on_another_parse(configs, found, tmp_path):
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/ranking.py").write_text(
        "from rankloop_dags.loader import airflow_dags\n"
        f"globals().update(airflow_dags('{configs[1]}', '{configs[2]}'))\n"
    )
    again = described(tmp_path, AIRFLOW__CORE__DAGS_FOLDER=str(tmp_path / "dags"))["dags"]

    def content(dag):
        stored = json.loads(dag["stored"])["dag"]
        return {
            key: value for key, value in stored.items() if "loc" not in key and "folder" not in key
        }

    assert len(again) == 13
    for dag_id, dag in again.items():
        assert content(dag) == content(found["dags"][dag_id])


def test_only_training_gets_the_queue_and_pool_and_only_if_they_are_set(found):
    def placed(dag_id):
        places = {i: (t["queue"], t["pool"]) for i, t in found["dags"][dag_id]["tasks"].items()}
        return {i: place for i, place in places.items() if place != ("default", "default_pool")}

    assert placed("rankloop_homes") == {}
    assert placed("rankloop_boats") == {"train": ("gpu", "cards")}
    stored = json.loads(found["dags"]["rankloop_boats"]["stored"])["dag"]["tasks"]
    [train] = [task["__var"] for task in stored if "nvidia.com/gpu" in str(task)]
    assert (train["task_id"], "k8s.V1Pod" in str(train["executor_config"])) == ("train", True)


def test_only_a_config_with_signals_has_their_tasks(found):
    def having(task):
        return {dag_id for dag_id, dag in found["dags"].items() if task in dag["tasks"]}

    assert having("history") == {"rankloop_experiences"}
    assert (having("price"), having("prices")) == ({"rankloop_boats"}, {"rankloop_boats_watch"})


def test_the_forms_work_without_being_unpaused(found):
    for kind in ("rollback", "resume", "exclude", "accept"):
        assert found["dags"][f"rankloop_homes_{kind}"]["paused_at_first"] is False


def test_each_scheduled_run_covers_one_whole_utc_day_all_year(found):
    days = [date(2026, 1, 1) + timedelta(days=count) for count in range(365)]
    assert found["year"] == [
        [f"{day}T00:00:00+00:00", f"{day + timedelta(days=1)}T00:00:00+00:00", str(day)]
        for day in days
    ]


def test_switching_a_dag_on_starts_no_run_for_a_day_that_ended_before(found):
    assert found["next"] == {
        "at midnight": "2026-03-09",
        "later": "2026-03-10",
        "after a backfill": "2026-03-10",
        "after an outage": "2026-03-09",
    }


@pytest.mark.parametrize(
    ("case", "day"),
    [
        ("no day", "2026-03-09"),
        ("empty form", "2026-03-09"),
        ("asked", "2026-01-02"),
        ("today", "RefusedError: 2026-03-10 had not ended"),
        ("no such day", "UsageError: '2026-02-30' is not a day"),
        ("number", "UsageError: 20260102 is not a day"),
    ],
)
def test_a_manual_run_takes_the_day_asked_for_or_else_yesterday(found, case, day):
    assert found["manual"][case].startswith(day)


@pytest.mark.parametrize("marker", ["_SUCCESS", "{date}", "{day", "/x/{day}", "../{day}"])
def test_a_marker_must_name_one_file_a_day_below_the_logs(site, marker):
    site.configure(airflow={"wait": {"marker": marker}})
    with pytest.raises(UsageError, match=r"airflow\.wait\.marker: must be a name below"):
        load_config(site.config_file)
