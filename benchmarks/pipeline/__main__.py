"""Runs the two sizes, and prints the worse one's ratios with every measurement."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.pipeline.paper import at_the_papers_size
from benchmarks.pipeline.sizes import STAGES, Size, run_size
from rankloop_core.scratch import scratch_folder


def main(
    rows: Annotated[int, typer.Option(min=2_400, help="Impressions a day.")] = 500_000,
    days: Annotated[int, typer.Option(min=2, help="Of the smaller size.")] = 4,
    growth: Annotated[int, typer.Option(min=2, help="The larger has so many times the days.")] = 10,
    stages: Annotated[str, typer.Option(help="Joined by commas.")] = ",".join(STAGES),
    logs: Annotated[Path | None, typer.Option(help="Keep the logs here for next time.")] = None,
) -> None:
    chosen = [stage for stage in STAGES if stage in ("extract", *stages.split(","))]
    if unknown := set(stages.split(",")) - set(STAGES):
        raise typer.BadParameter(f"{', '.join(unknown)} is none of {', '.join(STAGES)}.")
    sizes = []
    with scratch_folder() as kept:
        for count in (days, growth * days):
            with scratch_folder() as site:
                sizes.append(run_size(site, (logs or kept).absolute(), rows, count, chosen))
    print(json.dumps(summary(*sizes)))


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


def _growth(small: Size, large: Size, measure: str) -> float:
    """Of the stage that grows most."""
    costs = ((large.stages[stage], cost) for stage, cost in small.stages.items())
    return float(max(getattr(after, measure) / getattr(before, measure) for after, before in costs))


if __name__ == "__main__":
    typer.run(main)
