"""From a published snapshot through a real host's logs to a model, and back to the host."""

import csv
import gzip
import io
import json
import random

import numpy as np
import pytest

from rankloop_core.partitions import open_partition
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.records.models import read_model
from rankloop_core.records.runs import current_run
from rankloop_deploy.batch import java_scorer
from rankloop_model.export.formula import formula_model
from rankloop_model.export.reference import keras_scorer
from rankloop_model.features.location import stable_hash
from rankloop_tasks.commands import experiment as control
from rankloop_tasks.scoring import ranker_of
from rankloop_tasks.stages.extract import extract
from tests.support.events import events_layout
from tests.support.host import host_of
from tests.support.logs import as_csv, impressions
from tests.support.servers import eventually
from tests.support.site import Site, march

pytestmark = pytest.mark.slow

ACROSS_THE_ANTIMERIDIAN = {"north": -16, "south": -18, "west": 179.5, "east": -179.5}


def listings():
    chance = random.Random(0)
    return [
        {
            "listing_id": f"{at:03}",
            "latitude": chance.uniform(-17.05, -16.95),
            "longitude": chance.choice([-1, 1]) * chance.uniform(179.9, 180),
            "city": chance.choice(["Taveuni", "Vuna ✓"]),
            "price": round(chance.lognormvariate(4.5, 0.5), 2),
            "rating": chance.choice(["", "4.5", "5"]),
            "unavailable": "2026-04-02" if at == 0 else "",
        }
        for at in range(24)
    ]


def search(host, day, guest, **request):
    stay = {"check_in": "2026-04-01", "check_out": f"2026-04-0{3 + len(guest) % 3}", "guests": 1}
    body = {
        "id": f"{day} {guest}",
        "guest": guest,
        "bounds": ACROSS_THE_ANTIMERIDIAN,
        **stay,
        **request,
    }
    reply = host.http.post(
        "/search", json=body, headers={"Simulated-Time": f"{march(day)}T10:00:00Z"}
    )
    assert reply.status_code == 200, reply.text
    return reply.json()


def book_a_cheap_one(host, day, guest):
    page = search(host, day, guest)
    by_price = sorted(page["results"], key=lambda result: result["values"]["price"])
    listing = random.Random(guest).choice(by_price[:3])["listing"]
    event = {"id": f"b{day} {guest}", "time": f"{march(day)}T11:00:00Z", "guest": guest}
    host.http.post(
        "/events", json={"events": [event | {"booking": {"listing": listing}}]}
    ).raise_for_status()


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    """Three days under a poor formula, a promotion, and a fourth day of A/B against the formula."""
    site = events_layout(
        Site.create(tmp_path_factory.mktemp("search")), train_days=2, label_wait_days=0
    )
    site.configure(
        logs={"path": None},
        features={
            "numeric": ["price", "rating", "nights"],
            "static": ["rating", "latitude", "longitude"],
            "location": {"latitude": "latitude", "longitude": "longitude", "city": "city"},
            "derived": {  # of a listing, of a search, and of both
                "gap": "5 - coalesce(rating, 4)",
                "lead": "days(check_in) - days(event.time) + weekday(check_out) + month(check_in)",
                "total": "price * nights + hour(event.time)",
            },
        },
        formula={"rating": {"weight": 1, "missing": 4}, "price": 0.001},
        search={"randomised_share": 0.3},
        rollout={"shares": [], "holdback": 0},
        gate={"price_shift": 0.9},  # these guests care for nothing else
    )
    (site.folder / "listings.csv").write_text(as_csv(listings()))
    site.command("publish", "listings.csv")
    with host_of(site, "--simulated-clock") as host:
        host.await_model("formula")
        for day in (1, 2, 3):
            for guest in range(150):
                book_a_cheap_one(host, day, f"guest {guest}")
        host.http.post("/flush").raise_for_status()
        ran = site.run(3)
        assert ran.pushed, ran.reasons
        host.await_model(ran.candidate)

        experiment = control.start(
            site.store, site.config, "formula", 0.3, "ab", "try", "test"
        ).experiment
        eventually(lambda: host.http.get("/health").json()["experiment"] == experiment.id)
        chance = random.Random(0)
        for _ in range(300):
            search(host, 4, "".join(chance.choices("aZ7é東🏠:", k=chance.randint(6, 12))))
        host.http.post("/flush").raise_for_status()
        extract(site.store, site.config, march(4))
        yield site, host


