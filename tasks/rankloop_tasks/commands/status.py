"""Whether all is well, what is live, how it came to be, and what the hosts serve."""

import logging
from datetime import date

from pydantic import Field

from rankloop_core.config import Config
from rankloop_core.errors import StoreError
from rankloop_core.health.alarms import health_of, next_push
from rankloop_core.health.answer import Health
from rankloop_core.health.overview import Limits, Overview, read_overview
from rankloop_core.records import Value
from rankloop_core.records.decisions import Acceptance, Exclusion
from rankloop_core.records.erasures import Erasure
from rankloop_core.records.hosts import HostReport
from rankloop_core.records.pointer import Base, Experiment, Move, Snapshot
from rankloop_core.records.pointer_log import read_moves
from rankloop_core.records.prices import price_fallback
from rankloop_core.records.readings import ExperimentReport, HoldbackReport
from rankloop_core.records.usage import Usage, read_usage
from rankloop_core.store import Store
from rankloop_core.wording import moment

log = logging.getLogger(__name__)


class Status(Value):
    health: Health
    live: str | None
    day: date | None
    reference: str | None
    paused: bool
    snapshot: Snapshot | None
    base: Base
    experiment: Experiment | None
    result: ExperimentReport | None
    """The experiment's, as of the last run."""
    lift: HoldbackReport | None
    """Over the guests who are held back on `base`, as of the last run."""
    history: tuple[Move, ...]
    """The pointer log, oldest first: its recent moves, unless the whole was asked for."""
    moves: int
    """The length of the whole log."""
    pruned: tuple[str, ...]
    """Of the versions in the recent moves, those that cannot be put back."""
    hosts: tuple[HostReport, ...]
    lost_hosts: tuple[HostReport, ...]
    exclusions: tuple[Exclusion, ...]
    acceptances: tuple[Acceptance, ...]
    price_fallback: str | None
    """Why Smart Pricing is not in use today, if the config has it."""
    store: Usage | None
    unfinished_erasures: tuple[Erasure, ...]
    seen: Overview = Field(exclude=True, repr=False)

    def __str__(self) -> str:
        parts = self._serving(), self._hosts(), self._store(), self._decisions(), self._moves()
        known = ("\n".join(lines) for lines in parts if lines and self.seen.found)
        return "\n\n".join([str(self.health), *known])

    @property
    def after_a_move(self) -> str:
        """For whoever has just asked to roll back or resume: the last move, and the next step."""
        if not self.seen.found:
            return str(self.health)
        last = self.history[-1] if self.history else "The pointer has never moved."
        step = "is paused. Once the cause is fixed, resume. Then" if self.paused else "is on. Now"
        return f"{last}\n{self._serving()[0]}\nPromotion {step} {next_push(self.seen)}."

    def _serving(self) -> list[str]:
        lines = [
            f"Live: {self.live}, from the run of {self.day}"
            if self.live
            else f"No model is live. Hosts rank with the {self.base}."
        ]
        if self.lift:
            lines.append(f"Lift over the {self.base}: {self.lift}")
        if self.reference:
            lines.append(f"Reference: {self.reference}")
        if self.snapshot:
            lines.append(f"Snapshot: {self.snapshot.version}, {self.snapshot.listings:,} listings")
        if running := self.experiment:
            lines.append(f"Experiment: {running}. Pushes wait for its end.")
        if self.result:
            lines.append(f"  {self.result.finding}")
        return lines

    def _hosts(self) -> list[str]:
        return [
            "Hosts:" if self.hosts or self.lost_hosts else "No host reports.",
            *(f"  {h.host}  lost, last heard on {moment(h.reported_at)}" for h in self.lost_hosts),
            *(f"  {h.host}  {h.model or 'no model'}  {h.error or ''}".rstrip() for h in self.hosts),
        ]

    def _store(self) -> list[str]:
        return [str(self.store)] if self.store else []

    def _decisions(self) -> list[str]:
        decided: list[Exclusion | Acceptance] = [*self.exclusions, *self.acceptances]
        lines = [f"  {each.summary}. {each.signature}" for each in decided]
        return ["Decisions in force:", *lines] if lines else []

    def _moves(self) -> list[str]:
        recent = self.seen.pointer.recent
        lines = ["Pointer log, latest first:"] if recent else []
        for move in reversed(recent):
            when = f"{move.at:%Y-%m-%d %H:%M} UTC"
            marks = "".join(f"  ({mark})" for mark in self.seen.marks_of(move.version))
            lines.append(f"  {when}  {move.label:8}  {move.version}  by {move.by}{marks}")
            lines.append(f"      {move.reason}")
        if more := self.moves - len(recent):
            lines.append(f"  And {more} earlier moves, which --json lists.")
        return lines


def status(store: Store, config: Config | None = None, whole_log: bool = False) -> Status:
    """Without a config, it judges the loop by the default limits."""
    seen = read_overview(store, Limits.of(config) if config else Limits())
    pointer, pricing = seen.pointer, seen.limits.pricing
    usage = None
    try:
        usage = read_usage(store, seen.now)
    except StoreError as error:  # it must hide nothing else, least of all from a rollback
        log.warning("%s", error)
    return Status(
        health=health_of(seen),
        live=pointer.live_version,
        day=pointer.live.day if pointer.live else None,
        reference=pointer.reference.version if pointer.reference else None,
        paused=pointer.paused is not None,
        snapshot=pointer.snapshot,
        base=pointer.base,
        experiment=pointer.experiment,
        result=seen.readings.experiment,
        lift=seen.readings.lift,
        history=tuple(read_moves(store, pointer))[::-1] if whole_log else pointer.recent,
        moves=pointer.moves,
        pruned=tuple(sorted(seen.pruned)),
        hosts=seen.fleet.reporting,
        lost_hosts=seen.fleet.lost,
        exclusions=seen.exclusions,
        acceptances=seen.acceptances,
        price_fallback=price_fallback(seen.prices, pricing, seen.now.date()) if pricing else None,
        store=usage,
        unfinished_erasures=seen.unfinished_erasures,
        seen=seen,
    )
