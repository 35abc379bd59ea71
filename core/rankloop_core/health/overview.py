"""All that is read from a store to tell how the loop is. None of it grows with the store's age."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import partial
from typing import TypeVar

from rankloop_core.config import Config
from rankloop_core.config.airflow import WaitSettings, WatchSettings
from rankloop_core.config.signals import PricingSettings
from rankloop_core.errors import StoreError
from rankloop_core.records import Value, read_record
from rankloop_core.records.decisions import Acceptance, Acceptances, Exclusion, Exclusions
from rankloop_core.records.erasures import Erasure, Erasures, read_erasures
from rankloop_core.records.failures import Failures, StageFailure, read_failures
from rankloop_core.records.hosts import Fleet, read_fleet
from rankloop_core.records.pointer import Pointer, read_pointer
from rankloop_core.records.pointer_log import is_pruned
from rankloop_core.records.prices import CurrentPrices, read_prices
from rankloop_core.records.readings import Readings, read_readings
from rankloop_core.records.runs import run_days
from rankloop_core.records.verdict import Verdict, verdict_of_day
from rankloop_core.store import Store, layout

T = TypeVar("T")

_DAYS_SHOWN = 30


class Limits(Value):
    """The settings that say what counts as well. The status page gets these, and no config."""

    watch: WatchSettings = WatchSettings()
    hosts_deadline_minutes: float = WaitSettings().hosts_deadline_minutes
    scheduled: bool = True
    pricing: PricingSettings | None = None

    @classmethod
    def of(cls, config: Config) -> "Limits":
        return cls(
            watch=config.airflow.watch,
            hosts_deadline_minutes=config.airflow.wait.hosts_deadline_minutes,
            scheduled=config.airflow.scheduled,
            pricing=config.signals.pricing,
        )


class Overview(Value):
    """The loop's state at one moment."""

    now: datetime
    limits: Limits = Limits()
    place: str = ""
    found: bool = True
    """False if the store's place holds no store."""
    unreadable: tuple[str, ...] = ()
    """Why some records could not be read. The rest is as if they were not there."""
    pointer: Pointer
    pruned: frozenset[str] = frozenset()
    """Of the live version and those in the pointer's recent moves, the ones that are gone."""
    readings: Readings = Readings()
    fleet: Fleet = Fleet()
    failures: Failures = Failures()
    verdicts: tuple[Verdict, ...] = ()
    """The last of each recent day, latest first."""
    live_verdict: Verdict | None = None
    exclusions: tuple[Exclusion, ...] = ()
    acceptances: tuple[Acceptance, ...] = ()
    """Both as far as they are in force."""
    prices: CurrentPrices = CurrentPrices()
    unfinished_erasures: tuple[Erasure, ...] = ()

    @property
    def age_days(self) -> int | None:
        """Since the last day that the live model's run read. Yesterday's model is 1 day old."""
        return (self.now.date() - self.pointer.live.day).days if self.pointer.live else None

    @property
    def red(self) -> list[StageFailure]:
        """Latest first. A failure no longer counts once a later day's run has reached the gate."""
        judged = self.verdicts[0].day if self.verdicts else date.min
        red = (each for each in self.failures.stages.values() if (each.day or judged) >= judged)
        return sorted(red, key=lambda each: each.at, reverse=True)

    @property
    def is_new(self) -> bool:
        """Whether no run has reached the gate yet, as on the first day behind `/rank`."""
        return not (self.pointer.moves or self.verdicts)

    @property
    def is_starting(self) -> bool:
        """Whether this is a site in its first month, whose logs are still too few to train on."""
        has_trained = self.pointer.moves or any(verdict.candidate for verdict in self.verdicts)
        return not has_trained and 0 < len(self.verdicts) < _DAYS_SHOWN

    @property
    def unpushed(self) -> Verdict | None:
        """The latest verdict, if it says promote and a push could still follow it."""
        latest = self.verdicts[0] if self.verdicts else None
        if not latest or latest.verdict != "promote" or self.pointer.is_newer_than(latest.day):
            return None
        return latest if self.outcome_of(latest) == "not pushed" else None

    def tries_candidates(self, days: int) -> bool:
        """Whether a canary runs on guests who are logged, and candidates keep coming.

        A small site needs weeks to prove a small gain, so an old live model is no fault then.
        """
        running, report = self.pointer.experiment, self.readings.experiment
        if not (running and running.automatic and self.verdicts):
            return False
        has_guests = (report and report.guests) or (self.now - running.started_at).days < days
        return bool(has_guests) and (self.now.date() - self.verdicts[0].day).days <= days

    def outcome_of(self, verdict: Verdict) -> str:
        """What became of its candidate, or "" if the pointer's recent moves cannot tell."""
        pointer, candidate = self.pointer, verdict.candidate
        done = {move.action for move in pointer.recent if move.version == candidate}
        if candidate and candidate == pointer.live_version:
            return "live"
        if pointer.experiment and candidate == pointer.experiment.challenger.version:
            return "on trial"
        if candidate in pointer.rolled_back:
            return "withdrawn" if "withdraw" in done else "rolled back"
        if done:
            return "was live" if done & {"promote", "rollback"} else "was on trial"
        seen_all = pointer.moves == len(pointer.recent) or pointer.recent[0].at < verdict.judged_at
        return "not pushed" if seen_all else ""

    def marks_of(self, version: str) -> list[str]:
        """What somebody who wants to go back to this version should know."""
        withdrawn = any(
            m.action == "withdraw" and m.version == version for m in self.pointer.recent
        )
        marks = {
            "was withdrawn" if withdrawn else "was rolled back": self.pointer.rolled_back,
            "pruned": self.pruned,
        }
        return [mark for mark, versions in marks.items() if version in versions]


def read_overview(store: Store, limits: Limits = Limits()) -> Overview:  # noqa: B008  (it is frozen)
    """Only the pointer must be readable, so that one damaged record hides nothing else."""
    now, pointer, unreadable = datetime.now(UTC), read_pointer(store), []

    def read(record: Callable[[Store], T], otherwise: T) -> T:
        try:
            return record(store)
        except StoreError as error:
            if error.code not in ("damaged_record", "newer_record"):
                raise
            unreadable.append(str(error))
            return otherwise

    days = run_days(store)[: max(_DAYS_SHOWN, limits.watch.stalled_days)]
    verdicts = [read(partial(verdict_of_day, day=day), None) for day in days]
    live, versions = pointer.live, {move.version for move in pointer.recent}
    versions |= {live.version} if live else set()
    return Overview(
        now=now,
        limits=limits,
        place=store.address(),
        found=not layout.FOLDERS.isdisjoint(store.children("")[0]),
        pointer=pointer,
        pruned=frozenset(version for version in versions if is_pruned(store, pointer, version)),
        readings=read(read_readings, Readings()).about(pointer),
        fleet=read_fleet(store, now),
        failures=read(read_failures, Failures()),
        verdicts=tuple(filter(None, verdicts)),
        live_verdict=live and read(lambda _: read_record(store, live.verdict_key, Verdict), None),
        exclusions=tuple(read(Exclusions.read, Exclusions()).in_force),
        acceptances=tuple(read(Acceptances.read, Acceptances()).in_force),
        prices=read(read_prices, CurrentPrices()),
        unfinished_erasures=tuple(read(read_erasures, Erasures()).unfinished),
        unreadable=tuple(dict.fromkeys(unreadable)),
    )
