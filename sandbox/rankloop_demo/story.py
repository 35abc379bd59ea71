"""The days of the demo, told on the terminal as they happen and kept for the report."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from rich.console import Console
from rich.table import Table

from rankloop_core.records.decisions import Exclusion, Exclusions
from rankloop_core.records.pointer import FORMULA
from rankloop_core.records.readings import ExperimentReport, Lift
from rankloop_demo.comparison import Page, compare, first_search
from rankloop_demo.faulty_release import FAULTS, LosesBookings, publish_in_cents
from rankloop_demo.loop import BY, ClosedLoop
from rankloop_demo.trial import against_the_formula
from rankloop_sandbox.simulation import Traffic
from rankloop_tasks.commands.experiment import report
from rankloop_tasks.run import Ran

RESULTS_SHOWN = 8

_MAX_FIRST_TRIES = 5
_TRIAL_DAYS = 4


@dataclass
class Day:
    traffic: Traffic
    ranked_by: str
    sabotage: str = ""
    """What went wrong that day, if anything did."""
    in_trial: bool = False
    runs: list[Ran] = field(default_factory=list)
    """A second run follows on-call's exclusion of the day."""


@dataclass(frozen=True)
class Story:
    days: list[Day]
    trial: ExperimentReport | None
    search: dict[str, Any]
    pages: dict[str, Page]

    @property
    def gain(self) -> Lift | None:
        """The demo's one headline: bookings per guest, the model against the formula."""
        return self.trial.control_lift if self.trial else None


def conclusion(trial: ExperimentReport | None) -> str:
    """The A/B test's outcome in a sentence. Its challenger is the formula."""
    if trial is None:
        return "No model passed the gate, so none was shown to guests."
    if not trial.sample_ratio_ok:
        return f"There is no winner. {trial.fault}"
    return {
        "live": "The model wins.",
        "challenger": "The formula wins.",
        None: "The test ended without a winner.",
    }[trial.winner]


class Narrator:
    """Drives the loop through the story's days, and prints what each brings."""

    def __init__(self, loop: ClosedLoop, out: Console) -> None:
        self._loop = loop
        self._out = out
        self._days: list[Day] = []

    def tell(self) -> Story:
        """Live the demo's days, printing each as it happens."""
        self._first_model()
        self._sabotage()
        trial = self._trial()
        self._out.rule("The Java host ranks a new search")
        self._loop.publish()
        search = first_search(self._loop)
        pages = compare(self._loop, search)
        self._out.print(_ranking(search, pages))
        return Story(self._days, trial, search, pages)

    def _first_model(self) -> None:
        self._out.rule("A hand-written formula ranks, and the host logs")
        for _ in range(self._loop.config.window.holdout_days):
            self._day()
        self._out.rule("A model learns from those logs, and meets the formula at the gate")
        for _ in range(_MAX_FIRST_TRIES):
            self._day()
            if self._run().pushed:
                return

    def _sabotage(self) -> None:
        self._out.rule(FAULTS)
        self._out.print(snapshot := publish_in_cents(self._loop))
        traffic = self._loop.serve_guests(LosesBookings(self._loop.host.client))
        self._record(Day(traffic, self._loop.live, sabotage=f"{FAULTS}. {snapshot}"))
        if not self._run().failures:
            return
        stays = (
            "the formula goes on ranking" if self._loop.live == FORMULA else "the model stays live"
        )
        self._out.print(f"Nothing was trained, and {stays}.")
        self._out.rule("On-call excludes that day, and runs it again")
        exclusion = Exclusion(
            day=self._loop.yesterday,
            excluded=True,
            reason="Its bookings were not reported.",
            by=BY,
            at=datetime.now(UTC),
        )
        Exclusions.append(self._loop.store, exclusion)
        self._run()

    def _trial(self) -> ExperimentReport | None:
        if self._loop.live == FORMULA:
            self._out.print(conclusion(None), style="bold")
            return None
        self._out.rule("An A/B test: half the guests get the formula back")
        with against_the_formula(self._loop, "ab"):
            for _ in range(_TRIAL_DAYS):
                self._day(in_trial=True)
            trial = report(self._loop.store, self._loop.config)
        if gain := trial.control_lift:
            self._out.print(
                f"Bookings per guest, the model against the formula: {gain}, "
                f"over {trial.guests:,} guests."
            )
        self._out.print(conclusion(trial), style="bold")
        return trial

    def _day(self, in_trial: bool = False) -> None:
        self._record(Day(self._loop.live_a_day(), self._loop.live, in_trial=in_trial))

    def _record(self, day: Day) -> None:
        self._days.append(day)
        traffic = day.traffic
        self._out.print(
            f"{traffic.day}: {traffic.searches:,} searches, {traffic.clicks:,} clicks, "
            f"{traffic.bookings.total():,} bookings, {traffic.cancellations:,} cancellations."
        )

    def _run(self) -> Ran:
        ran = self._loop.run()
        self._days[-1].runs.append(ran)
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