def test_a_map_across_the_antimeridian_finds_the_listings_that_are_free(loop):
    found = {result["listing"] for result in search(loop[1], 5, "someone")["results"]}
    assert found == {f"{at:03}" for at in range(1, 24)}


def test_the_model_learnt_from_the_hosts_own_logs(loop):
    results = search(loop[1], 5, "someone", ranker="live")["results"]
    prices = [result["values"]["price"] for result in results]
    assert min(prices) in prices[:2]


def test_rank_scores_a_searchs_listings_as_the_search_did_but_for_a_time_that_is_none(loop):
    page = search(loop[1], 5, "someone", ranker="live")["results"]
    context = {"check_in": "2026-04-01", "check_out": "2026-04-04", "nights": 3}
    context |= {"map_latitude": -17, "map_longitude": 180}
    candidates = [{"listing": result["listing"]} for result in reversed(page)]
    candidates.append({"listing": "new", "values": {"check_in": "soon"}})
    body = {"ranker": "live", "context": context, "candidates": candidates}
    time = {"Simulated-Time": f"{march(5)}T10:00:00Z"}
    reply = loop[1].http.post("/rank", json=body, headers=time).json()
    scores = {each["listing"]: each["score"] for each in reply["results"]}
    assert [scores[each["listing"]] for each in page] == pytest.approx(
        [each["score"] for each in page], abs=1e-4
    )
    assert reply["unreadable"] == ["check_in"]


def test_guests_are_in_the_arms_that_python_computes(loop):
    site, _ = loop
    salt = site.pointer.experiment.salt
    arms = {row["_rl_guest"]: row["event.arm"] for row in impressions(site, 4) if row["day"] == 4}
    hashes = {guest: stable_hash(f"{salt}:{guest}") for guest in arms}
    assert arms == {g: "challenger" if h % 10**6 < 300_000 else "live" for g, h in hashes.items()}
    assert max(hashes.values()) >= 2**63
    assert set(arms.values()) == {"live", "challenger"}


@pytest.mark.parametrize("ranker", ["formula", "live", "live in Keras"])
def test_scores_computed_again_from_the_logs_equal_the_served_ones(loop, ranker):
    site, _ = loop
    run = current_run(site.store, march(4))
    model = formula_model(run.recipe)
    if ranker != "formula":
        model = Model.FromString(read_model(site.store, site.pointer.live_version)[1])
    with (
        open_partition(site.store, run.partitions[-1], run.recipe) as file,
        java_scorer(model.SerializeToString()) as java,
    ):
        scorer, tolerance = (keras_scorer(model), 1e-4) if "Keras" in ranker else (java, 1e-5)
        models = file.values.keys("event.model").to_pylist()
        own = file.values.take(np.flatnonzero(np.array(models) == model.version))
        again, served = ranker_of(model, scorer).scores(own), own.numbers("event.score").tolist()
    assert len(served) > 1000
    assert again.tolist() == pytest.approx(served, abs=tolerance, rel=0)


def test_the_score_command_repeats_what_a_shipped_file_says_was_served(loop):
    site, _ = loop
    newest = max(site.store.entries("events/"), key=lambda entry: entry.modified).key
    events = map(json.loads, gzip.decompress(site.store.read(newest).data).splitlines())
    served = [result for event in events for result in event["search"]["results"]]
    scored = csv.DictReader(io.StringIO(site.command("score", site.store.address(newest)).stdout))
    pairs = [(r, row) for r, row in zip(served, scored, strict=True) if r["model"] != "formula"]
    assert len(pairs) > 1000
    assert all(
        (r["listing"], pytest.approx(r["score"], abs=1e-5)) == (row["listing"], float(row["score"]))
        for r, row in pairs
    )
