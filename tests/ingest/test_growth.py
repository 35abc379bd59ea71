"""A day's work and storage depend on that day's files, and the shortcuts change no result."""

import gzip
import io
import json
import os
import random
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from rankloop_core.errors import RefusedError, StoreError
from rankloop_core.store import layout
from rankloop_ingest.sources import reading, scan
from rankloop_ingest.sources.catalog import read_catalog
from rankloop_ingest.sources.catalog_update import update_catalog
from rankloop_ingest.sources.stored_rows import drop_days, rewrite_rows, sweep
from rankloop_tasks.commands.drop_file import drop_file
from rankloop_tasks.stages.extract import extract
from tests.support.events import booking, click, events_layout, search
from tests.support.logs import as_csv, extracted, impressions, many, plain_layout, row, write
from tests.support.site import march

NOW = datetime(2026, 3, 6, tzinfo=UTC)


@pytest.fixture
def site(site):
    plain_layout(site).configure(logs={"path": "logs"})
    return site


@pytest.fixture
def parsed(monkeypatch):
    """The bytes of each text that is parsed."""
    sizes, parse = [], reading.parse

    def noting(writer, file, *rest):
        sizes.append(file.path.stat().st_size)
        return parse(writer, file, *rest)

    monkeypatch.setattr(reading, "parse", noting)
    return sizes


class Watched:
    """A store that notes what is read, and lets a rival in just before the first swap."""

    def __init__(self, store, rival=None):
        self._store, self._rival, self.keys = store, rival, []

    def __getattr__(self, name):
        return getattr(self._store, name)

    def read(self, key):
        self.keys.append(key)
        return self._store.read(key)

    def swap(self, key, *rest):
        if key == layout.CATALOG() and (rival := self._rival):
            self._rival = None
            rival()
        return self._store.swap(key, *rest)


def rows_of(*days):
    return [each for day in days for each in many(4, f"{march(day)} 10:00:00")]


def as_json(rows):
    return "".join(f"{json.dumps(each)}\n" for each in rows)


def as_parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), sink := io.BytesIO())
    return sink.getvalue()


def stored_days(site):
    keys = (entry.key for entry in site.store.entries(layout.PIECE.folder()))
    return [int(layout.PIECE.parse(key)["day"][-2:]) for key in keys]


def searches(site, day=5):
    return sorted({each["_rl_search"] for each in impressions(site, day)})


@pytest.mark.parametrize(
    ("saved", "only_the_end"),
    [
        (as_csv, True),
        (as_json, True),
        (as_parquet, False),
        (lambda rows: gzip.compress(as_csv(rows).encode()), False),
        (lambda rows: as_csv(rows + rows_of(9))[: -30 if len(rows) == 12 else None], False),
    ],
)
def test_a_file_that_grows_has_each_day_stored_once(site, parsed, saved, only_the_end):
    for last in (2, 3, 4):
        write(site, saved(rows_of(*range(1, last + 1))))
        assert extracted(site, last).rows == 4 * last
    assert [day for day in stored_days(site) if day < 9] == [1, 2, 3, 4]
    assert (parsed[1:] == [len(saved(rows_of(4)))] * 2) == only_the_end


def test_a_file_that_grows_and_is_corrected_is_read_whole_and_its_old_rows_are_swept(site):
    write(site, [row("wrong"), *rows_of(3)])
    extracted(site)
    write(site, [row("right"), *rows_of(3, 4)])
    assert (extracted(site).rows, searches(site)[-1]) == (9, "right")
    assert sweep(site.store, site.config, among=()) == []
    assert len(sweep(site.store, site.config)) == 1
    assert stored_days(site) == [2, 3, 4]


