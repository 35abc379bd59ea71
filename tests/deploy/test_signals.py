"""Two real hosts that share a Redis, from their first logs to a model with co-view vectors."""

import gzip
import io
import json
import os
import random
import re
import uuid
from contextlib import ExitStack

import numpy as np
import pytest
from redis import Redis

import rankloop
from rankloop_core.config.columns import rate_features
from rankloop_core.partitions import open_partition
from rankloop_core.proto.signals_pb2 import Signals
from rankloop_core.records.models import read_model
from rankloop_core.records.runs import current_run
from rankloop_core.store import open_store
from rankloop_ingest.logs.health import log_health
from rankloop_model.signals.guest_history import recall
from rankloop_tasks.commands.compare import compare
from rankloop_tasks.commands.erase import erase
from rankloop_tasks.commands.explain import explain_model
from rankloop_tasks.commands.publish import publish
from rankloop_tasks.commands.score import score
from rankloop_tasks.privacy.guest_history import reported_prefixes, usual_prefix
from rankloop_tasks.run import derive_features
from rankloop_tasks.scoring import java_ranker
from rankloop_tasks.stages.check import check
from rankloop_tasks.stages.extract import extract
from rankloop_validation.checks.inputs.served_signals import served_signals
from tests.support.events import events_layout
from tests.support.host import host_of
from tests.support.logs import as_csv
from tests.support.servers import eventually, free_ports, program, running
from tests.support.site import Site, march
from tests.support.traces import folders_of, hash_of, traces

pytestmark = pytest.mark.slow

PERSONAL = ["coview.clicked", "coview.skipped", "affinity.room", "affinity.skipped.tags"]
RATE = {"name": "liked", "event": "click", "by": ["city", "listing_id"], "group": ["room"]}
OWN_RATE = {"name": "own", "event": "click", "by": ["guest", "room"]}


def published(site, count):
    """A guest likes the even listings or the odd ones, and no column tells which is which."""
    chance = random.Random(0)
    rows = [
        {"listing_id": f"é{at}", "latitude": chance.uniform(35, 35.1), "longitude": 135.7}
        | {"city": "Kyoto", "price": chance.randrange(50, 150), "room": chance.choice("AB")}
        | {"tags": "|".join(chance.sample("wxyz", 2))}
        for at in range(count)
    ]
    (site.folder / "listings.csv").write_text(as_csv(rows))
    return publish(site.store, site.config, site.folder / "listings.csv").version


def search(host, day, hour, guest, **more):
    body = {"id": f"{day}-{hour}-{guest}", "guest": f"g{guest}", "city": "Kyoto", **more}
    reply = host.http.post(
        "/search",
        json=body | {"check_in": "2026-04-01", "check_out": "2026-04-02"},
        headers={"Simulated-Time": f"{march(day)}T{hour}:00:00Z"},
    )
    return [result["listing"] for result in reply.raise_for_status().json()["results"]]


def liked(guest, listings):
    return [listing for listing in listings if int(listing[1:]) % 2 == guest % 2]


def live_an_hour(searching, clicking, day, hour, guests):
    chance, events = random.Random(f"{day} {hour}"), []
    for guest in guests:
        chosen = chance.sample(liked(guest, search(searching, day, hour, guest)), 3)
        kinds = [*(("click", listing) for listing in chosen), ("booking", chosen[0])]
        for kind, listing in kinds:
            about = {"search": f"{day}-{hour}-{guest}", "listing": listing}
            time = f"{march(day)}T{hour}:01:00Z"
            events.append({"id": f"{kind} {about}", "time": time, kind: about})
    clicking.http.post("/events", json={"events": events}).raise_for_status()


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    """Five days under the formula, and a sixth under the model, with four new listings."""
    site = Site.create(tmp_path_factory.mktemp("signals"))
    events_layout(site, train_days=2, label_wait_days=0).configure(
        logs={"path": None},
        features={
            "numeric": ["price", *PERSONAL],
            "rates": [RATE, OWN_RATE],
            "location": {"latitude": "latitude", "longitude": "longitude"},
        },
        formula={"price": -1},
        search={"randomised_share": 0.5},
        signals={
            "history": {"clicks": 5},
            "coview": {"refresh_days": 1, "dimensions": 8, "alike": ["room"]},
        },
        serve={"redis_timeout_seconds": 10},
        rollout={"shares": [], "holdback": 0},
        model={"max_epochs": 10},
    )
    published(site, 16)
    [port] = free_ports(1)
    server = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with ExitStack() as stack:
        environment = os.environ | {"RANKLOOP_REDIS": f"redis://:secret@127.0.0.1:{port}/1"}
        log = site.folder / "redis.log"
        redis = stack.enter_context(running([*server, "--requirepass", "secret"], log))
        starting = (host_of(site, "--simulated-clock", env=environment) for _ in range(2))
        hosts = list(map(stack.enter_context, starting))

        def flush():
            for host in hosts:
                host.http.post("/flush").raise_for_status()

        for host in hosts:
            host.await_model("formula")
        live_an_hour(*hosts, 1, 10, range(450))
        for day in (2, 3, 4, 5):
            live_an_hour(*hosts, day, 10, range(60 * day, 60 * day + 90))
        flush()
        ran = site.run(5)
        assert ran.pushed, ran
        snapshot = published(site, 20)
        wanted = {"model": ran.candidate, "snapshot": snapshot}
        eventually(lambda: all(host.http.get("/health").json() == wanted for host in hosts))
        for hour in (10, 11):
            live_an_hour(*hosts, 6, hour, range(430, 470))
        flush()
        yield site, hosts, (redis, environment["RANKLOOP_REDIS"])


