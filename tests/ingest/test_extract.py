import os
import random

import pytest

from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.records.runs import current_run
from rankloop_ingest.logs import merge
from rankloop_ingest.sources import reading as sources
from tests.support.logs import (
    as_csv,
    extracted,
    impressions,
    many,
    plain_layout,
    row,
    stored_table,
    write,
)
from tests.support.site import march


@pytest.fixture
def site(site):
    return plain_layout(site)


def seen(site, *columns):
    return [tuple(found[name] for name in columns) for found in impressions(site)]


def test_rows_land_on_their_utc_day_with_their_grade_and_rank(site):
    write(
        site,
        [
            row("s1", "a", "2026-03-02T23:30:00-02:00", position=7, clicked=1),
            row("s1", "b", "2026-03-02T23:30:00-02:00", position=0, clicked=1, booked=1),
            row("s2", "a", "2026-03-02 23:30:00"),
            row("later", "a", "2026-03-06 00:00:00"),
        ],
    )
    summary = extracted(site)
    assert (summary.rows, summary.searches, summary.days) == (3, 2, 2)
    assert seen(site, "day", "_rl_listing", "_rl_grade", "_rl_rank") == [
        (2, "a", 0, 1),
        (3, "b", 5, 1),
        (3, "a", 1, 2),
    ]


def test_ids_are_text_whatever_they_look_like(site):
    ids = ["007", "7", "9007199254740992", "9007199254740993", "1e3", "x' OR 1=1"]
    write(site, [row(listing=listing) for listing in ids])
    assert extracted(site).duplicates == 0
    assert sorted(seen(site, "_rl_listing")) == sorted((listing,) for listing in ids)


def test_a_late_change_of_type_and_a_very_long_line_are_read_whole(site):
    rows = [found | {"room": 1} for found in many(30_000)]
    rows.append(row(room="x" * 3_000_000))
    write(site, rows)
    assert extracted(site).rows == 30_001
    assert max(len(room) for (room,) in seen(site, "room")) == 3_000_000


def test_mixed_and_repeated_rows_give_the_same_run_as_a_clean_log(site):
    rows = many(40) + many(40, "2026-03-03 08:00:00")
    write(site, rows)
    clean = extracted(site)
    messy = rows + rows[:7]
    random.Random(0).shuffle(messy)
    write(site, messy[:30])
    write(site, messy[30:], "more.csv")
    again = extracted(site)
    assert (again.run, again.rows, again.duplicates, again.conflicts) == (clean.run, 80, 7, 0)


@pytest.mark.parametrize("files", [1, 2])
def test_a_search_that_crosses_midnight_stays_whole(site, files):
    before = row("s", "a", "2026-03-02 23:59:59")
    after = [row("s", "b", "2026-03-03 00:00:01", position=2), row("t", "a", "2026-03-03 00:00:01")]
    write(site, [before, *after] if files == 1 else [before])
    if files == 2:
        write(site, after, "next.csv")
    extracted(site)
    assert seen(site, "day", "_rl_search", "_rl_listing") == [
        (2, "s", "a"),
        (2, "s", "b"),
        (3, "t", "a"),
    ]


def test_a_new_day_leaves_the_day_before_as_it_is(site):
    write(site, many(8))
    extracted(site)
    before = set(site.stored_files())
    write(site, many(8, "2026-03-03 00:00:00"), "next.csv")
    extracted(site)
    written = {key for key in set(site.stored_files()) - before if key.startswith("impressions/")}
    assert {key.split("/")[1] for key in written} == {"day=2026-03-03"}


def test_a_column_that_appears_midway_is_missing_before_in_every_shard(site):
    site.configure(logs={"shard_rows": 4}, features={"numeric": ["price", "size"]})
    write(site, [row("early", listing) for listing in "abcd"])
    write(site, [row("late", time="2026-03-02 18:00:00", size=3), row(time="?", size=1)], "b.csv")
    assert extracted(site).quarantined == 1
    assert seen(site, "_rl_search", "size") == [("early", None)] * 4 + [("late", 3)]


def test_search_ids_that_restart_each_day_are_refused_and_not_merged(site):
    days = ["2026-03-02 10:00:00", "2026-03-03 11:00:00"]
    write(site, [row(f"s{at}", time=time) for time in days for at in range(20)])
    with pytest.raises(RefusedError, match="search is used again over a day later"):
        extracted(site)


def test_the_newest_file_wins_and_the_conflict_is_counted(site):
    os.utime(write(site, [row(price=1, booked=1)], "z-old.csv"), (1000, 1000))
    write(site, [row(price=2)], "a-new.csv")
    summary = extracted(site)
    assert (summary.duplicates, summary.conflicts) == (1, 1)
    assert seen(site, "price", "_rl_grade") == [(2, 0)]

    (site.folder / "logs/z-old.csv").touch()
    assert extracted(site).run == summary.run


