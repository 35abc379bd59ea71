"""A separate table of listings is joined as of each search's time, never later."""

import os
import random
import shutil
from datetime import UTC, datetime

import numpy as np
import pytest

from rankloop_core.errors import RefusedError, StoreError
from rankloop_core.partitions import open_partition
from rankloop_core.records.runs import current_run
from rankloop_core.sql import open_engine
from rankloop_core.store import layout
from rankloop_ingest.logs.impression_file import load_impressions
from rankloop_ingest.sources import listing_checkpoints
from rankloop_ingest.sources.listing_files import update_listings
from tests.support.logs import extracted, impressions, plain_layout, row, stored_table, write
from tests.support.site import march


@pytest.fixture
def site(site):
    (site.folder / "listings").mkdir()
    table = {"path": "listings", "listing": "id", "time": "since"}
    plain_layout(site).configure(logs={"listings": table}, features={"numeric": ["price", "stars"]})
    return site


def listings(site, text, name="listings.csv", age=0):
    path = site.folder / "listings" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    os.utime(path, (age + 1000, age + 1000))


def searches_at(site, *times):
    return write(site, [row(f"s{at}", time=f"2026-03-{time}") for at, time in enumerate(times)])


def stars(site):
    extracted(site)
    return [found.get("stars") for found in impressions(site)]


def test_a_search_sees_the_latest_version_that_is_not_after_it(site):
    searches_at(site, "02 09:59:59", "02 10:00:00", "03 11:59:59", "04 08:00:00")
    listings(
        site,
        "id,since,stars\na,2026-03-03 12:00,2\na,2026-03-02 10:00,1\na,2026-03-04 08:01,3\n"
        "b,2026-03-01 00:00,9\n",
    )
    assert stars(site) == [None, 1, 1, 2]


def test_a_day_none_of_whose_listings_is_in_the_table_has_missing_values(site):
    searches_at(site, "02 10:00:00")
    listings(site, "id,since,stars\nb,2026-03-01 00:00,9\n")
    assert stars(site) == [None]


def test_a_snapshot_with_a_bare_date_counts_from_the_end_of_that_day(site):
    searches_at(site, "02 23:00:00", "03 00:00:00")
    listings(site, "id,stars\na,1\n", "since=2026-03-01/part-0.csv")
    listings(site, "id,stars\na,2\n", "since=2026-03-02/part-0.csv")
    assert stars(site) == [1, 2]


def test_all_rows_of_a_search_are_joined_as_of_its_start(site):
    write(site, [row(listing="b", position=1), row(time="2026-03-02 10:05:00", position=2)])
    listings(site, "id,since,stars\na,2026-03-01 00:00,1\na,2026-03-02 10:01,2\n")
    assert stars(site) == [None, 1]


def test_a_table_that_is_overwritten_keeps_its_past_and_takes_no_later_value_into_it(site):
    searches_at(site, "02 10:00:00", "04 10:00:00")
    listings(site, "id,since,stars\na,2026-03-01 00:00,1\n")
    extracted(site)
    listings(site, "id,since,stars\na,2026-03-03 00:00,2\n", age=1)
    assert stars(site) == [1, 2]
    listings(site, "id,since,stars\na,2026-03-03 00:00,3\n", age=2)
    assert stars(site) == [1, 2]
    listings(site, "", age=3)
    site.configure(logs={"drop": ["note"]})
    assert stars(site) == [1, 2]


def test_times_that_are_all_midnight_are_dates_and_a_column_dropped_later_is_not_joined(site):
    searches_at(site, "02 10:00:00", "03 10:00:00")
    listings(site, "id,since,stars,note\na,2026-03-02 00:00:00,1,x\n")
    assert stars(site) == [None, 1]
    (site.folder / "listings/listings.csv").unlink()
    site.configure(logs={"drop": ["note"]})
    assert stars(site) == [None, 1]
    assert "note" not in impressions(site)[1]


def test_a_later_version_merges_no_earlier_day_again(site):
    searches_at(site, "02 10:00:00", "04 10:00:00")
    history = "id,since,stars\na,2026-03-01 00:00,1\n"
    keys = []
    for age, text in enumerate([history, history + "a,2026-03-03 00:00,2\n"]):
        listings(site, text, age=age)
        extracted(site)
        keys.append([part.merge_key for part in current_run(site.store, march(5)).partitions])
    assert [old == new for old, new in zip(*keys, strict=True)] == [True, False]


def test_a_logged_column_wins_and_each_file_keeps_its_decimal_mark(site):
    write(site, [row(), row(listing="b", position=2)])
    listings(site, "id;since;stars;price\na;2026-03-01;1,234;7\nb;2026-03-01;1.234,5;7\n")
    extracted(site)
    run = current_run(site.store, march(5))
    with open_partition(site.store, run.partitions[0], run.recipe) as file:
        found = [file.values.numbers(name).tolist() for name in ("stars", "price")]
    assert found == [[1.234, 1234.5], [100.5, 100.5]]


