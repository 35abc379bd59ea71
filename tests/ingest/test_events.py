import gzip
import json
import random

import pytest

from rankloop_core.errors import RefusedError
from rankloop_core.records.runs import current_run
from rankloop_core.sql import open_engine
from rankloop_ingest.sources import events
from rankloop_ingest.sources.catalog import read_catalog
from rankloop_ingest.sources.formats import load_any_events
from rankloop_ingest.tables.unpack import unpack
from rankloop_tasks.stages.build import build
from tests.support.decisions import exclude
from tests.support.events import (
    booking,
    cancellation,
    click,
    event,
    events_layout,
    search,
    write_events,
)
from tests.support.logs import extracted, impressions, stored_table
from tests.support.site import march


@pytest.fixture
def site(site):
    return events_layout(site)


def positives(site, day=9):
    extracted(site, day)
    rows = impressions(site, day)
    return {(r["_rl_search"], r["_rl_listing"]): r["_rl_grade"] for r in rows if r["_rl_grade"]}


def test_a_result_becomes_a_row_with_the_requests_values_and_its_own(site):
    line = json.loads(search("s", 2, randomised=True))
    line["search"]["request"] |= {"Device Type": "phone", "rating": 1, "event.booked": True}
    line["search"]["results"][0] |= {"score": 0.25, "values": {"rating": None, "id": 2**53 + 1}}
    view = event("v", 2, 11, "g", view={"search": "s", "listing": "b", "seconds": 42})
    write_events(site, [json.dumps(line), view])
    extracted(site, 9)
    columns = "device_type", "rating", "id", "event.score", "event.view_seconds", "_rl_grade"
    assert [[row[name] for name in columns] for row in impressions(site, 9)] == [
        ["phone", None, "9007199254740993", 0.25, None, 0],
        ["phone", "1", None, None, 42, 1],
    ]
    assert all(row["_rl_randomised"] and row["_rl_guest"] == "g" for row in impressions(site, 9))


def test_unshown_candidates_give_no_rows_and_lose_their_dropped_columns(site):
    unshown = [{"listing": name, "values": {"Price": 7, "email": "x@y"}} for name in "zy"]
    line = json.loads(search("s", 2, holdback="h1", candidates=4, unshown=unshown))
    line["search"]["results"][0] |= {"model": "engine", "values": {"Price": 1, "email": "x@y"}}
    line["search"]["results"][1] |= {"model": "engine", "propensity": 0.25}
    site.configure(logs={"drop": ["email"]})
    write_events(site, [json.dumps(line), search("t", 2, hour=11), booking("b", 2, "z")])
    assert positives(site) == {}
    first, second, *others = impressions(site, 9)
    assert json.loads(first["event.unshown"]) == {
        "columns": ["event.listing", "event.score", "price"],
        "rows": [["z", None, "7.0"], ["y", None, "7.0"]],
    }
    names = "event.unshown", "event.holdback", "event.candidates", "event.propensity"
    assert [second[name] for name in names] == [None, "h1", "4", "0.25"]
    assert [[row[name] for name in names] for row in others] == [[None] * 4] * 2
    (file,) = read_catalog(site.store, site.config).files.values()
    assert [piece.experiments for piece in file.source.pieces] == [("h1",)]


def test_a_booking_is_credited_to_the_guests_searches_within_the_waiting_period(site):
    write_events(
        site,
        [
            search("too early", 2, hour=11),
            search("just in time", 2, hour=12),
            search("day before", 3),
            search("other listings", 3, listings="xy"),
            search("other guest", 4, guest="h"),
            search("same day", 4),
            search("afterwards", 4, hour=13),
            booking("b1", 4, "a"),
        ],
    )
    assert positives(site) == {
        (name, "a"): 5 for name in ("just in time", "day before", "same day")
    }
    assert positives(site, day=3) == {}


def test_with_no_wait_a_booking_counts_that_day_and_for_the_search_it_names(site):
    site.configure(window={"label_wait_days": 0, "train_days": 8})
    searches = [
        search("named", 2, hour=23, guest=""),
        search("yesterday", 2),
        search("today", 3, hour=0),
    ]
    write_events(site, [*searches, booking("b1", 3, "a", hour=1, search="named")])
    assert positives(site) == {("named", "a"): 5, ("today", "a"): 5}


