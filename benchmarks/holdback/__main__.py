"""Simulates each arm's daily counts, and puts each day's spans to the product's own rule.

Bookings are Poisson. Clicks are ten times as many: each booking's own, and the rest in threes.
The peer is the canary's rule, which does not allow for days that slide.
"""

import json
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import typer

from rankloop_core.arrays import Floats
from rankloop_core.records.readings import Effects, Interval
from rankloop_tasks.stages.rollout import HOLDBACK_SPANS
from rankloop_validation.experiments import sequential
from rankloop_validation.experiments.result import loses_to_holdback

HELD_BACK = 0.05
BOOKINGS_A_DAY = (70, 700, 7_000)
LOSSES = ((0.05, 0.05), (0.1, 0.1), (0.2, 0.2), (0.1, 0), (0.2, 0), (0.4, 0))
"""Of bookings and of clicks. Each begins when the longest span is full of level days."""
DAYS_WATCHED = 90
RULES: dict[str, Callable[[Effects], bool]] = {
    "holdback": loses_to_holdback,
    "uncorrected": lambda effects: effects.harmful,
}


def main(
    runs: Annotated[int, typer.Option(min=1, help="For each figure.")] = 500,
    seed: Annotated[int, typer.Option(min=0, help="Tune on 100 and above.")] = 0,
) -> None:
    random = np.random.default_rng(seed)
    sites = {bookings: _site(random, bookings, runs) for bookings in BOOKINGS_A_DAY}
    print(json.dumps({"simulated": True, "by_bookings_a_day": sites}))


def _site(random: np.random.Generator, bookings: int, runs: int) -> dict[str, Any]:
    """The share of level years with a rollback, and the median days to one after each loss."""
    years = np.array([_first_alarms(random, bookings, (0, 0), 0, 365) for _ in range(runs)])
    found = {"false_alarms": dict(zip(RULES, np.isfinite(years).mean(0).tolist(), strict=True))}
    for loss in LOSSES:
        start = max(HOLDBACK_SPANS)
        days = [_first_alarms(random, bookings, loss, start, DAYS_WATCHED) for _ in range(runs)]
        medians = [day if day < np.inf else None for day in np.median(days, axis=0).tolist()]
        name = "bookings -{:.0%}, clicks -{:.0%}".format(*loss)
        found[name] = dict(zip(RULES, medians, strict=True))
    return found


def _first_alarms(
    random: np.random.Generator, bookings: int, loss: tuple[float, float], start: int, days: int
) -> list[float]:
    """For each rule, counted from `start`."""
    kept = 1 - np.outer(loss, np.arange(start + days) >= start)
    held = _counts(random, bookings * HELD_BACK * np.ones_like(kept))
    others = _counts(random, bookings * (1 - HELD_BACK) * kept)
    spans = [_estimates(_sliding(held, span), _sliding(others, span)) for span in HOLDBACK_SPANS]
    first = dict.fromkeys(RULES, np.inf)
    # No interval is narrower than three standard errors, so other days need no look.
    doubtful = np.any([effect < -2.9 * np.sqrt(variance) for effect, variance, _ in spans], (0, 1))
    for day in np.flatnonzero(doubtful[start:]).tolist():
        for span in spans:
            booked, clicked = (_interval(*each) for each in span[:, :, start + day].T)
            effects = Effects(bookings=booked, clicks=clicked)
            first = {n: min(at, day + 1) if RULES[n](effects) else at for n, at in first.items()}
        if max(first.values()) < np.inf:
            break
    return list(first.values())


def _counts(random: np.random.Generator, rates: Floats) -> Floats:
    """By day: guests who book, and guests who click three times."""
    return np.asarray(random.poisson([rates[0], (10 * rates[1] - rates[0]) / 3]), np.float64)


def _sliding(counts: Floats, days: int) -> Floats:
    totals = counts.cumsum(axis=1)
    return np.asarray(totals - np.pad(totals, ((0, 0), (days, 0)))[:, :-days])


def _estimates(held: Floats, others: Floats) -> Floats:
    """The log ratio, its variance and the smaller arm's guests, of bookings and clicks, by day."""
    weights = np.array([[1, 0], [1, 3]])
    totals = [np.maximum(weights @ arm, 1) for arm in (held, others)]
    effect = np.log(totals[1] / totals[0] * HELD_BACK / (1 - HELD_BACK))
    variance = weights**2 @ held / totals[0] ** 2 + weights**2 @ others / totals[1] ** 2
    return np.array([effect, variance, np.sign(weights) @ np.minimum(held, others)])


def _interval(effect: float, variance: float, guests: float) -> Interval | None:
    enough = guests >= sequential.MIN_GUESTS
    return sequential.relative(effect, variance, sequential.LARGE_EFFECT) if enough else None


if __name__ == "__main__":
    typer.run(main)
