"""What a rate with ten million keys adds to /rank: two hosts, with and without, take turns."""

import json
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.scorer import models
from benchmarks.scorer.models import HIDDEN, Features
from benchmarks.server.market import point, put
from benchmarks.server.processes import running_host
from benchmarks.server.rank import CANDIDATES, ROUNDS, VALUES, WARMING_ROUNDS, timed_round
from rankloop_core.config.columns import MAX_RATE_KEYS, rate_features
from rankloop_core.proto import signals_pb2 as pb
from rankloop_core.records import write_file
from rankloop_core.records.signals import CurrentRates, PublishedRateTable
from rankloop_core.store import layout, open_store
from rankloop_core.values.columns import Values
from rankloop_deploy.registry import serve_rates
from rankloop_model.signals.rates import TABLE_FORMAT, hashes

# No listing comes twice in a round, so that no key is found in the processor's caches.
_SEARCHES = 1000
_RATE = pb.Rate(name="clicks", id="clicks", by=["event.listing"])


def rates_over_none(folder: Path) -> dict[str, Any]:
    """Each figure is the median of the rounds' ratios. Every candidate is in the table."""
    random = np.random.default_rng(0)
    drawn, ids = Features.draw(random), [f"h{at}" for at in range(_SEARCHES * CANDIDATES)]
    _push(folder / "without/store", drawn, random, with_rate=False)
    _push(folder / "with/store", drawn, random, with_rate=True)
    _publish(folder / "with/store", ids, random)
    bodies = _bodies(drawn, ids)
    with running_host(folder / "with") as rated, running_host(folder / "without") as plain:
        for host in (rated, plain):
            host.await_model("v1")
        reply = rated.http.post("/rank", json=json.loads(bodies[0]) | {"values": True}).json()
        if not reply["results"][0]["values"][rate_features(_RATE.name)[1]]:
            raise RuntimeError(f"The host found no count: {(folder / 'with/host.log').read_text()}")
        rounds = np.array(
            [
                [timed_round(host, "/rank", bodies) for host in (rated, plain)]
                for _ in range(WARMING_ROUNDS + ROUNDS)
            ]
        )[WARMING_ROUNDS:]
        resident = [host.resident_megabytes() for host in (rated, plain)]
    processor, latency = np.median(rounds[:, 0] / rounds[:, 1], axis=0).round(2).tolist()
    return {
        "rates_ratio": processor,
        "rates_latency_ratio": latency,
        "processor_and_p50_ms_with_and_without": (np.median(rounds, 0) * 1e3).round(3).tolist(),
        "resident_mb_with_and_without": resident,
    }


def _push(store: Path, drawn: Features, random: np.random.Generator, *, with_rate: bool) -> None:
    added = rate_features(_RATE.name) if with_rate else ()
    width = VALUES + len(added)
    features = Features(*(each[..., :width] for each in vars(drawn).values()))
    model = models.network_model(features, models.draw_layers(random, width, *HIDDEN, 1))
    for at, name in enumerate(added, VALUES):
        model.numeric[at].name = model.self_test.rows.columns[at].name = name
    model.version = "v1"
    model.signals = pb.Signals(format=2, rates=[_RATE]).SerializeToString() if with_rate else b""
    point(store, live=put(store, "model", "v1", model.SerializeToString()))


def _publish(folder: Path, ids: list[str], random: np.random.Generator) -> None:
    """As a run does, for two days."""
    own = hashes(Values.of(pa.table({"_rl_listing": ids})), _RATE.by)
    others = random.integers(1, 2**64, MAX_RATE_KEYS - len(ids), np.uint64)
    keys = np.sort(np.append(own, others))
    store, tables = open_store(str(folder)), []
    for day in (date(2026, 3, 1), date(2026, 3, 2)):
        counts = random.integers(1, 100, (len(keys), 2), np.uint8).astype("<f4")
        table = pb.RateTable(
            format=TABLE_FORMAT, keys=keys.tobytes(), counts=counts.tobytes(), prior=0.1, strength=9
        )
        key = layout.RATE_TABLE(day=day, version=day)
        sha256 = write_file(store, key, table.SerializeToString())
        tables.append(PublishedRateTable(rate=_RATE.id, day=day, version=str(day), sha256=sha256))
    serve_rates(store, CurrentRates(tables=tuple(tables)))


def _bodies(drawn: Features, ids: list[str]) -> list[bytes]:
    values = drawn.raw[:CANDIDATES, :VALUES].astype(float).round(2).tolist()
    rows = [json.dumps({f"x{at}": value for at, value in enumerate(row)}) for row in values]
    bodies = []
    for search in range(_SEARCHES):
        own = zip(ids[search::_SEARCHES], rows, strict=True)
        candidates = ", ".join(f'{{"listing": "{each}", "values": {row}}}' for each, row in own)
        bodies.append(f'{{"guest": "g{search}", "candidates": [{candidates}]}}'.encode())
    return bodies
