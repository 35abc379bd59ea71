"""`erase` on impression logs. tests/deploy/test_signals.py has it with real hosts and Redis."""

import json

import pytest

import rankloop
from rankloop_core.records.erasures import SECRET, read_erasures
from rankloop_core.records.failures import read_failures
from rankloop_core.records.runs import current_run
from rankloop_core.store import layout
from rankloop_tasks.commands.erase import ids_in_file
from rankloop_tasks.stages import build as build_stage
from rankloop_tasks.stages.check import check, stored_check
from tests.support.guests import page, personal
from tests.support.logs import as_csv, extracted, impressions, write
from tests.support.site import march
from tests.support.traces import folders_of, traces

pytestmark = pytest.mark.slow

ADA = "ada-4711"


def erase(site, *guests, reason="She asked", **options):
    return rankloop.open(site.config_file).erase(guests, reason=reason, **options)


def left_of(site, *ids):
    return traces(site.folder / "store", *ids)


def searches(site, day=5):
    extracted(site, day)
    return {(row["day"], row["_rl_search"]) for row in impressions(site, day)}


def as_ada(table):
    """Her searches are the first three of the day, and have her address."""
    rows = table.to_pylist()
    hers = list(dict.fromkeys(row["search_id"] for row in rows))[:3]
    for row in rows:
        is_hers = row["search_id"] in hers
        row["mail"] = "ada@example.org" if is_hers else None
        row["guest_id"] = ADA if is_hers else str(row["guest_id"])
    return type(table).from_pylist(rows)


def test_no_file_has_a_trace_after_erase_nor_after_the_next_run(released_site):
    site = released_site
    warning = {"kwargs": {"column": "mail"}, "severity": "warning", "meta": {"allow_empty": True}}
    suite = {
        "name": "ours",
        "expectations": [{"type": "expect_column_values_to_be_null"} | warning],
    }
    (site.folder / "ours.json").write_text(json.dumps(suite))
    site.configure(checks={"suites": ["ours.json"]})
    site.log_days(4, 5, change=as_ada)
    broken = site.log(5, as_ada).read_text().splitlines()
    write(site, "\n".join([broken[0], broken[1].replace("2026-03-05", "never", 1), broken[-1], ""]))
    project = rankloop.open(site.config_file)
    assert project.run(march(5)).pushed
    site.log(4)  # the team corrects one export, and the store still has what it made of the old
    extracted(site, 5)
    marks = ADA, "ada@example.org"
    expected = {"extracted", "impressions", "profiles", "quarantine", "runs", "reports", "checks"}
    assert folders_of(left_of(site, *marks)) == expected

    done = site.json(
        "erase", "--guest", ADA, "--reason", f"{ADA} asked in ticket 12", "--by", "dpo"
    )

    assert (done["guests"], done["found"], done["rows"]) == (1, 1, 3 * 24 + 1)
    assert left_of(site, *marks) == set()
    (entry,) = read_erasures(site.store).entries
    assert (entry.reason, entry.by, entry.rows) == ("[id] asked in ticket 12", "dpo", 73)
    assert project.rollback("to try it").live == site.releases[-2].version
    project.resume("it works")

    site.configure(logs={"drop": ["unused"]})  # so that every file is read again
    site.log(6, as_ada)
    ran = rankloop.open(site.config_file).run(march(6))
    assert (ran.failures, bool(ran.candidate)) == ((), True)
    assert [part.searches for part in current_run(site.store, march(6)).partitions] == [
        300,
        297,
        297,
    ]
    assert left_of(site, *marks) == set()


def test_a_guest_leaves_a_store_of_the_last_release_and_the_others_stay(
    shop_of_last_release, tmp_path
):
    site, twin = (shop_of_last_release.copy(tmp_path / name) for name in ("shop", "twin"))
    extracted(twin, 4)
    before = impressions(twin, 4)
    hers = {row["_rl_search"] for row in before if row["_rl_guest"] == "7"}
    assert len(hers) == 3
    assert {"extracted", "impressions"} <= folders_of(left_of(site, *hers))

    assert erase(site, 7).found == 1  # the logs have 7.0

    assert left_of(site, *hers) == set()
    extracted(site, 4)
    assert impressions(site, 4) == [row for row in before if row["_rl_guest"] != "7"]
    assert left_of(site, *hers) == set()


