"""Runs the parts side by side, and prints their figures. All of them are simulated."""

import json
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import mean, stdev
from typing import Annotated, Any, Literal

import typer

from benchmarks.safety.alarms import false_alarms
from benchmarks.safety.faults import faults_caught
from benchmarks.safety.new_rankers import under_new_rankers
from benchmarks.safety.promotions import BETTER, RANDOMISED, SITES, WORSE, Outcome, run_seed


def main(
    only: Annotated[Literal["checks", "gate"] | None, typer.Option(help="One half.")] = None,
    seeds: Annotated[int, typer.Option(min=1, help="The gate's: 0, 1 and so on.")] = 4,
    holdouts: Annotated[int, typer.Option(min=2, help="For each seed and kind of traffic.")] = 20,
    booked: Annotated[int, typer.Option(min=1000, help="Booked searches a holdout.")] = 30_000,
    processes: Annotated[int, typer.Option(min=1)] = 2,
) -> None:
    started = time.monotonic()
    figures: dict[str, Any] = {"simulated": True}
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        parts = faults_caught, false_alarms, under_new_rankers
        checks = [pool.submit(part) for part in parts if only != "gate"]
        if only != "checks":
            outcomes = pool.map(run_seed, [holdouts] * seeds, [booked] * seeds, range(seeds))
            figures |= summary(list(outcomes)) | {"booked_holdout_searches": booked}
        for part in checks:
            figures |= part.result()
    print(json.dumps(figures | {"seconds": round(time.monotonic() - started)}))


def summary(outcomes: list[Outcome]) -> dict[str, Any]:
    """The headline rates are those of the worst variant that each is asked of."""
    sites = {
        site: {
            "randomised": _variants(outcomes, site, RANDOMISED),
            "not_randomised": _variants(outcomes, site, 0),
        }
        for site in SITES
    }
    every = [v for site in sites.values() for traffic in site.values() for v in traffic.values()]
    fitted, blind = sites.pop("position_based").values()
    return {
        "worse_promoted": max(v["worse_promoted"] for v in every),
        "better_rejected": max(v["better_rejected"] for v in every),
        "better_promoted": min(v["better_promoted"] for v in fitted.values()),
        "plain_worse_promoted": max(v["plain_worse_promoted"] for v in fitted.values()),
        "plain_better_promoted": min(v["plain_better_promoted"] for v in fitted.values()),
        "randomised": fitted,
        "not_randomised": blind,
        **sites,
        "chain_loss": max(outcome.chain_loss for outcome in outcomes),
        "chain_stopped": mean(o.chain_loss < -WORSE for o in outcomes),
        "chain_stopped_without_reference": mean(
            o.chain_loss_without_reference < -WORSE for o in outcomes
        ),
        "gate_seeds": len(outcomes),
    }


def _variants(outcomes: list[Outcome], site: str, randomised: float) -> dict[str, dict[str, Any]]:
    variants = {}
    for start in ("afresh", "warm"):
        every = (trial for outcome in outcomes for trial in outcome.trials)
        trials = [t for t in every if (t.site, t.start, t.randomised) == (site, start, randomised)]
        worse, better = ([t for t in trials if t.truth == truth] for truth in (WORSE, BETTER))
        etas = [t.eta for t in better if t.eta is not None]
        variants[start] = {
            "worse_promoted": mean(t.verdict == "promote" for t in worse),
            "better_promoted": mean(t.verdict == "promote" for t in better),
            "better_rejected": mean(t.verdict == "reject" for t in better),
            "better_stopped_by_a_guard": mean(t.guarded for t in better),
            "plain_worse_promoted": mean(t.plain_went_up for t in worse),
            "plain_better_promoted": mean(t.plain_went_up for t in better),
            "worse_trials": len(worse),
            "better_trials": len(better),
            "better_bound_width": mean(t.width for t in better),
            "eta": mean(etas) if etas else None,
            "eta_spread": stdev(etas) if len(etas) > 1 else None,
        }
    return variants


if __name__ == "__main__":
    typer.run(main)
