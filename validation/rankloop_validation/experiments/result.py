"""From what each guest did to the result of an experiment or of the holdback."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rankloop_core.arrays import Flags, Floats
from rankloop_core.config.logs import Goal
from rankloop_core.records.pointer import Experiment, Holdback
from rankloop_core.records.readings import (
    Effects,
    ExperimentReport,
    Forecast,
    Guard,
    HoldbackReport,
    Interval,
)
from rankloop_validation.experiments import sequential

PRICE_TOLERANCE = 0.05
CANCELLATION_TOLERANCE = 0.1

_CLICKS_MISLEAD_BY = 0.1
"""How far the change in clicks is taken to lie from that in bookings, as a standard deviation."""
_SLIDING_ALPHA = 0.005
"""With it, about 1 year in 30 has a false alarm. See benchmarks/holdback."""


@dataclass(frozen=True)
class Guests:
    """One entry for each guest who searched in the experiment, counted from their first search."""

    challenger: Flags
    """In the holdback's comparison: all who are not held back."""
    bookings: Floats
    """Those that were not cancelled. In interleaving, only of what an interleaved page showed."""
    cancelled: Floats
    priced: Floats
    """Those bookings whose price is known, and the sum of those prices."""
    prices: Floats
    votes: Floats
    """In interleaving: bookings of what the challenger drafted, less those of the control's."""
    clicks: Floats
    click_votes: Floats
    searches_by_day: tuple[int, ...]
    """Of the days that have any."""
    goal: Goal = "booking"

    @property
    def full_days(self) -> float:
        """How many days like the busiest would have given as much, since a canary's share grows."""
        return sum(self.searches_by_day) / max(self.searches_by_day, default=1)


def summarise(
    experiment: Experiment, guests: Guests, running: bool, margin: float
) -> ExperimentReport:
    """`margin` is the least change worth waiting for."""
    guards: tuple[Guard, ...] = ()
    fair, sparse_winner, forecast = True, None, None
    if experiment.kind == "interleave":  # every guest sees both, so there are no arms to guard
        found = sequential.preference(
            np.sign(guests.votes if guests.goal == "booking" else guests.click_votes)
        )
        effects = Effects(
            bookings=sequential.interleaved_lift(guests.votes, guests.bookings),
            clicks=sequential.interleaved_lift(guests.click_votes, guests.clicks),
            goal=guests.goal,
        )
        forecast = _forecast(effects, guests.full_days, margin)
    else:
        effects = _between_arms(guests, sequential.SMALL_EFFECT)
        found, guards = effects.of_goal, _guards(guests)
        fair, sparse_winner = _fits(guests, experiment.share), _sparse_winner(guests)
    winner = found.winner if found else sparse_winner
    return ExperimentReport(
        experiment=experiment,
        compared=" against ".join(experiment.arms),
        running=running,
        days=len(guests.searches_by_day),
        guests=len(guests.challenger),
        change=found.change if found else None,
        low=found.low if found else None,
        high=found.high if found else None,
        winner=winner if fair else None,
        days_needed=found
        and sequential.days_needed(
            found.variance, guests.full_days, max(abs(found.effect), margin)
        ),
        guards=guards,
        sample_ratio_ok=fair,
        effects=effects,
        forecast=forecast,
    )


def summarise_holdback(holdback: Holdback, guests: Guests) -> HoldbackReport:
    effects, fair = (
        _between_arms(guests, sequential.LARGE_EFFECT),
        _fits(guests, 1 - holdback.share),
    )
    sparse_loss = effects.of_goal is None and _sparse_winner(guests) == "live"
    return HoldbackReport(
        holdback=holdback,
        days=len(guests.searches_by_day),
        guests=len(guests.challenger),
        held_back=int(np.sum(~guests.challenger)),
        effects=effects,
        sample_ratio_ok=fair,
        loses=fair and (loses_to_holdback(effects) or sparse_loss),
    )


def loses_to_holdback(effects: Effects) -> bool:
    """The canary's rule for harm, with more proof where the goal's own interval is all there is.

    A confidence sequence may be read again as its data grow. The holdback's days slide, so each
    week is a new test, and up to 3 in 10 years of a level model would end in a rollback. Clicks
    that are shown to fall too are a second witness, so most real losses need no further proof.
    """
    goal, clicks = effects.of_goal, effects.clicks if effects.goal == "booking" else None
    if not goal or goal.high >= 0 or (clicks and clicks.high < 0):
        return effects.harmful
    return goal.effect < -sequential.radius(goal.variance, sequential.LARGE_EFFECT, _SLIDING_ALPHA)


def _between_arms(guests: Guests, tuned_for: float) -> Effects:
    bookings, clicks = (
        sequential.lift(counts[~guests.challenger], counts[guests.challenger], tuned_for)
        for counts in (guests.bookings, guests.clicks)
    )
    return Effects(bookings=bookings, clicks=clicks, goal=guests.goal)


def _fits(guests: Guests, share: float) -> bool:
    challenger = int(guests.challenger.sum())
    return not sequential.excess(len(guests.challenger) - challenger, challenger, share)


def _sparse_winner(guests: Guests) -> Literal["challenger", "live"] | None:
    """An arm in which next to nobody books has no interval, and must lose all the same."""
    done = guests.bookings if guests.goal == "booking" else guests.clicks
    return _excess(guests, done > 0, among=np.ones_like(guests.challenger))


def _forecast(effects: Effects, days: float, margin: float) -> Forecast | None:
    """Clicks and bookings, each weighted by its precision. So bookings take over as they come."""
    goal, lead = effects.of_goal, effects.clicks if effects.goal == "booking" else None
    signs = [
        (interval.effect, 1 / (interval.variance + doubt**2))
        for interval, doubt in ((goal, 0), (lead, _CLICKS_MISLEAD_BY))
        if interval
    ]
    if not signs:
        return None
    precision = sum(weight for _, weight in signs)
    change = sum(effect * weight for effect, weight in signs) / precision
    days_to_pass = goal and sequential.days_needed(
        goal.variance, days, change + margin, sequential.LARGE_EFFECT
    )
    return Forecast(change=change, error=1 / math.sqrt(precision), days_to_pass=days_to_pass)


def _guards(guests: Guests) -> tuple[Guard, ...]:
    def change(amounts: Floats, counts: Floats) -> Interval | None:
        live, challenger = (
            (amounts[arm], counts[arm]) for arm in (~guests.challenger, guests.challenger)
        )
        return sequential.ratio_lift(live, challenger)

    price = change(guests.prices, guests.priced)
    cancellations = change(guests.cancelled, guests.cancelled + guests.bookings)
    shifted = price and (price.low > PRICE_TOLERANCE or price.high < -PRICE_TOLERANCE)
    if cancellations:
        risen = cancellations.low > CANCELLATION_TOLERANCE
    else:
        booked = guests.cancelled + guests.bookings > 0
        risen = _excess(guests, guests.cancelled > 0, among=booked) == "challenger"
    return (
        Guard(name="price", interval=price, passed=not shifted),
        Guard(name="cancellations", interval=cancellations, passed=not risen),
    )


def _excess(guests: Guests, did: Flags, among: Flags) -> Literal["challenger", "live"] | None:
    """The arm in which clearly more of these guests did something."""
    if not among.any():
        return None
    live, challenger = (int((did & arm).sum()) for arm in (~guests.challenger, guests.challenger))
    return sequential.excess(live, challenger, share=float(guests.challenger[among].mean()))
