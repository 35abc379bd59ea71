import re

import rankloop
from tests.support.experiments import challenged, log_guests
from tests.tasks.test_first_model import hosts_logs, with_candidate


def health_of(site):
    return str(rankloop.open(site.config_file).status().health)


def test_the_experiment_dag_waits_is_killed_and_then_promotes(airflow, released_site):
    site = challenged(released_site)
    challenger = site.pointer.experiment.challenger.version
    waited = airflow.test(site.config_file, "rankloop_homes_experiment")
    assert (waited.state, waited.having("skipped")) == ("success", {"announce", "wait_for_hosts"})

    site.configure(airflow={"command": ["sh", "-c", "kill -9 $$"], "retries": 0})
    assert airflow.test(site.config_file, "rankloop_homes_experiment").state == "failed"
    assert re.search("decision failed.*killed by signal 9", health_of(site), re.DOTALL)

    site.configure(airflow={"command": None})
    log_guests(site, {"live": (500, 150, 100, 0), "challenger": (500, 300, 100, 0)})
    assert airflow.test(site.config_file, "rankloop_homes_experiment").state == "success"
    assert [site.pointer.live_version] == airflow.announced() == [challenger]
    assert "decision failed" not in health_of(site)


def test_the_daily_dag_tries_a_held_candidate_on_a_few_guests(airflow, site):
    hosts_logs(site, searches=300)
    site.configure(airflow={"workers": 1})
    with_candidate(site, 5, {"engine_rank": -1})
    done = "--mark-success-pattern=extract|build|check|train"
    run = airflow.test(site.config_file, "rankloop_homes", done, conf={"day": "2026-03-05"})

    assert run.state == "success"
    assert {"undecided", "push", "prune"} <= run.having("success")
    assert (site.pointer.live, site.pointer.experiment.share, airflow.announced()) == (
        None,
        0.05,
        [],
    )
