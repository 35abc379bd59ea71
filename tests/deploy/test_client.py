"""The client against a real host, through a relay that can be slow, and the OpenSearch example."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np
import pytest

from rankloop.client import Client, HostError
from rankloop_core.store import layout
from rankloop_model.export.formula import formula_model
from tests.support.host import host_of
from tests.support.logs import extracted, impressions
from tests.support.servers import ROOT, eventually, free_ports, opensearch_server
from tests.support.site import Site, march

EXAMPLE = ROOT / "examples/opensearch"
CANDIDATES = [{"listing": at, "values": {"price": 10 - at}} for at in range(5)]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("shop"))
    shutil.copy(EXAMPLE / "rankloop.toml", site.folder)
    site.configure(
        search={"randomised_share": 0, "explore_share": 0},
        serve={"poll_seconds": 0.2},
        formula={"price": -1},
    )
    with host_of(site, "--spool", site.folder / "spool") as host:
        yield site, host


def point(shop, cheapest_first):
    site, host = shop
    model = formula_model(site.config.recipe)
    model.version = "cheap"
    file = model.SerializeToString()
    site.store.create("models/cheap/model.pb", file)
    live = {"version": "cheap", "sha256": sha256(file).hexdigest()} if cheapest_first else None
    path = site.folder / "store" / layout.POINTER()
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"format": 1, "revision": 1, "history": [], "live": live}))
    wanted = "cheap" if cheapest_first else "engine"
    eventually(lambda: host.http.get("/ready").json()["model"] == wanted)


def logged(shop, search):
    site, host = shop
    point(shop, cheapest_first=False)
    host.http.post("/flush").raise_for_status()
    extracted(site, day := (datetime.now(UTC).date() - march(0)).days)
    return [row for row in impressions(site, day) if row["_rl_search"] == search]


@contextmanager
def serving(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            answer(self, self.rfile.read(int(self.headers["Content-Length"])))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_importing_the_client_loads_only_the_standard_library():
    code = (
        "import sys; old = set(sys.modules); import rankloop.client; print(*set(sys.modules)-old)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {"rankloop", "rankloop_core"}
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names <= ours


def test_the_deadline_holds_though_every_read_is_in_time():
    returned = threading.Event()

    def trickle(handler, _):
        handler.wfile.write(b"HTTP/1.1 400 Slow\r\nX: ")
        while not returned.wait(0.01):
            handler.wfile.write(b"x")
        handler.wfile.write(b"\r\n\r\n")

    with serving(trickle) as url, Client(url, deadline=0.1) as client:
        page = client.rank(CANDIDATES[:1] + CANDIDATES, page_size=2, page=2)
        returned.set()
    assert (page.model, page.listings) == ("engine", ["2", "3"])
    assert page.error == "no answer within 0.1 s"


@pytest.mark.parametrize(
    "reply", [b"", b"HTTP/1.1 200 OK\r\n\r\n[]", b"HTTP/1.1 200 OK\r\n\r\n<p>"]
)
def test_an_answer_that_is_no_page_falls_back(reply, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with serving(lambda handler, _: handler.wfile.write(reply)) as url, Client(url) as client:
        page = client.rank(CANDIDATES, page_size=2)
    assert (page.listings, bool(page.error)) == (["0", "1"], True)


def test_events_are_tried_again_with_the_same_ids_and_then_fail_aloud(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    bodies = []

    def busy(handler, body):
        bodies.append(body)
        handler.wfile.write(b"HTTP/1.1 503 Busy\r\n\r\n")

    with serving(busy) as url, Client(url) as client, pytest.raises(HostError, match="503"):
        client.click("q", "a")
    assert (len(bodies), len(set(bodies))) == (3, 1)


@pytest.mark.slow
def test_the_log_holds_the_page_that_the_guest_saw_and_not_the_one_that_came_too_late(shop):
    point(shop, cheapest_first=True)
    returned, models = threading.Event(), []

    def late(handler, body):
        reply = shop[1].http.post(handler.path, content=body)
        models.append(reply.json().get("model"))
        returned.wait()
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" + reply.content)

    with serving(late) as url, Client(url, deadline=0.05) as client:
        page = client.rank(CANDIDATES, page_size=3, guest="g")
        returned.set()
        client.click(page.search, page.listings[1])
    assert [model for model in models if model] == ["cheap", "engine"]
    rows = logged(shop, page.search)
    assert [(row["_rl_listing"], row["_rl_grade"], row["event.model"]) for row in rows] == [
        ("0", 0, "engine"),
        ("1", 1, "engine"),
        ("2", 0, "engine"),
    ]


@pytest.mark.slow
def test_values_as_programs_hold_them_are_taken_and_a_stale_connection_is_replaced(shop):
    point(shop, cheapest_first=True)
    prices = [Decimal("7.50"), np.float32(3), float("nan"), np.int64(5)]
    candidates = [{"listing": at, "values": {"price": price}} for at, price in enumerate(prices)]
    with Client(str(shop[1].http.base_url), deadline=30) as client:
        assert client.rank(candidates, page_size=9).listings == ["2", "1", "3", "0"]
        client._idle[0].sock.shutdown(socket.SHUT_RDWR)
        assert client.rank(candidates, page_size=9).error is None
        refused = client.rank(candidates, page_size=2, context={"price": "low"})
    assert (refused.listings, "context.price" in refused.error) == (["0", "1"], True)


@pytest.mark.slow
def test_the_example_puts_rankloop_behind_a_real_opensearch(shop):
    def run(*words, host=shop[1].http.base_url):
        addresses = {"OPENSEARCH_URL": engine, "RANKLOOP_URL": str(host)}
        command = [sys.executable, EXAMPLE / "shop.py", *words]
        printed = subprocess.check_output(command, env=os.environ | addresses, text=True)
        return [line.split() for line in printed.splitlines()]

    point(shop, cheapest_first=False)
    with opensearch_server() as engine:
        run("index")
        found = httpx.get(f"{engine}/products/_search?size=200&q=title:(desk lamp)", timeout=60)
        hits = found.json()["hits"]["hits"]
        (_, search, *_, model), *page = run("search", "desk", "lamp")
        assert (model, [line[0] for line in page]) == ("engine", [hit["_id"] for hit in hits[:10]])
        run("click", search, page[1][0])
        run("order", search, page[2][0])

        point(shop, cheapest_first=True)
        prices = [int(line[-1]) for line in run("search", "desk", "lamp")[1:]]
        assert prices == sorted(hit["_source"]["price"] for hit in hits)[:10]
        assert (
            run("search", "desk", "lamp", host=f"http://127.0.0.1:{free_ports(1)[0]}")[1:] == page
        )

    rows = logged(shop, search)
    assert [row["_rl_grade"] for row in rows] == [0, 1, 5] + [0] * 7
    assert [float(row["engine_rank"]) for row in rows] == list(range(1, 11))
    scores = [hit["_score"] for hit in hits[:10]]
    assert [float(row["engine_score"]) for row in rows] == pytest.approx(scores)
