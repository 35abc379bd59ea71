"""Prints the default model's lead over tuned peers, and its regret among rankloop's own kinds.

RANKLOOP_TEST_DATA names a folder with expedia/impressions.csv.gz, mq2008/S1.txt.gz to S5.txt.gz and
ranklens/events.jsonl.gz.
"""

import argparse
import json
import multiprocessing
import os
import sys
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Memory

from benchmarks.quality import sandbox, splits
from benchmarks.quality.real import beside_peers

_REAL = {"expedia": splits.expedia, "mq2008": splits.mq2008, "ranklens": splits.ranklens}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = [*_REAL, "kinds"]
    parser.add_argument("--parts", nargs="+", choices=[*parts, "warm"], default=parts)
    parser.add_argument("--seeds", type=int, default=3, help="of training, on the real data")
    parser.add_argument("--seconds", type=float, default=75.0, help="to tune a peer on a data set")
    parser.add_argument("--cache", help="a folder that keeps the peers' results for the next run")
    parser.add_argument("--searches", type=int, nargs="+", default=[2_000, 20_000])
    parser.add_argument("--markets", type=int, default=3, help="simulated, for each size")
    parser.add_argument("--variants", nargs="+", choices=sandbox.VARIANTS, default=sandbox.KINDS)
    parser.add_argument("--epochs", type=int, default=50, help='at most, for "kinds"')
    parser.add_argument("--processes", type=int, default=2)
    arguments = parser.parse_args()
    if _REAL.keys() & arguments.parts and "RANKLOOP_TEST_DATA" not in os.environ:
        parser.error("set RANKLOOP_TEST_DATA, or leave the real data out: --parts kinds")
    result: dict[str, Any] = {}
    with ProcessPoolExecutor(arguments.processes, multiprocessing.get_context("spawn")) as pool:
        for part in arguments.parts:
            result[part] = _part(part, arguments, pool)
            print(json.dumps({part: result[part]}), file=sys.stderr)
    if real := {name: result[name] for name in _REAL if name in result}:
        result["lead_over_peers"] = round(np.mean([each["lead"] for each in real.values()]), 4)
        result["behind"] = [name for name, each in real.items() if each["lead"] < -each["noise"]]
    if "kinds" in result:
        result["regret"] = max(each["regret"] for each in result["kinds"].values())
    print(json.dumps(result))


def _part(name: str, arguments: argparse.Namespace, pool: Executor) -> dict[str, Any]:
    if name in _REAL:
        cache = Memory(arguments.cache, verbose=0)
        groups = cache.cache(_REAL[name])(Path(os.environ["RANKLOOP_TEST_DATA"]))
        return beside_peers(groups, arguments.seeds, arguments.seconds, pool, cache)
    if name == "warm":
        return pool.submit(sandbox.warm_start, 1).result()
    options = arguments.variants, arguments.markets, arguments.epochs, pool
    return {str(size): sandbox.beside_kinds(size, *options) for size in arguments.searches}


if __name__ == "__main__":
    main()
