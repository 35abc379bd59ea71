"""Features from guests' clicks, for a table of impressions."""

import json

import pytest

from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.partitions import open_partition
from rankloop_core.records.runs import current_run
from rankloop_tasks.stages.history import history
from tests.support.events import event, events_layout, write_events
from tests.support.guests import FEATURES, derived, page, personal
from tests.support.logs import extracted, impressions, write
from tests.support.site import march


def recalled(found):
    return ["".join(json.loads(found[f"history.{kind}"])) for kind in ("clicked", "skipped")]


def test_a_search_knows_its_guests_earlier_clicks_skips_and_their_share_of_each_category(site):
    rows = page("s1", "2 10:00", "c") + page("s2", "4 09:00", "ae") + page("s3", "5 10:00", "b")
    found = derived(personal(site), rows + page("other", "5 11:00", guest="h"))
    assert recalled(found["s2", "a"]) == ["c", "ba"]
    assert recalled(found["s3", "a"]) == ["eac", "db"]
    assert [found["s2", listing]["affinity.room"] for listing in "ace"] == [0, 1, None]
    assert found["s3", "a"]["affinity.room"] == 0.5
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
    rows += page("s0", "5 10:30", "c", **logged("[]", ""))
    rows += page("s3", "5 11:00", **logged('["c"]', "")) + page("s4", "5 12:00", **logged("", 0.25))
    found = derived(personal(site), rows + page("s5", "5 13:00", **logged("[broken", "")))
    shares = [found[search, "a"]["affinity.room"] for search in ("s2", "s3", "s4", "s5")]
    assert shares == [None, 0, 0.25, None]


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


def test_skipped_listings_and_the_listing_itself_have_affinities_too(site):
    rows = page("s1", "3 10:00", "d") + page("s2", "5 10:00", listings="acd")
    found = derived(personal(site, ["affinity.skipped.room", "affinity.listing"]), rows)
    shares = [found["s2", each]["affinity.skipped.room"] for each in "acd"]
    assert shares == pytest.approx([2 / 3, 1 / 3, 1 / 3])
    assert [found["s2", each]["affinity.listing"] for each in "acd"] == [0, 0, 1]


def test_affinity_takes_a_lists_items_and_the_value_that_a_listing_had_when_it_was_clicked(site):
    def shown(search, time, clicks, *tags):
        rows = page(search, time, clicks, "abcd"[: len(tags)])
        return [row | {"tags": own} for row, own in zip(rows, tags, strict=True)]

    rows = shown("s1", "3 10:00", "abc", "x|y", "{x}", "[]")
    rows += shown("s2", "5 10:00", "", "z", "x", "['y', 'z']", "x, y")
    found = derived(personal(site, ["affinity.tags"]), rows)
    assert [found["s2", each]["affinity.tags"] for each in "abcd"] == [0, 1, 0.25, 0]
