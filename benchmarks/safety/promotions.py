"""One seed of the gate's benchmark: candidates of known worth, and a chain of ever worse ones."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import PchipInterpolator

from benchmarks.safety.candidates import Trained, brought_to, flaws, insight, mixed, trained
from benchmarks.safety.population import Ranker, draw_logs
from rankloop_core.arrays import Floats
from rankloop_core.records.verdict import BaselineName
from rankloop_sandbox.shop.browsing import Browsing

WORSE, BETTER = -0.02, 0.01
RANDOMISED = 0.05
CHAIN, STEP = 60, 0.002
SITES = {
    "position_based": None,
    "cascade": Browsing(patience=0.9, stops_at_click=0.4),
    "trust_bias": Browsing(eta=0.7, trust=0.3),
    "private_engine": None,
}
"""How each site's guests browse."""


@dataclass(frozen=True)
class Trial:
    site: str
    start: str
    truth: float
    randomised: float
    verdict: str
    guarded: bool
    """Whether a guard failed."""
    plain_went_up: bool
    eta: float | None
    width: float
    """From the estimate to its lower bound."""


@dataclass(frozen=True)
class Outcome:
    trials: list[Trial]
    chain_loss: float
    chain_loss_without_reference: float


def run_seed(holdouts: int, booked: int, seed: int) -> Outcome:
    models, random = trained(seed), np.random.default_rng([seed, 1])
    live = models.live
    worse = flaws(live.population, random)
    trials = [
        trial for site in SITES for trial in run_site(site, models, worse, holdouts, booked, random)
    ]
    amounts = chain_amounts(live, worse["listing errors"])
    losses = [
        chain_loss(live, worse["listing errors"], amounts, booked, random, with_reference)
        for with_reference in (True, False)
    ]
    _say(seed, "the chain loses {:.2%}, and without the reference {:.2%}".format(*losses))
    return Outcome(trials, *losses)


def run_site(
    site: str,
    models: Trained,
    worse: dict[str, Floats],
    holdouts: int,
    booked: int,
    random: np.random.Generator,
) -> Iterator[Trial]:
    """With shuffled searches and without. The logs always give the live model's scores."""
    population = replace(models.live.population, browsing=SITES[site])
    live, better = Ranker(population, models.live.scores), insight(population)
    baseline: BaselineName = "the live model"
    if site == "private_engine":  # it knows a little of each guest's own taste
        better, baseline = population.searches.appeals.ravel(), "the logged order"
        live = mixed(live, random.normal(better, 2), 0.3)
    # Half the worse ones have each flaw.
    wanted = [(WORSE, flaw) for flaw in worse.values()] + [(BETTER, worse["listing errors"])]
    candidates = [
        (
            start,
            truth,
            brought_to(live.bookings * (1 + truth), Ranker(population, model.scores), better, flaw),
        )
        for start, model in {"afresh": models.afresh, "warm": models.warm}.items()
        for truth, flaw in wanted
    ]
    for randomised in [RANDOMISED, 0] * holdouts:
        logs = draw_logs(live, booked, randomised, random, models.live.scores)
        for start, truth, candidate in candidates:
            decision = logs.judge(candidate, baseline=baseline)
            evidence = decision.evidence
            assert evidence
            yield Trial(
                site,
                start,
                truth,
                randomised,
                decision.verdict,
                guarded=any(guard.outcome == "failed" for guard in decision.guards),
                plain_went_up=evidence.plain.change > 0,
                eta=evidence.eta,
                width=evidence.weighted.change - evidence.weighted.low,
            )
            if decision.verdict == ("reject" if truth > 0 else "promote"):
                print(f"{site}, {start} at {truth:+.0%}: {decision}", file=sys.stderr)


def chain_amounts(first: Ranker, flaw: Floats) -> Floats:
    """How much of the flaw makes each candidate book 0.2% less than the one before."""
    tried = np.linspace(0, 1.4, 15) ** 2
    losses = np.array([1 - mixed(first, flaw, t).bookings / first.bookings for t in tried])
    rising = losses == np.minimum.accumulate(losses[::-1])[::-1]
    wanted = 1 - (1 - STEP) ** np.arange(1, CHAIN + 1)
    assert losses[-1] > wanted[-1]
    return np.asarray(PchipInterpolator(losses[rising], tried[rising])(wanted))


def chain_loss(
    first: Ranker,
    flaw: Floats,
    amounts: Floats,
    booked: int,
    random: np.random.Generator,
    with_reference: bool,
) -> float:
    """What is lost once each candidate has been judged on logs of the model then live.

    A chain that has lost more than 2% has failed, and is not followed further.
    """
    live = reference = first
    for amount in amounts:
        candidate = mixed(first, flaw, amount)
        pinned = reference if with_reference and reference is not live else None
        decision = draw_logs(live, booked, RANDOMISED, random).judge(candidate, pinned)
        if decision.verdict == "promote":
            live, reference = candidate, candidate if decision.beats_reference else reference
        if live.bookings < first.bookings * (1 + WORSE):
            break
    return 1 - live.bookings / first.bookings


def _say(seed: int, text: str) -> None:
    print(f"seed {seed}: {text}", file=sys.stderr)