def test_of_two_copies_in_one_file_the_booked_one_stays(site):
    write(site, [row(), row(time="2026-03-02 10:00:30", booked=1), row(clicked=1)])
    extracted(site)
    assert seen(site, "_rl_grade") == [(5,)]


def test_a_rewritten_file_replaces_its_rows_and_one_rotated_away_keeps_them(site):
    write(site, [row("rewritten")], "a.csv")
    rotated = write(site, [row("rotated")], "b.csv")
    extracted(site)
    write(site, [row("replacing")], "a.csv")
    rotated.unlink()
    extracted(site)
    assert seen(site, "_rl_search") == [("replacing",), ("rotated",)]


def test_a_file_is_parsed_once_even_if_it_is_renamed_or_a_feature_is_added(site, monkeypatch):
    path = write(site, [row(size=3)])
    first = extracted(site)
    monkeypatch.setattr(sources, "parse", None)
    path.rename(path.with_name("renamed.csv"))
    assert extracted(site) == first

    monkeypatch.setattr(sources, "sha256_of", None)
    site.configure(features={"numeric": ["price", "size"]})
    assert extracted(site).run != first.run
    assert seen(site, "size") == [(3,)]


@pytest.mark.parametrize("name", ["rowid", "x", "select", "filename", 'it\'s "odd"'])
def test_a_feature_may_have_any_name(site, name):
    site.configure(features={"numeric": [name]})
    write(site, [row(**{name: 3})])
    assert (extracted(site).rows, extracted(site).quarantined) == (1, 0)


def test_a_dropped_column_reaches_no_stored_table(site):
    site.configure(logs={"drop": ["E-Mail"]})
    write(site, [row(**{"e-mail": "x"}), row(listing="", **{"e-mail": "x"})])
    extracted(site)
    tables = [key for key in site.stored_files() if key.endswith(".parquet")]
    assert len(tables) == 3
    assert not any("e-mail" in stored_table(site, key).column_names for key in tables)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"search": ""}, "search is missing"),
        ({"listing": "NULL"}, "listing is missing"),
        ({"time": "yesterday"}, "time is not a time"),
        ({"booked": "-1"}, "booked is neither true nor false"),
        ({"clicked": "maybe"}, "clicked is neither true nor false"),
        ({"position": "1.5"}, "position is not a whole number"),
        ({"price": "cheap"}, "price is not a finite number"),
        ({"price": "-inf"}, "price is not a finite number"),
        ({"price": "1,23"}, "price is not a finite number"),
    ],
)
def test_a_handful_of_unusable_rows_are_set_aside_with_their_reason(site, fault, reason):
    write(site, many(8) + [row(f"bad{at}") | fault for at in range(5)])
    summary = extracted(site)
    assert (summary.rows, summary.quarantined) == (8, 5)
    (kept,) = site.store.entries("quarantine/")
    rows = stored_table(site, kept.key).to_pylist()
    assert [found["_rl_row"] for found in rows] == [9, 10, 11, 12, 13]
    assert all(found["_rl_reason"].startswith(reason) for found in rows)


def test_lines_with_too_few_or_too_many_cells_are_set_aside(site):
    write(site, as_csv(many(8)) + "s9,2026-03-02\n" + ",".join("x" * 20) + "\n")
    assert (extracted(site).rows, extracted(site).quarantined) == (8, 2)


@pytest.mark.parametrize("end", ["", ",", ",,"])
def test_an_unquoted_comma_is_noticed_before_an_empty_cell_too(site, end):
    rows = [each | {"note": ""} for each in many(8)]
    header, *lines = as_csv(rows).splitlines()
    lines[2] = lines[2].replace("100.5", "$1,234.00")
    write(site, "\n".join([header, *(line + end for line in lines)]))
    found = extracted(site)
    assert (found.rows, found.quarantined) == (7, 1)
    assert {each["room"] for each in impressions(site)} == {"loft"}


def test_rows_between_two_stray_quotation_marks_are_not_taken_for_one_cell(site):
    rows = many(8)
    rows[0]["room"] = "Quiet, bright.\nNear shops, bars, a park.\nTwo beds.\nNo pets.\nLift"
    write(site, rows)
    assert extracted(site).rows == 8
    rows[0]["room"], rows[5]["room"] = "#big", "6#"
    write(site, as_csv(rows).replace("#", '"'))
    with pytest.raises(RefusedError, match="is closed only in a later row"):
        extracted(site)


@pytest.mark.slow
def test_a_line_far_over_the_limit_is_counted_and_the_rows_after_it_are_kept(site):
    header, *lines = as_csv(many(8)).splitlines(keepends=True)
    write(site, "".join([header, *lines[:4], "x" * 40_000_000, "\n", *lines[4:]]))
    summary = extracted(site)
    assert (summary.rows, summary.quarantined) == (8, 1)


