import os
from datetime import UTC, datetime, time, timedelta

import pytest

from rankloop_core.errors import RefusedError
from rankloop_core.records import usage
from rankloop_core.records.runs import current_run
from rankloop_core.records.usage import read_usage
from rankloop_core.store import layout
from rankloop_deploy import registry
from rankloop_tasks.commands.prune import prune
from rankloop_tasks.stages.build import build
from tests.support.events import click, events_layout, search, ship
from tests.support.logs import extracted, impressions, plain_layout, row, write
from tests.support.site import march
from tests.support.traces import traces

NEXT_YEAR = datetime.now(UTC) + timedelta(365)


def days_with(site, folder):
    return sorted({int(entry.key.split("/")[1][-2:]) for entry in site.store.entries(folder)})


def make_old(site):
    for entry in site.store.entries(""):
        os.utime(site.store.address(entry.key), (0, 0))


def test_nothing_recent_is_pruned(released_site):
    before = released_site.stored_files()
    assert prune(released_site.store, released_site.config, datetime.now(UTC)).files == 0
    assert released_site.stored_files().items() >= before.items()


def test_old_models_and_data_go_but_not_the_live_pinned_reference_or_rollback_ones(released_site):
    site = released_site
    site.log_days(5, 7)
    assert all(site.run(day).pushed for day in (5, 6, 7))
    versions = [release.version for release in site.releases]
    site.configure(retention={"rollback_targets": 1, "pinned": [versions[1]]})
    logs = site.store.entries("extracted/rows/")

    kept = {versions[at] for at in (1, 3, 4)} | {site.pointer.reference.version}
    pruned = prune(site.store, site.config, NEXT_YEAR).models

    assert set(pruned) == set(versions) - kept != set()
    assert {entry.key.split("/")[1] for entry in site.store.entries("models/")} == kept
    assert days_with(site, "datasets/") == days_with(site, "impressions/") == [2, 3, 4, 5, 6, 7]
    assert site.store.entries("extracted/rows/") == logs
    assert days_with(site, "reports/") == [4, 6, 7]
    assert site.run(7).live == versions[4]
    with pytest.raises(RefusedError, match="has been pruned"):
        registry.rollback(site.store, "too far", "test", to=pruned[0])
    assert registry.rollback(site.store, "one back", "test").live_version == versions[3]


def test_a_pruned_day_is_made_again_from_the_extracted_logs(released_site):
    site = released_site
    site.log(5)
    site.run(5)
    site.configure(retention={"rollback_targets": 1})
    prune(site.store, site.config, NEXT_YEAR)
    assert 1 not in days_with(site, "datasets/")
    (site.folder / "logs/2026-03-01.csv").unlink()
    site.run(3)
    assert 1 in days_with(site, "datasets/")


def test_a_recent_manifest_keeps_the_old_file_that_it_names_and_strangers_files_stay(site):
    site.log(1, searches=5)
    extracted(site, 1)
    site.store.create("models/mine/notes.txt", b"not rankloop's")
    make_old(site)
    site.log_days(2, 9, searches=5)
    extracted(site, 1)  # merged again beside its new neighbour, to the same partition
    extracted(site, 9)
    prune(site.store, site.config, datetime.now(UTC))
    extracted(site, 1)
    assert len(impressions(site, 1)) == 5 * 24
    assert site.store.read("models/mine/notes.txt")


def test_an_old_days_run_that_reused_every_file_is_kept_while_it_is_under_way(site):
    site.log_days(1, 9, searches=5)
    for day in (1, 5, 9):
        extracted(site, day)
    make_old(site)
    before = site.stored_files()
    extracted(site, 1)
    assert site.stored_files() == before

    prune(site.store, site.config, datetime.now(UTC))

    assert days_with(site, "impressions/") == [1, 7, 8, 9]
    assert build(site.store, current_run(site.store, march(1))).built == 1


def with_events(site, days):
    """A window of two days. Each day has a search, a click, and a line that is set aside."""
    events_layout(site, train_days=1, label_wait_days=0).configure(logs={"path": None})
    for day in days:
        ship(
            site,
            day,
            search(f"s{day}", day, guest=f"guest-{day}"),
            click(f"c{day}", day, f"s{day}", "a"),
            "?",
        )
        extracted(site, day)
    return site


def on(day):
    return datetime.combine(march(day), time(3), UTC)