def test_small_files_are_parsed_and_stored_together_and_stay_files_of_their_own(site, parsed):
    paths = [write(site, [row(f"s{at}")], f"{at}.csv") for at in range(8)]
    extracted(site)
    assert (len(parsed), stored_days(site)) == (1, [2])
    write(site, [row("corrected")], "0.csv")
    paths[1].unlink()
    paths[2].unlink()
    drop_file(site.store, site.config, "2.csv", undo=False, reason="x", by="me", at=NOW)
    assert extracted(site).gone == ("1.csv",)
    assert searches(site) == ["corrected", "s1", "s3", "s4", "s5", "s6", "s7"]


def random_lines(rng, kind):
    """A few lines whose ids often collide, of which some are faulty. Each ends in a line end."""
    for _ in range(rng.randint(1, 3)):
        day, name = rng.randint(2, 3), f"s{rng.randrange(30)}"
        shown = row(name, rng.choice("ab"), f"{march(day)} 10:00:00", price=rng.randrange(3))
        if rng.random() < 0.06:
            shown |= rng.choice([{"price": "x"}, {"price": "1,05"}, {"search": "Total"}])
        acted = click(f"c{name}", day, name, "a"), booking(f"b{name}", day, "b", search=name)
        yield {
            "csv": as_csv([shown]).partition("\n")[2],
            "json": as_json([shown]),
            "events": rng.choice([search(name, day, guest=name), *acted]) + "\n",
        }[kind]
        if rng.random() < 0.02:
            yield rng.choice(["\n", '{"broken\n', "a,b\n"])


def outcome(site):
    try:
        tally = extracted(site).model_dump(exclude={"run"})
    except RefusedError as refusal:
        return str(refusal).partition("The rows are in")[0]
    files = read_catalog(site.store, site.config).files
    set_aside = {
        (each["_rl_file"], each["_rl_row"])
        for entry in site.store.entries("quarantine/")
        if "orphans" not in entry.key
        for each in pq.read_table(site.store.address(entry.key)).to_pylist()
    }
    return tally, impressions(site), set_aside, {n: f.source.days for n, f in files.items()}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["csv", "json", "events"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "1"))))
def test_the_shortcuts_give_what_parsing_each_file_whole_gives(site, monkeypatch, kind, seed):
    rng, header = random.Random(seed), as_csv([row()]).partition("\n")[0] + "\n"
    if kind == "events":
        events_layout(site)
    plain = site.copy(site.folder.with_name("plain"))
    plain.configure(logs={"path": str(site.folder / "logs")})
    for step in range(3):
        for at in range(16):
            path = site.folder / f"logs/{march(2 + at % 2)}-{at}"
            change = rng.choice(["write", "append", "delete", "keep"]) if path.exists() else "write"
            if change == "delete":
                path.unlink()
            elif change != "keep":
                start = path.read_text() if change == "append" else header * (kind == "csv")
                path.write_text(start + "".join(random_lines(rng, kind)))
                os.utime(path, (1000 * step + rng.randrange(999),) * 2)
        with monkeypatch.context() as patch:
            patch.setattr(reading, "lines_of", lambda *_: None)
            expected = outcome(plain)
        assert outcome(site) == expected


def test_a_run_opens_only_the_pages_of_its_days_and_of_files_that_changed(site):
    for day in range(1, 13):
        write(site, rows_of(day), f"{march(day)}.csv")
    extracted(site, 12)
    write(site, [row("moved here", time=f"{march(12)} 09:00:00")], f"{march(2)}.csv")
    pages = {
        page.key: name for name, page in update_catalog(site.store, site.config).index.pages.items()
    }
    write(site, rows_of(3, 4), f"{march(3)}.csv")
    store = Watched(site.store)
    assert extract(store, site.config, march(12)).rows == 21
    opened = sorted(int(pages[key][-2:]) for key in store.keys if key in pages)
    assert opened == [2, 3, 7, 8, 9, 10, 11, 12]
    assert len(site.store.entries(layout.CATALOG_PAGE.folder())) == 12
    assert site.store.entries(layout.INBOX.folder()) == []