@pytest.mark.parametrize(
    ("rows", "limit"),
    [
        ([row(listing=at) for at in range(5_001)], "over 5,000 results"),
        ([row(**{f"a_rather_long_name_{at}": 1 for at in range(5_000)})], "than 5,000 columns"),
    ],
)
def test_a_search_or_a_file_beyond_its_limit_is_refused(site, rows, limit):
    write(site, rows)
    with pytest.raises(RefusedError, match=limit):
        extracted(site)


def test_a_feature_with_more_categories_than_the_limit_is_refused(site, monkeypatch):
    monkeypatch.setattr(merge, "MAX_CATEGORIES", 7)
    write(site, [found | {"query": at, "room": at % 7} for at, found in enumerate(many(8))])
    assert extracted(site).rows == 8
    site.configure(features={"categorical": ["room", "query"]})
    with pytest.raises(RefusedError, match=r"query has more than .* values on 2026-03-02"):
        extracted(site)


def test_a_price_with_two_meanings_beside_lists_of_ids_names_its_setting(site):
    rows = [found | {"price": "1,234", "ages": "3,17"} for found in many(8)]
    write(site, as_csv(rows, delimiter=";"))
    with pytest.raises(RefusedError, match=r"logs.decimal_mark.*'1,234'"):
        extracted(site)


def test_a_file_that_is_streamed_and_one_that_is_loaded_give_the_same_run(site):
    regular = as_csv(many(8) + many(8, "2026-03-03T10:00:00+02:00"))
    write(site, regular)
    streamed = extracted(site)
    write(site, regular + ",,,,,,,\n")
    assert extracted(site) == streamed


def test_above_one_percent_of_a_day_is_refused_with_file_row_and_value(site):
    other_day = many(2000, "2026-03-03 10:00:00")
    write(site, many(990) + [row(f"bad{at}", price="cheap") for at in range(10)] + other_day)
    assert extracted(site).quarantined == 10

    write(site, many(989) + [row(f"bad{at}", price="cheap") for at in range(11)] + other_day)
    with pytest.raises(RefusedError) as raised:
        extracted(site)
    assert "11 of 1,000 rows on 2026-03-02" in str(raised.value)
    assert "log.csv: price is not a finite number" in str(raised.value)
    assert "first in row 990: 'cheap'" in str(raised.value)


def test_rows_without_a_time_count_against_the_day_around_them(site):
    undated = [row(f"bad{at}", time="?") for at in range(8)]
    write(site, many(2000, "2026-03-01 10:00:00") + many(100) + undated)
    with pytest.raises(RefusedError, match="8 of 108 rows on 2026-03-02"):
        extracted(site)


def test_a_refused_file_that_is_taken_away_is_forgotten(site):
    write(site, many(8), "good.csv")
    bad = write(site, [row(f"bad{at}", booked="?") for at in range(9)], "bad.csv")
    with pytest.raises(RefusedError):
        extracted(site)
    bad.unlink()
    assert (extracted(site).rows, extracted(site).quarantined) == (8, 0)


def test_a_refusal_caused_by_the_config_forgets_no_rotated_file(site):
    path = write(site, many(8))
    extracted(site)
    path.unlink()
    site.configure(features={"numeric": ["room"], "categorical": []})
    with pytest.raises(RefusedError, match="room is not a finite number"):
        extracted(site)
    site.configure(features={"numeric": ["price"], "categorical": ["room"]})
    assert extracted(site).rows == 8


def test_an_excluded_day_is_left_out_until_it_is_included_again(site):
    write(site, many(8) + [found | {"booked": "?"} for found in many(8, "2026-03-03 10:00:00")])
    site.command("exclude", "--day", "2026-03-03", "--reason", "outage", "--request", "1")
    assert extracted(site).rows == 8
    site.command("exclude", "--day", "2026-03-03", "--reason", "fixed", "--undo")
    site.command("exclude", "--day", "2026-03-03", "--reason", "cleared task", "--request", "1")
    with pytest.raises(RefusedError, match="2026-03-03"):
        extracted(site)


def test_a_large_day_is_split_by_search(site):
    site.configure(logs={"shard_rows": 100})
    write(site, many(400) + many(4))
    summary = extracted(site)
    parts = current_run(site.store, march(5)).partitions
    assert (len(parts), summary.rows, summary.searches, summary.duplicates) == (5, 400, 100, 4)
    assert all(0 < part.rows == 4 * part.searches < 200 for part in parts)


def test_an_item_of_a_list_is_refused_as_a_category(site):
    site.configure(features={"categorical": ["room[loft]"], "static": []})
    write(site, [row()])
    with pytest.raises(UsageError, match="is an item of a list"):
        extracted(site)


def test_no_logs_at_all_is_refused(site):
    with pytest.raises(RefusedError, match="No log file matches"):
        extracted(site)


def test_two_configs_cannot_share_a_store(site):
    write(site, many(4))
    extracted(site)
    site.configure(name="other")
    with pytest.raises(UsageError, match='belongs to "homes"'):
        extracted(site)
