"""Times each way of scoring 1,000 candidates under JMH, in rounds that take the ways in turn."""

import json
import statistics
import subprocess
import sys
import timeit
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.java import java_command
from benchmarks.scorer import models
from benchmarks.scorer.graphs import write_graphs
from benchmarks.scorer.models import CANDIDATES, FEATURES, HIDDEN, Features
from rankloop_core.scratch import scratch_folder

# Each way's JMH benchmark, the model that it loads, and further parameters.
_WAYS: dict[str, tuple[str, ...]] = {
    "all_live": ("AllLive.vector", "standard"),
    "peer": ("Peer.run", "whole"),
    "all_live_logs": ("AllLive.vector", "network"),
    "peer_logs": ("Peer.run", "transforming"),
    "served": ("Served.vector", "network"),
    "peer_split": ("Peer.run", "split"),
    "two_tower": ("Served.vector", "towers"),
    "served_with_map": ("Served.vector", "located"),
    "served_35_live": ("Served.vector", "network", "-p", "allOthersLive=true"),
    "all_live_quantiles": ("AllLive.vector", "ranked"),
    "all_live_plain_loops": ("AllLive.plain", "standard"),
    "served_blend": ("Served.vector", "blend"),
    "million_multiply_adds": ("Peak.vector", "none"),
    "trees": ("AllLive.vector", "trees"),
}
_JMH_SETTINGS = "-f 1 -wi 6 -w 400ms -i 5 -r 200ms -bm avgt -tu ms -foe true -prof gc -rf json"
_MULTIPLY_ADDS = CANDIDATES * sum(a * b for a, b in pairwise((FEATURES, *HIDDEN, 1)))


def main(
    rounds: Annotated[int, typer.Option(min=1, help="Each way's time is their median.")] = 3,
    trees: Annotated[int, typer.Option(min=1)] = 1500,
) -> None:
    jmh = java_command("org.openjdk.jmh.Main")
    random = np.random.default_rng(0)
    features, booster = Features.draw(random), models.grow_trees(random, trees)
    times: dict[str, list[float]] = {way: [] for way in [*_WAYS, "lightgbm"]}
    allocated = {}
    with scratch_folder() as folder:
        write_inputs(folder, features, booster, random)
        for _ in range(rounds):
            for way in _WAYS:
                milliseconds, allocated[way] = measure(jmh, folder, way)
                times[way] += milliseconds
            times["lightgbm"] += _time_lightgbm(booster, features.normalised)
    medians = {way: statistics.median(each) for way, each in times.items()}
    print(json.dumps(summary(medians, allocated) | {"trees": trees, "rounds": rounds}))


def write_inputs(
    folder: Path, features: Features, booster: Any, random: np.random.Generator
) -> None:
    networks = [models.draw_layers(random, FEATURES, *HIDDEN, 1) for _ in range(5)]
    files = {
        "network": models.network_model(features, networks[0]),
        "standard": models.standard_model(features, networks[0]),
        "ranked": models.ranked_model(features, networks[0]),
        "located": models.located_model(features, networks[0]),
        "towers": models.towers_model(features, random),
        "trees": models.blend_model(features, [], booster),
        "blend": models.blend_model(features, networks, booster),
    }
    for name, model in files.items():
        (folder / f"{name}.pb").write_bytes(model.SerializeToString())
    features.raw.astype("<f4").tofile(folder / "raw.f32")
    write_graphs(folder, features, networks[0])


def measure(jmh: list[str], folder: Path, way: str) -> tuple[list[float], float]:
    """Each iteration's milliseconds a call, and the bytes that a call allocates."""
    benchmark, model, *parameters = _WAYS[way]
    options = [*_JMH_SETTINGS.split(), "-p", f"model={model}", *parameters, "-rff", "result.json"]
    subprocess.run([*jmh, benchmark, *options], cwd=folder, stdout=sys.stderr, check=True)
    [result] = json.loads((folder / "result.json").read_text())
    allocated = result["secondaryMetrics"]["gc.alloc.rate.norm"]["score"]
    return result["primaryMetric"]["rawData"][0], allocated


def summary(ms: dict[str, float], allocated: dict[str, float]) -> dict[str, Any]:
    at_peak = ms["million_multiply_adds"] * _MULTIPLY_ADDS / 1e6
    ratios = {
        "all_live_ratio": ms["all_live"] / ms["peer"],
        "logs_ratio": ms["all_live_logs"] / ms["peer_logs"],
        "logs_ratio_to_bare_network": ms["all_live_logs"] / ms["peer"],
        "served_ratio": ms["served"] / ms["peer"],
        "served_ratio_same_split": ms["served"] / ms["peer_split"],
        "served_with_map_ratio": ms["served_with_map"] / ms["peer"],
        "served_35_live_ratio": ms["served_35_live"] / ms["peer"],
        "two_tower_ratio": ms["two_tower"] / ms["peer"],
        "trees_ratio": ms["trees"] / ms["lightgbm"],
        "peak_share": at_peak / ms["all_live"],
        "peer_peak_share": at_peak / ms["peer"],
        "peak_gflops": 2 / ms["million_multiply_adds"],
    }
    return {name: round(value, 3) for name, value in ratios.items()} | {
        "milliseconds": {way: round(value, 4) for way, value in ms.items()},
        "bytes_a_call": {way: round(allocated[way]) for way in ("all_live", "served")},
    }


def _time_lightgbm(booster: Any, values: models.Floats) -> list[float]:
    seconds = timeit.repeat(lambda: booster.predict(values, num_threads=1), number=1, repeat=9)
    return [1000 * each for each in seconds]


if __name__ == "__main__":
    typer.run(main)
