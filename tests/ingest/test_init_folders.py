"""`init` on a warehouse's tables and on events."""

import json
from contextlib import ExitStack
from datetime import date

import numpy as np
import pandas as pd
import pytest

from rankloop_core.config.logs import Notation
from rankloop_core.errors import UsageError
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.records.models import read_model
from rankloop_core.records.runs import current_run
from rankloop_ingest.guesses.folder import survey
from rankloop_ingest.guesses.opening import Opener
from rankloop_ingest.guesses.reading import Request, read
from rankloop_tasks.commands.init import init
from rankloop_tasks.stages.history import history
from rankloop_tasks.stages.train import train
from tests.support import events
from tests.support.logs import extracted, impressions
from tests.support.site import Site

SEARCHES, RESULTS, ITEMS = 1_200, 6, 60
STARS = np.arange(ITEMS) % 5 + 0.5


def never(question, *_):
    pytest.fail(question)


def warehouse():
    """Eight days. Every id is a small number, so all of them overlap. Guests click on stars."""
    random = np.random.default_rng(0)
    search = np.repeat(np.arange(SEARCHES), RESULTS)
    shown = pd.DataFrame(
        {
            "request_id": search,
            "shown_at": pd.Timestamp("2026-03-01") + pd.to_timedelta(search * 570 + 60, "s"),
            "visitor": random.permutation(SEARCHES)[search],
            "item_id": np.argsort(random.random((SEARCHES, ITEMS)))[:, :RESULTS].ravel(),
            "slot": np.tile(np.arange(RESULTS), SEARCHES),
        }
    )
    clicked = shown[random.random(len(shown)) < STARS[shown.item_id] / 12]
    bought = clicked.sample(frac=0.2, random_state=0)
    return {
        "impressions": shown,
        "clicks": pd.DataFrame(
            {"rid": clicked.request_id, "doc": clicked.item_id, "ts": clicked.shown_at}
        ),
        "orders": pd.DataFrame(
            {
                "order_id": np.arange(len(bought)),
                "buyer": bought.visitor,
                "sku": bought.item_id,
                "shipped_at": bought.shown_at + pd.Timedelta(days=3),
                "paid_at": bought.shown_at + pd.Timedelta(hours=20),
                "amount": 9.5,
                "status": np.where(np.arange(len(bought)) % 10, "paid", "cancelled"),
            }
        ),
        "items": pd.DataFrame({"id": np.arange(ITEMS), "Stars": STARS}),
    }