def test_training_and_the_gate_work_out_the_very_features_that_were_served(loop):
    site = loop[0]
    extract(site.store, site.config, march(6))
    run = current_run(site.store, march(6))
    derive_features(site.store, run)
    file = read_model(site.store, site.pointer.live_version)[1]
    with (
        open_partition(site.store, run.partitions[-1], run.recipe) as stored,
        java_ranker(file) as java,
    ):
        values, signals = stored.values, Signals.FromString(java.model.signals)
        derived = recall(site.store, run.logged, run.recipe, signals, values).features
        for name in PERSONAL:
            served = values.numbers(name).astype(np.float32)
            np.testing.assert_array_equal(derived[name].to_numpy(zero_copy_only=False), served)
        assert java.scores(values) == pytest.approx(values.numbers("event.score"), abs=1e-5)
        new = np.array(values.keys("event.listing").to_pylist()) == "é19"
        assert np.isfinite(values.numbers("coview.clicked")[new]).sum() > 40


def test_the_check_finds_the_served_rates_and_affinities_and_fails_on_other_ones(loop, tmp_path):
    def found_in(site):
        extract(site.store, site.config, march(6))
        run = current_run(site.store, march(6))
        derive_features(site.store, run)
        return {name: days[march(6)] for name, days in served_signals(site.store, run)[0].items()}

    found = found_in(loop[0])
    assert set(found) == {*PERSONAL[2:], *rate_features("liked"), *rate_features("own")}
    assert all(rows > 500 and not differing for rows, differing in found.values()), found

    site = loop[0].copy(tmp_path / "site")
    for file in site.folder.glob("store/events/*/*.gz"):
        wrong = gzip.decompress(file.read_bytes()).replace(b'liked.count":', b'liked.count":1')
        file.write_bytes(gzip.compress(wrong))
    found_in(site)
    failures = check(site.store, current_run(site.store, march(6))).failures
    assert [each.feature for each in failures if each.check == "scores"] == ["rates.liked.count"]


def test_the_score_command_and_a_hosts_score_look_up_what_was_served(loop, tmp_path):
    site, (host, _), _ = loop
    search(host, 6, 12, 430)  # no click follows it, so the host's history stays as it was
    host.http.post("/flush").raise_for_status()
    extract(site.store, site.config, march(6))
    files = site.folder.glob("store/events/*/*.gz")
    lines = (line for file in files for line in gzip.decompress(file.read_bytes()).splitlines())
    events = (json.loads(line) for line in lines if b'"id":"6-12-' in line and b"results" in line)
    event = next(each for each in events if "arm" not in each["search"])
    results, derived = event["search"]["results"], ("rates.", "affinity.", "coview.")
    request = event["search"]["request"]
    del request["history.clicked"], request["history.skipped"]
    for result in results:
        result["values"] = {k: v for k, v in result["values"].items() if not k.startswith(derived)}
    served = pytest.approx([result["score"] for result in results], abs=1e-5)

    (tmp_path / "bare.jsonl").write_text(json.dumps(event))
    score(site.store, site.config, tmp_path / "bare.jsonl", None, "java", out := io.BytesIO())
    assert [float(line.split(b",")[2]) for line in out.getvalue().splitlines()[1:]] == served
    rows = [request | result["values"] for result in results]
    body, now = {"guest": event["guest"], "rows": rows}, {"Simulated-Time": event["time"]}
    assert host.http.post("/score", json=body, headers=now).json()["scores"] == served


