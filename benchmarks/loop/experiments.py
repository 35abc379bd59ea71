"""How often an A/A test calls a winner, and how much traffic interleaving saves."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import brentq

from rankloop_core.records.readings import ExperimentReport
from rankloop_validation.experiments import sequential


def aa_winners(days: Sequence[Mapping[int, int]], tests: int, seed: int) -> int:
    """How many random splits of these guests ever show a winner, when read after each day.

    A day holds the bookings of each guest who searched. All had the same ranker.
    """
    so_far: dict[int, int] = {}
    looks = []
    for day in days:
        so_far |= {guest: so_far.get(guest, 0) + bookings for guest, bookings in day.items()}
        looks.append(np.array(list(so_far.values()), np.float64))  # a guest keeps their place

    random, winners = np.random.default_rng(seed), 0
    for _ in range(tests):
        arm = random.random(len(so_far)) < 0.5
        intervals = (sequential.lift(b[~arm[: len(b)]], b[arm[: len(b)]]) for b in looks)
        winners += any(interval and interval.winner for interval in intervals)
    return winners


def traffic_saved(ab: ExperimentReport, interleaved: ExperimentReport) -> float | None:
    """How many times more guests the A/B test needs to be as sure of the same two rankers.

    None unless both name the same winner: the ratio would then be noise.
    """
    if not ab.winner or ab.winner != interleaved.winner:
        return None
    return _guests_for_one_standard_error(ab) / _guests_for_one_standard_error(interleaved)


def _guests_for_one_standard_error(report: ExperimentReport) -> float:
    assert report.change is not None
    assert report.high is not None
    # The A/B interval is symmetric in the log of the ratio.
    scaled = math.log1p if report.experiment.kind == "ab" else float
    effect = scaled(report.change)
    reach = scaled(report.high) - effect
    variance: float = brentq(lambda guess: sequential.radius(guess) - reach, 1e-15, reach**2)
    return report.guests * variance / effect**2
