"""Explanations of scoring functions whose use of each feature is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import ks_2samp

from rankloop_core.rows import Categories, Rows
from rankloop_validation.explain.explanation import change, explain
from rankloop_validation.explain.ice import sweep
from rankloop_validation.explain.levels import levels_of
from rankloop_validation.explain.neighbourhoods import Places, cities, city_map
from rankloop_validation.explain.topbot import number_separation
from rankloop_validation.reports.explanation import Against, Findings, section

SIZES = np.random.default_rng(1).integers(2, 40, 400).astype(np.int32)
COUNT = int(SIZES.sum())


def market():
    random = np.random.default_rng(2)
    quality = random.normal(size=COUNT)
    numbers = {
        "quality": quality,
        "echo": quality + random.normal(0, 0.1, COUNT),
        "size": random.normal(size=COUNT),
        "rating": np.where(random.random(COUNT) < 0.3, np.nan, 4.5),
        "rare": random.random(COUNT) < 0.002,
        "party": np.repeat(random.choice([-1, 1], len(SIZES)), SIZES),
        "nights": np.repeat(random.integers(1, 9, len(SIZES)), SIZES),
        "fixed": np.ones(COUNT),
    }
    categories = {
        "room": Categories(["flat", "loft", "tent"], random.integers(-1, 3, COUNT, np.int32)),
        "id": Categories(list(map(str, range(COUNT))), np.arange(COUNT, dtype=np.int32)),
    }
    return Rows(SIZES, {n: v.astype(np.float32) for n, v in numbers.items()} | categories)


ROWS = market()


def scorer(function):
    return lambda rows: np.asarray(function(rows.columns), np.float32)


def explained(function, names=tuple(ROWS.columns)):
    return explain(ROWS, scorer(function), names)


def used(explanation):
    return {name for name, f in explanation.features.items() if f.influence and not f.ignored}


def test_a_feature_that_only_goes_with_a_used_one_is_separated_and_yet_ignored():
    found = explained(lambda c: c["quality"])
    assert used(found) == {"quality"}
    assert found.features["echo"].topbot.separation > 0.9
    assert found.features["echo"].influence == 0
    assert found.features["size"].topbot.separation < 0.07
    assert found.features["quality"].influence == pytest.approx(1, abs=0.05)


def test_a_feature_of_the_search_is_never_separated_and_counts_only_if_it_changes_the_order():
    found = explained(lambda c: c["party"] * c["size"] + 3 * c["nights"])
    assert used(found) == {"party", "size"}
    assert {name for name, f in found.features.items() if f.of_search} == {"party", "nights"}
    assert found.features["party"].topbot.separation == 0
    assert "nights" in found.ignored


@pytest.mark.parametrize(
    ("name", "term"),
    [
        ("rating", lambda c: np.isnan(c["rating"])),
        ("room", lambda c: c["room"].codes == 1),
        ("room", lambda c: c["room"].codes == -1),
        ("rare", lambda c: c["rare"]),
    ],
)
def test_missing_values_categories_and_rare_flags_count_as_use(name, term):
    assert used(explained(lambda c: c["quality"] + 2 * term(c))) == {"quality", name}


def test_a_trace_of_weight_is_ignoring():
    assert used(explained(lambda c: c["quality"] + 0.03 * c["size"])) == {"quality"}


def test_a_weak_effect_counts_if_listings_share_it_and_not_if_it_pushes_each_its_own_way():
    shared = explained(lambda c: c["quality"] + 0.15 * c["size"])
    scattered = explained(lambda c: c["quality"] + 0.2 * c["size"] * np.sin(99 * c["quality"]))
    for found in (shared, scattered):
        assert 0.1 < found.features["size"].influence < 0.2
    assert ("size" in shared.ignored, "size" in scattered.ignored) == (False, True)


def test_a_feature_with_one_value_is_not_said_to_be_ignored():
    feature = explained(lambda c: c["quality"] * c["fixed"]).features["fixed"]
    assert (feature.influence, feature.ignored, feature.topbot.separation) == (None, False, 0)


def test_categories_that_each_occur_once_are_not_separated():
    assert explained(lambda c: c["quality"], ["id"]).features["id"].topbot.separation < 0.01


def test_tied_scores_do_not_credit_a_model_with_the_logged_order():
    order = np.lexsort((-ROWS.columns["quality"], ROWS.search))
    logged = Rows(SIZES, {"quality": ROWS.columns["quality"][order]})
    [feature] = explain(logged, scorer(lambda c: 0 * c["quality"]), ["quality"]).features.values()
    assert feature.ignored
    assert feature.topbot.separation < 0.07


def test_a_listing_is_swept_within_its_whole_search():
    def standardised(rows):
        price = rows.columns["price"]
        return price / np.maximum.reduceat(price, np.cumsum(rows.sizes) - rows.sizes)[rows.search]

    rows = Rows(np.int32([3, 2]), {"price": np.float32([10, 10, 10, 5, 20])})
    [curve] = sweep(rows, standardised, ["price"], np.array([3, 0, 4]), among=np.array([0]))
    # At 5, 10 and 20 it scores 0.5, 1 and 1, while the others score 1, 1 and 0.5.
    assert curve.tolist() == [-0.5, 0, 0.5]


def test_curves_end_with_the_missing_value():
    found = explained(lambda c: c["quality"] - 2 * np.isnan(c["rating"]), ["rating"])
    assert found.features["rating"].labels == ("4.5", "missing")
    assert found.features["rating"].curves * found.spread == pytest.approx(
        np.tile([1, -1], (12, 1)), abs=1e-5
    )


values = arrays(np.float32, st.integers(1, 30), elements=st.floats(width=32))
finite = arrays(np.float32, st.integers(1, 30), elements=st.integers(-5, 5))


@given(finite, finite)
def test_separation_without_missing_values_is_kuipers_statistic(top, bottom):
    sides = (ks_2samp(top, bottom, side, "asymp").statistic for side in ("less", "greater"))
    assert number_separation(top, bottom) == pytest.approx(sum(sides), abs=1e-6)


@given(values, values)
def test_separation_is_a_symmetric_share_whatever_the_values(top, bottom):
    assert number_separation(top, top) == 0
    assert 0 <= number_separation(top, bottom) == pytest.approx(number_separation(bottom, top))


@given(values)
def test_each_level_has_a_label_of_its_own_and_each_row_a_level(column):
    levels = levels_of(column)
    assert len(set(levels.labels)) == len(levels.examples) > levels.of_row.max()


def test_a_change_names_what_was_added_removed_and_dropped():
    before = explained(lambda c: c["quality"] + c["size"], ["quality", "size", "nights"])
    after = explained(lambda c: c["quality"], ["quality", "size", "room"])
    changed = change(ROWS.search, before, after)
    assert (changed.added, changed.removed) == (("room",), ("nights",))
    assert (changed.newly_ignored, changed.features[0].name) == (("size",), "size")
    assert 0.3 < changed.same_first < changed.overlap < 0.8
    same = change(ROWS.search, after, after)
    assert (same.same_first, same.overlap, same.newly_ignored) == (1, 1, ())


def test_the_map_shows_what_a_place_is_worth_and_not_which_listings_are_there():
    area = np.arange(COUNT) % 3
    rows = Rows(
        SIZES,
        {"north": np.float32(area), "east": np.float32(-area), "quality": np.float32(10 * area)},
    )
    city = Categories(["Small", "Large"], np.repeat(np.int32(np.arange(len(SIZES)) > 50), SIZES))
    places = Places("north", "east", city, area)
    assert cities(places) == ["Large", "Small"]
    drawn = city_map(rows, scorer(lambda c: c["quality"] + 3 * (c["north"] == 1)), places, "Small")
    assert (drawn.latitude.tolist(), drawn.longitude.tolist()) == ([0, 1, 2], [0, -1, -2])
    assert drawn.preference == pytest.approx([-1, 2, -1], abs=1e-5)


def test_names_stay_text_on_the_page():
    name = '"><script>'
    codes = ROWS.columns["room"].codes
    rows = Rows(SIZES, {name: Categories([f"{name}{at}" for at in range(3)], codes)})
    found = explain(rows, scorer(lambda c: c[name].codes), [name])
    against = Against("the live model", found, change(rows.search, found, found))
    page = section(Findings(len(SIZES), found, against, None))
    assert "<script" not in page
    assert "&lt;script&gt;2" in page
