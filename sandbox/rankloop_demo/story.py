"""The days of the demo, told on the terminal as they happen and kept for the report."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from rich.console import Console
from rich.table import Table

from rankloop_core.records.decisions import Exclusion, Exclusions
from rankloop_core.records.pointer import FORMULA, Experiment
from rankloop_core.records.readings import ExperimentReport, HoldbackReport
from rankloop_demo.comparison import Page, compare, first_search
from rankloop_demo.faulty_release import FAULTS, LosesBookings, publish_in_cents
from rankloop_demo.loop import BY, ClosedLoop
from rankloop_sandbox.simulation import Traffic
from rankloop_tasks.commands import experiment
from rankloop_tasks.commands.status import status
from rankloop_tasks.frozen_run import frozen_run
from rankloop_tasks.run import Ran
from rankloop_tasks.stages.push import override
from rankloop_tasks.stages.rollout import Decided

RESULTS_SHOWN = 8

_MAX_FIRST_TRIES = 5
_MAX_CANARY_DAYS = 7
_BY_HAND = "A real site would wait. To go on, the demo makes the model live by hand."


@dataclass
class Day:
    traffic: Traffic
    ranked_by: str
    canary: Experiment | None
    sabotage: str = ""
    """What went wrong that day, if anything did."""
    decided: Decided | None = None
    ran: Ran | None = None


@dataclass(frozen=True)
class Story:
    days: list[Day]
    canary: ExperimentReport | None
    ending: str
    """What became of the canary."""
    lift: HoldbackReport | None
    search: dict[str, Any]
    pages: dict[str, Page]


class Narrator:
    """Drives the loop through the story's days, and prints what each brings."""

    def __init__(self, loop: ClosedLoop, out: Console) -> None:
        self._loop = loop
        self._out = out
        self._days: list[Day] = []

    def tell(self) -> Story:
        """Live the demo's days, printing each as it happens."""
        loop = self._loop
        first = self._first_model()
        ending = self._canary(first) if first else "The gate let no model reach guests."
        self._out.print(ending, style="bold")
        canary = experiment.report(loop.store, loop.config) if first else None
        if lift := self._holdback():
            self._out.print(f"Lift over the formula: {lift}. More days sharpen it.")
        self._sabotage()
        self._out.rule("The Java host ranks a new search")
        loop.publish()
        search = first_search(loop)
        pages = compare(loop, search)
        self._out.print(_ranking(search, pages))
        return Story(self._days, canary, ending, lift, search, pages)

    def _first_model(self) -> Ran | None:
        self._out.rule("A hand-written formula ranks, and the host logs")
        for _ in range(self._loop.config.window.holdout_days):
            self._day()
        self._out.rule("A model learns from those logs, and meets the formula at the gate")
        for _ in range(_MAX_FIRST_TRIES):
            self._day()
            if (ran := self._run()).pushed:
                return ran
        return None

    def _canary(self, first: Ran) -> str:
        """To save time no further model is trained meanwhile, as one would be each day."""
        loop = self._loop
        self._out.rule("The logs cover only part of its pages, so it starts as a canary")
        for _ in range(_MAX_CANARY_DAYS):
            day = self._day()
            day.decided = experiment.decide(loop.store, loop.config, BY)
            self._out.print(str(day.decided))
            if not loop.pointer.experiment:
                won = day.decided.decision == "promote"
                return "The model passed its canary." if won else "The model was withdrawn."
        if first.verdict == "promote":
            experiment.stop(loop.store, loop.config, True, _BY_HAND, BY)
        else:
            run = frozen_run(loop.store, loop.config, first.day)
            override(loop.store, run, _BY_HAND, BY, as_reference=False)
        experiment.decide(loop.store, loop.config, BY)
        return f"The canary is undecided after {_MAX_CANARY_DAYS} days. {_BY_HAND}"

    def _holdback(self) -> HoldbackReport | None:
        if self._loop.live == FORMULA:
            return None
        self._out.rule("The model is live, and a holdback of guests stays on the formula")
        self._day()
        experiment.decide(self._loop.store, self._loop.config, BY)
        return status(self._loop.store).lift

    def _sabotage(self) -> None:
        self._out.rule(FAULTS)
        self._out.print(snapshot := publish_in_cents(self._loop))
        traffic = self._loop.serve_guests(LosesBookings(self._loop.host.client))
        self._record(traffic).sabotage = f"{FAULTS}. {snapshot}"
        if not self._run().failures:
            return
        stays = (
            "the formula goes on ranking" if self._loop.live == FORMULA else "the model stays live"
        )
        self._out.print(f"Nothing was trained, and {stays}.")
        exclusion = Exclusion(
            day=self._loop.yesterday,
            excluded=True,
            reason="Its bookings were not reported.",
            by=BY,
            at=datetime.now(UTC),
        )
        Exclusions.append(self._loop.store, exclusion)
        self._out.print("On-call excludes that day, so that tomorrow's run goes on without it.")

    def _day(self) -> Day:
        return self._record(self._loop.live_a_day())

    def _record(self, traffic: Traffic) -> Day:
        self._days.append(day := Day(traffic, self._loop.live, self._loop.pointer.experiment))
        self._out.print(
            f"{traffic.day}: {traffic.searches:,} searches, {traffic.clicks:,} clicks, "
            f"{traffic.bookings.total():,} bookings, {traffic.cancellations:,} cancellations."
        )
        return day

    def _run(self) -> Ran:
        self._days[-1].ran = ran = self._loop.run()
        self._out.print(str(ran), style="bold red" if ran.failures else "bold")
        return ran


def _ranking(search: dict[str, Any], pages: dict[str, Page]) -> Table:
    live = pages["live"]
    title = f"{search['city']}: {live['found']:,} listings found, ranked by {live['model']}"
    table = Table("#", "Listing", "Type", "Price", "Rating", "km", "Formula's #", title=title)
    formulas = {result["listing"]: result["position"] for result in pages["formula"]["results"]}
    for result in live["results"][:RESULTS_SHOWN]:
        listing, values = result["listing"], result["values"]
        facts = values["room_type"], f"{values['price']:,.0f}", values["rating"] or "new"
        place = formulas.get(listing, f"below {len(formulas)}")
        table.add_row(
            *map(str, (result["position"], listing, *facts, values["distance_km"], place))
        )
    return table