def test_a_version_without_a_readable_time_refuses_the_table(site):
    searches_at(site, "02 10:00:00")
    listings(site, "id,since,stars\na,2026-03-01,1\na,03/02/2026,2\n")
    with pytest.raises(RefusedError, match=r"'03/02/2026' in row 2 .*logs.listings.time_format"):
        extracted(site)


def test_a_table_whose_ids_have_lost_digits_is_refused_and_not_left_unjoined(site):
    searches_at(site, "02 10:00:00")
    listings(site, "id,since,stars\n1.23457E+11,2026-03-01,1\n")
    with pytest.raises(RefusedError, match="an id with all its digits"):
        extracted(site)


def test_a_refusal_names_the_tables_own_setting(site):
    searches_at(site, "02 10:00:00")
    (site.folder / "listings/a.csv").write_text("id,since,stars\né,2026-03-01,1\n", "latin-1")
    with pytest.raises(RefusedError, match=r"see logs.listings.encoding"):
        extracted(site)


def test_a_file_to_score_is_joined_in_the_same_way(site):
    path = searches_at(site, "04 10:00:00", "01 10:00:00", "02 10:00:00")
    listings(site, "id,since,stars\na,2026-03-02 00:01,1\na,2026-03-03 00:00,2\n")
    with open_engine() as engine:
        file = load_impressions(engine, site.store, site.config, path, ["stars", "room"], ())
        np.testing.assert_array_equal(file.values.numbers("stars"), [2, np.nan, 1])
    with open_engine() as engine, pytest.raises(RefusedError, match='no column "beds"'):
        load_impressions(engine, site.store, site.config, path, ["beds"], ())


def test_an_id_joins_however_each_table_spells_it(site):
    write(site, [row("s1", "7"), row("s2", "8.0"), row("s3", "007")])
    listings(site, "id,since,stars\n7.0,2026-03-01,1\n8,2026-03-01,2\n")
    assert stars(site) == [1, 2, None]


def test_stray_and_unfinished_files_of_listings_are_named_and_a_lost_folder_is_an_error(site):
    searches_at(site, "02 10:00:00", "06 10:00:00")
    listings(site, "id,since,stars\na,2026-03-01 10:00,1\n")
    listings(site, "Exported nightly", "notes.txt")
    listings(site, "id,since,stars\na,2026-03-06 01:00,2\nb,2026-03", "2026-03-06.csv")
    assert [each.file for each in extracted(site).unread] == ["2026-03-06.csv", "notes.txt"]
    with pytest.raises(RefusedError, match=r"2026-03-06\.csv cannot be read: it is cut off"):
        extracted(site, 6)
    shutil.rmtree(site.folder / "listings")
    with pytest.raises(StoreError, match=r"logs\.listings\.path"):
        extracted(site)


def test_a_table_without_times_holds_for_the_past_and_then_from_when_it_is_written(site):
    site.configure(logs={"listings": {"time": None}})
    searches_at(site, "02 10:00:00", "04 10:00:00")
    third = datetime(2026, 3, 3, tzinfo=UTC).timestamp()
    listings(site, "id,stars\na,1\n", age=third - 5000)
    assert stars(site) == [1, 1]
    listings(site, "id,stars\na,2\n", age=third)
    assert stars(site) == [1, 2]


def test_a_history_that_grows_is_stored_once(site):
    history = "id,since,stars\n"
    for day in range(1, 5):
        history += f"a,2026-03-0{day} 10:00,{day}\n"
        listings(site, history, age=day)
        files = update_listings(site.store, site.config)
    assert [stored_table(site, file.key)["stars"].to_pylist() for file in files] == [
        ["1"], ["2"], ["3"], ["4"]
    ]  # fmt: skip


def test_checkpoints_give_the_values_that_all_files_give(site, monkeypatch):
    rng = random.Random(0)
    for age in range(12):
        ids, late = rng.choices(["7", "7.0", *"abcdefgh"], k=3), rng.choices([0, 0, 6, 30], k=3)
        rows = (f"{ids[at]},{march(6 * age - 64 - late[at])} 10:00,{age}{at}" for at in range(3))
        listings(site, "\n".join(["id,since,stars", *rows, ""]), f"{age}.csv", age)
    shown = [
        row(f"s{day}", each, f"{march(day)} 09:00:00") for day in (1, 5) for each in "7abcdefgh"
    ]
    write(site, shown)
    expected = stars(site.copy(site.folder.with_name("plain")))
    monkeypatch.setattr(listing_checkpoints, "_FEWEST_FILES", 1)
    assert stars(site) == expected
    assert len(site.store.entries(layout.LISTING_CHECKPOINT.folder())) > 1
