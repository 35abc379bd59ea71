"""A model starts from the engine's order, and does not mistake position bias for it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.days import day_of
from benchmarks.quality.ours import trained, with_model
from benchmarks.rollout.offline import logs_of, scores_of, train_on
from rankloop_core.config import load_config
from rankloop_core.rows import Rows
from rankloop_deploy.batch import java_scorer
from rankloop_model.export.reference import keras_scorer
from rankloop_sandbox.shop.searches import pages_by
from rankloop_sandbox.shop.simulation import Shop, write_config
from rankloop_sandbox.shop.worlds import WORLDS

pytestmark = pytest.mark.slow

TREES = {"kind": "gbdt", "trees": {"max_trees": 10}}


@pytest.fixture
def recipe(tmp_path):
    return load_config(write_config(tmp_path)).recipe


def logs(world, shuffled=0.0, count=3_000):
    searches, random = Shop(world, seed=0).searches(0, count), np.random.default_rng(0)
    pages, first = searches.engine_pages, int(shuffled * count)
    pages[:first] = random.permuted(pages[:first], axis=1)
    return logs_of(searches, pages, random)


def gain(model, world, recipe):
    searches = Shop(world, seed=0).searches(1, 100)
    return searches.gain(pages_by(scores_of(keras_scorer(model), searches, recipe)))


def without(scorer, missing):
    """Scores rows as if these columns were not sent."""

    def score(rows):
        unsent = dict.fromkeys(missing, np.full(rows.sizes.sum(), np.nan, np.float32))
        return scorer(Rows(rows.sizes, {**rows.columns, **unsent}))

    return score


@pytest.mark.parametrize("name", ["private_knowledge", "hidden_candidates"])
def test_a_model_keeps_what_only_the_engine_knows(recipe, name):
    world = WORLDS[name]
    logged = [logs(world, shuffled=0.02)]

    by_default = train_on(logged, with_model(recipe, TREES))
    turned_off = train_on(logged, with_model(recipe, TREES | {"engine_inputs": []}))

    assert gain(by_default, world, recipe) > 0
    assert gain(turned_off, world, recipe) < -0.2


def test_shuffled_pages_show_that_an_engines_order_is_worth_nothing(recipe):
    world = replace(WORLDS["weak_engine"], engine={"error": 1}, sends_score=False)
    model = train_on([logs(world, shuffled=0.5, count=8_000)], with_model(recipe, TREES))
    searches, scorer = Shop(world, seed=0).searches(1, 1), keras_scorer(model)

    of_rank = scores_of(scorer, searches, recipe)
    of_rank -= scores_of(without(scorer, ["engine_rank"]), searches, recipe)

    assert (np.diff(of_rank) <= 1e-6).all()
    assert of_rank[0, 0] - of_rank[0, 15] < 0.4  # position bias is 0.7 * log(16) = 1.9


@pytest.mark.parametrize("settings", [{"hidden": [8], "members": 2}, {"kind": "two_tower"}])
def test_java_scores_alike_with_and_without_the_engines_inputs(recipe, settings):
    world = WORLDS["weak_engine"]
    recipe = with_model(recipe, settings | {"max_epochs": 1, "trees": TREES["trees"]})
    model = train_on([logs(world, count=1_000)], recipe)
    searches = Shop(world, seed=0).searches(1, 30)

    with java_scorer(model.SerializeToString()) as java:
        for missing in [], ["engine_rank", "engine_score"]:
            ours, its = (without(each, missing) for each in (keras_scorer(model), java))
            scores = scores_of(its, searches, recipe)
            assert scores == pytest.approx(scores_of(ours, searches, recipe), abs=1e-4)
            assert np.corrcoef(scores.ravel(), np.log(searches.wants).ravel())[0, 1] > 0.4


def test_a_warm_start_passes_over_the_linear_model_and_takes_days_without_the_rank(recipe):
    settings = {"kind": "dnn", "hidden": [8], "max_epochs": 1, "engine_inputs": ["engine_rank"]}
    recipe, table = with_model(recipe, settings), logs(WORLDS["cascade"], count=300)
    place = table.column_names.index("engine_rank")
    earlier = table.set_column(place, "engine_rank", pa.nulls(len(table), pa.float32()))
    days = [day_of(earlier, recipe), day_of(table, recipe)]

    child = trained(days, recipe, parent=trained(days, recipe))

    assert child.training.parent
    assert [len(network.layers) for network in child.networks] == [2, 1]


def test_a_model_follows_tastes_that_changed_late_in_its_training_days(recipe):
    before = WORLDS["shifting_tastes"]
    after = replace(before, tastes=before.later_tastes)

    model = train_on([logs(before, count=9_000), logs(after)], with_model(recipe, TREES))
    fresh = train_on([logs(after)], with_model(recipe, TREES))

    assert gain(model, after, recipe) > 0.7 * gain(fresh, after, recipe) > 0.1