def test_explain_compare_and_doctor_take_features_that_the_logs_do_not_hold(loop, tmp_path):
    site = loop[0]
    explained = explain_model(site.store, None, None, None, tmp_path / "explain.html")
    assert {each.name: each.influence for each in explained.features}["coview.clicked"] > 0.1
    compared = compare(site.store, site.config, march(5), ["formula,gbdt"], tmp_path / "c.html")
    assert compared.models[0].kind == "gbdt"
    assert log_health(site.config, march(6))[0].startswith("The newest file")


def test_a_click_at_one_host_changes_the_next_search_at_the_other(loop):
    first, second = loop[1]
    guests = 1000, 1001

    def places_of_the_liked(hour):
        pages = {guest: search(first, 7, hour, guest, ranker="live") for guest in guests}
        return [sum(map(page.index, liked(guest, page))) for guest, page in pages.items()]

    before = places_of_the_liked(10)
    live_an_hour(first, second, 7, 11, guests)
    assert all(now < then for now, then in zip(places_of_the_liked(12), before, strict=True))


def test_a_listings_neighbours_are_those_of_the_same_taste(loop):
    similar = loop[1][0].http.get("/similar/é3").json()["similar"]
    known = [each["listing"] for each in similar if int(each["listing"][1:]) < 16]
    assert liked(3, known[:7]) == known[:7]


def history_sent_with(host, guest):
    """What the host knows of the guest, as it logs that."""
    search(host, 8, 10, guest, id=(id_ := uuid.uuid4().hex))
    host.http.post("/flush").raise_for_status()
    files = host.log.parent.glob("store/events/*/*.gz")
    lines = (line for file in files for line in gzip.decompress(file.read_bytes()).splitlines())
    event = json.loads(next(line for line in lines if id_.encode() in line))
    return json.loads(event["search"]["request"]["history.clicked"])


def test_an_erased_guest_leaves_the_store_redis_and_hosts_and_the_loop_goes_on(
    loop, monkeypatch, tmp_path
):
    site, hosts, (_, address) = loop
    project, client = rankloop.open(site.config_file), Redis.from_url(address)
    marks = "g300", "1-10-300", "4-10-300", "5-10-300"

    def left():
        return traces(site.folder / "store", *marks, hashes=[hash_of("g300", r) for r in "AB"])

    def in_redis():
        """Whatever kinds of key a host writes, by their names and their contents."""
        read = {b"string": client.get, b"hash": client.hgetall}
        read[b"zset"] = lambda key: client.zrange(key, 0, -1)
        found = {key: read[client.type(key)](key) for key in client.scan_iter()}
        return {key for key in found if re.search(r"[g-]300\b", f"{key} {found[key]}")}

    with host_of(site, "--simulated-clock") as lone:
        lone.await_model(site.pointer.live_version)
        live_an_hour(lone, lone, 7, 20, [300, 301])
        assert len(history_sent_with(lone, 300)) == 3
        assert {"events", "extracted", "impressions", "actions", "signals"} <= folders_of(left())
        hers, everyones = in_redis(), client.dbsize()
        assert reported_prefixes(site.store) == {usual_prefix(site.config.store)}
        with pytest.raises(rankloop.UsageError, match="Set RANKLOOP_REDIS"):
            project.erase("g300", reason="She asked")
        monkeypatch.setenv("RANKLOOP_REDIS", address)
        (elsewhere := tmp_path / "mounted").symlink_to(site.folder / "store")
        config = site.config.model_copy(update={"store": str(elsewhere)})

        done = erase(open_store(config.store), config, ["g300"], "She asked", "test")

        assert (left(), in_redis(), done.warnings) == (set(), set(), ())
        assert done.redis_keys == len(hers) == everyones - client.dbsize() == 8
        eventually(lambda: history_sent_with(lone, 300) == [])
        assert len(history_sent_with(lone, 301)) == 3
    live_an_hour(*hosts, 7, 21, [300])
    assert (history_sent_with(hosts[0], 300), in_redis()) == ([], set())
    ran = project.run(march(6))  # its checks score again what the deleted rate tables gave
    assert (bool(ran.candidate), left()) == (True, set())
    assert {report.error for report in project.status().hosts} == {None}


def test_the_search_goes_on_when_redis_is_down(loop):
    _, (host, _), (redis, _) = loop
    redis.kill()
    redis.wait()
    live_an_hour(host, host, 8, 10, [1000])
    assert "rankloop_history_failures_total 5.0" in host.http.get("/metrics").text
    assert "cannot use Redis" in host.log.read_text()
    assert "secret" not in host.log.read_text()
