"""Ages two stores, and measures their last days in turn. Each ratio is the old over the young."""

import json
import subprocess
import sys
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer

from benchmarks.year.host import poll_costs
from benchmarks.year.site import HOSTS, Site
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import layout

_MEASURED_DAYS = 3
_PARTS = ("extract", "status", "page", "poll")

Costs = dict[str, list[dict[str, float]]]


def main(
    days: Annotated[int, typer.Option(min=5, help="The old store's age.")] = 365,
    young: Annotated[int, typer.Option(min=5, help="The young store's age.")] = 40,
    files: Annotated[int, typer.Option(min=1, help="Of one host in a day. Hosts ship 96.")] = 4,
) -> None:
    today = datetime.now(UTC).date()
    with scratch_folder() as folder:
        ages = {"young": young, "old": days}
        sites = {n: Site(folder / n, today - timedelta(age + 1), files) for n, age in ages.items()}
        costs: dict[str, Costs] = {name: defaultdict(list) for name in sites}
        for name, site in sites.items():
            print(f"Ageing a store to {ages[name]} days", file=sys.stderr)
            site.age(ages[name] - _MEASURED_DAYS)
        for _ in range(_MEASURED_DAYS):
            for name, site in sites.items():
                _measure_a_day(site, costs[name])
        for name, cost in zip(sites, poll_costs(list(sites.values())), strict=True):
            pointer = Path(sites[name].store.address(layout.POINTER()))
            costs[name]["poll"].append(cost | {"pointer_bytes": pointer.stat().st_size})
    setup = {"simulated": True, "days": days, "young_days": young, "files_a_day": HOSTS * files}
    print(json.dumps(setup | summary(*map(_medians, costs.values()))))


def _measure_a_day(site: Site, costs: Costs) -> None:
    site.ship()
    before = _stored_bytes(site)
    costs["extract"].append(_cost("extract", site) | {"stored_bytes": _stored_bytes(site) - before})
    site.push()
    for host in range(HOSTS):
        site.report(f"pod-{host}", datetime.now(UTC))
    for command in ("prune", "status", "page"):  # as the daily DAG ends with prune
        costs[command].append(_cost(command, site))


def _cost(command: str, site: Site) -> dict[str, float]:
    arguments = [sys.executable, "-m", "benchmarks.year.commands", command, site.folder, site.day]
    cost: dict[str, float] = json.loads(subprocess.check_output(list(map(str, arguments))))
    print(f"{site.folder.name}, {command}: {cost}", file=sys.stderr)
    return cost


def _stored_bytes(site: Site) -> int:
    return sum(entry.size for entry in site.store.entries(""))


def _medians(costs: Costs) -> dict[str, dict[str, float]]:
    return {
        part: {measure: round(median(day[measure] for day in days), 7) for measure in days[0]}
        for part, days in costs.items()
    }


def summary(young: dict[str, dict[str, float]], old: dict[str, dict[str, float]]) -> dict[str, Any]:
    """Times are processor times, which other work on the machine disturbs less."""

    def ratio(part: str, measure: str) -> float:
        return round(old[part][measure] / young[part][measure], 2)

    times = {f"{part}_time_ratio": ratio(part, "cpu_seconds") for part in _PARTS}
    memories = {f"{part}_memory_ratio": ratio(part, "mb") for part in _PARTS}
    worst = {"time_ratio": max(times.values()), "memory_ratio": max(memories.values())}
    others = {
        "storage_ratio": ratio("extract", "stored_bytes"),
        "prune_time_growth": ratio("prune", "cpu_seconds"),
    }
    return worst | times | memories | others | {"young": young, "old": old}


if __name__ == "__main__":
    typer.run(main)
