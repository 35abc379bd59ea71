"""Prints each figure's mean over the seeds, with its 95% interval and each seed's value."""

import json
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import partial
from multiprocessing import get_context
from typing import Annotated

import numpy as np
import typer
from scipy import stats

from benchmarks.signals.seed import Part, Plan, measure


def summary(seeds: list[dict[str, float]]) -> dict[str, object]:
    """Student's interval over the seeds, each of which is a marketplace of its own."""
    figures: dict[str, object] = {}
    for name in seeds[0]:
        values = np.array([seed[name] for seed in seeds])
        half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values) if seeds[1:] else np.nan
        mean, low, high, *each = (
            round(float(value), 4) if np.isfinite(value) else None
            for value in (values.mean(), values.mean() - half, values.mean() + half, *values)
        )
        figures |= {name: mean, f"{name}_interval": [low, high], f"{name}_seeds": each}
    return figures


def main(
    seeds: Annotated[int, typer.Option(min=1, help="How many marketplaces of each kind.")] = 4,
    first_seed: Annotated[int, typer.Option(min=0)] = 0,
    part: Annotated[list[Part] | None, typer.Option(help="Only these.")] = None,
    searches: Annotated[int, typer.Option(min=100, help="A day; twice that for coview.")] = 1_000,
    days: Annotated[int, typer.Option(min=8, help="Before Smart Pricing.")] = 42,
    train_days: Annotated[int, typer.Option(min=1, help="Of each ranker.")] = 14,
    priced_days: Annotated[int, typer.Option(min=2, help="With it, and without.")] = 56,
    processes: Annotated[int, typer.Option(min=1)] = 2,
) -> None:
    started = time.monotonic()
    plan = Plan(tuple(part or Part), searches, days, train_days, priced_days)
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        results = list(pool.map(partial(measure, plan), range(first_seed, first_seed + seeds)))
    facts = {"simulated": True, **asdict(plan), "seconds": round(time.monotonic() - started)}
    print(json.dumps(summary(results) | facts))


if __name__ == "__main__":
    typer.run(main)
