"""The gate's stored decision about one candidate against one live model."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from typing import Literal

from rankloop_core.records import Record, Value, read_record
from rankloop_core.runs import current_run_id, run_key
from rankloop_core.store import Store

Outcome = Literal["promote", "reject", "hold"]


class Comparison(Value):
    """Mean NDCG of both rankers, and the candidate's relative change with one-sided 95% bounds."""

    candidate: float
    baseline: float
    change: float
    low: float
    high: float


class Evidence(Value):
    searches: int
    """Holdout searches with a click or a booking. The others have no NDCG."""
    skipped: int
    units: int
    """What the bootstrap resampled: guests, and searches that have no guest."""
    eta: float | None
    eta_source: Literal["config", "randomised", "range", "no positions"]
    weighted: Comparison
    plain: Comparison


class Decision(Value):
    verdict: Outcome
    reasons: tuple[str, ...]
    evidence: Evidence | None = None
    searches_needed: int | None = None
    """For a hold: about how many more searches with a click or a booking would decide."""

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


def verdict_key(day: date, run_id: str, against: str | None) -> str:
    return run_key(day, run_id, f"verdict-{against or 'first'}")


def latest_verdict(store: Store, day: date) -> Verdict | None:
    """The last verdict of the day's current run, if it came as far as the gate."""
    run_id = current_run_id(store, day)
    entries = store.entries(f"runs/{day}/{run_id}/") if run_id else []
    stored = [read_record(store, e.key, Verdict) for e in entries if "/verdict-" in e.key]
    return max(filter(None, stored), key=lambda verdict: verdict.judged_at, default=None)


def verdicts_latest_first(store: Store) -> Iterator[Verdict]:
    """Each day's last verdict, for the days that have one."""
    found = (re.match(r"runs/([\d-]{10})/\w+/verdict-", e.key) for e in store.entries("runs/"))
    days = sorted({date.fromisoformat(match[1]) for match in found if match}, reverse=True)
    return filter(None, (latest_verdict(store, day) for day in days))
