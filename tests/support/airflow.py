"""A real Airflow: through its command line, or running as `rankloop airflow` starts it."""

import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from tests.support.servers import ROOT, eventually, free_ports, running

STARTUP = Path(__file__).with_name("startup")


def quick_start():
    """The variable that makes Airflow's processes start sooner."""
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(STARTUP), os.getenv("PYTHONPATH")]))}


@dataclass(frozen=True)
class DagRun:
    state: str
    tasks: dict[str, str]
    """Each task's state. A mapped task has that of its last instance."""
    tries: dict[str, int]
    output: str

    def having(self, state):
        return {task for task, its in self.tasks.items() if its == state}

    @property
    def last_words(self):
        """What failed tasks logged after Airflow's traceback, unwrapped."""
        return " ".join(re.findall(r"\[error +\] (.*?) +\[rankloop_dags\.failures\]", self.output))


@dataclass(frozen=True)
class Airflow:
    """An Airflow with no setting changed that bears on how it runs a DAG."""

    home: Path

    def environment(self, *config_files, **variables):
        return os.environ | {
            "AIRFLOW_HOME": str(self.home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{self.home / 'airflow.db'}",
            "RANKLOOP_CONFIG": os.pathsep.join(map(str, config_files)),
            **quick_start(),
            "AIRFLOW__DATABASE__CHECK_MIGRATIONS": "false",  # a fixture has just run them
            **variables,
        }

    def migrate(self):
        subprocess.run(
            ["airflow", "db", "migrate"], env=self.environment(), capture_output=True, check=True
        )

    def test(self, config_file, dag_id, *arguments, conf=None, **variables):
        """Runs `airflow dags test`."""
        conf = ["--conf", json.dumps(conf, default=str)] if conf else []
        done = subprocess.run(
            [Path(sys.executable).with_name("airflow"), "dags", "test", dag_id, *arguments, *conf],
            env=self.environment(config_file, **variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        print(done.stdout)
        ((run_id, state),) = self.query(
            "select run_id, state from dag_run where dag_id = ? order by id desc limit 1", dag_id
        )
        rows = self.query(
            "select task_id, state, try_number from task_instance"
            " where dag_id = ? and run_id = ? order by map_index",
            dag_id,
            run_id,
        )
        assert (done.returncode == 0) == (state == "success")
        return DagRun(state, {r[0]: r[1] for r in rows}, {r[0]: r[2] for r in rows}, done.stdout)

    def query(self, sql, *values):
        with closing(sqlite3.connect(self.home / "airflow.db")) as database:
            return database.execute(sql, values).fetchall()

    def announced(self):
        """The versions in the events of the live model's asset."""
        events = self.query("select extra from asset_event order by id")
        return [json.loads(extra)["version"] for (extra,) in events]


@dataclass(frozen=True)
class LocalAirflow:
    url: str
    password: str
    api: httpx.Client
    """The REST API, logged in."""
    process: subprocess.Popen
    passwords: Path

    def call(self, method, path, **body):
        reply = self.api.request(method, path, json=body or None)
        assert reply.is_success, reply.text
        return reply.json()

    def signed_out(self, path, **options):
        return httpx.get(self.url + path, trust_env=False, timeout=60, **options)

    def trigger(self, dag_id, run_id, **conf):
        self.call("PATCH", f"dags/{dag_id}", is_paused=False)
        self.call("POST", f"dags/{dag_id}/dagRuns", dag_run_id=run_id, logical_date=None, conf=conf)

    def clear(self, dag_id, run_id, task_id):
        options = {"include_downstream": True, "only_failed": False, "dry_run": False}
        path = f"dags/{dag_id}/clearTaskInstances"
        self.call("POST", path, dag_run_id=run_id, task_ids=[task_id], **options)

    def tasks(self, dag_id, run_id):
        found = self.call("GET", f"dags/{dag_id}/dagRuns/{run_id}/taskInstances")
        return {task["task_id"]: task["state"] for task in found["task_instances"]}

    def token_of(self, user):
        """Airflow has made up a password for each further user."""
        login = {"username": user, "password": json.loads(self.passwords.read_text())[user]}
        return self.api.post(f"{self.url}/auth/token", json=login).json()["access_token"]

    def await_task(self, dag_id, run_id, task_id, state):
        eventually(lambda: self.tasks(dag_id, run_id)[task_id] == state, seconds=300, pause=0.5)

    def await_run(self, dag_id, run_id):
        def ended():
            state = self.call("GET", f"dags/{dag_id}/dagRuns/{run_id}")["state"]
            return state in ("success", "failed") and state

        return eventually(ended, seconds=300, pause=0.5)

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)


@contextmanager
def local_airflow(folder, *config_files, users="admin:admin", **variables):
    """A viewer among the `users` may read only the DAGs that have their name in them."""
    settings = {
        "CORE__AUTH_MANAGER": "own_dags.OwnDagsAuthManager",
        "CORE__SIMPLE_AUTH_MANAGER_USERS": users,
        # Each task reads its config anew. A parse could meet one that is half written.
        "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
        "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.2",
        "SCHEDULER__SCHEDULER_HEALTH_CHECK_THRESHOLD": "600",  # a busy machine fails no test
    }
    variables |= {f"RANKLOOP_TEST_AIRFLOW__{name}": value for name, value in settings.items()}
    (port,) = free_ports(1)
    log = folder / "rankloop-airflow.log"
    environment = os.environ | quick_start() | variables
    environment["RANKLOOP_CONFIG"] = os.pathsep.join(map(str, config_files))
    with running(["rankloop", "airflow", "--port", str(port)], log, env=environment) as process:
        eventually(lambda: process.poll() or "Password" in log.read_text(), seconds=300)
        shown = re.search(r"ready at (\S+)\n.*\n +Password +(\S+)\n", log.read_text())
        assert shown, log.read_text()
        url, password = shown.groups()
        try:
            # The server closes an idle connection after 5 s, when httpx may just be reusing it.
            options = {"trust_env": False, "timeout": 60, "headers": {"Connection": "close"}}
            with httpx.Client(base_url=f"{url}/api/v2/", **options) as api:
                login = {"username": "admin", "password": password}
                token = api.post(f"{url}/auth/token", json=login).json()["access_token"]
                api.headers["Authorization"] = f"Bearer {token}"
                yield LocalAirflow(url, password, api, process, folder / ".airflow/passwords.json")
        finally:
            process.terminate()  # tasks have process groups of their own
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
