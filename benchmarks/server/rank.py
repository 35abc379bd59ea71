"""What /rank costs beside /score, on the same rows, the same model and the same host."""

import json
import time
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil

from benchmarks.scorer import models
from benchmarks.scorer.models import HIDDEN, Features
from benchmarks.server.market import point, put
from benchmarks.server.processes import Host, running_host

CANDIDATES, VALUES, _SEARCHES = 200, 30, 50
_CALLS_A_ROUND, WARMING_ROUNDS, ROUNDS = 1000, 15, 7


def rank_over_score(folder: Path) -> dict[str, Any]:
    """The two take turns, a round at a time. Each figure is the median of the rounds' ratios."""
    random = np.random.default_rng(0)
    drawn = Features.draw(random)
    features = Features(*(each[..., :VALUES] for each in vars(drawn).values()))
    model = models.network_model(features, models.draw_layers(random, VALUES, *HIDDEN, 1))
    model.version = "v1"
    point(folder / "store", live=put(folder / "store", "model", "v1", model.SerializeToString()))
    bodies = _bodies(features, random)
    with running_host(folder) as host:
        host.await_model("v1")
        rounds = np.array(
            [
                [timed_round(host, path, sent) for path, sent in bodies.items()]
                for _ in range(WARMING_ROUNDS + ROUNDS)
            ]
        )[WARMING_ROUNDS:]
        unlogged = host.metric("rankloop_unlogged_searches_total")
    processor, latency = np.median(rounds[:, 0] / rounds[:, 1], axis=0).round(2).tolist()
    typical = (np.median(rounds, axis=0) * 1e3).round(3).tolist()
    return {
        "rank_ratio": processor,
        "rank_latency_ratio": latency,
        "processor_and_p50_ms": dict(zip(bodies, typical, strict=True)),
        "rank_unlogged": round(unlogged),
    }


def _bodies(features: Features, random: np.random.Generator) -> dict[str, list[bytes]]:
    """No search has an id, so the host draws anew which are shuffled and which explore."""
    ranks, scores = [], []
    for search in range(_SEARCHES):
        listings = random.choice(len(features.raw), CANDIDATES, replace=False).tolist()
        values = features.raw[listings].astype(float).round(2).tolist()
        rows = [{f"x{at}": value for at, value in enumerate(row)} for row in values]
        candidates = [
            {"listing": f"h{listing}", "score": round(20 - place / 11, 3), "values": row}
            for place, (listing, row) in enumerate(zip(listings, rows, strict=True))
        ]
        rank = {"guest": f"g{search}", "context": {"query": "desk lamp"}, "candidates": candidates}
        ranks.append(json.dumps(rank).encode())
        scores.append(json.dumps({"rows": rows}).encode())
    return {"/rank": ranks, "/score": scores}


def timed_round(host: Host, path: str, bodies: list[bytes]) -> tuple[float, float]:
    """Seconds a call: the host's processor time, shipping the log included, and the median wait."""
    process, waits = psutil.Process(host.pid), []
    before = sum(process.cpu_times()[:2])
    with closing(HTTPConnection("127.0.0.1", host.port)) as connection:
        for body in islice(cycle(bodies), _CALLS_A_ROUND):
            started = time.perf_counter()
            connection.request("POST", path, body)
            reply = connection.getresponse()
            answer = reply.read()
            waits.append(time.perf_counter() - started)
            if reply.status != 200:
                raise RuntimeError(f"{path} answered {answer!r}")
    host.flush()
    return (sum(process.cpu_times()[:2]) - before) / _CALLS_A_ROUND, median(waits)
