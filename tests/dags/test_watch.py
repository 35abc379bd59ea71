"""The watch DAG. What it fails on is tested in tests/core/test_health.py."""

import rankloop


def test_the_watch_dag_fails_with_the_alarms_that_status_gives(airflow, released_site):
    released_site.configure(signals={"pricing": {}})
    run = airflow.test(released_site.config_file, "rankloop_homes_watch")

    assert (run.state, run.having("success")) == ("failed", {"store", "hosts", "promotion"})
    assert run.tries["model_age"] == 1
    alarms = rankloop.open(released_site.config_file).status().health.alarms
    assert [alarm.check for alarm in alarms] == ["runs", "model_age", "prices"]
    for alarm in alarms:
        assert f"{alarm.cause} {alarm.next_step}" in run.last_words
