"""Finds the highest rate, then holds half of it: steady, through swaps, and steady again.

Before that, it compares /rank with /score, and with rates against without.
"""

import json
import sys
import time
from collections import defaultdict
from functools import partial
from statistics import median
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.java import java_command
from benchmarks.processor import processor_name
from benchmarks.server.market import Market
from benchmarks.server.processes import Host, Load, Run, load_on, running_host
from benchmarks.server.rank import rank_over_score
from benchmarks.server.rates import rates_over_none
from rankloop_core.scratch import scratch_folder

# A rate is kept up with if nothing fails, every search is logged and p99 is within this.
_P99_MILLISECONDS = 100
_TRIAL_SECONDS = 4
_WARMING_SECONDS = 30
_BEYOND_ANY_HOST = 1e6
_UNLOGGED = "rankloop_unlogged_searches_total"


def main(
    swaps: Annotated[int, typer.Option(min=1)] = 100,
    seconds: Annotated[int, typer.Option(min=1, max=300, help="Of each steady run.")] = 15,
    only_rank: Annotated[bool, typer.Option("--only-rank", help="Leave /search out.")] = False,
) -> None:
    with scratch_folder() as folder:
        figures = rank_over_score(folder)
    with scratch_folder() as folder:
        figures |= rates_over_none(folder) | {"processor": processor_name()}
    print(json.dumps(figures if only_rank else under_load(swaps, seconds) | figures))


def under_load(swaps: int, seconds: int) -> dict[str, Any]:
    command = java_command("rankloop.benchmarks.Load")
    with scratch_folder() as folder:
        market = Market(folder / "store")
        (folder / "searches").write_text(market.searches())
        first = market.push()
        with running_host(folder) as host, load_on(host, command, folder / "searches") as load:
            host.await_model(first)
            return measure(market, host, load, swaps, seconds)


def measure(market: Market, host: Host, load: Load, swaps: int, seconds: int) -> dict[str, Any]:
    # Megabytes, after each swap and each second of a steady run.
    resident: dict[str, list[int]] = defaultdict(list)

    def hold(stage: str) -> None:
        for _ in range(seconds):
            time.sleep(1)
            resident[stage].append(host.resident_megabytes())

    def swap(stage: str, times: int) -> None:
        for _ in range(times):
            host.await_model(market.push())
            resident[stage].append(host.resident_megabytes())

    load.run(200, partial(swap, "first_swaps", 3))
    load.run(_BEYOND_ANY_HOST, partial(time.sleep, _WARMING_SECONDS))
    highest = highest_rate(host, load)
    host.flush()
    unlogged = host.metric(_UNLOGGED)
    before = load.run(highest / 2, partial(hold, "before"))
    started = time.monotonic()
    swapping = load.run(highest / 2, partial(swap, "swaps", swaps))
    swap_seconds = (time.monotonic() - started) / swaps
    after = load.run(highest / 2, partial(hold, "after"))
    host.flush()
    steady = Run(np.append(before.milliseconds, after.milliseconds), before.failed + after.failed)
    return {
        "failed": swapping.failed + steady.failed,
        "swap_p99_ratio": round(swapping.percentile(99) / steady.percentile(99), 2),
        "memory_growth": round(median(resident["after"]) / median(resident["before"]), 2),
        "highest_rate": round(highest),
        "p50_ms": steady.percentile(50),
        "p99_ms": steady.percentile(99),
        "p99_ms_before_and_after": [before.percentile(99), after.percentile(99)],
        "swap_p50_ms": swapping.percentile(50),
        "swap_p99_ms": swapping.percentile(99),
        "swaps": swaps,
        "seconds_a_swap": round(swap_seconds, 2),
        "searches_during_swaps": len(swapping.milliseconds),
        "unlogged": round(host.metric(_UNLOGGED) - unlogged),
        "peak_resident_mb": {stage: max(sizes) for stage, sizes in resident.items()},
        "peak_resident_mb_by_fifth_of_swaps": [
            int(max(fifth)) for fifth in np.array_split(resident["swaps"], min(5, swaps))
        ],
    }


def highest_rate(host: Host, load: Load) -> float:
    """Steps down by tenths from what the host answers when it is asked without a pause."""
    trial = partial(time.sleep, _TRIAL_SECONDS)
    most = len(load.run(_BEYOND_ANY_HOST, trial).milliseconds) / _TRIAL_SECONDS
    for tenths in range(10, 0, -1):
        rate, unlogged = most * tenths / 10, host.metric(_UNLOGGED)
        run = load.run(rate, trial)
        print(f"{rate:.0f} a second: p99 {run.percentile(99)} ms", file=sys.stderr)
        whole = not run.failed and host.metric(_UNLOGGED) == unlogged
        if whole and run.percentile(99) <= _P99_MILLISECONDS:
            return rate
    raise RuntimeError("The host kept up with no rate. Is the machine busy?")


if __name__ == "__main__":
    typer.run(main)
