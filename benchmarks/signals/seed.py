"""One seed of the benchmark: its marketplaces, and each part's figures."""

import sys
import time
from dataclasses import dataclass
from enum import StrEnum

from benchmarks.signals import experiences, homes
from rankloop_core.scratch import scratch_folder


class Part(StrEnum):
    COVIEW = "coview"
    PRICING = "pricing"
    EXPERIENCES = "experiences"


@dataclass(frozen=True)
class Plan:
    parts: tuple[Part, ...]
    searches: int
    days: int
    train_days: int
    priced_days: int


def measure(plan: Plan, seed: int) -> dict[str, float]:
    figures: dict[str, float] = {}
    began = time.monotonic()

    def note(part: str, found: dict[str, float]) -> None:
        figures.update(found)
        said = ", ".join(f"{name} {value:.4f}" for name, value in found.items())
        print(f"seed {seed}, {part}, at {time.monotonic() - began:.0f} s: {said}", file=sys.stderr)

    with scratch_folder() as folder:
        if "coview" in plan.parts:
            market = homes.Homes(folder / "coview", seed, 2 * plan.searches, 2 * plan.train_days)
            note("coview", market.coview(plan.train_days))
        if "pricing" in plan.parts:
            market = homes.Homes(folder / "pricing", seed, plan.searches, plan.days)
            note("pricing", market.pricing(plan.priced_days))
        if "experiences" in plan.parts:
            sizes = plan.searches, plan.train_days
            note("experiences", experiences.measure(folder / "experiences", seed, *sizes))
    return figures
