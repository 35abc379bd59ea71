"""What the DAGs do for logs in several tables, or in Delta, Iceberg or PostgreSQL."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from rankloop_core.config.airflow import WaitSettings
from rankloop_core.errors import UsageError
from rankloop_dags.containers.environment import client_prefixes, container_environment
from rankloop_dags.containers.mounts import input_paths
from rankloop_dags.operators.readiness import day_awaited
from tests.support.site import march

DATABASE = "postgresql://127.0.0.1/shop/shown"

# In a process of its own, since importing Airflow sets it up in a home folder.
IN_A_TASK = """
import json, sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from rankloop_core.config import load_config
from rankloop_core.errors import UsageError
from rankloop_dags.conventions import Loop
from rankloop_dags.credentials import aws_environment, command_environment, masked
from rankloop_dags.operators.sensors import wait_for_logs

loop = Loop(Path(sys.argv[1]), load_config(Path(sys.argv[1])))
run = SimpleNamespace(run_after=datetime.now(UTC), conf={}, logical_date=None)
given = {word: command_environment(loop.settings, word) for word in ("extract", "rollback")}
try:
    aws_environment("lake")
except UsageError as error:
    shown = masked("a hunter2"), str(error)
print(json.dumps([wait_for_logs(loop).awaited({"dag_run": run}), given, *shown]))
"""


def in_a_task(site, **variables):
    variables["AIRFLOW_HOME"] = str(site.folder / "airflow")
    command = [sys.executable, "-c", IN_A_TASK, site.config_file]
    printed = subprocess.check_output(command, env=os.environ | variables)
    return json.loads(printed.splitlines()[-1])


@pytest.mark.slow
def test_orders_that_come_after_the_logs_are_waited_for(site):
    table = {"listing": "sku", "time": "at", "search": "request"}
    tables = {name: {"path": f"{name}.csv", **table} for name in ("clicks", "bookings")}
    site.configure(logs={"path": "shown.csv", **tables}, airflow={"wait": {"quiet_minutes": 0}})
    for name in ("shown", *tables):
        (site.folder / f"{name}.csv").write_text("sku,at,request\n")
    long_ago = (datetime.now(UTC) - timedelta(days=5)).timestamp()
    os.utime(site.folder / "bookings.csv", (long_ago, long_ago))
    assert in_a_task(site)[0].endswith(" began, in logs.bookings")


@pytest.mark.parametrize("warehouse", ["delta"], indirect=True)
def test_only_commits_count_as_writes_and_a_connection_gives_the_password(site, warehouse):
    path = warehouse.write("shown", pa.table({"search": ["s1"]}))
    long_ago = (datetime.now(UTC) - timedelta(days=5)).timestamp()
    os.utime(f"{path}/_delta_log/{0:020}.json", (long_ago, long_ago))
    site.configure(logs={"path": path}, airflow={"database_connection": "shop"})
    connection = "postgres://ada:hunter2@127.0.0.1:5433/shop"
    obstacle, given, shown, lacking = in_a_task(site, AIRFLOW_CONN_SHOP=connection)
    assert obstacle.startswith("No log has been written since")
    login = {"PGHOST": "127.0.0.1", "PGPORT": "5433", "PGUSER": "ada", "PGPASSWORD": "hunter2"}
    assert (given, shown) == ({"extract": login, "rollback": {}}, "a ***")
    assert lacking.startswith('Airflow has no connection "lake"')


def test_a_database_is_waited_for_by_the_clock_and_takes_no_marker(site):
    end, wait = datetime(2026, 3, 5, tzinfo=UTC), WaitSettings()
    assert "until 03:00 UTC" in day_awaited(march(4), end + timedelta(hours=2.9), wait)
    assert day_awaited(march(4), end + timedelta(hours=3), wait) is None
    site.configure(logs={"path": DATABASE}, airflow={"wait": {"marker": "_done/{day}"}})
    with pytest.raises(UsageError, match="marker needs logs in a folder"):
        site.config  # noqa: B018


def test_a_container_gets_the_variables_of_only_those_clients_that_the_config_uses(site):
    worker = {"PGPASSWORD": "a", "PYICEBERG_CATALOG__LAKE__TOKEN": "b", "MLFLOW_TRACKING_URI": "c"}

    def passed_on():
        return set(container_environment(worker, {}, [], client_prefixes(site.config)).values())

    assert passed_on() == {"c"}
    site.configure(logs={"path": DATABASE}, mlflow={"tracking_uri": ""})
    assert (passed_on(), input_paths(site.config)) == ({"a"}, [])
    site.configure(logs={"path": "iceberg://lake/shop.shown"})
    assert passed_on() == {"b"}