def test_a_cancelled_booking_does_not_count_however_late_the_cancellation(site):
    lines = [
        search("s", 2),
        click("c", 2, "s", "a"),
        booking("b1", 2, "a"),
        cancellation("x", 9, "b1"),
    ]
    write_events(site, lines)
    assert positives(site, day=8) == {("s", "a"): 5}
    assert positives(site, day=9) == {("s", "a"): 1}
    assert (extracted(site, 9).cancelled, extracted(site, 9).orphaned) == (1, 0)


def days_of_events():
    return [
        line
        for day in range(1, 10)
        for line in (
            search(f"s{day}", day, guest=f"g{day}"),
            click(f"c{day}", day, f"s{day}", "b"),
            booking(f"b{day}", day, "b", guest=f"g{day}"),
        )
    ]


def test_shuffled_and_repeated_events_and_a_cut_off_line_give_the_clean_logs_run(site):
    lines = days_of_events()
    write_events(site, lines)
    clean = extracted(site, 9)
    messy = lines + lines[:3]
    random.Random(0).shuffle(messy)
    write_events(site, messy[:12])
    write_events(site, [*messy[12:], lines[0][:40]], "more.jsonl")
    again = extracted(site, 9)
    # The repeated search had two results, and its click and its booking came twice too.
    assert (again.run, again.duplicates, again.quarantined) == (clean.run, 4, 1)


def test_events_that_refer_to_nothing_are_set_aside_and_counted(site):
    orphans = [
        booking("b", 2, "z", search="lost"),
        click("c", 2, "lost", "a"),
        cancellation("x", 3, "?"),
    ]
    write_events(site, [search("s", 2), *orphans])
    summary = extracted(site, 9)
    assert (summary.rows, summary.orphaned, summary.quarantined) == (2, 3, 3)
    (kept,) = site.store.entries("quarantine/")
    assert stored_table(site, kept.key)["id"].to_pylist() == ["b", "x", "c"]


def test_an_excluded_days_events_are_not_set_aside(site):
    write_events(site, [*days_of_events(), click("lost", 5, "lost", "a")])
    assert exclude(site, march(4)).exit_code == 0
    assert extracted(site, 9).orphaned == 1


def test_a_late_file_is_counted_and_rebuilds_only_the_day_it_touches(site):
    def built():
        return build(site.store, current_run(site.store, march(9))).built

    write_events(site, days_of_events())
    extracted(site, 9)
    assert built() == 9
    before = set(site.stored_files())
    write_events(site, [booking("late", 5, "a", guest="g4", hour=9)], "late.jsonl")
    assert (extracted(site, 9).late, built()) == (1, 1)
    merged = {key.split("/")[1] for key in site.stored_files().keys() - before if "/merges/" in key}
    assert merged == {"day=2026-03-03", "day=2026-03-04", "day=2026-03-05"}
    assert positives(site)["s4", "a"] == 5


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"format": 2}, "newer format"),
        ({"id": ""}, "has no id"),
        ({"time": "noon"}, "no readable time"),
        ({"click": None}, "is none of search, click"),
    ],
)
def test_many_unusable_events_are_refused_with_the_reason(site, change, reason):
    bad = json.dumps(json.loads(click("c", 2, "s", "a")) | change)
    write_events(site, [search("s", 2), *[bad] * 6])
    with pytest.raises(RefusedError, match=reason):
        extracted(site, 9)


def test_a_day_that_is_split_by_search_has_the_same_labels(site):
    lines = [search(f"s{at}", 2, hour=at) for at in range(12)] + [booking("b", 2, "a")]
    write_events(site, lines)
    whole = positives(site)
    site.configure(logs={"shard_rows": 8})
    assert (positives(site), len(whole), extracted(site, 9).orphaned) == (whole, 12, 0)


