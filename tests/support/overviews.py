"""States of a store, for the watch and the status page to look at."""

from datetime import timedelta

import numpy as np

from rankloop_core.health.overview import Overview
from rankloop_core.records.decisions import Acceptance, Exclusion
from rankloop_core.records.failures import Failures, Repair, StageFailure
from rankloop_core.records.hosts import Fleet, HostReport
from rankloop_core.records.pointer import Challenger, Holdback, Move, Pointer, Release
from rankloop_core.records.readings import Readings
from rankloop_core.records.verdict import Coverage
from rankloop_deploy.steps import new_experiment
from rankloop_validation.experiments.result import summarise, summarise_holdback
from tests.support.experiments import guests_of, voters
from tests.support.site import march
from tests.support.verdicts import NOW, verdict


def overview(
    live_day=19, action="promote", hours_ago=10, hosts=(), lost=0, verdicts=(), text="text"
):
    """Model "aa" is live. `hosts` lists their models; `verdicts` go back from 19 March."""
    live = Release(version="aa", sha256="", day=march(live_day), run="r", verdict_key="k")
    at = NOW - timedelta(hours=hours_ago)
    move = Move(id="m", action=action, live=live, previous=None, by=text, at=at, reason=text)
    return Overview(
        now=NOW,
        pointer=Pointer(revision=1, live=live).with_move(move),
        fleet=Fleet(
            reporting=tuple(
                host(f"{text}{n}", model, None if model == "aa" else text)
                for n, model in enumerate(hosts)
            ),
            lost=tuple(host(f"lost{n}", "aa", at=NOW - timedelta(hours=1)) for n in range(lost)),
        ),
        verdicts=tuple(
            verdict(19 - n, outcome, reasons=(text,), candidate="bb")
            for n, outcome in enumerate(verdicts)
        ),
    )


def in_trouble(text="text"):
    """Runs are red, a host is lost and one is behind, the model is old, and promotion is paused."""
    verdicts = ["promote", "hold", "reject"] * 6
    seen = overview(1, "rollback", hosts=["aa", text], lost=1, verdicts=verdicts, text=text)
    signed = {"reason": text, "by": text, "at": NOW}
    failure = StageFailure(
        stage="check",
        day=march(19),
        first_day=march(17),
        at=NOW,
        cause=text,
        report_key="reports/a.html",
        repairs=(Repair(command="accept", options={"feature": "price", "market": text}),),
    )
    more = {
        "failures": Failures(stages={"check": failure}),
        "exclusions": (Exclusion(day=march(2), excluded=True, **signed),),
        "acceptances": (Acceptance(feature="price", market=text, since=march(3), **signed),),
    }
    return seen.model_copy(update=more)


def host(name, model, error=None, at=NOW):
    expiry = at + timedelta(minutes=3)
    return HostReport(host=name, model=model, error=error, reported_at=at, expires_at=expiry)


def with_canary(seen, guests=1000):
    """Model "bb" has been on trial for 10 days, and 1 guest in 20 is held back."""
    start = NOW - timedelta(10)
    trial = new_experiment(
        seen.pointer, Challenger(version="bb", sha256=""), None, "interleave", 0.8, start
    )
    trial = trial.model_copy(update={"automatic": True})
    holdback, place = Holdback(id="h", share=0.05), np.arange(20_000)
    booked = place % 100 < np.where(place < 1000, 10, 12)
    readings = Readings(
        experiment=summarise(trial, voters((guests // 2,) * 2, (0, 0), 10), True, 0.02),
        holdback=(
            summarise_holdback(holdback, guests_of(challenger=place >= 1000, bookings=booked)),
        ),
    )
    tried = {"coverage": Coverage(share=0.5, searches=1)}
    pointer = seen.pointer.model_copy(update={"experiment": trial, "holdback": holdback})
    verdicts = tuple(each.model_copy(update=tried) for each in seen.verdicts)
    return seen.model_copy(update={"pointer": pointer, "readings": readings, "verdicts": verdicts})
