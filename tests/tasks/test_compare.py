import numpy as np
import pytest
from sklearn.metrics import ndcg_score

from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.records.verdict import latest_verdict
from rankloop_tasks.commands.compare import chosen_kinds, compare
from tests.support.browser import assert_readable_on_a_phone
from tests.support.site import MARKET, SEARCHES, march

pytestmark = pytest.mark.slow


def compared(site, day, *kinds):
    return compare(site.store, site.config, march(day), kinds, site.folder / "page.html")


def test_kinds_are_compared_on_a_fresh_store_and_nothing_is_run_or_promoted(site, browser):
    site.configure(formula={"price": -1}, model={"kind": "gbdt", "hidden": None})
    site.log_days(1, 3)
    result = site.json("compare", "--day", march(3), "--kinds", "formula", "gbdt")
    models = {model["kind"]: model for model in result["models"]}
    formula, trees = models["formula"], models["gbdt"]

    day = MARKET.day(march(3), SEARCHES)
    price, clicked, booked = (
        day[name].to_numpy().reshape(SEARCHES, -1) for name in ("price", "clicked", "booked")
    )
    gains, judged = np.where(booked, 31, clicked), (clicked | booked).any(axis=1)
    assert result["searches"] == judged.sum()
    assert formula["ndcg"] == pytest.approx(ndcg_score(gains[judged], -price[judged]))

    assert (result["reference"], list(models)) == ("gbdt", ["gbdt", "formula"])
    paired = formula["paired"]
    assert paired["change"] == pytest.approx(formula["ndcg"] / trees["ndcg"] - 1)
    assert paired["low"] < paired["change"] < paired["high"] < 0
    assert trees["gap"] == pytest.approx(trees["training_ndcg"] - trees["ndcg"])
    assert 0 < formula["overlap"]["gbdt"] == trees["overlap"]["formula"] < trees["overlap"]["gbdt"]
    assert min(trees["training_seconds"], trees["scoring_microseconds"]) > 0
    assert result["recommendation"]["kind"] == "gbdt"
    page = browser.new_page()
    page.goto((site.folder / f"compare-{march(3)}.html").as_uri())
    assert page.locator("p").last.inner_text() == result["recommendation"]["reason"]
    assert page.locator(".wide").evaluate("table => table.scrollWidth <= table.clientWidth")
    assert_readable_on_a_phone(page)
    assert not [key for key in site.stored_files() if key.startswith(("runs", "models", "reg"))]


def test_the_configs_own_kind_gets_the_gates_figures_and_the_days_run_stays(released_site):
    site = released_site
    evidence = latest_verdict(site.store, march(4)).evidence
    site.configure(gate={"margin": 0.1})  # "extract" would now start another run
    before = site.stored_files()
    found = compared(site, 4, "dnn")
    [model] = found.models
    assert str(found).endswith("Add another kind to --kinds.")
    assert model.ndcg == pytest.approx(evidence.plain.candidate)
    assert model.weighted_ndcg == pytest.approx(evidence.weighted.candidate)
    changed = {key for key, _ in site.stored_files().items() ^ before.items()}
    assert all(key.startswith("extracted/") for key in changed)  # the copied logs look new


def test_too_short_a_holdout_is_refused_before_any_training(site):
    site.log_days(1, 2)
    with pytest.raises(RefusedError, match="has 0 searches with a click"):
        compared(site, 3)
    assert not site.store.entries("datasets/")


def test_kinds_may_be_typed_in_any_usual_way():
    assert chosen_kinds(["DNN, gbdt", "dnn", "simple"], False) == ["dnn", "gbdt", "simple"]


def test_the_formula_is_compared_only_where_the_config_has_one():
    assert set(chosen_kinds([], True)) - set(chosen_kinds([], False)) == {"formula"}
    with pytest.raises(UsageError, match=r"needs a \[formula\]"):
        chosen_kinds(["formula"], False)


def test_an_unknown_kind_is_answered_with_the_known_ones():
    with pytest.raises(UsageError, match=r'"xgboost" is no kind.*gbdt'):
        chosen_kinds(["xgboost"], True)
