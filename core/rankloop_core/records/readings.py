"""What real guests have shown: of a challenger in its experiment, and of the loop over the engine.

The rollout decides on these, and `status` and the status page show the latest.
"""

from typing import Literal, NamedTuple

from rankloop_core.config.logs import Goal
from rankloop_core.records import Record, Value, read_record
from rankloop_core.records.pointer import Experiment, Holdback, Pointer
from rankloop_core.store import Store, layout
from rankloop_core.wording import counted

CLICK_ALARM = 0.1
"""A better ranker may lose a few clicks. One that is shown to lose this share is harmful."""


class Lift(NamedTuple):
    """One arm's relative change over the other, with its 95% confidence sequence."""

    change: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.change:+.1%} (95% interval {self.low:+.1%} to {self.high:+.1%})"


class Interval(Value):
    change: float
    low: float
    high: float
    effect: float
    """The change on the scale on which it is normal, with this variance."""
    variance: float

    @property
    def winner(self) -> Literal["challenger", "live"] | None:
        return "challenger" if self.low > 0 else "live" if self.high < 0 else None

    def __str__(self) -> str:
        return str(Lift(self.change, self.low, self.high))


class Effects(Value):
    """The relative change in what guests do. None while there is too little for an estimate."""

    bookings: Interval | None = None
    clicks: Interval | None = None
    goal: Goal = "booking"

    @property
    def of_goal(self) -> Interval | None:
        return self.bookings if self.goal == "booking" else self.clicks

    @property
    def harmful(self) -> bool:
        """Clicks are many times as common, so they raise the alarm days before bookings can."""
        if (goal := self.of_goal) and (goal.change > 0 or goal.high < 0):
            return goal.high < 0
        return self.clicks is not None and self.clicks.high < -CLICK_ALARM

    def __str__(self) -> str:
        both = ("bookings", self.bookings), ("clicks", self.clicks)
        found = [f"{name} {interval}" for name, interval in both if interval]
        return ", ".join(found) or "too few clicks and bookings for an estimate"


class Forecast(Value):
    """A best guess at the change in bookings, from clicks too. It sets the pace, not the result."""

    change: float
    error: float
    days_to_pass: int | None
    """Further days until a loss beyond the margin is ruled out. None if ten years would not do."""


class Guard(Value):
    name: Literal["price", "cancellations"]
    interval: Interval | None
    passed: bool


class ExperimentReport(Value):
    """Every change is the challenger's, against the control: what hosts served when it began."""

    experiment: Experiment
    compared: str
    """Which arm is compared with which."""
    running: bool
    days: int
    guests: int
    change: float | None
    low: float | None
    high: float | None
    winner: Literal["challenger", "live"] | None
    days_needed: int | None
    guards: tuple[Guard, ...]
    sample_ratio_ok: bool
    effects: Effects
    forecast: Forecast | None

    @property
    def fault(self) -> str | None:
        """What makes the challenger unfit, or the result untrustworthy."""
        if not self.sample_ratio_ok:
            return "The arms' sizes do not fit the share, so logs are lost or hosts disagree."
        failed = [guard.name for guard in self.guards if not guard.passed]
        return f"The guard on {' and '.join(failed)} failed." if failed else None

    @property
    def lift(self) -> Lift | None:
        if self.change is None or self.low is None or self.high is None:
            return None
        return Lift(self.change, self.low, self.high)

    @property
    def control_lift(self) -> Lift | None:
        """An A/B test's result the other way round: `1 / (1 + change) - 1`."""
        if self.lift is None or self.lift.low <= -1 or self.experiment.kind != "ab":
            return None
        change, high, low = (1 / (1 + value) - 1 for value in self.lift)
        return Lift(change, low, high)

    @property
    def finding(self) -> str:
        """The result as one sentence, which names both arms."""
        if self.experiment.kind == "ab":
            found = self.lift or f"an arm has too few {self.effects.goal}s for an estimate"
            return f"{self.effects.goal.title()}s per guest, {self.compared}: {found}."
        return f"Interleaved, {self.compared}: {self.effects}."

    def __str__(self) -> str:
        challenger, control = self.experiment.arms
        lines = [
            f"The challenger is {challenger}, and the control is {control}. The experiment "
            f"{'is running' if self.running else 'has ended'}, with logs of "
            f"{counted(self.guests, 'guest')} in {counted(self.days, 'day')}.",
            self.finding,
        ]
        if turned := self.control_lift:
            lines.append(f"The same result as {control} against {challenger}: {turned}.")
        if self.experiment.kind == "interleave":
            won = self.lift or "too few guests preferred either for an estimate"
            lines.append(f"Share of guests won, less a half, {self.compared}: {won}.")
        for guard in self.guards:
            size = guard.interval or "too few for an estimate"
            outcome = "passed" if guard.passed else "FAILED"
            lines.append(f"Guard on {guard.name}, {self.compared}: {size}, {outcome}.")
        return "\n".join(filter(None, [*lines, self.fault, self._outlook]))

    @property
    def _outlook(self) -> str:
        if self.winner:
            return f"The winner is {self.experiment.arms[self.winner == 'live']}."
        if not self.sample_ratio_ok:
            return "So there is no winner."
        if self.days_needed == 0:
            return "No winner, and any difference is small."
        if self.running and self.days_needed:
            more = counted(self.days_needed, "more day")
            return f"No winner yet. At this traffic it needs about {more}."
        return "No winner yet." if self.running else "It ended without a winner."


class HoldbackReport(Value):
    """All other guests against those who stay on the engine, in the holdback's last days."""

    holdback: Holdback
    days: int
    guests: int
    held_back: int
    effects: Effects
    sample_ratio_ok: bool
    loses: bool

    def __str__(self) -> str:
        held = f"{self.held_back:,} of {self.guests:,} guests were held back"
        found = self.effects if self.sample_ratio_ok else "unknown: logs are lost or hosts disagree"
        return f"{found}. In {counted(self.days, 'day')}, {held}"


class Readings(Record):
    """The last look at the logs. It is derived, so it can be deleted."""

    inputs: str = ""
    """A digest of all that it was made from."""
    hosted: bool = False
    """Whether hosts' events are among the logs, so that a holdback would be measured."""
    experiment: ExperimentReport | None = None
    holdback: tuple[HoldbackReport, ...] = ()
    """Over several spans of days, the longest first."""

    @property
    def lift(self) -> HoldbackReport | None:
        """The longest span's, once a guest has been held back."""
        return next((span for span in self.holdback if span.held_back), None)

    def about(self, pointer: Pointer) -> "Readings":
        """Without what concerns an experiment or a holdback that has ended."""
        running, report = pointer.experiment, self.experiment
        return Readings(
            experiment=report
            if report and running and report.experiment.id == running.id
            else None,
            holdback=tuple(span for span in self.holdback if span.holdback == pointer.holdback),
        )


def read_readings(store: Store) -> Readings:
    return read_record(store, layout.READINGS(), Readings) or Readings()
