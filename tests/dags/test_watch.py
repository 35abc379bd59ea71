import pytest

from rankloop_core.config.airflow import AirflowSettings
from rankloop_core.records.pointer import EMPTY_POINTER
from rankloop_dags.monitoring import alarms
from tests.dags.overviews import overview, with_canary

SETTINGS = AirflowSettings(watch={"min_hosts": 2})
FLEET = {"hosts": ["aa", "aa"]}


def raised(seen, settings=SETTINGS):
    every = (alarms.model_age, alarms.hosts, alarms.promotion)
    return [cause for alarm in every if (cause := alarm(seen, settings))]


@pytest.mark.parametrize(
    "state",
    [
        {"live_day": 13},
        {"hosts": ["aa", "old"], "hours_ago": 0.2},
        {"action": "rollback", "hours_ago": 71},
        {"action": "resume", "hours_ago": 500},
        {"verdicts": ["hold", "hold", "promote", "hold"]},
    ],
    ids=str,
)
def test_a_loop_within_its_limits_raises_no_alarm(state):
    assert raised(overview(**FLEET | state)) == []


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"live_day": 12}, "The live model is too old: aa is from 2026-03-12, 8 days ago"),
        ({"hosts": ["aa"]}, "Too few hosts report: 1 of at least 2."),
        ({"hosts": ["aa", "old"]}, "Hosts disagree. 1 of 2 hosts do not serve aa: text1 has old"),
        ({"hosts": ["old", None]}, "Hosts disagree. 2 of 2 hosts"),
        ({"action": "rollback", "hours_ago": 72}, "Promotion has been paused for 3 days"),
        ({"verdicts": ["hold", "reject", "hold"]}, "Promotion has been held for 3 days"),
    ],
    ids=str,
)
def test_each_fault_raises_its_own_alarm_and_no_other(state, cause):
    (only,) = raised(overview(**FLEET | state))
    assert only.startswith(cause)


def test_having_no_live_model_is_an_alarm_but_by_default_having_no_hosts_is_not():
    (only,) = raised(overview().model_copy(update={"pointer": EMPTY_POINTER}), AirflowSettings())
    assert only.startswith("No model is live.")


def test_the_watch_dag_fails_on_an_old_model_and_on_lacking_prices(airflow, released_site):
    released_site.configure(signals={"pricing": {}})
    run = airflow.test(released_site.config_file, "rankloop_homes_watch")

    assert (run.state, run.having("success")) == ("failed", {"hosts", "promotion"})
    assert run.tries["model_age"] == 1
    assert "The live model is too old" in run.last_words
    assert "No price table has been published" in run.last_words


def test_a_connection_that_is_not_there_is_named(airflow, site):
    site.configure(airflow={"connection": "lake"})
    run = airflow.test(site.config_file, "rankloop_homes_watch")

    assert set(run.tries.values()) == {1}
    assert run.last_words.startswith('Airflow has no connection "lake"')


def test_a_host_that_serves_the_live_model_but_loses_its_events_raises_an_alarm():
    seen = overview(**FLEET)
    ailing = seen.hosts[0].model_copy(update={"error": "cannot ship events"})
    (cause,) = raised(seen.model_copy(update={"hosts": (ailing, *seen.hosts[1:])}))
    assert "cannot ship events" in cause


def test_an_old_model_and_holds_are_no_alarm_while_candidates_are_tried_on_guests():
    held = overview(**FLEET, live_day=1, verdicts=["hold"] * 5)
    assert raised(with_canary(held)) == []
    assert len(raised(with_canary(held, guests=0))) == 2
    (alarm,) = raised(with_canary(overview(**FLEET, live_day=1, verdicts=["reject"] * 5)))
    assert alarm.startswith("Promotion has been held for 5 days")
