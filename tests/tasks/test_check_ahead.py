"""The second process in which `rankloop run` checks the data."""

import pytest

from rankloop_sandbox.site import with_prices_in_cents
from rankloop_tasks.check_ahead import start_checker
from rankloop_tasks.frozen_run import frozen_run
from rankloop_tasks.run import run_day
from rankloop_tasks.stages.check import stored_check
from rankloop_tasks.stages.extract import extract
from tests.support.decisions import accept
from tests.support.site import march

pytestmark = pytest.mark.slow


@pytest.fixture
def spoilt(site):
    site.log_days(1, 2, searches=100)
    site.log(3, with_prices_in_cents, searches=100)
    return site


def test_it_stores_the_result_and_its_warnings_are_passed_on(spoilt, monkeypatch):
    warnings = []
    monkeypatch.setattr("rankloop_tasks.check_ahead.log.warning", lambda _, x: warnings.append(x))
    with start_checker(spoilt.config.store) as checker:
        extract(spoilt.store, spoilt.config, march(3))
        accept(spoilt, "--feature", "price", "--market", "Atlantis", "--since", "2026-03-03")
        with checker.checking(run := frozen_run(spoilt.store, spoilt.config, march(3))):
            pass
    assert stored_check(spoilt.store, run).failures[0].feature == "price"
    assert 'accepted in market "Atlantis"' in warnings[0]


def test_if_it_dies_the_checks_still_stop_the_run(spoilt):
    with start_checker(spoilt.config.store) as checker:
        checker.process.kill()
        ran = run_day(spoilt.store, spoilt.config, march(3), "test", checker)
    assert (ran.verdict, ran.failures[0].feature) == ("hold", "price")
