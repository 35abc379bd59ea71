"""The loop on real hotel searches. RANKLOOP_TEST_DATA names the folder that holds expedia/."""

import io
import os
import shutil
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from rankloop_core.runs import current_run
from rankloop_core.verdict import latest_verdict
from rankloop_tasks.check import check
from rankloop_tasks.extract import extract
from tests.support.servers import ROOT
from tests.support.site import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if "RANKLOOP_TEST_DATA" not in os.environ:
        pytest.skip("RANKLOOP_TEST_DATA is not set")
    site = Site(tmp_path_factory.mktemp("expedia"))
    shutil.copy(ROOT / "examples/expedia/rankloop.toml", site.folder)
    sample = Path(os.environ["RANKLOOP_TEST_DATA"], "expedia/impressions.csv.gz")
    site.configure(logs={"path": str(sample)})
    assert site.json("run", "--day", "2013-04-30")["verdict"] == "promote"
    return site


def scores(site, runtime):
    output = site.command("score", site.config.logs.path, "--runtime", runtime).stdout
    return pd.read_csv(io.StringIO(output))


def test_the_promoted_model_ranks_may_and_june_well(site):
    logs = pd.read_csv(site.config.logs.path)
    logs["grade"] = (5 * logs.booking_bool).clip(lower=logs.click_bool)
    later = logs.assign(score=scores(site, "java").score)[logs.date_time >= "2013-05"]
    later.to_csv(site.folder / "later.csv")
    columns = ("--search", "srch_id", "--grade", "grade", "--score", "score")
    assert site.json("evaluate", "later.csv", *columns, "--k", 38)["ndcg"] >= 0.46


def test_java_and_keras_agree_on_every_row(site):
    java, keras = scores(site, "java"), scores(site, "keras")
    assert len(java) == 84_329
    assert (java.score - keras.score).abs().max() < 1e-4


def test_the_position_curve_is_fitted_to_the_randomised_searches(site):
    evidence = latest_verdict(site.store, date(2013, 4, 30)).evidence
    assert (evidence.eta_source, evidence.eta) == ("randomised", pytest.approx(0.5, abs=0.1))


def test_the_checks_pass_through_may(site):
    extract(site.store, site.config, date(2013, 5, 31))
    assert check(site.store, current_run(site.store, date(2013, 5, 31))).failures == ()
