"""Log files that are unfinished, stray, moved, replaced or deleted."""

import gzip
import json
import os
import re
import shutil
from datetime import UTC, datetime

import pytest

from rankloop_core.config.logs import USUAL_NOTATION
from rankloop_core.errors import RefusedError, StoreError, UsageError
from rankloop_core.log_files import find_files
from rankloop_core.records.decisions import Exclusion, Exclusions
from rankloop_core.store import layout
from rankloop_core.store.folder import FolderStore
from rankloop_ingest.guesses.sample import first_rows
from rankloop_ingest.logs.health import log_health
from rankloop_ingest.sources import reading
from rankloop_ingest.sources.stored_rows import sweep
from rankloop_tasks.commands.drop_file import drop_file
from tests.support.logs import as_csv, extracted, impressions, many, plain_layout, row, write
from tests.support.site import march

NOW = datetime(2026, 3, 6, tzinfo=UTC)


@pytest.fixture
def site(site):
    plain_layout(site).configure(logs={"path": "logs"})
    return site


def rows_of(*days, count=4):
    return [each for day in days for each in many(count, f"2026-03-{day:02} 10:00:00")]


def cut(content):
    return content[: len(content) * 4 // 5]


def named(summary):
    return [each.file for each in summary.unread]


def prices(site):
    return {each["_rl_search"]: float(each["price"]) for each in impressions(site)}


def test_files_without_an_ending_are_read_and_each_other_file_is_named(site):
    write(site, "".join(map(json.dumps, rows_of(2, count=301))), "firehose-1-2026-03-02-10-4f2a")
    write(site, gzip.compress(as_csv(rows_of(3)).encode()), "20260303_101500_00012_abcde")
    write(site, rows_of(4), "stale.csv.bak")
    others = {"_SUCCESS": "", "empty.csv": "", "manifest": '{"entries": 2}', "notes.txt": "Hello"}
    for name, content in others.items():
        write(site, content, name)
    summary = extracted(site)
    assert (summary.rows, named(summary)) == (305, [*others, "stale.csv.bak"])
    assert "Not read: notes.txt has no header" in str(summary)


def test_a_log_that_lacks_a_column_stops_the_run_whatever_its_name(site):
    write(site, rows_of(2))
    write(site, as_csv(rows_of(3)).replace("booked", "bought"), "part-0")
    with pytest.raises(RefusedError, match='part-0 has no column "booked"'):
        extracted(site)


def test_a_summary_row_is_counted_and_is_no_search(site):
    write(site, [*rows_of(2), row("Total")])
    write(site, as_csv(rows_of(3)) + "Total,,,1,0,,402,\n", "other.csv")
    assert (extracted(site).searches, extracted(site).quarantined) == (2, 2)


SIXTH = as_csv(rows_of(6, count=2000)).encode()
UNFINISHED = {
    "next.csv": SIXTH[:-30],
    "next.csv.gz": cut(gzip.compress(SIXTH)),
    "next.jsonl": "\n".join(map(json.dumps, rows_of(6)))[:-30],
    "2026-03-06.parquet": b"PAR1\x15\x04",
    "2026-03-06.csv.tmp": SIXTH,
    "_temporary/0/dt=2026-03-06/part-0.csv": SIXTH,
}


@pytest.mark.parametrize("name", UNFINISHED)
def test_an_unfinished_file_is_named_and_only_a_run_that_needs_its_day_waits(site, name):
    write(site, rows_of(5))
    (site.folder / "logs" / name).parent.mkdir(parents=True, exist_ok=True)
    path = write(site, UNFINISHED[name], name)
    summary = extracted(site, 5)
    assert (summary.rows, named(summary)) == (4, [name])
    with pytest.raises(RefusedError, match="needs 2026-03-06") as raised:
        extracted(site, 6)
    assert (raised.value.code, raised.value.fields["files"]) == ("unread_files", [name])
    path.unlink()
    write(site, SIXTH, "whole.csv")
    assert extracted(site, 6).rows == 2004


def test_a_growing_file_gives_its_whole_days_and_an_exclusion_passes_the_cut_one(site):
    write(site, as_csv(rows_of(3, 4, 5))[:-30])
    assert extracted(site, 4).rows == 8
    left_out = Exclusion(day=march(5), excluded=True, reason="cut", by="test", at=NOW)
    Exclusions.append(site.store, left_out)
    assert extracted(site, 5).rows == 8


@pytest.mark.parametrize("content", [as_csv(rows_of(6, 3, 6))[:-30], b"PAR1\x15"])
def test_a_cut_file_that_could_have_rows_of_any_day_holds_up_every_run(site, content):
    write(site, rows_of(2))
    write(site, content, "export")
    with pytest.raises(RefusedError, match="export cannot be read: it is cut off"):
        extracted(site, 5)


def test_a_file_that_grows_while_it_is_read_waits(site, monkeypatch):
    write(site, rows_of(5))
    extracted(site)
    path, split = write(site, rows_of(6), "next.csv"), reading.parse

    def split_and_append(*arguments):
        source = split(*arguments)
        path.write_text(path.read_text() + "\n")
        return source

    monkeypatch.setattr(reading, "parse", split_and_append)
    assert [(each.file, each.waiting) for each in extracted(site).unread] == [
        ("next.csv", (march(6),))
    ]


def test_a_file_of_the_same_name_in_another_folder_loses_no_row(site):
    write(site, rows_of(2, 3), "part-1.csv")
    extracted(site)
    (site.folder / "B").mkdir()
    (site.folder / "B/part-1.csv").write_text("search,ti")
    site.configure(logs={"path": "B"})
    with pytest.raises(RefusedError, match="has no column"):
        extracted(site)
    (site.folder / "B/part-1.csv").write_text(as_csv([row("more", time="2026-03-03 11:00:00")]))
    for path in ("B", "logs", "B"):
        site.configure(logs={"path": path})
        assert (extracted(site).rows, extracted(site).duplicates) == (9, 0)


def test_a_correction_replaces_its_file_even_after_store_and_logs_have_moved(
    site, tmp_path_factory
):
    write(site, [row("kept"), row("wrong")])
    extracted(site)
    moved = site.copy(tmp_path_factory.mktemp("moved") / "site")
    write(moved, [row("kept")])
    assert extracted(moved).rows == 1


@pytest.mark.parametrize("exports", [[(2,), (3,), (4,)], [(2, 3), (3, 4)], [(2, 3, 4), (4,)]])
def test_an_export_that_overwrites_one_file_each_day_loses_no_day(site, exports):
    for days in exports:
        write(site, rows_of(*days), "latest.csv")
        summary = extracted(site)
    assert (summary.days, summary.rows) == (3, 12)


@pytest.mark.parametrize(("name", "rows"), [("latest.csv", 8), ("2026-03-02.csv", 4)])
@pytest.mark.parametrize("header", [True, False])
def test_emptying_a_file_takes_its_rows_out_only_if_it_is_a_days_own(site, name, rows, header):
    write(site, rows_of(3), "2026-03-03.csv")
    path = write(site, rows_of(2), name)
    extracted(site)
    path.write_text(path.read_text().splitlines(keepends=True)[0] * header)
    assert extracted(site).rows == rows


@pytest.mark.parametrize(("name", "left"), [("all.csv", (2,)), ("2026-03-02.csv", ())])
def test_days_that_a_file_has_lost_are_not_deleted_and_can_be_put_back(site, caplog, name, left):
    path = write(site, rows_of(2, 3, 4), name)
    extracted(site)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[: 1 + 4 * len(left)]))
    assert extracted(site).days == len(left)
    sweep(site.store, site.config)
    (lost,) = re.findall(r"drop-file (\S+) --undo", caplog.text)
    drop_file(site.store, site.config, lost, undo=True, reason="x", by="me", at=NOW)
    assert (extracted(site).rows, extracted(site).duplicates) == (12, 0)


