"""From real hotel searches to a live model. RANKLOOP_TEST_DATA names the folder with expedia/."""

import io
import os
import shutil
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from rankloop_core.config import load_config
from rankloop_core.config.logs import Notation
from rankloop_core.records.runs import current_run
from rankloop_core.records.verdict import latest_verdict
from rankloop_ingest.guesses.reading import Request
from rankloop_tasks.commands.evaluate import evaluate
from rankloop_tasks.commands.init import init
from rankloop_tasks.commands.score import score
from rankloop_tasks.run import run_day
from rankloop_tasks.stages.check import check
from rankloop_tasks.stages.extract import extract
from tests.support.decisions import accept
from tests.support.servers import ROOT
from tests.support.site import Site

pytestmark = pytest.mark.slow

DAY = date(2013, 5, 31)
EXAMPLE = ROOT / "examples/expedia/rankloop.toml"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """With the config that `init` writes for the bare file, and nothing changed in it."""
    if "RANKLOOP_TEST_DATA" not in os.environ:
        pytest.skip("RANKLOOP_TEST_DATA is not set")
    site = Site(tmp_path_factory.mktemp("expedia"))
    shutil.copy(Path(os.environ["RANKLOOP_TEST_DATA"], "expedia/impressions.csv.gz"), sample(site))
    request = Request(str(sample(site)), site.config_file, {}, Notation())
    init(request, ask=lambda question, *_: pytest.fail(question))
    run_day(site.store, site.config, DAY, by="test")
    return site


@pytest.fixture(scope="module")
def java_scores(site):
    return scores(site, "java")


def sample(site):
    return site.folder / "impressions.csv.gz"


def failures(site, day):
    extract(site.store, site.config, day)
    found = check(site.store, current_run(site.store, day)).failures
    return [(failure.feature, failure.segment, failure.day) for failure in found]


def scores(site, runtime):
    output = io.BytesIO()
    score(site.store, site.config, sample(site), None, runtime, output)
    return pd.read_csv(io.BytesIO(output.getvalue())).score


def test_init_finds_the_roles_and_leaves_out_what_gives_the_label_away(site):
    assert site.config.logs.columns == load_config(EXAMPLE).logs.columns
    assert not {"position", "gross_bookings_usd"} & set(site.config.features.names)
    assert "gross_bookings_usd: it gives the label away" in site.config_file.read_text()


def test_init_names_junes_own_fault_and_leaves_its_column_out(site):
    text = site.config_file.read_text().replace("\n#  ", "")
    assert "prop_log_historical_price is 0 in 100% of 11,518 rows from 2013-06-03" in text
    assert "prop_log_historical_price" not in site.config.features.names


def test_the_run_promotes_a_model_that_ranks_the_months_after_its_training_well(site, java_scores):
    assert site.pointer.live_version
    logs = pd.read_csv(sample(site), usecols=["srch_id", "date_time", "click_bool", "booking_bool"])
    logs["grade"] = (5 * logs.booking_bool).clip(lower=logs.click_bool)
    logs.assign(score=java_scores)[logs.date_time >= "2013-05"].to_csv(site.folder / "later.csv")
    found = evaluate(site.folder / "later.csv", "srch_id", "grade", "score", 38, "exponential")
    assert found.ndcg >= 0.46


def test_java_and_keras_agree_on_every_row(site, java_scores):
    assert len(java_scores) == 84_329
    assert (java_scores - scores(site, "keras")).abs().max() < 1e-4


def test_the_position_curve_is_fitted_to_the_randomised_searches(site):
    evidence = latest_verdict(site.store, DAY).evidence
    assert (evidence.eta_source, evidence.eta) == ("randomised", pytest.approx(0.5, abs=0.1))


@pytest.mark.parametrize("day", [date(2013, 3, 31), date(2013, 4, 30)])
def test_the_checks_pass_at_the_ends_of_march_and_april_too(site, day):
    assert failures(site, day) == []


def test_junes_own_fault_is_named_and_can_be_accepted(site, tmp_path):
    own, feature = site.copy(tmp_path / "site"), "prop_log_historical_price"
    own.configure(features={"numeric": [*site.config.features.numeric, feature]})
    assert failures(own, date(2013, 6, 30)) == [(feature, None, date(2013, 6, 3))]
    accept(own, "--feature", feature, "--since", "2013-06-03")
    assert failures(own, date(2013, 6, 30)) == []


def test_another_currency_in_the_largest_country_is_named(site):
    logs = pd.read_csv(sample(site), dtype=str, keep_default_na=False)
    country = logs.prop_country_id.mode()[0]
    may = logs[logs.date_time.str.startswith("2013-05") & (logs.prop_country_id == country)]
    may.assign(price_usd=may.price_usd.astype(float) * 7).to_csv(
        site.folder / "may.csv.gz", index=False
    )
    site.configure(logs={"path": "*.csv.gz"})
    assert failures(site, DAY) == [("price_usd", country, date(2013, 5, 1))]


def test_the_example_config_reads_the_file(site, tmp_path):
    example = Site(tmp_path)
    shutil.copy(EXAMPLE, example.config_file)
    logs = pd.read_csv(sample(site), dtype=str, keep_default_na=False)
    first_day = logs[logs.date_time < "2012-11-02"]
    first_day.to_csv(tmp_path / "train.csv", index=False)
    assert extract(example.store, example.config, DAY).rows == len(first_day) > 0
    assert set(example.config.features.names) <= set(logs)
