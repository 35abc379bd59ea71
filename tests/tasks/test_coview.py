"""Co-view vectors, from a table of impressions to the similarity that a model is given."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import RefusedError
from rankloop_core.partitions import open_partition
from rankloop_core.proto.model_pb2 import Model, NumericFeature
from rankloop_core.proto.signals_pb2 import Signals
from rankloop_core.records.runs import Partition, current_run
from rankloop_core.store import layout
from rankloop_model.signals.periods import days_read, period_of, periods_of
from rankloop_model.signals.stored import candidate_signals
from rankloop_tasks.commands.prune import prune
from rankloop_tasks.scoring import ranker_of
from rankloop_tasks.stages.coview import coview
from rankloop_tasks.stages.history import history
from tests.support.guests import FEATURES, derived, page, personal
from tests.support.site import Site, march


@given(st.integers(0, 9), st.integers(0, 10_080), st.integers(1, 9), st.integers(1, 30))
def test_vectors_see_no_day_whose_labels_reach_the_days_that_use_them(wait, delay, refresh, day):
    recipe = Recipe(
        logs={"format": "events"},
        features={"numeric": ["coview.clicked"]},
        window={"train_days": 5, "label_wait_days": wait},
        signals={
            "history": {"click_delay_minutes": delay},
            "coview": {"days": 6, "refresh_days": refresh},
        },
    )
    read = days_read(march(day), recipe)
    logged = [Partition.model_construct(day=each, digest="", rows=1) for each in read]
    for used in read[-(5 + 7 + wait) :]:
        sources = period_of(used, recipe, logged).sources
        assert len(sources) == 6
        between = used - sources[-1].day - timedelta(1)
        assert between >= max(timedelta(wait), timedelta(1), timedelta(minutes=delay))


def two_tastes(late_clicks):
    """Guests click within "fghij" or within "klmno". "z" is new on day 5."""
    chance, rows = random.Random(0), []
    for day, guests in ((1, 500), (2, 20), (3, 20), (4, 20), (5, 20)):
        for guest in range(guests):
            clicks = chance.sample("fghij" if guest % 2 else "klmno", 3)
            shown = "".join(chance.sample("fghijklmno", 10)) + "z" * (day == 5)
            rows += page(f"{day}-{guest}", f"{day} 10:00", clicks, shown, f"g{guest}")
    return rows + page("late", "5 11:00", late_clicks, "fghijklmno", "g1")


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    site = Site.create(tmp_path_factory.mktemp("coview"))
    vectors = {"refresh_days": 1, "dimensions": 8}
    personal(site, FEATURES, coview=vectors, history={"click_delay_minutes": 30})
    return site, derived(site, two_tastes(""))


def test_listings_of_the_guests_taste_are_the_more_similar_and_a_new_one_has_a_start(fitted):
    similarity = {one: float(fitted[1]["5-1", one]["coview.clicked"]) for one in "fghijklmnoz"}
    assert min(map(similarity.get, "fghij")) > similarity["z"] > max(map(similarity.get, "klmno"))


def test_clicks_after_a_search_cannot_change_its_features(fitted, tmp_path):
    site, before = fitted
    rows = two_tastes("klm") + page("next", "5 12:00", "", "fghijklmno", "g1")
    for found in rows:
        if found["search"] == "5-1":
            found["clicked"] = 1 - found["clicked"]
    after = derived(site.copy(tmp_path / "site"), rows)

    def features(table, search):
        return [[table[search, listing][name] for name in FEATURES] for listing in "fghijklmno"]

    assert features(after, "5-1") == features(before, "5-1")
    assert None not in features(after, "5-1")[0]
    assert features(after, "late") != features(before, "late")


def test_each_model_is_scored_with_its_own_vectors_whatever_the_rows_hold(fitted):
    site, found = fitted
    run = current_run(site.store, march(5))
    own = Signals.FromString(candidate_signals(site.store, run))
    assert periods_of(run)[-1].version == own.vectors.version
    other = Signals.FromString(own.SerializeToString())
    other.vectors.values = bytes([127, *[0] * 7]) * len(own.vectors.listings)

    def scores(signals):
        model = Model(numeric=[NumericFeature(name=FEATURES[0])])
        model.signals = signals.SerializeToString()
        with open_partition(site.store, run.partitions[-1], run.recipe) as file:
            ranker = ranker_of(model, lambda rows: rows.columns[FEATURES[0]])
            return ranker.scores(file.values).tolist()

    stored = [float(each[FEATURES[0]]) for each in found.values() if each["day"] == 5]
    assert scores(own) == pytest.approx(stored)
    assert set(scores(other)) == {1}


def test_a_second_run_fits_and_writes_nothing_and_pruning_keeps_what_it_needs(fitted, tmp_path):
    site = fitted[0].copy(tmp_path / "site")
    run, before = current_run(site.store, march(5)), site.stored_files()
    site.store.create("signals/coview/day=2020-01-01/0123456789abcdef.pb", b"old")
    prune(site.store, site.config, datetime.now(UTC) + timedelta(99))
    assert all(map(layout.CROSSING.parse, before.keys() - site.stored_files().keys()))
    assert not coview(site.store, run).vectors[-1].fault
    assert history(site.store, run).written == 0


def test_damaged_vectors_are_refused_with_their_address(fitted, tmp_path):
    site = fitted[0].copy(tmp_path / "site")
    run = current_run(site.store, march(5))
    (site.folder / "store" / periods_of(run)[-1].vectors_key).write_bytes(b"")
    with pytest.raises(RefusedError, match=r"signals/coview/.* is missing or damaged"):
        candidate_signals(site.store, run)


def test_vectors_learn_only_from_clicks_in_one_visit_of_one_guest(site):
    """Only "a" and "b" were clicked together. "c" was booked later, and there merely shown."""
    rows = []
    for n in range(8):
        rows += page(f"s{n}", "1 10:00", "a", booked="c", guest=f"g{n}")
        rows += page(f"t{n}", "1 10:30", "b", guest=f"g{n}")
        rows += page(f"u{n}", "1 11:01", "d", guest=f"g{n}")
    personal(site, FEATURES, coview={"refresh_days": 1, "min_visits": 1})
    derived(site, rows + page("later", "5 10:00"))
    fitted = coview(site.store, current_run(site.store, march(5))).vectors[-1]
    assert (fitted.clicks, fitted.listings) == (24, 2)


def test_vectors_from_clicks_at_random_fail_their_check_and_the_feature_is_missing(site):
    chance = random.Random(0)
    rows = [
        found
        for guest in range(600)
        for found in page(f"s{guest}", "1 10:00", chance.sample("abcde", 2), guest=f"g{guest}")
    ]
    personal(site, FEATURES, coview={"refresh_days": 1})
    found = derived(site, rows + page("later", "5 10:00", guest="g1"))
    run = current_run(site.store, march(5))
    assert "may be chance" in coview(site.store, run).vectors[-1].fault
    assert found["later", "a"]["coview.clicked"] is None
    assert not Signals.FromString(candidate_signals(site.store, run)).HasField("vectors")
