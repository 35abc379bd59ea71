"""The gate's stored decision about one candidate against one live model."""

from collections.abc import Iterator
from datetime import date, datetime
from typing import Literal

from pydantic import ConfigDict, Field

from rankloop_core.records import Record, Value, read_record
from rankloop_core.records.runs import current_run_id, run_days
from rankloop_core.store import Store, layout

Outcome = Literal["promote", "reject", "hold"]
EtaSource = Literal["config", "randomised", "score", "range", "no positions"]
BaselineName = Literal["random order", "the logged order", "the formula", "the live model"]
GuardOutcome = Literal["passed", "failed", "undecided", "skipped"]


class Comparison(Value):
    """Mean NDCG of both rankers, and the candidate's relative change with one-sided 95% bounds."""

    candidate: float
    baseline: float
    change: float
    low: float
    high: float


class Evidence(Value):
    """What the holdout showed of a candidate against one other ranker."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    searches: int
    """Holdout searches with a click or a booking. The others have no NDCG."""
    skipped: int
    units: int
    """What the bootstrap resampled: guests, and searches that have no guest."""
    eta: float | None
    """How steep the position bias is, as the power law `r^-eta`. None if it is not known."""
    eta_source: EtaSource
    curve: tuple[float, float, float] | None = None
    """The eta, decay and trust that gave the weights. See `gate.position_bias`."""
    eta_range: tuple[float, float] | None = None
    position_bias_error: tuple[float, float] = Field(
        (0, 0), validation_alias="curve_doubt", serialization_alias="curve_doubt"
    )
    """What uncertainty about eta adds to the lower and the upper bound. More searches keep it."""
    weighted: Comparison
    """By inverse propensity scoring (IPS). This decides."""
    plain: Comparison
    bookings: Comparison | None = None
    """As `weighted`, without the clicks if anything was booked. None if too little was."""


class Guard(Value):
    name: str
    outcome: GuardOutcome
    """A guard that has failed rejects the candidate, and an undecided one holds it."""
    finding: str


class Slice(Value):
    """The change in one part of the traffic. Its bounds are not corrected; `p` is."""

    name: str
    units: int
    change: float
    low: float
    high: float
    margin: float
    p: float
    """How likely so great a loss would be, were the true one just the margin."""
    failed: bool = False


class Support(Value):
    """What the site's traffic can decide: this margin, or the present one with this holdout."""

    margin: float
    holdout_days: int | None


class Coverage(Value):
    """How much of the pages that the candidate would show is on the pages that hosts logged."""

    share: float | None
    """Of the attention that its pages get. None if no search logged its unshown candidates."""
    searches: int
    """The holdout searches that it is measured on."""


class Decision(Value):
    """What the gate found. Stored with its run and its candidate, it is a `Verdict`."""

    verdict: Outcome
    reasons: tuple[str, ...]
    evidence: Evidence | None = None
    searches_needed: int | None = None
    """For a hold: about how many more searches with a click or a booking would decide."""
    baseline: BaselineName | None = None
    guards: tuple[Guard, ...] = ()
    slices: tuple[Slice, ...] = ()
    """Those likeliest to be hurt, if there are many."""
    reference: str | None = None
    against_reference: Comparison | None = None
    """None while the reference is the live model."""
    beats_reference: bool = False
    support: Support | None = None
    judged_on: tuple[date, ...] = ()
    coverage: Coverage | None = None
    """None unless hosts log the traffic, and the candidate was scored on the holdout."""

    @property
    def servable(self) -> bool:
        """Whether the scores were found to be finite, without which nobody may override."""
        return any(g.name == "finite scores" and g.outcome == "passed" for g in self.guards)

    @property
    def may_be_tried(self) -> bool:
        """Whether a canary could settle it: it is not rejected, and hosts log the traffic."""
        return self.verdict != "reject" and self.servable and self.coverage is not None

    def __str__(self) -> str:
        return f"The verdict is {self.verdict}. {' '.join(self.reasons)}"


class Verdict(Decision, Record):
    day: date
    run: str
    candidate: str | None
    sha256: str | None
    """Of the model file that was scored."""
    against: str | None
    """The pointer's baseline at the time."""
    judged_at: datetime

    @property
    def key(self) -> str:
        return verdict_key(self.day, self.run, self.against)

    @property
    def report_key(self) -> str:
        name = f"{self.verdict}-{self.against or 'first'}"
        return layout.REPORT(day=self.day, run=self.run, name=name)


def verdict_key(day: date, run_id: str, against: str | None) -> str:
    """`against` is the pointer's baseline. A run has one verdict for each."""
    return layout.VERDICT(day=day, run=run_id, against=against or "first")


def latest_verdict(store: Store, day: date) -> Verdict | None:
    """The last verdict of the day's current run, if it came as far as the gate."""
    run_id = current_run_id(store, day)
    return verdict_of(store, day, run_id) if run_id else None


def verdict_of(store: Store, day: date, run_id: str) -> Verdict | None:
    """The last verdict of this run."""
    return _last_in(store, layout.VERDICT.folder(day=day, run=run_id))


def verdict_of_day(store: Store, day: date) -> Verdict | None:
    """The last verdict of any of the day's runs. A backfill's run has none, and hides none."""
    return _last_in(store, layout.VERDICT.folder(day=day))


def verdicts_latest_first(store: Store) -> Iterator[Verdict]:
    """Each day's last verdict, for the days that have one."""
    return filter(None, (verdict_of_day(store, day) for day in run_days(store)))


def _last_in(store: Store, folder: str) -> Verdict | None:
    keys = (entry.key for entry in store.entries(folder) if layout.VERDICT.parse(entry.key))
    stored = filter(None, (read_record(store, key, Verdict) for key in keys))
    return max(stored, key=lambda verdict: verdict.judged_at, default=None)
