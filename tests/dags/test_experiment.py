from tests.support.experiments import challenged, log_guests


def test_the_experiment_dag_waits_for_a_result_and_then_promotes(airflow, released_site):
    site = challenged(released_site)
    challenger = site.pointer.experiment.challenger.version
    waited = airflow.test(site.config_file, "rankloop_homes_experiment")
    assert (waited.state, waited.having("skipped")) == ("success", {"announce", "wait_for_hosts"})

    log_guests(site, {"live": (500, 150, 100, 0), "challenger": (500, 300, 100, 0)})
    assert airflow.test(site.config_file, "rankloop_homes_experiment").state == "success"
    assert [site.pointer.live_version] == airflow.announced() == [challenger]
