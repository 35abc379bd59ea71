"""Runs the loops and the injected models, and prints the worst figures with each part's own."""

import json
import statistics
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from typing import Annotated, Any, Literal

import typer

from benchmarks.rollout.injected import Trial, inject
from benchmarks.rollout.loop import LAST_DAYS, Loop, Plan, run_loop
from rankloop_sandbox.shop.simulation import SEARCHES_A_DAY
from rankloop_sandbox.shop.worlds import WORLDS

WORTH_HAVING = 0.02
"""A world has a gain to be had if the model of randomised searches gains this much."""


def main(
    world: Annotated[list[str] | None, typer.Option(help=f"Of {', '.join(WORLDS)}.")] = None,
    seeds: Annotated[int, typer.Option(min=1)] = 1,
    first_seed: Annotated[int, typer.Option(min=0, help="Tune on 100 and above.")] = 0,
    days: Annotated[int, typer.Option(min=LAST_DAYS + 1)] = 24,
    searches: Annotated[int, typer.Option(min=100, help="A day, in the loops.")] = SEARCHES_A_DAY,
    models: Annotated[int, typer.Option(min=1, help="Of each flaw, a world and seed.")] = 5,
    settings: Annotated[str, typer.Option(help="More of the loops' config, in TOML.")] = "",
    only: Literal["loops", "injected"] | None = None,
    processes: Annotated[int, typer.Option(min=1)] = 2,
) -> None:
    started = time.monotonic()
    if unknown := set(world or ()) - WORLDS.keys():
        raise typer.BadParameter(f"There is no world {min(unknown)}.", param_hint="--world")
    runs = list(product(world or WORLDS, range(first_seed, first_seed + seeds)))
    plans = [Plan(name, seed, days, searches, settings) for name, seed in runs]
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        loops = [pool.submit(run_loop, plan) for plan in plans if only != "injected"]
        trials = [pool.submit(inject, *run, models) for run in runs if only != "loops"]
        figures = summary(
            [each.result() for each in loops], [trial for each in trials for trial in each.result()]
        )
    print(json.dumps(figures | {"seconds": round(time.monotonic() - started)}))


def summary(loops: list[Loop], trials: list[Trial]) -> dict[str, Any]:
    worse = [trial for trial in trials if trial.bookings < 0]
    groups, worlds = defaultdict(list), defaultdict(list)
    for trial in trials:
        groups[f"{trial.sort} {trial.bookings:+.0%} at {trial.searches_a_day}"].append(trial)
    for loop in loops:
        own = {"worst_day_loss": loop.worst_day_loss, "gain_share": _gain_share(loop)}
        worlds[loop.world].append(own | loop.model_dump(exclude={"world"}))
    return {
        "simulated": True,
        "worst_day_loss": max((loop.worst_day_loss for loop in loops), default=None),
        "worse_promoted": sum(trial.promoted for trial in worse) / len(worse) if worse else None,
        "gain_share": min((s for s in map(_gain_share, loops) if s is not None), default=None),
        "worse_injected": len(worse),
        "worlds": worlds,
        "injected": {name: _outcomes(group) for name, group in sorted(groups.items())},
    }


def _gain_share(loop: Loop) -> float | None:
    possible = loop.randomised_gain
    return round(loop.gain / possible, 3) if possible >= WORTH_HAVING else None


def _outcomes(trials: list[Trial]) -> dict[str, Any]:
    waits = [trial.days for trial in trials if trial.promoted]
    return {
        "models": len(trials),
        "change_in_clicks": round(statistics.mean(trial.clicks for trial in trials), 4),
        "verdicts": Counter(trial.verdict for trial in trials),
        "promoted": len(waits),
        "median_days_to_promotion": statistics.median(waits) if waits else None,
    }


if __name__ == "__main__":
    typer.run(main)