def test_a_broken_line_weighs_as_a_search_and_not_as_one_row(site):
    lines = [search(f"s{at}", 2, listings=map(str, range(24))) for at in range(100)]
    write_events(site, lines + [line[:50] for line in lines[:10]])
    with pytest.raises(RefusedError, match="10 of 110 searches or broken lines") as raised:
        extracted(site, 9)
    assert raised.value.summary["quarantined"] == 10


def test_of_names_without_end_the_commonest_are_kept(site, monkeypatch):
    monkeypatch.setattr(events, "_MAX_NAMES", 2)
    write_events(site, [search(f"s{at}", 2, request={f"a{at}": 1, "zone": "x"}) for at in range(9)])
    extracted(site, 9)
    assert {row["zone"] for row in impressions(site, 9)} == {"x"}
    assert not any("a8" in row for row in impressions(site, 9))


def test_events_without_line_ends_are_all_read(site):
    write_events(site, ["".join(days_of_events())], "firehose")
    assert len(positives(site)) == 9


def test_a_cut_off_compressed_file_of_events_waits_for_its_day_only(site):
    write_events(site, days_of_events())
    tomorrow = "\n".join(search(f"t{at}", 10) for at in range(99))
    (site.folder / "logs/next.gz").write_bytes(gzip.compress(tomorrow.encode())[:-40])
    assert extracted(site, 9).rows == 18
    with pytest.raises(RefusedError, match=r"next\.gz cannot be read: it is cut off"):
        extracted(site, 10)


def test_a_new_site_has_no_events_yet_but_a_folder_of_its_own_must_exist(site):
    site.configure(logs={"path": None})
    assert extracted(site, 9).rows == 0
    site.configure(logs={"path": "unmounted"})
    with pytest.raises(RefusedError, match="It does not exist"):
        extracted(site, 9)


def test_the_empty_relation_has_the_columns_of_actions(site):
    write_events(site, days_of_events())
    with open_engine() as engine:
        file = unpack(site.folder / "logs/events.jsonl", "events.jsonl", engine.scratch)
        load_any_events(engine, file, site.config.logs)
        assert engine.table(f"FROM {events.NO_ACTIONS}") == engine.table(
            "SELECT * EXCLUDE _rl_row FROM actions LIMIT 0"
        )


@pytest.mark.parametrize(
    ("spoil", "lost"),
    [
        (lambda at: booking("", 2, "a", guest=f"g{at}"), "bookings"),
        (lambda at: booking(f"x{at}", 2, "", guest=f"g{at}"), "bookings"),
        (lambda at: booking(f"x{at}", 2, "a", guest=f"g{at}")[:-5], "bookings"),
        (lambda at: click(f"x{at}", 2, f"s{at}", "a").replace("T11", "Tnoon"), "clicks"),
    ],
)
def test_unusable_lines_that_are_labels_count_against_the_labels(site, spoil, lost):
    """Seven lines are under 1% of the searches, and a quarter of the bookings or clicks."""
    lines = [search(f"s{at}", 2, guest=f"g{at}") for at in range(800)]
    lines += [booking(f"b{at}", 2, "a", guest=f"g{at}") for at in range(21)]
    lines += [click(f"c{at}", 2, f"s{at}", "a") for at in range(21)]
    write_events(site, [*lines, *map(spoil, range(21, 28))])
    with pytest.raises(RefusedError, match=f"7 of 28 {lost} on 2026-03-02"):
        extracted(site, 9)


@pytest.mark.parametrize(
    ("tries", "seen"),
    [
        ([(9, "ab", False), (10, "ca", False)], "ca"),
        ([(9, "ab", True), (10, "ca", False)], "ab"),
        ([(9, "ab", False), (9, "bc", True), (10, "bc", True)], "bc"),
        ([(9, "ab", False), (10, "ab", False)], "ab"),
    ],
)
def test_of_the_pages_under_one_id_the_fallback_counts_or_else_the_last(site, tries, seen):
    lines = [
        search("s", 2, hour, listings=page, candidates=9, fallback=fell)
        for hour, page, fell in tries
    ]
    write_events(events_layout(site), lines)
    extracted(site, 9)
    assert "".join(row["_rl_listing"] for row in impressions(site, 9)) == seen
