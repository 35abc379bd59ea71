"""Finds the highest rate, then holds half of it: steady, through swaps, and steady again."""

import json
import sys
import time
from functools import partial
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.java import java_command
from benchmarks.server.market import Market
from benchmarks.server.processes import Host, Load, Run, load_on, running_host
from rankloop_core.scratch import scratch_folder

# A rate is kept up with if nothing fails, every search is logged and p99 is within this.
_P99_MILLISECONDS = 100
_TRIAL_SECONDS = 4
_WARMING_SECONDS = 30
_BEYOND_ANY_HOST = 1e6
_UNLOGGED = "rankloop_unlogged_searches_total"


def main(
    swaps: Annotated[int, typer.Option(min=1)] = 100,
    seconds: Annotated[float, typer.Option(min=1, max=300, help="Of each steady run.")] = 15,
) -> None:
    command = java_command("rankloop.benchmarks.Load")
    with scratch_folder() as folder:
        market = Market(folder / "store")
        (folder / "searches").write_text(market.searches())
        first = market.push()
        with running_host(folder) as host, load_on(host, command, folder / "searches") as load:
            host.await_model(first)
            print(json.dumps(measure(market, host, load, swaps, seconds)))


def measure(market: Market, host: Host, load: Load, swaps: int, seconds: float) -> dict[str, Any]:
    resident: list[float] = []

    def swap(times: int) -> None:
        resident.clear()
        for _ in range(times):
            host.await_model(market.push())
            resident.append(host.resident_megabytes())

    load.run(200, partial(swap, 3))
    load.run(_BEYOND_ANY_HOST, partial(time.sleep, _WARMING_SECONDS))
    highest = highest_rate(host, load)
    host.flush()
    heap_before, unlogged = host.heap_megabytes(), host.metric(_UNLOGGED)
    before = load.run(highest / 2, partial(time.sleep, seconds))
    started = time.monotonic()
    swapping = load.run(highest / 2, partial(swap, swaps))
    swap_seconds = (time.monotonic() - started) / swaps
    after = load.run(highest / 2, partial(time.sleep, seconds))
    host.flush()
    heap_after = host.heap_megabytes()
    steady = Run(np.append(before.milliseconds, after.milliseconds), before.failed + after.failed)
    return {
        "failed": swapping.failed + steady.failed,
        "swap_p99_ratio": round(swapping.percentile(99) / steady.percentile(99), 2),
        "memory_growth": round(heap_after / heap_before, 3),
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
        "heap_mb": [round(heap_before), round(heap_after)],
        "resident_mb_through_swaps": [round(resident[(swaps - 1) * at // 4]) for at in range(5)],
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
