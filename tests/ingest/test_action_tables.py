"""Clicks and bookings in tables of their own, and searches that are one row each."""

import json
import random
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rankloop_core.errors import RefusedError, StoreError, UsageError
from rankloop_core.records.runs import current_run
from rankloop_ingest.logs.health import log_health
from tests.support import events
from tests.support.logs import as_csv, extracted, impressions, plain_layout, write
from tests.support.site import march

pytestmark = pytest.mark.slow

KEYS = {"listing": "sku", "time": "at", "search": "request", "guest": "user"}


@pytest.fixture
def site(site):
    plain_layout(site).configure(
        logs={
            "columns": {"booked": None, "clicked": None, "guest": "guest"},
            "clicks": {"path": "clicks", **KEYS},
            "bookings": {"path": "orders", **KEYS, "cancelled": "cancelled"},
        },
        window={"train_days": 6, "holdout_days": 1, "label_wait_days": 2},
    )
    table(site, "clicks", [])
    table(site, "orders", [])
    return site


def at(day, hour):
    return f"2026-03-{day:02} {hour:02}:00:00"


def page(id_, day, hour=10, guest="g", listings="ab"):
    usual = {"search": id_, "time": at(day, hour), "guest": guest, "price": 9, "room": "loft"}
    return [usual | {"listing": each, "position": n + 1} for n, each in enumerate(listings)]


def act(sku, time, request="", user="", cancelled=""):
    return {"sku": sku, "at": time, "request": request, "user": user, "cancelled": cancelled}


def table(site, folder, rows, name="part.csv"):
    (site.folder / folder).mkdir(exist_ok=True)
    (site.folder / folder / name).write_text(as_csv(rows) if rows else ",".join(act("", "")) + "\n")


def positives(site, day=9):
    extracted(site, day)
    rows = impressions(site, day)
    return {(r["_rl_search"], r["_rl_listing"]): r["_rl_grade"] for r in rows if r["_rl_grade"]}


def test_tables_give_the_labels_and_counts_that_the_same_events_give(site, tmp_path):
    rng, shown, lines, acts = random.Random(0), [], [], {"clicks": [], "orders": []}
    for n in range(60):
        day, guest, listings = rng.randint(1, 9), rng.choice("ghijk"), rng.sample("abcdefgh", 3)
        shown += page(f"s{n}", day, guest=guest, listings=listings)
        lines.append(events.search(f"s{n}", day, guest=guest, listings=listings))
        listing, later = rng.choice([*listings, "z"]), day + rng.choice([0, 0, 1, 3])
        if n % 2:
            lines.append(events.click(f"c{n}", later, f"s{n}", listing))
            acts["clicks"].append(act(listing, at(later, 11), f"s{n}"))
            continue
        undone = later + rng.randint(0, 4) if n % 3 == 0 else None
        lines.append(events.booking(f"b{n}", later, listing, hour=12 + n % 2, guest=guest))
        lines += [events.cancellation(f"x{n}", undone, f"b{n}")] if undone else []
        order = act(listing, at(later, 12), "", guest, at(undone, 13) if undone else "")
        acts["orders"].append(order | {"order": n})
    twin = events.events_layout(type(site).create(tmp_path / "twin"))
    (twin.folder / "logs").mkdir(exist_ok=True)
    events.write_events(twin, lines)
    site.configure(logs={"bookings": {"id": "order"}})
    (site.folder / "orders/part.csv").unlink()
    write(site, shown)
    for folder, rows in acts.items():
        table(site, folder, rows)
    for day in (6, 9):
        assert positives(site, day) == positives(twin, day)
        ours, theirs = extracted(site, day), extracted(twin, day)
        assert (ours.orphaned, ours.cancelled) == (theirs.orphaned, theirs.cancelled)
    assert min(ours.orphaned, ours.cancelled) > 0
    assert set(positives(site).values()) == {1, 5}


def test_a_click_without_a_search_is_of_the_guests_last_search_that_showed_it(site):
    searches = page("first", 2), page("last", 2, 23), page("other", 3, 1, listings="xy")
    write(site, [row for rows in (*searches, page("afterwards", 3, 9)) for row in rows])
    table(site, "clicks", [act("a", at(3, 2), user="g"), act("b", at(4, 10), user="g")])
    assert (positives(site), extracted(site, 9).orphaned) == ({("last", "a"): 1}, 1)


def test_an_order_that_is_exported_again_counts_once_and_may_be_cancelled_by_then(site):
    write(site, page("s", 2))
    orders = [act("a", "2026-03-02", user="g"), act("b", "2026-03-02", user="g", cancelled="paid")]
    table(site, "orders", orders)
    assert positives(site) == {("s", "a"): 5, ("s", "b"): 5}
    table(site, "orders", [orders[0] | {"cancelled": "CANCELLED"}], "later.csv")
    summary = extracted(site, 9)
    assert (summary.duplicates, summary.cancelled, summary.late) == (1, 1, 2)
    assert positives(site) == {("s", "b"): 5}
    assert all(row["event.booked_at"] for row in impressions(site, 9))


def test_orders_join_the_searches_that_hosts_log_alone_or_beside_a_table(site):
    hosted = events.search("hosted", 2, guest="h", listings="ba", candidates=2)
    site.store.create("events/day=2026-03-02/host.jsonl", hosted.encode())
    write(site, page("own", 2))
    table(site, "orders", [act("a", at(2, 12), user=guest) for guest in "gh"])
    assert positives(site) == {("own", "a"): 5, ("hosted", "a"): 5}
    assert [(r["guest"], r["_rl_rank"]) for r in impressions(site, 9)][:2] == [("h", 1), ("h", 2)]

    shutil.rmtree(site.folder / "store/extracted/catalog")
    (site.folder / "store/extracted/catalog.json").unlink()
    events.events_layout(site).configure(logs={"path": None})
    assert positives(site) == {("hosted", "a"): 5}


