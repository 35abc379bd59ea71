"""The alert rules and the dashboard, in a real Prometheus that scrapes real hosts."""

import json
import os
import shutil
import signal
import time
from contextlib import ExitStack, contextmanager

import httpx
import pyarrow.csv
import pytest
import yaml

from rankloop_core.store import layout
from rankloop_deploy import registry
from tests.support.host import host_of
from tests.support.kubernetes import tool
from tests.support.servers import ROOT, eventually, free_ports, running

pytestmark = pytest.mark.slow

FILES = ROOT / "deploy/chart/files"
RULES = yaml.safe_load((FILES / "alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((FILES / "dashboard.json").read_text())["panels"]
TOKEN = "secret"


def reaches_the_team(alert):
    return alert["metric"].get("namespace") == "search"


class Prometheus:
    def __init__(self, http):
        self.http, self.sounded = http, set()

    def get(self, path, **parameters):
        return self.http.get(path, params=parameters).raise_for_status().json()["data"]

    def query(self, query, in_seconds=0):
        return self.get("query", query=query, time=time.time() + in_seconds)["result"]

    def holding(self, in_seconds=0):
        """The alerts whose condition holds. Each would fire after some minutes of that."""
        found = {rule["alert"]: self.query(rule["expr"], in_seconds) for rule in RULES}
        return {name for name, alerts in found.items() if any(map(reaches_the_team, alerts))}

    def await_alerts(self, *names, doing=lambda: None, in_seconds=0):
        wanted = {f"Rankloop{name}" for name in names}

        def have_come():
            doing()
            return wanted <= self.holding(in_seconds)

        eventually(have_come, pause=0.3)
        self.sounded |= wanted


@contextmanager
def prometheus_of(folder, ports):
    job = {
        "job_name": "homes",
        "authorization": {"credentials": TOKEN},
        "static_configs": [
            {"targets": [f"127.0.0.1:{port}" for port in ports], "labels": {"namespace": "search"}}
        ],
    }
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(FILES / "alerts.yml")],
        "scrape_configs": [job],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    address = f"127.0.0.1:{free_ports(1)[0]}"
    command = [tool("prometheus"), f"--web.listen-address={address}"]
    with (
        running(command, folder / "prometheus.log", cwd=folder),
        httpx.Client(base_url=f"http://{address}/api/v1/", trust_env=False, timeout=30) as http,
    ):
        yield Prometheus(http)


@contextmanager
def scraped_host(site, port, **variables):
    site.configure(serve={"ship_seconds": 0.5})
    options = (f"--port={port}", f"--spool={site.folder / 'spool'}")
    quick = {"RANKLOOP_TOKEN": TOKEN, "JDK_JAVA_OPTIONS": "-XX:TieredStopAtLevel=1"}
    with host_of(site, *options, env=os.environ | quick | variables) as host:
        host.http.headers["Authorization"] = f"Bearer {TOKEN}"
        yield host


@contextmanager
def stopped(host):
    host.process.send_signal(signal.SIGSTOP)
    yield
    host.process.send_signal(signal.SIGCONT)


def rank(host, values, times=1):
    search = {"guest": "g1", "candidates": [{"listing": "a", "values": values}]}
    for _ in range(times):
        host.http.post("/rank", json=search).raise_for_status()


def slowly():
    yield b'{"rows": '
    time.sleep(0.6)
    yield b"[]}"


def test_no_alert_holds_for_a_host_that_is_well_and_each_does_for_its_fault(
    released_site, site, tmp_path
):
    logged = pyarrow.csv.read_csv(released_site.folder / "logs/2026-03-04.csv")
    [row] = logged.select(released_site.config.features.names).drop_null()[:1].to_pylist()
    wrong = {name: value for name, value in row.items() if name != "rating"} | {"city": "Atlantis"}
    first, second, no_redis = free_ports(3)
    with ExitStack() as stack:
        prometheus = stack.enter_context(prometheus_of(tmp_path, [first, second]))
        host = stack.enter_context(scraped_host(released_site, first))
        host.await_model(released_site.pointer.live_version)
        traffic = "rate(rankloop_pages_total[1m]) > 0"
        eventually(lambda: rank(host, row) or prometheus.query(traffic), pause=0.5)
        assert prometheus.holding() <= {"RankloopSlow"}  # which a busy machine may be

        prometheus.await_alerts("Slow", doing=lambda: host.http.post("/score", content=slowly()))
        prometheus.await_alerts(
            "UnknownValues", "FeatureAbsent", doing=lambda: rank(host, wrong, 50)
        )

        site.configure(features={"numeric": ["price", "affinity.city"], "static": []})
        redis = f"redis://127.0.0.1:{no_redis}"
        (site.folder / "spool").write_text("A file, where the host needs a folder")
        with scraped_host(site, second, RANKLOOP_REDIS=redis) as without_a_model:
            prometheus.await_alerts(
                *("HostsDisagree", "HistoryFails", "EventsLost", "RequestsFail"),
                doing=lambda: (
                    rank(without_a_model, row, 10),
                    without_a_model.http.post("/score", json={"rows": []}),
                ),
            )
        prometheus.await_alerts("HostDown")

        with stopped(host):
            before = registry.rollback(released_site.store, "To a model that is then lost", "test")
            released_site.store.delete(layout.MODEL(version=before.live_version))
        prometheus.await_alerts("LoadFails")

        shutil.move(released_site.config.store, tmp_path / "unmounted")
        prometheus.await_alerts("EventsNotShipped", doing=lambda: rank(host, row))
        prometheus.await_alerts("PointerUnread", in_seconds=115)

        for query in (target["expr"] for panel in PANELS for target in panel["targets"]):
            assert prometheus.query(
                query.replace("$job", "homes").replace("$__rate_interval", "5m")
            ), query
        assert "RankloopNoHosts" not in prometheus.holding()
        host.process.kill()
        prometheus.await_alerts("NoHosts")

        assert prometheus.sounded == {rule["alert"] for rule in RULES}
        assert "error expanding template" not in json.dumps(prometheus.get("alerts"))
