"""Metarank's and UBI's events, as their projects' schemas give them."""

import json
import random
from datetime import UTC, datetime, time

import pytest

from rankloop_core.errors import RefusedError
from rankloop_core.records.runs import current_run
from rankloop_core.sql import open_engine
from rankloop_core.store import layout
from rankloop_ingest.logs.impression_file import load_impressions
from rankloop_ingest.sources import listing_checkpoints
from tests.support import events
from tests.support.logs import extracted, impressions, write
from tests.support.site import march

pytestmark = pytest.mark.slow


@pytest.fixture
def metarank(site):
    events.events_layout(site).configure(logs={"format": "metarank"})
    return site


@pytest.fixture
def ubi(site):
    events.events_layout(site).configure(logs={"format": "ubi"})
    return site


def lines(site, documents, name="events.jsonl"):
    return write(site, "".join(f"{json.dumps(each)}\n" for each in documents), name)


def rows(site, *columns):
    extracted(site, 9)
    names = "_rl_search", "_rl_listing", *columns
    return [tuple(row.get(name) for name in names) for row in impressions(site, 9)]


def millis(day, hour=10):
    return str(int(datetime.combine(march(day), time(hour), UTC).timestamp() * 1000))


def fields(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def about(kind, id_, day, hour=1, **values):
    own = {"id": f"{id_}{day}", kind: id_, "fields": fields(**values)}
    return {"event": kind, "timestamp": millis(day, hour), **own}


def ranking(id_, day, items="ab", **values):
    own = {"user": "u", "items": [{"id": item} for item in items], "fields": fields(**values)}
    return {"event": "ranking", "id": id_, "timestamp": millis(day), **own}


def interaction(type_, item, day, **more):
    own = {"type": type_, "item": item, "user": "u", **more}
    return {"event": "interaction", "id": f"{type_}{day}", "timestamp": millis(day, 11), **own}


def test_a_ranking_gets_the_fields_that_its_items_and_user_had_at_its_time(metarank):
    described = [
        about("item", "a", 1, price=10, city="Kyoto", age=1),
        about("item", "a", 3, price=20),
        about("item", "a", 4, hour=11, price=99),
        about("item", "b", 3, price=7, **{"no\0name": 1}),
        about("user", "u", 3, age=33, plan="gold"),
    ]
    random.Random(0).shuffle(described)
    lines(metarank, described[:2], "a.jsonl")
    lines(metarank, described[2:], "b.jsonl")
    lines(metarank, [ranking("r2", 2, query="inn"), ranking("r4", 4)])
    assert rows(metarank, "price", "city", "age", "user.age", "plan", "query") == [
        ("r2", "a", 10, "Kyoto", "1", None, None, "inn"),
        ("r2", "b", None, None, None, None, None, "inn"),
        ("r4", "a", 20, "Kyoto", "1", "33", "gold", None),
        ("r4", "b", 7, None, None, "33", "gold", None),
    ]
    assert extracted(metarank, 9).unread == ()


def test_checkpoints_give_the_fields_that_all_events_give(metarank, monkeypatch):
    rng, described = random.Random(0), []
    for day in range(-70, 6, 5):
        for item in rng.choices(["7", "7.0", "a", "b"], k=3):
            described.append(about("item", item, day, **{rng.choice(["price", *"xyz"]): 100 + day}))
    lines(metarank, [*described, ranking("r1", 1, "7ab"), ranking("r5", 5, "7ab")])
    expected = rows(metarank.copy(metarank.folder.with_name("plain")), "price", *"xyz")
    monkeypatch.setattr(listing_checkpoints, "_FEWEST_FILES", 1)
    assert rows(metarank, "price", *"xyz") == expected
    assert len(metarank.store.entries(layout.LISTING_CHECKPOINT.folder())) > 1


def test_a_results_own_field_comes_before_its_items_and_that_before_the_rankings(metarank):
    page = ranking("r", 2, price=1)
    page["items"] = [
        {"id": "a", "relevancy": 2.5, "fields": fields(price=3)},
        {"id": "b", "relevancy": 1},
        {"id": 7},
    ]
    file = lines(metarank, [about("item", "a", 1, price=2), about("item", "b", 1, price=2), page])
    assert rows(metarank, "price", "event.score", "_rl_rank") == [
        ("r", "a", 3, 2.5, 1),
        ("r", "b", 2, 1, 2),
        ("r", "7", 1, None, 3),
    ]
    with open_engine() as engine:
        scored = load_impressions(engine, metarank.store, metarank.config, file, ["price"], ())
        assert scored.values.numbers("price").tolist() == [3, 2, 1]


def test_interactions_count_by_their_type_and_the_goal_follows_them(metarank):
    acts = [interaction("click", "a", 2, ranking="r"), interaction("like", "b", 2, ranking="r")]
    lines(metarank, [ranking("r", 2, "abc"), *acts])
    assert rows(metarank, "_rl_grade") == [("r", "a", 1), ("r", "b", 0), ("r", "c", 0)]
    assert current_run(metarank.store, march(9)).recipe.goal == "click"

    metarank.configure(logs={"actions": {"Like": "click", "click": "ignore"}})
    lines(metarank, [interaction("purchase", "c", 3)], "later.jsonl")
    assert rows(metarank, "_rl_grade") == [("r", "a", 0), ("r", "b", 1), ("r", "c", 5)]
    assert current_run(metarank.store, march(9)).recipe.goal == "booking"


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (json.loads(events.search("s", 2)), "none of Metarank's"),
        (about("item", "a", 2) | {"item": None}, "names no item"),
        (interaction("purchase", "a", 2) | {"timestamp": "noon"}, "booking is lost: .* time"),
        (ranking("x", 2) | {"items": "a"}, "has no items"),
    ],
)
def test_many_unusable_events_are_refused_with_the_reason(metarank, bad, reason):
    lines(metarank, [ranking("r", 2), *[bad] * 6])
    with pytest.raises(RefusedError, match=reason):
        extracted(metarank, 9)


