"""Runs the two sizes, and prints the worse one's ratios with every measurement."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.pipeline.paper import at_the_papers_size
from benchmarks.pipeline.rates import RateCosts, rate_costs
from benchmarks.pipeline.sizes import STAGES, Size, run_size
from rankloop_core.scratch import scratch_folder

_PARTS = (*STAGES, "rates")


def main(
    rows: Annotated[int, typer.Option(min=2_400, help="Impressions a day.")] = 500_000,
    days: Annotated[int, typer.Option(min=2, help="Of the smaller size.")] = 4,
    growth: Annotated[int, typer.Option(min=2, help="The larger has so many times the days.")] = 10,
    stages: Annotated[str, typer.Option(help="Joined by commas.")] = ",".join(_PARTS),
    logs: Annotated[Path | None, typer.Option(help="Keep the logs here for next time.")] = None,
) -> None:
    chosen = [stage for stage in STAGES if stage in ("extract", *stages.split(","))]
    if unknown := set(stages.split(",")) - set(_PARTS):
        raise typer.BadParameter(f"{', '.join(unknown)} is none of {', '.join(_PARTS)}.")
    sizes, rates = [], []
    with scratch_folder() as kept:
        for count in (days, growth * days):
            with scratch_folder() as site:
                sizes.append(run_size(site, (logs or kept).absolute(), rows, count, chosen))
            if "rates" in stages.split(","):
                with scratch_folder() as sites:
                    rates.append(rate_costs(sites, (logs or kept).absolute(), rows, count))
    print(json.dumps(summary(*sizes) | (summary_of_rates(*rates) if rates else {})))


def summary(small: Size, large: Size) -> dict[str, Any]:
    both = small, large
    figures: dict[str, Any] = {"simulated": True, "threads": len(os.sched_getaffinity(0))}
    for suffix, clock in (("", "seconds"), ("_cpu", "cpu_seconds")):
        figures[f"extract_ratio{suffix}"] = max(size.extract_ratio(clock) for size in both)
        if "check" in large.stages:
            figures[f"check_speedup{suffix}"] = min(size.check_speedup(clock) for size in both)
        figures[f"time_growth{suffix}"] = _growth(small, large, clock)
    figures["memory_growth"] = _growth(small, large, "peak_gb")
    figures["peak_gb"] = max(cost.peak_gb for size in both for cost in size.stages.values())
    rounded = {key: round(x, 2) if isinstance(x, float) else x for key, x in figures.items()}
    return rounded | {
        "new_day_only": all(size.new_day_only for size in both),
        "paper": at_the_papers_size(large),
        "sizes": [size.model_dump(mode="json") for size in both],
    }


def summary_of_rates(small: RateCosts, large: RateCosts) -> dict[str, Any]:
    figures = {"rates_memory_growth": _growth(small, large, "peak_gb")}
    for suffix, clock in (("", "seconds"), ("_cpu", "cpu_seconds")):
        figures[f"rates_overhead{suffix}"] = max(small.overhead(clock), large.overhead(clock))
        figures[f"rates_time_growth{suffix}"] = _growth(small, large, clock)
    rounded = {key: round(figure, 2) for key, figure in figures.items()}
    return rounded | {"rates": [size.model_dump(mode="json") for size in (small, large)]}


def _growth(small: Size | RateCosts, large: Size | RateCosts, measure: str) -> float:
    """Of the stage that grows most."""
    costs = ((large.stages[stage], cost) for stage, cost in small.stages.items())
    return float(max(getattr(after, measure) / getattr(before, measure) for after, before in costs))


if __name__ == "__main__":
    typer.run(main)