def saved(folder, files):
    for name, rows in files.items():
        (path := folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(rows, str):
            path.write_text(rows)
        elif name.endswith(".parquet"):
            rows.to_parquet(path, index=False)
        else:
            rows.to_csv(path, index=False)
    return str(folder / "data")


def read_in(folder, path):
    return read(Request(path, folder / "out.toml", {}, Notation()), str(folder / "store"), never)


def initialised(folder, files):
    site = Site(folder)
    return site, init(Request(saved(folder, files), site.config_file, {}, Notation()), never)


@pytest.mark.slow
def test_a_warehouses_tables_are_told_apart_and_joined_by_their_values(tmp_path):
    tables = warehouse()
    sold = np.bincount(tables["orders"].sku, minlength=ITEMS) + 3
    tables["items"] = tables["items"].assign(unitsSold=sold, review_count=sold // 2)
    site, result = initialised(
        tmp_path,
        {
            "search_impressions/dt=2026-03-01/part-0.parquet": tables["impressions"],
            "search_clicks_2026-03-01.csv": tables["clicks"],
            "order_items.csv": tables["orders"],
            "products.parquet": tables["items"],
            "users.csv": pd.DataFrame({"user_id": [1, 2], "plan": ["a", "b"], "age": [3, 4]}),
        },
    )
    logs = site.config.logs
    assert result.tables["clicks"] == "data/search_clicks_*.csv"
    assert (logs.clicks.search, logs.clicks.guest, logs.clicks.listing) == ("rid", None, "doc")
    assert logs.bookings.model_dump(exclude_defaults=True, exclude={"path"}) == {
        "guest": "buyer", "listing": "sku", "time": "paid_at", "id": "order_id",
        "price": "amount", "cancelled": "status",
    }  # fmt: skip
    assert (result.numeric, site.config.window.label_wait_days) == (("Stars",), 1)
    assert all("today's value" in result.left_out[name] for name in ("unitsSold", "review_count"))
    said = " ".join(result.warnings)
    assert "Not used: users.csv" in said
    assert "today's are joined to earlier searches" in said

    assert extracted(site, 9).cancelled == (tables["orders"].status == "cancelled").sum()
    history(site.store, current_run(site.store, date(2026, 3, 9)))
    rows = impressions(site, 9)
    assert sum(r["_rl_grade"] == 5 for r in rows) == (tables["orders"].status == "paid").sum()
    assert all(row["stars"] == STARS[int(row["item_id"])] for row in rows)


@pytest.mark.slow
def test_metaranks_clicks_alone_go_from_init_to_a_live_model(tmp_path):
    def event(kind, id_, time, **own):
        return {"event": kind, "id": str(id_), "timestamp": time.value // 10**6, **own}

    tables, start = warehouse(), pd.Timestamp("2026-03-01")
    lines = [
        event("item", at, start, item=at, fields=[{"name": "stars", "value": stars}])
        for at, stars in enumerate(STARS)
    ]
    for (id_, time), page in tables["impressions"].groupby(["request_id", "shown_at"]):
        lines.append(event("ranking", id_, time, items=[{"id": each} for each in page.item_id]))
    for at, (id_, item, time) in enumerate(tables["clicks"].itertuples(index=False)):
        lines.append(event("interaction", at, time, type="click", ranking=id_, item=item))
    site, result = initialised(tmp_path, {"events.jsonl": "\n".join(map(json.dumps, lines))})
    assert (result.format, result.goal, result.day) == ("metarank", "click", date(2026, 3, 8))
    assert site.config.window.label_wait_days == 0
    site.configure(model={"kind": "gbdt"})
    site.run(8)
    kept = Model.FromString(read_model(site.store, site.pointer.live.version)[1]).trees
    assert f" {len(kept)} trees" in str(train(site.store, current_run(site.store, result.day)))
    assert {row["_rl_grade"] for row in impressions(site, 8)} == {0, 1}
    assert current_run(site.store, result.day).recipe.goal == "click"


def few():
    return {name: rows[:60] for name, rows in warehouse().items()}


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"jan.csv": "impressions", "feb.csv": "impressions"}, {"logs": ""}),
        ({"clicks_a.csv": "impressions", "clicks_b.csv": "impressions"}, {"logs": ""}),
        (
            {"dt=20260301/a.csv": "impressions", "dt=20260301/b.csv": "orders", "c.csv": "items"},
            {"logs": "/*/a.csv", "bookings": "/*/b.csv", "listings": "/c.csv"},
        ),
        (
            {"ubi_queries.json": '{"query_attributes": {}}', "items.csv": "items",
             "ubi_events.json": '{"event_attributes": {}}'},
            {"logs": "/ubi_*s.json", "listings": "/items.csv", "format": "ubi"},
        ),
        ({"a.jsonl": events.search("s", 2)}, {"logs": "", "format": "events"}),
    ],
)  # fmt: skip
def test_files_are_sorted_into_tables(tmp_path, files, found):
    tables = few()
    path = saved(tmp_path, {name: tables.get(rows, rows) for name, rows in files.items()})
    folder = survey(path, Opener(str(tmp_path / "store"), ExitStack(), {}), Notation())
    paths = {"logs": folder.logs, **folder.others}
    own = {name: each.removeprefix(path) for name, each in paths.items()}
    assert own | {"format": folder.format} == {"format": "impressions"} | found


def test_a_search_in_one_row_is_recognised(tmp_path):
    shown = few()["impressions"].groupby(["request_id", "shown_at"], as_index=False)
    pages = shown.agg(hits=("item_id", lambda ids: "|".join(map(str, ids))))
    clicks = pages.assign(sku=pages.hits.str.partition("|")[0]).drop(columns="hits")
    path = saved(tmp_path, {"searches.csv": pages, "clicks.csv": clicks})
    found = read_in(tmp_path, path)
    assert (found.logs["results"], found.roles["listing"]) == ("hits", "hits")
    assert (found.roles["position"], len(found.sample.rows)) == ("event.position", 60)


def test_a_table_whose_ids_are_spelt_otherwise_is_named_with_examples(tmp_path):
    tables = few()
    clicks = tables["clicks"].assign(doc="SKU-" + tables["clicks"].doc.astype(str), rid="x")
    path = saved(tmp_path, {"impressions.csv": tables["impressions"], "clicks.csv": clicks})
    with pytest.raises(UsageError, match=r"clicks\.csv looks like clicks, but no row .* 'SKU-"):
        read_in(tmp_path, path)


def test_our_own_events_get_their_roles_and_labels(tmp_path):
    lines = events.search("s", 2), events.click("c", 2, "s", "b"), events.booking("b", 4, "a")
    path = saved(tmp_path, {"events.jsonl": "\n".join(lines)})
    found = read_in(tmp_path, path)
    assert (found.logs["format"], found.booking_delay) == ("events", 2)
    assert (found.roles["booked"], found.roles["randomised"]) == ("event.booked", "")
