"""What is live, how it came to be, and what the hosts serve."""

from datetime import UTC, date, datetime

from rankloop_core.config.signals import PricingSettings
from rankloop_core.records import Value
from rankloop_core.records.hosts import HostReport, read_hosts
from rankloop_core.records.pointer import Base, Experiment, Move, Snapshot, read_pointer
from rankloop_core.records.prices import price_fallback, read_prices
from rankloop_core.records.readings import ExperimentReport, HoldbackReport, read_readings
from rankloop_core.store import Store

_MOVES_SHOWN = 15


class Status(Value):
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
    """The pointer log."""
    hosts: tuple[HostReport, ...]
    price_fallback: str | None
    """Why Smart Pricing is not in use today, if the config has it."""

    def __str__(self) -> str:
        return "\n".join([*self._serving(), *self._hosts(), *self._moves()])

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
        if self.paused:
            lines.append('Promotion is paused after a rollback, until "rankloop resume".')
        if self.price_fallback:
            lines.append(self.price_fallback)
        return lines

    def _hosts(self) -> list[str]:
        return ["\nHosts:" if self.hosts else "\nNo host reports."] + [
            f"  {h.host}  {h.model or 'no model'}  {h.error or ''}".rstrip() for h in self.hosts
        ]

    def _moves(self) -> list[str]:
        lines = ["\nPointer log, latest first:"] if self.history else []
        for move in self.history[::-1][:_MOVES_SHOWN]:
            when = f"{move.at:%Y-%m-%d %H:%M} UTC"
            lines.append(f"  {when}  {move.label:8}  {move.version}  by {move.by}")
            lines.append(f"      {move.reason}")
        if more := len(self.history[_MOVES_SHOWN:]):
            lines.append(f"  And {more} earlier moves, which --json lists.")
        return lines


def status(store: Store, pricing: PricingSettings | None = None) -> Status:
    """With `pricing`, it also tells whether Smart Pricing has fallen back."""
    pointer, now = read_pointer(store), datetime.now(UTC)
    readings = read_readings(store).about(pointer)
    return Status(
        live=pointer.live_version,
        day=pointer.live.day if pointer.live else None,
        reference=pointer.reference.version if pointer.reference else None,
        paused=pointer.paused is not None,
        snapshot=pointer.snapshot,
        base=pointer.base,
        experiment=pointer.experiment,
        result=readings.experiment,
        lift=readings.lift,
        history=pointer.history,
        hosts=tuple(read_hosts(store, now)),
        price_fallback=price_fallback(read_prices(store), pricing, now.date()) if pricing else None,
    )
