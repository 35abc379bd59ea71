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
from tests.support.decisions import accept
from tests.support.servers import ROOT
from tests.support.site import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if "RANKLOOP_TEST_DATA" not in os.environ:
        pytest.skip("RANKLOOP_TEST_DATA is not set")
    site = Site(tmp_path_factory.mktemp("expedia"))
    shutil.copy(ROOT / "examples/expedia/rankloop.toml", site.folder)
    (site.folder / "logs").mkdir()
    shutil.copy(Path(os.environ["RANKLOOP_TEST_DATA"], "expedia/impressions.csv.gz"), sample(site))
    site.configure(logs={"path": "logs"})
    assert site.json("run", "--day", "2013-04-30")["verdict"] == "promote"
    return site


def sample(site):
    return site.folder / "logs/impressions.csv.gz"


def failures(site, day):
    extract(site.store, site.config, day)
    found = check(site.store, current_run(site.store, day)).failures
    return [(failure.feature, failure.segment, failure.day) for failure in found]


def scores(site, runtime):
    output = site.command("score", sample(site), "--runtime", runtime).stdout
    return pd.read_csv(io.StringIO(output))


def test_the_promoted_model_ranks_may_and_june_well(site):
    logs = pd.read_csv(sample(site))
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


@pytest.mark.parametrize("day", [date(2013, 3, 31), date(2013, 4, 30), date(2013, 5, 31)])
def test_the_checks_pass_at_the_ends_of_march_april_and_may(site, day):
    assert failures(site, day) == []


def test_junes_own_fault_is_named_and_can_be_accepted(site):
    assert failures(site, date(2013, 6, 30)) == [
        ("prop_log_historical_price", None, date(2013, 6, 3))
    ]
    accept(site, "--feature", "prop_log_historical_price", "--since", "2013-06-03")
    assert failures(site, date(2013, 6, 30)) == []


def test_another_currency_in_the_largest_country_is_named(site):
    logs = pd.read_csv(sample(site), dtype=str, keep_default_na=False)
    country = logs.prop_country_id.mode()[0]
    may = logs[logs.date_time.str.startswith("2013-05") & (logs.prop_country_id == country)]
    may.assign(price_usd=may.price_usd.astype(float) * 7).to_csv(
        site.folder / "logs/may.csv", index=False
    )
    assert failures(site, date(2013, 5, 31)) == [("price_usd", country, date(2013, 5, 1))]
