"""Stops the loop at every write to the store, and runs it again."""

import contextlib
import signal
import subprocess

import pytest

from rankloop_core.errors import StoreError
from rankloop_core.records import read_record
from rankloop_core.records.models import read_model
from rankloop_core.records.verdict import Verdict
from rankloop_tasks.run import run_day
from tests.support.faults import FaultyStore, Killed
from tests.support.servers import eventually, running
from tests.support.site import march


def assert_live_is_whole_and_gated(site):
    live = site.pointer.live
    verdict = read_record(site.store, live.verdict_key, Verdict)
    assert read_model(site.store, live.version)[0].sha256 == live.sha256 == verdict.sha256
    assert verdict.verdict == "promote"


def copy_of(site, name):
    return site.copy(site.folder.with_name(name))


@pytest.mark.parametrize(
    ("fault", "lands"),
    [(Killed(), False), (StoreError("reply lost"), True)],
    ids=["killed", "lost"],
)
def test_a_fault_at_any_write_leaves_a_gated_model_and_a_rerun_the_same_result(
    released_site, fault, lands
):
    released_site.log(5)
    clean = copy_of(released_site, "clean")
    counter = FaultyStore(clean.store)
    run_day(counter, clean.config, march(5), "test")
    assert counter.writes > 20

    for at in range(1, counter.writes + 1):
        site = copy_of(released_site, f"fault-{at}")
        with contextlib.suppress(type(fault)):
            run_day(FaultyStore(site.store, at, fault, lands), site.config, march(5), "test")
        assert_live_is_whole_and_gated(site)
        site.run(5)
        assert site.releases == clean.releases, f"after a fault at write {at}"
        assert len(site.pointer.recent) == 3


def test_a_killed_run_and_a_retry_that_races_another_give_one_result(released_site, monkeypatch):
    released_site.log(5)
    clean = copy_of(released_site, "clean")
    clean.run(5)
    monkeypatch.delenv("TF_XLA_FLAGS")  # each process compiles for itself, as on other workers
    command = ["rankloop", "run", "--day", str(march(5)), "--config", released_site.config_file]
    log = released_site.folder / "run.log"
    with running(command, log) as first:
        eventually(lambda: "Training on" in log.read_text(), pause=0.01)
        first.send_signal(signal.SIGKILL)
    racers = [subprocess.Popen(command) for _ in range(2)]
    assert [racer.wait() for racer in racers] == [0, 0]
    assert released_site.releases == clean.releases
