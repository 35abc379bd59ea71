"""Runs the seeds, and prints the worst seed's figures with each seed's own."""

import json
import math
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Annotated, Any

import typer

from benchmarks.loop.seed import Plan, Result, run_seed

# TensorFlow has glibc hand freed memory back at once, which costs a fifth of training's time.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TOP_PAD_": str(2**26)}


def main(
    seeds: Annotated[int, typer.Option(min=1, help="Seeds 0, 1 and so on.")] = 5,
    days: Annotated[int, typer.Option(min=4, help="Days of daily training.")] = 14,
    searches: Annotated[int, typer.Option(min=500, help="Searches a day.")] = 5_000,
    ab_days: Annotated[int, typer.Option(min=1, help="Up to twice this with no winner.")] = 7,
    aa_tests: Annotated[int, typer.Option(min=1, help="Over all seeds.")] = 1_000,
    processes: Annotated[int, typer.Option(min=1)] = 2,
) -> None:
    started = time.monotonic()
    plan = Plan(days, searches, ab_days, aa_tests=math.ceil(aa_tests / seeds))
    os.environ.update(_KEEP_MEMORY)
    with ProcessPoolExecutor(processes, get_context("spawn"), max_tasks_per_child=1) as pool:
        results = list(pool.map(partial(run_seed, plan), range(seeds)))
    print(json.dumps(summary(plan, results) | {"seconds": round(time.monotonic() - started)}))


def summary(plan: Plan, results: list[Result]) -> dict[str, Any]:
    lows = [result.lift_low for result in results if result.lift_low is not None]
    savings = [result.interleaving_saves for result in results if result.interleaving_saves]
    aa_tests = plan.aa_tests * len(results)
    return {
        "simulated": True,
        "promotions": min(result.promotions for result in results),
        # A seed without an A/B result is the worst one.
        "lift_low": min(lows) if len(lows) == len(results) else None,
        "score_difference": max(result.score_difference for result in results),
        "scores_compared": sum(result.scores_compared for result in results),
        "aa_winners": sum(result.aa_winners for result in results) / aa_tests,
        "aa_tests": aa_tests,
        "interleaving_saves": statistics.median(savings) if savings else None,
        "days": plan.days,
        "seeds": [result.model_dump() for result in results],
    }


if __name__ == "__main__":
    typer.run(main)