def test_by_default_no_log_goes_but_old_quarantine_and_reports_of_hosts_do(site):
    with_events(site, [1, 2, 5, 6]).store.create(layout.HOST_REPORT(host="retired"), b"{}")
    make_old(site)
    site.store.create(layout.HOST_REPORT(host="last"), b"{}")
    pruned = prune(site.store, site.config, NEXT_YEAR)
    assert days_with(site, "events/") == [1, 2, 5, 6]
    assert days_with(site, "quarantine/") == [5, 6]
    assert [entry.key for entry in site.store.entries("hosts/")] == ["hosts/last.json"]
    assert (pruned.store.oldest_guest_data, extracted(site, 2).searches) == (march(1), 2)


@pytest.mark.slow
def test_logs_expire_everywhere_but_not_those_that_runs_read(site):
    with_events(site, [1, 2, 3, 5, 6]).configure(retention={"log_days": 5})
    assert prune(site.store, site.config, on(8)).store.oldest_guest_data == march(3)
    assert traces(site.folder / "store", "guest-1", "guest-2", "s1", "c2") == set()
    assert extracted(site, 3).searches == 1

    pruned = prune(site.store, site.config, NEXT_YEAR)
    assert (pruned.logs_needed_from, days_with(site, "events/")) == (march(4), [5, 6])
    assert extracted(site, 6).searches == 2


def test_an_expired_days_orphans_go_though_they_are_filed_under_a_later_run(site):
    events_layout(site, train_days=1, label_wait_days=0).configure(logs={"path": None})
    for day in (2, 3, 6):
        ship(site, day, search(f"s{day}", day), click(f"lost-{day}", day, "unknown", "a"))
        extracted(site, day)
    site.configure(retention={"log_days": 5})
    prune(site.store, site.config, on(8))
    assert traces(site.folder / "store", "lost-2") == set()
    assert days_with(site, "quarantine/") == [6]


def test_expired_rows_do_not_come_back_from_a_file_that_is_still_there(site):
    plain_layout(site).configure(window={"train_days": 1}, retention={"log_days": 3})
    rows = [row(f"s{day}", time=f"2026-03-0{day} 10:00") for day in range(1, 8)]
    write(site, rows[:-1])
    assert "no run has read any" in str(prune(site.store, site.config, on(7)))
    assert extracted(site, 2).searches == extracted(site, 6).searches == 2
    prune(site.store, site.config, on(7))
    write(site, rows[::-1])
    site.configure(retention={"log_days": None})
    assert (extracted(site, 7).searches, extracted(site, 4).searches) == (2, 1)
    assert traces(site.folder / "store", "s1", "s2", "s3") == set()


def test_status_counts_a_small_store_and_takes_a_large_ones_figures_from_prune(site, monkeypatch):
    files = with_events(site, [2]).store.entries("")
    now = read_usage(site.store, NEXT_YEAR)
    assert (now.files, now.bytes) == (len(files), sum(entry.size for entry in files))
    assert "with guest data since 2026-03-02" in site.command("status").stdout

    monkeypatch.setattr(usage, "MAX_LISTED", 5)
    assert str(read_usage(site.store, NEXT_YEAR)).startswith("Store: over ")
    pruned = prune(site.store, site.config, datetime.now(UTC))
    monkeypatch.setattr(type(site.store), "entries", None)
    assert read_usage(site.store, NEXT_YEAR) == pruned.store


def test_old_days_folders_are_listed_in_turn_and_all_that_expire_at_once(site, monkeypatch):
    plain_layout(site).configure(window={"train_days": 1})
    for day in range(1, 7):
        write(site, [row(f"s{day}", time=f"{march(day)} 10:00")], f"{march(day)}.csv")
    extracted(site, 6)
    prune(site.store, site.config, NEXT_YEAR)
    write(site, [row("corrected", time=f"{march(3)} 10:00")], f"{march(3)}.csv")
    extracted(site, 6)

    monkeypatch.setattr(usage, "OLD_FOLDERS_A_TURN", 2)
    for later, pieces in (1, 7), (2, 6):  # of days 1 and 2, then of days 3 and 4
        pruned = prune(site.store, site.config, NEXT_YEAR + timedelta(later))
        assert len(site.store.entries(layout.PIECE.folder())) == pieces
    assert pruned.store.files == len(site.store.entries(""))
    assert extracted(site, 4).rows == 2

    site.configure(retention={"log_days": 4})
    assert prune(site.store, site.config, on(8)).store.oldest_guest_data == march(4)
    assert len(site.store.entries(layout.PIECE.folder())) == 3

    ship(site, 1, search("late", 1))
    prune(site.store, site.config, on(8))
    ship(site, 1, search("later", 1))  # to a folder that the last prune has just emptied
    monkeypatch.setattr(usage, "OLD_FOLDERS_A_TURN", 0)
    prune(site.store, site.config, on(9))
    assert site.store.entries("events/") == []