@pytest.mark.parametrize(
    "store", ["folder", pytest.param("s3", marks=pytest.mark.slow)], indirect=True
)
def test_a_hosts_late_file_in_an_old_folder_is_read_when_a_run_needs_its_day(
    site, store, monkeypatch
):
    def ship(day, name):
        line = search(name, day).encode()
        store.create(layout.EVENTS(day=march(day), name=name), gzip.compress(line))

    monkeypatch.setattr(scan, "OPEN_DAYS", 1)
    site.configure(store=store.address())
    events_layout(site, train_days=2, label_wait_days=0).configure(logs={"path": None})
    for day in (2, 8, 9):
        ship(day, f"s{day}")
    extracted(site, 9)
    ship(2, "late")
    ship(1, "in a new folder")
    assert (extracted(site, 9).gone, len(read_catalog(store, site.config).files)) == ((), 4)
    assert (extracted(site, 2).gone, searches(site, 2)) == ((), ["in a new folder", "late", "s2"])


def test_two_runs_at_once_lose_no_file(site):
    def rival():
        write(site, rows_of(4), f"{march(4)}.csv")
        write(site, [row("late")], f"{march(2)}-b.csv")
        extracted(site)

    write(site, rows_of(2), f"{march(2)}.csv")
    extracted(site)
    write(site, rows_of(3), f"{march(3)}.csv")
    assert extract(Watched(site.store, rival), site.config, march(5)).rows == 13
    assert (extracted(site).rows, extracted(site).gone) == (13, ())


def test_a_sweep_beside_a_run_has_it_store_its_rows_again(site):
    write(site, rows_of(2), "a.csv")
    extracted(site)
    write(site, rows_of(3), "b.csv")
    swept = []
    beside = Watched(site.store, lambda: swept.extend(sweep(site.store, site.config)))
    assert extract(beside, site.config, march(5)).rows == 8
    assert any(layout.PIECE.parse(entry.key) for entry in swept)


def test_a_page_that_is_missing_or_damaged_is_named(site):
    write(site, rows_of(2))
    extracted(site)
    (page,) = site.store.entries(layout.CATALOG_PAGE.folder())
    site.store.delete(page.key)
    with pytest.raises(StoreError, match=f"{page.key} is missing"):
        extracted(site)
    site.store.create(page.key, b"\x1f\x8b")
    with pytest.raises(StoreError, match=f"{page.key} is damaged"):
        extracted(site)


def test_rewritten_rows_stay_so_when_their_files_are_touched_or_grow(site):
    def without_s1(kind, day, path):
        rows = pq.read_table(path)
        kept = rows.filter(pc.not_equal(rows["search"], "s1"))
        return kept if len(kept) < len(rows) else None

    paths = [write(site, [row(f"s{at}")], f"{at}.csv") for at in range(4)]
    extracted(site)
    assert [len(rewrite_rows(site.store, site.config, without_s1)) for _ in range(2)] == [1, 0]
    assert sweep(site.store, site.config) == []
    paths[1].touch()
    assert (extracted(site).unread, searches(site)) == ((), ["s0", "s2", "s3"])
    write(site, [row("s1"), row("s4")], "1.csv")
    assert (extracted(site).rows, searches(site)) == (4, ["s0", "s2", "s3", "s4"])


def test_dropped_days_are_never_stored_again(site):
    write(site, rows_of(1), "gone.csv")
    write(site, rows_of(2), "old.csv")
    write(site, rows_of(2, 3), "both.csv")
    extracted(site)
    (site.folder / "logs/gone.csv").unlink()
    extracted(site)
    drop_days(site.store, site.config, march(3))
    site.configure(logs={"drop": ["room"]}, features={"categorical": [], "static": []})
    assert (extracted(site).rows, extracted(site).unread) == (4, ())
    sweep(site.store, site.config)
    catalog = read_catalog(site.store, site.config)
    assert (sorted(catalog.files), stored_days(site)) == (["both.csv", "old.csv"], [3])