def test_a_tables_own_labels_pass_to_the_hosts_copy_of_a_search(site):
    logs = {"clicks": None, "bookings": None, "hosts": True, "columns": {"booked": "booked"}}
    site.configure(logs=logs)
    write(site, [row | {"booked": row["listing"] == "a"} for row in page("s", 2)])
    lines = events.search("s", 2, listings="cba", candidates=3), events.click("c", 2, "s", "c")
    site.store.create("events/day=2026-03-02/host.jsonl", "\n".join(lines).encode())
    assert positives(site) == {("s", "c"): 1, ("s", "a"): 5}


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        (lambda n: act("a", at(2, 12), f"r-{n}"), r"request \(such as 'r-0'.* search of .*'s0'"),
        (lambda n: act(f"SKU{n}", at(2, 12), f"s{n}"), r"Its sku \(such as 'SKU0'"),
        (lambda n: act("a", at(2, 9), user=f"g{n}"), "its at is before the search"),
    ],
)
def test_a_table_that_never_joins_is_refused_with_the_key(site, order, cause):
    site.configure(logs={"bookings": {"search" if order(0)["user"] else "guest": None}})
    write(site, [row for n in range(20) for row in page(f"s{n}", 2, guest=f"g{n}")])
    table(site, "orders", list(map(order, range(9))))
    with pytest.raises(RefusedError, match=f"None of the 9 rows of logs.bookings .*{cause}"):
        extracted(site, 9)
    table(site, "orders", [act("a", at(2, 12), "s3", "g3")])
    assert positives(site) == {("s3", "a"): 5}


def test_a_missing_table_is_named_and_nothing_is_lost(site):
    write(site, page("s", 2))
    table(site, "orders", [act("a", at(2, 12), "s")])
    site.configure(logs={"clicks": {"path": "taps"}})
    for attempt in (lambda: extracted(site, 9), lambda: log_health(site.config, march(9))):
        with pytest.raises(RefusedError, match=r"taps\. It does not exist\. Check logs\.clicks"):
            attempt()
    site.configure(logs={"clicks": {"path": "clicks"}})
    before = extracted(site, 9).run
    (site.folder / "orders").rename(site.folder / "away")
    with pytest.raises(StoreError, match=r"logs\.bookings\.path"):
        extracted(site, 9)
    (site.folder / "away").rename(site.folder / "orders")
    assert extracted(site, 9).run == before


@pytest.mark.parametrize(
    ("spoilt", "message"),
    [
        ({"at": "noon"}, "in bookings:part.csv: a booking is lost: at is not a time"),
        ({"sku": ""}, "a booking is lost: sku is missing"),
        ({"request": "1.23457E+11"}, "request has lost digits"),
    ],
)
def test_unusable_orders_count_against_the_labels(site, spoilt, message):
    write(site, page("s", 2))
    good = act("a", at(2, 12), "s")
    table(site, "orders", [good, *[good | spoilt] * 6])
    with pytest.raises(RefusedError, match=message):
        extracted(site, 9)


def test_a_few_orders_whose_dates_could_be_either_way_round_are_refused(site):
    write(site, page("s", 2))
    table(site, "orders", [act("a", "02/03/2026 12:00", "s")])
    with pytest.raises(RefusedError, match=r"bookings: No row .* logs\.bookings\.time_format"):
        extracted(site, 9)


def test_a_site_may_have_clicks_alone(site):
    site.configure(logs={"bookings": None})
    write(site, page("s", 2))
    table(site, "clicks", [act("b", at(2, 11), "s")])
    assert positives(site) == {("s", "b"): 1}
    assert current_run(site.store, march(9)).recipe.goal == "click"
    site.configure(logs={"clicks": None})
    with pytest.raises(UsageError, match=r"name columns\.booked or columns\.clicked"):
        extracted(site, 9)


@pytest.mark.parametrize(
    ("listing", "more", "cells"),
    [
        ("hits", {}, {"hits": '["a", 7, "c"]', "price": "[1, 2, null]", "tapped": "[7]"}),
        ("hits", {}, {"hits": "{a,7,c}", "price": "{1,2,NULL}", "tapped": "{f,t,f}"}),
        ("hits", {}, {"hits": "['a', '7', 'c']", "price": "[1, 2, nan]", "tapped": "['7']"}),
        ("hits", {"results": "hits"}, {"hits": "a|7|c", "price": "[1,2,null]", "tapped": "7"}),
        ("hits.id", {}, {"hits": [{"id": "a", "price": 1}, {"id": "7", "price": 2}, {"id": "c"}],
                         "tapped": [0, 1, 0]}),
    ],
)  # fmt: skip
def test_a_search_may_be_one_row_with_a_list_of_results(site, listing, more, cells):
    roles = {"listing": listing, "position": None, "clicked": "tapped", "guest": None}
    price = listing.replace(".id", ".price") if "." in listing else "price"
    site.configure(logs={"clicks": None, "bookings": None, "columns": roles, **more})
    site.configure(features={"numeric": [price]})
    row = {"search": "s", "time": at(2, 10), "room": json.dumps(["x", "y"]), **cells}
    if "." in listing:
        pq.write_table(pa.Table.from_pylist([row]), site.folder / "logs/log.parquet")
    else:
        write(site, [row])
    extracted(site, 9)
    names = "_rl_listing", "_rl_rank", "_rl_grade", price, "room"
    assert [tuple(row[name] for name in names) for row in impressions(site, 9)] == [
        (listing, rank + 1, int(listing == "7"), price, row["room"])
        for rank, (listing, price) in enumerate([("a", 1), ("7", 2), ("c", None)])
    ]
