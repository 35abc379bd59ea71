"""The Java host against a registry that Python wrote. Its own behaviour is tested in scorer/."""

import csv
import io
import signal
import threading
from datetime import UTC, datetime, timedelta

import pyarrow.csv
import pytest

from rankloop_core.records.hosts import read_fleet
from rankloop_core.store import layout, open_store
from rankloop_deploy import registry
from tests.support.host import host_of
from tests.support.servers import eventually


def one_search(site):
    table = pyarrow.csv.read_csv(site.folder / "logs/2026-03-04.csv")
    return table.drop_columns("shown_at").slice(0, 24).to_pylist()


def reports(site):
    return list(read_fleet(site.store, datetime.now(UTC)).reporting)


def test_a_host_scores_raw_values_as_the_gate_did_and_names_a_bad_field(released_site):
    rows = one_search(released_site)
    scored = csv.DictReader(
        io.StringIO(released_site.command("score", "logs/2026-03-04.csv").stdout)
    )
    with host_of(released_site) as host:
        host.await_model(released_site.pointer.live_version)
        served = host.http.post("/score", json={"rows": rows}).json()["scores"]
        refusal = host.http.post("/score", json={"rows": [rows[0] | {"price": "cheap"}]})
    assert served == pytest.approx([float(row["score"]) for row in scored][:24], abs=1e-5)
    assert (refusal.status_code, "rows[0].price" in refusal.text) == (400, True)


def test_a_host_on_s3_follows_the_loop_without_a_failed_request(site, s3_location):
    site.log_days(1, 4)
    rows = one_search(site)
    site.configure(store=f"{s3_location}/store", logs={"path": f"{s3_location}/logs/*.csv"})
    for path in site.folder.glob("logs/*"):
        open_store(s3_location).create(f"logs/{path.name}", path)
    replies, done = [], threading.Event()

    def ask(host):
        while not done.wait(0.005):
            try:
                reply = host.http.post("/score", json={"rows": rows})
                replies.append((reply.status_code, reply.json().get("model")))
            except Exception as error:
                replies.append((error, None))

    with host_of(site) as host:
        assert host.http.get("/health").status_code == 503
        first = site.run(3).live
        host.await_model(first)
        asker = threading.Thread(target=ask, args=(host,))
        asker.start()
        try:
            second = site.run(4).live
            eventually(lambda: (200, second) in replies)
        finally:
            done.set()
            asker.join()
        eventually(lambda: [report.model for report in reports(site)] == [second])
        host.process.terminate()
        assert host.process.wait() == 0
    assert set(replies) == {(200, first), (200, second)}
    assert reports(site) == []
    assert "test-secret-key" not in host.log.read_text()


def test_a_host_keeps_its_model_when_the_next_is_damaged_and_says_so(released_site):
    first, second = (release.version for release in released_site.releases)
    registry.rollback(released_site.store, "why", "test")
    with host_of(released_site) as host:
        host.await_model(first)
        host.process.send_signal(signal.SIGSTOP)
        registry.rollback(released_site.store, "after all", "test", to=second)
        path = released_site.folder / "store" / layout.MODEL(version=second)
        whole = path.read_bytes()
        path.write_bytes(whole[:-10])
        host.process.send_signal(signal.SIGCONT)

        eventually(lambda: any(second in (each.error or "") for each in reports(released_site)))
        assert host.model == first
        path.write_bytes(whole)
        host.await_model(second)
    later = read_fleet(released_site.store, datetime.now(UTC) + timedelta(minutes=4))
    assert (later.reporting, len(later.lost)) == ((), 1)  # it was killed, and not stopped
