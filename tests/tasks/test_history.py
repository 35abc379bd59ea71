"""Features from guests' clicks, for a table of impressions."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankloop_core.config.operations import RetentionSettings
from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.proto.model_pb2 import Model, NumericFeature
from rankloop_core.proto.signals_pb2 import Signals
from rankloop_core.runs import Partition, current_run
from rankloop_tasks.partitions import open_partition
from rankloop_tasks.prune import prune
from rankloop_tasks.scoring import score_relation
from rankloop_tasks.signals.coview import coview
from rankloop_tasks.signals.files import candidate_signals
from rankloop_tasks.signals.history import history
from rankloop_tasks.signals.plan import days_read, period_of, periods_of
from tests.support.events import event, events_layout, write_events
from tests.support.logs import extracted, impressions, plain_layout, row, write
from tests.support.site import Site, march

FEATURES = ["coview.clicked", "coview.skipped", "affinity.room"]
ROOMS = {"a": "loft", "b": "loft", "c": "barn", "d": "barn", "e": "NULL"}


def personal(site, features=("affinity.room",), **signals):
    """A window of days 4 and 5."""
    plain_layout(site).configure(
        logs={"columns": {"guest": "guest"}},
        features={"numeric": ["price", *features]},
        window={"train_days": 1},
        signals=signals,
    )
    return site


def page(search, time, clicks="", listings="abcde", guest="g", booked="", **more):
    return [
        row(search, listing, f"2026-03-0{time}", guest=guest, position=at + 1, **more)
        | {"clicked": int(listing in clicks), "booked": int(listing in booked)}
        | {"room": ROOMS.get(listing, "hut")}
        for at, listing in enumerate(listings)
    ]


def derived(site, rows):
    write(site, rows)
    extracted(site)
    run = current_run(site.store, march(5))
    coview(site.store, run)
    history(site.store, run)
    return {(found["search"], found["listing"]): found for found in impressions(site)}


def recalled(found):
    return ["".join(json.loads(found[f"history.{kind}"])) for kind in ("clicked", "skipped")]


def test_a_search_knows_its_guests_earlier_clicks_skips_and_their_share_of_each_category(site):
    rows = page("s1", "2 10:00", "c") + page("s2", "4 09:00", "ae") + page("s3", "5 10:00", "b")
    found = derived(personal(site), rows + page("other", "5 11:00", guest="h"))
    assert recalled(found["s2", "a"]) == ["c", "ba"]
    assert recalled(found["s3", "a"]) == ["eac", "db"]
    assert [found["s2", listing]["affinity.room"] for listing in "ace"] == ["0.0", "1.0", None]
    assert found["s3", "a"]["affinity.room"] == "0.5"
    assert (recalled(found["other", "a"]), found["other", "a"]["affinity.room"]) == (["", ""], None)


def test_the_history_is_bounded_in_size_and_age(site):
    personal(site, history={"clicks": 2, "skips": 1, "days": 1, "click_delay_minutes": 60})
    rows = page("s1", "4 09:00", "ade") + page("s2", "4 12:00") + page("s3", "5 12:00")
    found = derived(site, rows)
    assert (recalled(found["s2", "a"]), recalled(found["s3", "a"])) == (["ed", "c"], ["", ""])


def test_a_click_without_a_time_counts_a_day_after_its_search_and_ages_from_the_search(site):
    rows = page("old", "2 10:00", "b") + page("s1", "4 10:00", "a") + page("s2", "4 23:00")
    rows += page("s3", "5 10:00") + page("s4", "5 10:01")
    found = derived(personal(site, history={"days": 3}), rows)
    assert [recalled(found[f"s{n}", "a"])[0] for n in (1, 2, 3, 4)] == ["b", "b", "", "a"]


def test_a_click_on_an_earlier_page_counts_from_its_own_time_and_a_booking_not_at_all(site):
    rows = page("s1", "5 10:00", "a", booked="b", at="2026-03-05 12:00")
    rows += page("s2", "5 12:00", at="") + page("s3", "5 12:01", at="")
    found = derived(personal(site, history={"click_time": "at"}), rows)
    assert [recalled(found[search, "a"])[0] for search in ("s2", "s3")] == ["", "a"]


def test_what_serving_logged_stands(site):
    def logged(clicked, share):
        return {"history.clicked": clicked, "affinity.room": share}

    rows = page("s1", "4 10:00", "a", **logged("", "")) + page("s2", "5 10:00", **logged("[]", ""))
    rows += page("s3", "5 11:00", **logged('["c"]', "")) + page("s4", "5 12:00", **logged("", 0.25))
    found = derived(personal(site), rows + page("s5", "5 13:00", **logged("[broken", "")))
    shares = [found[search, "a"]["affinity.room"] for search in ("s2", "s3", "s4", "s5")]
    assert shares == [None, "0.0", "0.25", None]


def test_a_search_id_that_returns_on_another_day_is_another_page(site):
    write(personal(site), page("s1", "2 10:00", "", "ab"), "earlier.csv")
    found = derived(site, page("s1", "3 10:00", "d", "cd") + page("s2", "5 10:00"))
    assert recalled(found["s2", "a"]) == ["d", "c"]


def test_a_feature_that_a_host_logged_as_missing_stays_missing(site):
    """By s2, the listing that was clicked in s1 has left the snapshot."""
    events_layout(site).configure(features={"numeric": ["affinity.room"]})

    def served(search, hour, clicked, share):
        result = {"listing": "a", "position": 1, "values": {"room": "loft", "affinity.room": share}}
        request = {"history.clicked": clicked, "history.skipped": "[]"}
        return event(search, 5, hour, "g", search={"request": request, "results": [result]})

    write_events(site, [served("s1", 9, '["a"]', 1), served("s2", 10, '["a"]', None)])
    extracted(site)
    history(site.store, current_run(site.store, march(5)))
    assert [found["affinity.room"] is None for found in impressions(site)] == [False, True]


@pytest.mark.parametrize(
    ("features", "signals"),
    [(["affinity.rom"], {}), (FEATURES, {"history": {"click_time": "rom"}})],
)
def test_a_column_that_the_logs_lack_is_refused(site, features, signals):
    with pytest.raises(RefusedError, match='the column "rom"'):
        derived(personal(site, features, **signals), page("s1", "5 10:00"))


def test_a_stage_that_comes_too_early_names_the_one_that_is_missing(site):
    write(personal(site, FEATURES), page("s1", "5 10:00"))
    extracted(site)
    run = current_run(site.store, march(5))
    with pytest.raises(RefusedError, match='clear "coview"'):
        history(site.store, run)
    with (
        pytest.raises(RefusedError, match='run "coview", "history"'),
        open_partition(site.store, run.partitions[0], run.recipe),
    ):
        pass


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"logs": {"columns": {"guest": None}}}, "needs logs.columns.guest"),
        ({"features": {"static": ["affinity.room"]}}, "numeric and not static"),
        ({"features": {"numeric": ["affinity.booked"]}}, "which no listing has"),
        ({"signals": {"coview": {"days": 3}}}, "needs coview.clicked"),
        ({"signals": {"pricing": {}}}, "needs logs.columns.price"),
    ],
)
def test_a_config_that_cannot_give_a_signal_is_refused(site, change, words):
    personal(site).configure(**change)
    with pytest.raises(UsageError, match=words):
        _ = site.config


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
        with open_partition(site.store, run.partitions[-1], run.recipe) as (engine, values):
            return score_relation(
                engine, values, "impressions", model, lambda rows: rows.columns[FEATURES[0]]
            ).tolist()

    stored = [float(each[FEATURES[0]]) for each in found.values() if each["day"] == 5]
    assert scores(own) == pytest.approx(stored)
    assert set(scores(other)) == {1}


def test_a_second_run_fits_and_writes_nothing_and_pruning_keeps_what_it_needs(fitted, tmp_path):
    site = fitted[0].copy(tmp_path / "site")
    run, before = current_run(site.store, march(5)), site.stored_files()
    site.store.create("signals/coview/day=2020-01-01/0123456789abcdef.pb", b"old")
    prune(site.store, RetentionSettings(), datetime.now(UTC) + timedelta(99))
    assert set(site.stored_files()) - {"registry/pointer.json"} == set(before)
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