def test_the_days_that_a_file_has_not_reached_again_wait_and_keep_their_rows(site):
    whole = as_csv(rows_of(1, 2, 8, 9))
    write(site, whole)
    extracted(site, 9)
    path = write(site, whole[: whole.index("2026-03-08") - 30])
    with pytest.raises(RefusedError, match="needs 2026-03-08 and 1 later"):
        extracted(site, 9)
    path.unlink()
    sweep(site.store, site.config)
    assert (extracted(site, 9).rows, extracted(site, 2).rows) == (8, 8)


@pytest.mark.parametrize("cut_off", [0, 30])
def test_a_file_that_is_rotated_within_a_day_loses_none_of_that_day(site, cut_off):
    write(site, rows_of(2, 3))
    extracted(site)
    evening = [row(f"e{at}", time="2026-03-03 22:00:00") for at in range(4)]
    write(site, as_csv(evening)[: -cut_off or None])
    extracted(site, 2)
    write(site, evening + rows_of(4))
    assert extracted(site).rows == 16


def test_a_late_row_in_a_rotated_file_does_not_pass_for_a_correction_of_its_day(site):
    write(site, rows_of(2, 3))
    extracted(site)
    write(site, [row("late", time="2026-03-02 09:00:00"), row("new", time="2026-03-03 22:00:00")])
    assert extracted(site).rows == 10


@pytest.mark.parametrize(("later", "added"), [((), ()), ((3, 4), (5,))])
def test_a_correction_that_takes_out_most_of_a_day_does_not_pass_for_a_rotation(site, later, added):
    noon = [row("noon", time="2026-03-02 12:00:00")]
    write(site, rows_of(2) + noon + rows_of(*later))
    extracted(site)
    write(site, noon + rows_of(*later, *added))
    assert extracted(site, 2).rows == 1