def test_clicks_and_orders_that_name_only_her_search_go_whenever_they_come(site):
    keys = {"listing": "sku", "time": "at", "search": "request"}
    personal(site, ()).configure(
        logs={
            "columns": {"booked": None, "clicked": None},
            "clicks": {"path": "clicks.csv", **keys},
            "bookings": {"path": "orders.csv", **keys, "cancelled": "void"},
        },
        window={"train_days": 4},
    )

    def acted(*requests):
        rows = [{"sku": "a", "at": "2026-03-02 11:00", "request": r, "void": 1} for r in requests]
        for name in ("clicks.csv", "orders.csv"):
            (site.folder / name).write_text(as_csv(rows))

    write(site, page("hers-1", "2 10:00", guest=ADA) + page("his", "2 10:00"))
    acted("hers-1", "his", "hers-2")
    extracted(site)
    assert erase(site, ADA).rows == 5 + 3
    assert left_of(site, ADA, "hers-1") == set()

    write(site, page("hers-2", "2 09:00", guest=ADA), "late.csv")
    acted("his", "hers-1", "hers-2")
    summary = extracted(site)
    assert (summary.searches, summary.orphaned, summary.cancelled, summary.unread) == (1, 0, 1, ())
    assert left_of(site, ADA, "hers-1", "hers-2") == set()


def test_others_stay_whose_id_search_listing_or_price_looks_like_hers(site):
    personal(site, ()).configure(window={"train_days": 4})
    alike = "07", "77", "7.5", "-7", "Ada", "ada-7", "adam"
    rows = page("s", "1 10:00", guest="7.0") + page("t", "1 10:00", guest=" ada ")
    rows += [row for guest in alike for row in page(guest, "1 10:00", guest=guest)]
    rows += page("7", "1 10:00", listings="789", guest="", price=7)
    write(site, rows + page("s", "3 10:00", guest="8") + page("s", "5 10:00", guest=""))
    extracted(site)
    erase(site, "7", "ada")
    assert searches(site) == {(3, "s"), (5, "s"), *((1, search) for search in ("7", *alike))}


def test_she_is_sought_under_the_guest_columns_former_name_and_days_with_none_are_named(site):
    def called(name, rows):
        return [{name if key == "guest" else key: row[key] for key in row} for row in rows]

    personal(site, ()).configure(window={"train_days": 4})
    write(site, page("old", "2 10:00", guest="7") + page("his", "2 10:00"), "old.csv")
    extracted(site)
    site.configure(logs={"columns": {"guest": "member"}})
    rows = page("new", "5 10:00", guest="7") + page("with-two-guests", "5 10:00", guest="8")
    write(site, [row | {"guest": "7"} for row in called("member", rows)], "new.csv")
    write(site, called("visitor", page("unknown", "3 10:00", guest="7")), "other.csv")
    extracted(site)
    (warning,) = erase(site, "7").warnings
    assert "1 day, up to 2026-03-03, have no column" in warning
    assert searches(site) == {(2, "his"), (3, "unknown"), (5, "with-two-guests")}


def test_an_export_with_only_her_rows_is_not_an_empty_one_which_takes_the_last_out(site):
    write(personal(site, ()), page("his", "4 10:00"), "latest.csv")
    extracted(site)
    erase(site, ADA)
    write(site, page("hers", "5 10:00", guest=ADA), "latest.csv")
    assert searches(site) == {(4, "his")}


def test_an_id_that_the_store_lacks_changes_no_data_and_is_said_to_be_missing(site):
    write(personal(site, ()), page("s", "5 10:00"))
    extracted(site)
    before = site.store.entries("impressions/")
    assert "no logs of 1 of them" in str(erase(site, "nobody"))
    assert site.store.entries("impressions/") == before


@pytest.mark.parametrize("guests", [[], [""], ["NULL"], ["1.23457E+11"], ["a\nb"], [None], [1e20]])
def test_what_is_no_id_is_refused_and_nothing_is_written(site, guests):
    with pytest.raises(rankloop.UsageError):
        erase(personal(site, ()), *guests)
    assert site.stored_files() == {}


def test_a_store_that_is_not_there_or_logs_without_guests_are_refused(site):
    with pytest.raises(rankloop.RefusedError, match="no store"):
        erase(personal(site, ()), ADA)
    site.configure(logs={"columns": {"guest": None}})
    with pytest.raises(rankloop.UsageError, match=r"logs\.columns\.guest"):
        erase(site, ADA)


