"""What the default model works out for itself, on logs whose truth is planted."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.days import day_of
from benchmarks.quality.ours import trained
from rankloop_core.config.metric import BOOKED, USUAL_METRIC
from rankloop_core.config.recipe import Recipe
from rankloop_model.data.searches import Searches
from rankloop_model.data.training_set import folds
from rankloop_model.export.model_file import matrix_of
from rankloop_model.features.inputs import inputs_of
from rankloop_model.training.choices import click_weight, position_bias, share_of

RESULTS = 10


def drawn(log_odds, random):
    """One result of each search, by the conditional logit."""
    return (log_odds + random.gumbel(size=log_odds.shape)).argmax(axis=1)[:, None] == range(RESULTS)


def searches_of(feature, chosen):
    sizes = np.full(len(feature), RESULTS, np.int32)
    unlabelled = Searches.unlabelled(sizes, feature.reshape(-1, 1).astype("f4"), None)
    ranks = np.tile(np.arange(1, RESULTS + 1), len(sizes))
    return replace(unlabelled, ids=ranks[:, None][:, :0], grades=chosen.ravel() * 1, ranks=ranks)


def share_on(count, truth, seed=0, scale=1):
    random = np.random.default_rng(seed)
    first, second = random.normal(size=(2, count, RESULTS))
    chosen = drawn(truth * first + (1 - truth) * second, random)
    return share_of(
        scale * first.ravel(), second.ravel(), searches_of(first, chosen), chosen.ravel()
    )


@pytest.mark.parametrize("truth", [0.2, 0.5, 0.9])
def test_the_mix_is_the_true_one_given_many_searches_whatever_the_scores_scales(truth):
    assert share_on(3_000, truth, scale=50) == pytest.approx(truth, abs=0.05)


def test_the_mix_stays_near_even_given_a_few_searches_or_none_with_a_target():
    assert all(0.3 < share_on(5, 0.5, seed) < 0.7 for seed in range(5))
    zeros = np.zeros((3, RESULTS))
    assert share_of(zeros.ravel(), zeros.ravel(), searches_of(zeros, zeros), zeros.ravel()) == 0.5


@pytest.mark.parametrize(
    ("eta", "by_feature", "low", "high"),
    [(0.8, True, 0.45, 0.8), (0, True, 0, 0.06), (0.8, False, 0, 0.01)],
    ids=["biased", "unbiased", "an order that no feature explains"],
)
def test_position_bias_is_taken_out_where_a_model_would_learn_it(eta, by_feature, low, high):
    random = np.random.default_rng(0)
    feature = random.normal(size=(5_000, RESULTS))
    feature = -np.sort(-feature) if by_feature else feature
    chosen = drawn(0.5 * feature - eta * np.log(np.arange(1, RESULTS + 1)), random)
    searches = searches_of(feature, chosen)
    assert low <= position_bias(searches) <= high
    assert position_bias(replace(searches, ranks=np.ones_like(searches.ranks))) == 0


@pytest.mark.parametrize(("bait", "low", "high"), [(0, 0.9, 1), (0.3, 0.5, 1), (2, 0, 0.6)])
def test_the_click_weight_falls_as_clicks_mislead_and_barely_moves_with_a_day(bait, low, high):
    random, count = np.random.default_rng(0), 1_500
    values = random.normal(size=(count + 50, RESULTS, 8)).astype("f4")
    good, booked = values[..., 0], random.random((len(values), 1)) < 0.5
    grades = np.where(
        booked, BOOKED * drawn(good, random), drawn(good + bait * values[..., 1], random)
    )
    searches = replace(searches_of(good, grades), dense=values.reshape(-1, 8))
    weights = []
    for first in range(0, 50, 10):
        window = searches.take(np.isin(np.arange(len(searches)), first + np.arange(count)))
        window = replace(window, folds=folds(np.arange(count), count, 5))
        weights.append(click_weight(window, 4, USUAL_METRIC))
    assert low <= min(weights) <= max(weights) <= high
    assert np.abs(np.diff(weights)).max() < 0.1


def recipe_with(**settings):
    roles = {name: name for name in ("search", "time", "listing", "booked", "clicked")}
    model = {"hidden": [8], "max_epochs": 2, "trees": {"max_trees": 30}} | settings
    features = {"numeric": ["good", "bait", "noise"]}
    return Recipe(logs={"columns": roles}, features=features, model=model)


def trained_on_bait(days, **settings):
    """Guests click on bait and book what is good. A third of the searches end in a booking."""
    recipe = recipe_with(**settings)

    def day(seed):
        random = np.random.default_rng(seed)
        good, bait, noise = random.normal(size=(3, 100, RESULTS))
        booked = drawn(good, random) & (random.random((100, 1)) < 1 / 3)
        columns = {"good": good, "bait": bait, "noise": noise, "booked": booked}
        columns["clicked"] = drawn(2 * bait, random)
        table = {name: values.ravel() for name, values in columns.items()}
        return day_of(pa.table(table | {"search": np.arange(good.size) // RESULTS}), recipe)

    return trained([*map(day, days)], recipe)


@pytest.mark.slow
def test_misleading_clicks_count_less_noise_fades_and_a_day_later_the_choices_are_alike():
    models = [trained_on_bait(range(at, at + 30)) for at in (0, 1)]
    today, tomorrow = (each.training.choices for each in models)
    assert max(today.click_weight, tomorrow.click_weight) < 0.4
    assert tomorrow.click_weight == pytest.approx(today.click_weight, abs=0.1)
    assert tomorrow.tree_share == pytest.approx(today.tree_share, abs=0.1)

    names = np.array([each.name for each in inputs_of(models[0])])
    first = np.hstack([matrix_of(each.layers[0].weights) for each in models[0].networks])
    assert first[names == "noise"].std() < first[names == "good"].std() / 3


@pytest.mark.slow
def test_what_the_config_states_is_not_chosen():
    model = trained_on_bait(range(10), tree_share=0.25, enough_bookings=10_000, members=1)
    chosen = model.training.choices
    assert (chosen.tree_share, chosen.click_weight, chosen.trees) == (0.25, 1, len(model.trees))


@pytest.mark.slow
def test_the_fewest_searches_with_a_feature_that_never_varies_still_give_a_model():
    rows = np.arange(40)
    table = pa.table({"search": rows // 2, "booked": rows % 4 == 0, "clicked": rows % 2 == 0})
    for value, name in enumerate(("bait", "good", "noise")):
        table = table.append_column(name, [np.full(40, value)])
    model = trained([day_of(table, recipe := recipe_with(max_epochs=1))], recipe)
    assert np.isfinite(model.self_test.scores).all()