def test_a_file_that_runs_have_used_outlasts_a_bad_day_that_is_appended_to_it(site):
    write(site, rows_of(2))
    extracted(site)
    path = write(site, rows_of(2) + [each | {"booked": "?"} for each in rows_of(3, count=8)])
    with pytest.raises(RefusedError, match="2026-03-03"):
        extracted(site)
    path.unlink()
    assert extracted(site, 2).rows == 4


def test_a_lost_catalog_is_an_error_and_no_new_beginning(site):
    write(site, rows_of(2))
    extracted(site)
    site.store.delete(layout.CATALOG())
    with pytest.raises(StoreError, match=r"catalog\.json is missing\. Restore"):
        extracted(site)


def test_a_correction_in_another_format_brings_no_row_back(site):
    wrong = write(site, [row("kept", price=1), row("wrong")], "03-02.csv")
    extracted(site)
    wrong.unlink()
    corrected = write(site, gzip.compress(as_csv([row("kept", price=2)]).encode()), "03-02.csv.gz")
    os.utime(corrected, (1000, 1000))
    assert (extracted(site).gone, prices(site)) == ((), {"kept": 2})


@pytest.mark.parametrize("deleted_first", [True, False])
def test_a_run_between_a_deletion_and_its_correction_brings_no_row_back(site, deleted_first):
    wrong = write(site, [row("kept"), row("wrong")], "03-02.csv")
    packed = gzip.compress(as_csv([row("kept")]).encode())
    steps = [lambda: write(site, packed, "03-02.csv.gz"), wrong.unlink]
    for step in steps[:: -1 if deleted_first else 1]:
        extracted(site)
        step()
    assert (extracted(site).gone, list(prices(site))) == ((), ["kept"])


def test_a_file_that_exists_wins_over_a_gone_one_whose_rows_can_be_dropped(site):
    def drop(name, undo=False):
        return drop_file(site.store, site.config, name, undo=undo, reason="x", by="me", at=NOW)

    os.utime(write(site, [row("both", price=2)], "03-02.csv"), (1000, 1000))
    stale = write(site, [row("both", price=1), row("stale", price=1)], "03-02.bak.csv")
    extracted(site)
    with pytest.raises(UsageError, match="is in the log folder"):
        drop(stale.name)
    stale.unlink()
    assert (extracted(site).gone, prices(site)) == ((stale.name,), {"both": 2, "stale": 1})
    with pytest.raises(UsageError, match=r'Is it "03-02\.bak\.csv"'):
        drop("03-02.bak")
    assert site.json("drop-file", stale.name, "--reason", "A stale copy")["rows"] == 2
    assert drop(stale.name).dropped
    assert (extracted(site).gone, prices(site)) == ((), {"both": 2})
    drop(stale.name, undo=True)
    assert extracted(site).rows == 2


def test_a_log_folder_that_vanishes_is_an_error_and_changes_nothing(site):
    write(site, rows_of(2))
    extracted(site)
    before = site.store.read(layout.CATALOG())
    shutil.rmtree(site.folder / "logs")
    with pytest.raises(StoreError, match="logs does not exist"):
        extracted(site)
    assert site.store.read(layout.CATALOG()) == before


def test_an_archived_file_serves_its_stored_rows_or_gives_the_cause(site, monkeypatch):
    fetch = FolderStore.fetch

    def fetch_unless_archived(store, key, scratch):
        if key.startswith("cold"):
            raise StoreError(f"{key} is archived. Restore it.", code="archived")
        return fetch(store, key, scratch)

    path = write(site, rows_of(2), "cold-1.csv")
    extracted(site)
    monkeypatch.setattr(FolderStore, "fetch", fetch_unless_archived)
    path.touch()
    os.utime(write(site, rows_of(3), "cold-and-older-than-the-window.csv"), (1000, 1000))
    summary = extracted(site)
    assert (summary.rows, len(summary.unread)) == (4, 2)
    write(site, rows_of(3), "cold-2026-03-03.csv")
    with pytest.raises(RefusedError, match=r"cold-2026-03-03\.csv is archived"):
        extracted(site)


def test_dropping_a_nested_column_drops_its_fields(site):
    site.configure(logs={"drop": ["user"]}, features={"numeric": ["item.price"]})
    write(site, json.dumps([row(user={"email": "a@example.com"}, item={"price": 3})]), "a.json")
    extracted(site)
    (stored,) = impressions(site)
    assert (float(stored["item.price"]), "a@example.com" in str(stored)) == (3, False)


def test_init_and_doctor_pass_over_a_stray_file(site):
    write(site, rows_of(2), "part-0")
    write(site, "Dear all, here are the logs.\n", "read-me")
    assert (
        "booked"
        in first_rows(find_files(site.config.logs.path, site.config.store), USUAL_NOTATION).names
    )
    found, warnings = log_health(site.config, march(3))
    assert ("part-0" in found, warnings[0].startswith("Not read: read-me")) == (True, True)