def test_hosts_events_are_read_too_and_count_as_the_host_saw_them(metarank):
    metarank.configure(logs={"path": "."})  # and so above the store
    clicked = interaction("click", "b", 2, ranking="both")
    lines(metarank, [about("item", "a", 1, price=1, stars=4), ranking("both", 2, "abc"), clicked])
    hosted = events.search("both", 2, listings="ba", candidates=3)
    metarank.store.create("events/day=2026-03-02/host.jsonl", hosted.encode())
    assert rows(metarank, "price", "stars", "_rl_grade") == [
        ("both", "b", 10, None, 1),
        ("both", "a", 20, None, 0),
    ]
    assert extracted(metarank, 9).quarantined == 0


def query(id_, hits=None, **more):
    own = {"user_query": "lamp", "query_response_hit_ids": hits, **more}
    return {"query_id": id_, "client_id": "c", "timestamp": "2026-03-02T10:00:01.5+0000", **own}


def acted(name, id_, listing, ordinal=0, second=0, **detail):
    thing = {"object_id": listing, "object_detail": detail}
    return {
        "action_name": name,
        "query_id": id_,
        "client_id": "c",
        "user_id": "",
        "timestamp": int(millis(2)) + 1000 * second,
        "event_attributes": {"object": thing, "position": {"ordinal": ordinal}},
    }


def test_ubi_searches_are_a_querys_hits_or_else_its_impressions(ubi):
    queries = [
        query("q1", query_attributes={"city": "Oslo"}),
        query("q2", []),
        query("q2", ["b", 7]),
    ]
    header = {"index": {"_index": "ubi_queries"}}
    lines(ubi, [line for each in queries for line in (header, each)], "queries.ndjson")
    happened = [
        acted("impression", "q1", "a", 1),
        acted("impression", "q1", "of the page before", 0),
        acted("impression", "q1", "b", 0, price=5),
        acted("impression", "q2", 7, 0, second=2),
        acted("click", "q1", "a", second=5, price=666),
        acted("purchase", "q2", 7, second=9),
        acted("page_exit", "q1", "b"),
        acted("click", "q1", None),
    ]
    lines(ubi, [{"_id": "x", "_source": each} for each in happened])
    assert rows(ubi, "_rl_rank", "_rl_grade", "price", "city", "user_query") == [
        ("q1", "b", 1, 0, 5, "Oslo", "lamp"),
        ("q1", "a", 2, 1, None, "Oslo", "lamp"),
        ("q2", "b", 1, 0, 5, None, "lamp"),
        ("q2", "7", 2, 5, None, None, "lamp"),
    ]
    summary = extracted(ubi, 9)
    assert (summary.quarantined, summary.duplicates) == (0, 0)


def test_ubi_takes_its_listings_values_from_a_table(ubi):
    lines(ubi, [query("q", ["a"])])
    (ubi.folder / "items.csv").write_text("sku,since,price\na,2026-03-01,12\n")
    ubi.configure(logs={"listings": {"path": "items.csv", "listing": "sku", "time": "since"}})
    assert rows(ubi, "price") == [("q", "a", 12)]
