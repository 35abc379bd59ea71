"""Offers models of known worth to the product's own gate decision and rollout."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from benchmarks.rollout.candidates import FLAWS, INSIGHT, Ranker, live_model
from benchmarks.rollout.traffic import Drafts, Traffic, gate_decision
from rankloop_core.config import Config, load_config
from rankloop_core.records.pointer import EMPTY_POINTER, Pointer, Release
from rankloop_core.records.readings import Readings
from rankloop_core.records.verdict import Verdict
from rankloop_core.scratch import scratch_folder
from rankloop_deploy.rollout import next_step
from rankloop_deploy.steps import Step, after
from rankloop_sandbox.shop.simulation import FIRST_DAY, Shop, write_config
from rankloop_sandbox.shop.worlds import WORLDS
from rankloop_validation.experiments.result import Guests, summarise

WORSE, BETTER = -0.02, (0.02, 0.05)
SEARCHES_A_DAY = (1_500, 15_000)

_START = datetime(2026, 4, 8, tzinfo=UTC)
_LIVE = Release(version="live", sha256="0", day=FIRST_DAY, run="", verdict_key="")


@dataclass(frozen=True)
class Trial:
    sort: str
    bookings: float
    """The true change, as is that in clicks."""
    clicks: float
    searches_a_day: int
    verdict: str
    promoted: bool
    days: int
    """Of its canary."""


def inject(world: str, seed: int, models: int) -> list[Trial]:
    """So many models of each sort, each of which is offered to a small site and to a large one."""
    with scratch_folder() as folder:
        config = load_config(write_config(folder, '\n[model]\nkind = "gbdt"\n'))
    shops = [Shop(WORLDS[world], seed, searches) for searches in SEARCHES_A_DAY]
    live, trials = live_model(shops[0], config.recipe), []
    random = np.random.default_rng([seed, list(WORLDS).index(world)])
    sorts = [(sort, flaw, WORSE) for sort, flaw in FLAWS.items()] * models
    sorts += [("better", INSIGHT, change) for change in BETTER] * -(-models // 3)
    for sort, term, change in sorts:
        candidate = live.changed(term(live, random), change)
        clicks = candidate.clicks / live.clicks - 1
        for shop in shops:
            outcome = offer(candidate, live, Traffic(shop, live.population, random), config)
            trials.append(Trial(sort, change, clicks, shop.searches_a_day, *outcome))
    return trials


def offer(
    candidate: Ranker, live: Ranker, traffic: Traffic, config: Config
) -> tuple[str, bool, int]:
    """The gate's verdict, whether the candidate goes live, and the days of its canary."""
    verdict = _verdict(traffic, live, candidate, config)
    drafts = Drafts.of(live.pages, candidate.pages)
    return verdict.verdict, *_roll_out(verdict, traffic, drafts, config)


def _roll_out(
    verdict: Verdict, traffic: Traffic, drafts: Drafts, config: Config
) -> tuple[bool, int]:
    """No later candidate cuts the canary short, so it has every chance to pass."""
    pointer = _moved(EMPTY_POINTER, Step("promote", "", release=_LIVE), _START)
    policy, search = config.policy, config.search
    pointer = _moved(pointer, next_step(pointer, Readings(), verdict, policy, _START), _START)

    guests = len(traffic.shop.guests.activity)
    bucket = traffic.random.random(guests)
    bucket[traffic.random.random(guests) < policy.holdback] = 1
    interleaved = (1 - search.randomised_share) * (1 - search.explore_share)
    totals = defaultdict[str, np.ndarray](lambda: np.zeros(guests))
    searches_by_day: list[int] = []
    while experiment := pointer.experiment:
        drawn, guest = traffic.draw(interleaved)
        drawn, guest = (each[bucket[guest] < experiment.share] for each in (drawn, guest))
        pages, votes = drafts.tossed(drawn, traffic.random)
        clicked, booked = traffic.react(drawn, pages)
        done = {
            "bookings": booked,
            "votes": booked * votes,
            "clicks": clicked,
            "click_votes": clicked * votes,
        }
        for name, each in done.items():
            totals[name] += np.bincount(guest, each.sum(axis=1), guests)
        totals["searches"][guest] += 1
        searches_by_day.append(len(drawn))

        seen = np.flatnonzero(totals["searches"])
        counts = {name: totals[name][seen] for name in (*done, "cancelled", "priced", "prices")}
        so_far = Guests(
            challenger=seen < 0, searches_by_day=tuple(searches_by_day), goal="booking", **counts
        )
        readings = Readings(experiment=summarise(experiment, so_far, True, policy.margin))
        now = _START + timedelta(len(searches_by_day))
        pointer = _moved(pointer, next_step(pointer, readings, None, policy, now), now)
    return pointer.live_version == verdict.candidate, len(searches_by_day)


def _verdict(traffic: Traffic, live: Ranker, candidate: Ranker, config: Config) -> Verdict:
    return Verdict(
        **dict(gate_decision(traffic, live, candidate, config)),
        day=FIRST_DAY + timedelta(1),
        run="",
        candidate="candidate",
        sha256="0",
        against=_LIVE.version,
        judged_at=_START,
    )


def _moved(pointer: Pointer, step: Step, now: datetime) -> Pointer:
    return after(pointer, step, str(pointer.moves), "benchmark", now)