@pytest.mark.parametrize(
    "content",
    [
        b"007\n8.0\n\n",
        b'\xef\xbb\xbf"007",\r\n 8.0 \r\n',
        "007\r\n8.0".encode("utf-16"),
        b'Requests of March\n""\nguest\n007\n8\n',
        b'Requests of March\n\nAsked on;Guest ID\n2026-03-01;="007"\n2026-03-02;8\n',
        b'[{"user_id": "007", "why": "x"}, {"user_id": 8}]',
    ],
)
def test_a_file_of_ids_is_read_as_people_save_it(site, content):
    rows = [row for guest in ("007", "7", "8") for row in page(guest, "5 10:00", guest=guest)]
    write(personal(site, ()), rows)
    extracted(site)
    (file := site.folder / "ids").write_bytes(content)
    done = erase(site, file=file)
    assert (done.guests, done.found, searches(site)) == (2, 2, {(5, "7")})


def test_a_table_with_no_known_column_needs_one_named(site):
    (file := site.folder / "ids.csv").write_text("ticket,member\n7,8\n")
    with pytest.raises(rankloop.RefusedError, match="--column"):
        ids_in_file(site.config, file, None)
    assert ids_in_file(site.config, file, "member") == ["8"]


def test_the_ids_above_a_guest_called_guest_are_not_taken_for_a_title(site):
    (file := site.folder / "ids.txt").write_text("7\nguest\n8\n")
    with pytest.raises(rankloop.RefusedError, match="Line 2"):
        ids_in_file(site.config, file, None)


def test_a_refusal_that_quotes_her_row_loses_its_words_and_stays_on_record(site):
    rows = page("hers", "5 10:00", listings="abcdef", guest=ADA, price="ada@example.org")
    write(personal(site, ()), rows + page("his", "5 10:00"))
    with pytest.raises(rankloop.RefusedError, match="ada@"):
        rankloop.open(site.config_file).stages.extract(march(5))
    erase(site, ADA)
    assert left_of(site, ADA, "ada@example.org") == set()
    assert (list(read_failures(site.store).stages), searches(site)) == (["extract"], {(5, "his")})


def test_a_wrong_secret_or_a_lost_list_stops_the_loop_and_lets_nobody_back_in(site, monkeypatch):
    write(personal(site, ()), page("hers", "5 10:00", guest=ADA) + page("his", "5 10:00"))
    extracted(site)
    monkeypatch.setenv(SECRET, "long-and-random")
    erase(site, ADA)
    write(site, page("again", "4 10:00", guest=ADA), "more.csv")
    assert searches(site) == {(5, "his")}
    assert left_of(site, ADA, "long-and-random") == set()
    monkeypatch.setenv(SECRET, "a-guess")
    with pytest.raises(rankloop.UsageError, match="not the one"):
        extracted(site)
    site.store.delete(layout.ERASED())
    write(site, page("once-more", "4 10:00", guest=ADA), "last.csv")
    for work in (lambda: extracted(site), lambda: erase(site, "another")):
        with pytest.raises(rankloop.StoreError, match="cannot be kept out"):
            work()
    assert left_of(site, ADA) == set()


def test_where_the_id_is_a_feature_datasets_profiles_and_pages_go_too(site):
    write(personal(site, ()), [row for day in "45" for row in page(day, f"{day} 10:00", guest=ADA)])
    site.configure(features={"categorical": ["room", "guest"]})
    extracted(site)
    run = current_run(site.store, march(5))
    build_stage.build(site.store, run)
    passed = check(site.store, run).passed
    assert {"datasets", "profiles"} <= folders_of(left_of(site, ADA))
    erase(site, ADA)
    assert (left_of(site, ADA), stored_check(site.store, run).passed) == (set(), passed)


@pytest.mark.parametrize("is_killed", [False, True])
def test_what_a_stage_writes_after_the_erasure_is_cleared_up(site, monkeypatch, is_killed):
    write(personal(site, ()), page("hers", "5 10:00", guest=ADA) + page("his", "5 10:00"))
    site.configure(features={"categorical": ["room", "guest"]})
    extracted(site)
    write_dataset = build_stage.write_dataset

    def slow(*arguments):
        files = write_dataset(*arguments)
        erase(site, ADA)
        return files

    monkeypatch.setattr(build_stage, "write_dataset", slow)
    if is_killed:  # before it could look for erasures
        build_stage.build(site.store, current_run(site.store, march(5)))
        assert folders_of(left_of(site, ADA)) == {"datasets"}
        extracted(site)
    else:
        rankloop.open(site.config_file).stages.build(march(5))
    assert left_of(site, ADA) == set()
