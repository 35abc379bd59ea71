"""One world's whole loop: a real host ranks the shop's searches, and `run` ends each day."""

import sys
from dataclasses import dataclass

import numpy as np

from benchmarks.rollout.offline import logs_of, scores_of, train_on
from rankloop_core.config import load_config
from rankloop_core.config.recipe import Recipe
from rankloop_core.records import Value
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.pointer_log import read_moves
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import open_store
from rankloop_demo.host import running_host
from rankloop_deploy.batch import java_scorer
from rankloop_sandbox.shop.searches import pages_by
from rankloop_sandbox.shop.simulation import Shop, write_config
from rankloop_sandbox.shop.worlds import WORLDS
from rankloop_tasks.run import run_day

LAST_DAYS = 4

# The host looks for a new pointer often, since a simulated night is short.
_POLLING = "\n[serve]\npoll_seconds = 0.2\n"


@dataclass(frozen=True)
class Plan:
    world: str
    seed: int
    days: int
    searches: int
    settings: str = ""
    """More of the config, in TOML."""


class Loop(Value):
    """Gains are in true expected bookings, over the engine's own pages for the same searches."""

    world: str
    seed: int
    kind: str
    daily_gains: list[float]
    """Of all traffic as it was served: holdback, shuffles, exploration and canaries included."""
    gain: float
    """Of the last days."""
    randomised_gain: float
    """On those days, of a model that learnt from all earlier ones with random pages."""
    verdicts: list[str]
    """One a day. "stopped" is a failed check."""
    moves: list[str]

    @property
    def worst_day_loss(self) -> float:
        return max(0, -min(self.daily_gains))


def run_loop(plan: Plan) -> Loop:
    shop = Shop(WORLDS[plan.world], plan.seed, plan.searches)
    gains: list[float] = []
    verdicts: list[str] = []
    moves: list[str] = []
    with scratch_folder() as folder:
        config = load_config(write_config(folder, _POLLING + plan.settings))
        store = open_store(config.store)
        with running_host(config, folder) as host:
            for day in range(plan.days):
                today = shop.today
                host.await_pointer(read_pointer(store))
                gains.append(round(shop.live_a_day(host.client).gain, 4))
                if day + 1 == plan.days:
                    break
                host.client.flush()
                ran = run_day(store, config, today, by="benchmark")
                verdicts.append("stopped" if ran.failures else ran.verdict)
                new = list(read_moves(store, read_pointer(store)))[::-1][len(moves) :]
                moves += [f"day {day + 1}: {move.action}" for move in new]
                told = [f"{gains[-1]:+.1%}, {verdicts[-1]}.", *ran.reasons[:1]]
                told += [f"\n    {move.action}: {move.reason}" for move in new]
                print(f"{plan.world} {plan.seed}, day {day + 1}:", *told, file=sys.stderr)
    return Loop(
        world=plan.world,
        seed=plan.seed,
        kind=config.model.kind,
        daily_gains=gains,
        gain=round(np.mean(gains[-LAST_DAYS:]), 4),
        randomised_gain=round(randomised_gain(shop, config.recipe, plan.days), 4),
        verdicts=verdicts,
        moves=moves,
    )


def randomised_gain(shop: Shop, recipe: Recipe, days: int) -> float:
    """The yardstick: no day is held out, no guest is held back, and nothing waits for a canary."""
    random = np.random.default_rng([shop.seed, 4])
    earlier = map(shop.searches, range(days - LAST_DAYS))
    logs = [logs_of(each, pages_by(random.random(each.wants.shape)), random) for each in earlier]
    gains = []
    with java_scorer(train_on(logs, recipe).SerializeToString()) as scorer:
        for searches in map(shop.searches, range(days - LAST_DAYS, days)):
            gains.append(searches.gain(pages_by(scores_of(scorer, searches, recipe))))
    return float(np.mean(gains))
