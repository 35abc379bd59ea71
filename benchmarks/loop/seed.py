"""One seed: the daily loop, then its last model against the formula."""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks.loop.experiments import aa_winners, traffic_saved
from benchmarks.loop.rescoring import rescore
from benchmarks.loop.trial import against_the_formula
from rankloop_core.records import Value
from rankloop_core.records.pointer import FORMULA
from rankloop_core.records.readings import ExperimentReport
from rankloop_core.scratch import scratch_folder
from rankloop_demo.loop import FIRST_DAY, ClosedLoop, closed_loop
from rankloop_sandbox.simulation import Simulation
from rankloop_tasks.commands.experiment import report

_INTERLEAVED_DAYS = 2


@dataclass(frozen=True)
class Plan:
    days: int
    searches: int
    ab_days: int
    aa_tests: int


class Result(Value):
    seed: int
    searches: int
    verdicts: list[str]
    """One a day, from the first that has a day to train on. "stopped" is a failed check."""
    promotions: int
    lift: float | None
    lift_low: float | None
    lift_high: float | None
    ab_days: int | None
    ab_guests: int | None
    interleaving_share: float | None
    """The model's share of the guests who preferred either ranker."""
    interleaving_saves: float | None
    score_difference: float
    scores_compared: int
    aa_winners: int
    seconds: dict[str, int]


class Stopwatch:
    def __init__(self) -> None:
        self.milliseconds = Counter[str]()

    @contextmanager
    def __call__(self, step: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.milliseconds[step] += round(1000 * (time.monotonic() - started))


def run_seed(plan: Plan, seed: int) -> Result:
    timed, traffic, runs = Stopwatch(), [], []
    ab = interleaved = None
    simulation = Simulation(FIRST_DAY, plan.searches, seed)
    with scratch_folder() as folder, closed_loop(folder, simulation) as loop:
        for day in range(plan.days):
            with timed("guests"):
                traffic.append(loop.live_a_day())
            if day >= loop.config.window.holdout_days:
                with timed("stages"):
                    runs.append(ran := loop.run())
                print(f"seed {seed}, {ran.day}: {ran.verdict}.", *ran.reasons, file=sys.stderr)
        with timed("rescoring"):
            difference, compared = rescore(loop.store, loop.config, loop.yesterday)
        if loop.live != FORMULA:
            with timed("experiments"):
                ab, interleaved = _ab(loop, plan.ab_days), _interleave(loop)
            print(f"seed {seed}: {ab}", f"seed {seed}: {interleaved}", sep="\n", file=sys.stderr)
    with timed("aa"):
        false_winners = aa_winners([day.bookings for day in traffic], plan.aa_tests, seed)
    gain = ab.control_lift if ab else None
    preferred = interleaved.change if interleaved else None
    return Result(
        seed=seed,
        searches=sum(day.searches for day in traffic),
        verdicts=["stopped" if ran.failures else ran.verdict for ran in runs],
        promotions=sum(ran.pushed for ran in runs),
        lift=gain.change if gain else None,
        lift_low=gain.low if gain else None,
        lift_high=gain.high if gain else None,
        ab_days=ab.days if ab else None,
        ab_guests=ab.guests if ab else None,
        interleaving_share=None if preferred is None else 0.5 - preferred,
        interleaving_saves=traffic_saved(ab, interleaved) if ab and interleaved else None,
        score_difference=difference,
        scores_compared=compared,
        aa_winners=false_winners,
        seconds={step: round(spent / 1000) for step, spent in timed.milliseconds.items()},
    )


def _ab(loop: ClosedLoop, days: int) -> ExperimentReport:
    """At least `days`, then read daily until either side wins, which the interval allows."""
    with against_the_formula(loop, "ab"):
        for _ in range(days - 1):
            loop.live_a_day()
        for _ in range(days + 1):
            loop.live_a_day()
            if (result := report(loop.store, loop.config)).winner:
                break
    return result


def _interleave(loop: ClosedLoop) -> ExperimentReport:
    with against_the_formula(loop, "interleave"):
        for _ in range(_INTERLEAVED_DAYS):
            loop.live_a_day()
        return report(loop.store, loop.config)
