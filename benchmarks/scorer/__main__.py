"""Times each way of scoring 1,000 candidates, in rounds in which the ways take turns."""

import json
import subprocess
import time
import timeit
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.java import java_command
from benchmarks.processor import processor_name
from benchmarks.scorer import defaults, models
from benchmarks.scorer.graphs import write_graphs
from benchmarks.scorer.models import CANDIDATES, FEATURES, HIDDEN, Features
from rankloop_core.scratch import scratch_folder

# Each way as Rounds.java names it: what scores, and the model that it loads.
_WAYS = {
    "all_live": "batch:standard",
    "all_live_quantiles": "batch:ranked",
    "peer": "peer:whole",
    "served": "catalog:network",
    "peer_split": "peer:split",
    "served_default_small": "catalog:small",
    "served_default_large": "catalog:large",
    "all_live_default_small": "batch:small",
    "all_live_default_large": "batch:large",
    "all_live_logs": "batch:network",
    "peer_logs": "peer:transforming",
    "two_tower": "catalog:towers",
    "served_with_map": "catalog:located",
    "served_35_live": "catalog_live:network",
    "trees": "batch:trees",
    "peer_trees": "peer:trees",
    "million_multiply_adds": "peak:none",
}
_WITHOUT_VECTORS = {"all_live_plain_loops": "batch:standard", "trees_plain_loops": "batch:trees"}
_RATIOS = {
    "default_small_ratio": ("served_default_small", "peer"),
    "default_large_ratio": ("served_default_large", "peer"),
    "all_live_default_ratio": ("all_live_default_large", "peer"),
    "quantile_ratio": ("all_live_quantiles", "peer"),
    "served_ratio": ("served", "peer"),
    "served_ratio_same_split": ("served", "peer_split"),
    "trees_ratio": ("trees", "peer_trees"),
    "all_live_ratio": ("all_live", "peer"),
    "logs_ratio": ("all_live_logs", "peer_logs"),
    "logs_ratio_to_bare_network": ("all_live_logs", "peer"),
    "served_with_map_ratio": ("served_with_map", "peer"),
    "served_35_live_ratio": ("served_35_live", "peer"),
    "two_tower_ratio": ("two_tower", "peer"),
}
_TURNS = 10
_MULTIPLY_ADDS = CANDIDATES * sum(a * b for a, b in pairwise((FEATURES, *HIDDEN, 1)))


def main(
    rounds: Annotated[int, typer.Option(min=1, help="Each is a JVM, with ten turns a way.")] = 3,
    trees: Annotated[int, typer.Option(min=1)] = 1500,
) -> None:
    java, *program = java_command("rankloop.benchmarks.Rounds")
    with_vectors = [java, "-Xmx3g", "--add-modules=jdk.incubator.vector", *program]
    random = np.random.default_rng(0)
    features = Features.draw(random)
    booster = models.grow_trees(random.normal(size=(5000, FEATURES)).astype("f4"), random, trees)
    times: dict[str, list[float]] = defaultdict(list)
    allocated = {}
    with scratch_folder() as folder:
        shapes = write_inputs(folder, features, booster, random)
        runs = [(with_vectors, _WAYS)] * rounds + [([java, *program], _WITHOUT_VECTORS)]
        for command, ways in runs:
            for way, milliseconds, size in measure(command, folder, ways):
                times[way].append(milliseconds)
                allocated[way] = size
    times["lightgbm"] = _time_lightgbm(booster, features.normalised)
    details = {"defaults": shapes, "bytes_a_call": allocated, "trees": trees, "rounds": rounds}
    print(json.dumps(summary(times) | {"processor": processor_name()} | details))


def write_inputs(
    folder: Path, features: Features, booster: Any, random: np.random.Generator
) -> dict[str, Any]:
    """Returns the shapes of the default models."""
    layers = models.draw_layers(random, FEATURES, *HIDDEN, 1)
    files = {
        "network": models.network_model(features, layers),
        "standard": models.standard_model(features, layers),
        "ranked": models.ranked_model(features, layers),
        "located": models.located_model(features, layers),
        "towers": models.towers_model(features, random),
        "trees": models.trees_model(features, booster),
    }
    raw = defaults.draw_columns(random)
    for site, searches in defaults.SITES.items():
        files[site] = defaults.default_model(raw, searches, random)
    for name, model in files.items():
        (folder / f"{name}.pb").write_bytes(model.SerializeToString())
        rows = raw[:CANDIDATES] if name in defaults.SITES else features.raw
        rows.astype("<f4").tofile(folder / f"{name}.raw.f32")
    write_graphs(folder, features, layers, files["trees"])
    return {site: defaults.shape_of(files[site]) for site in defaults.SITES}


def measure(command: list[str], folder: Path, ways: dict[str, str]) -> list[tuple[str, float, int]]:
    """For each turn: the way, its milliseconds a call, and the bytes that a call allocates."""
    printed = subprocess.check_output([*command, str(_TURNS), *ways.values()], cwd=folder)
    names = {spelt: name for name, spelt in ways.items()}
    turns = map(str.split, printed.decode().splitlines())
    return [(names[way], float(milliseconds), int(size)) for way, milliseconds, size in turns]


def summary(times: dict[str, list[float]]) -> dict[str, Any]:
    """A ratio to ONNX Runtime is the median of those between turns that lay side by side."""
    ms = {way: median(each) for way, each in times.items()}
    ratios = {
        name: float(np.median(np.divide(times[ours], times[peer])))
        for name, (ours, peer) in _RATIOS.items()
    }
    at_peak = ms["million_multiply_adds"] * _MULTIPLY_ADDS / 1e6
    figures = {
        "default_ratio": max(ratios[f"default_{site}_ratio"] for site in defaults.SITES),
        **ratios,
        "trees_ratio_to_lightgbm": ms["trees"] / ms["lightgbm"],
        "peak_share": at_peak / ms["all_live"],
        "peer_peak_share": at_peak / ms["peer"],
        "peak_gflops": 2 / ms["million_multiply_adds"],
    }
    return {name: round(value, 3) for name, value in figures.items()} | {
        "milliseconds": {way: round(value, 4) for way, value in ms.items()}
    }


def _time_lightgbm(booster: Any, values: models.Floats) -> list[float]:
    timer = timeit.Timer(lambda: booster.predict(values, num_threads=1), timer=time.thread_time)
    return [1000 * seconds for seconds in timer.repeat(9, number=1)]


if __name__ == "__main__":
    typer.run(main)
