"""The closed loop, a step at a time: what a marketplace, its guests and its scheduler do."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from rankloop_core.config import Config, load_config
from rankloop_core.records.pointer import FORMULA, Pointer, read_pointer
from rankloop_core.store import Store, open_store
from rankloop_demo.host import Host, running_host
from rankloop_sandbox import site
from rankloop_sandbox.client import Site
from rankloop_sandbox.simulation import Simulation, Traffic
from rankloop_tasks.commands.publish import publish
from rankloop_tasks.run import Ran, run_day

FIRST_DAY = date(2026, 4, 6)
BY = "sandbox"


@dataclass(frozen=True)
class ClosedLoop:
    folder: Path
    config: Config
    store: Store
    simulation: Simulation
    host: Host

    @property
    def pointer(self) -> Pointer:
        return read_pointer(self.store)

    @property
    def live(self) -> str:
        return self.pointer.live_version or FORMULA

    @property
    def yesterday(self) -> date:
        return self.simulation.today - timedelta(1)

    def publish(self, in_cents: bool = False) -> None:
        """Publish today's listings, and wait until the host serves all that the pointer names."""
        snapshot = self.simulation.supply.snapshot()
        snapshot = site.with_prices_in_cents(snapshot) if in_cents else snapshot
        publish(self.store, self.config, site.write_snapshot(self.folder, snapshot))
        self.host.await_pointer(self.pointer)

    def live_a_day(self) -> Traffic:
        """From the morning's snapshot until the day's events are in the store."""
        self.publish()
        return self.serve_guests(self.host.client)

    def serve_guests(self, through: Site) -> Traffic:
        """A day's traffic, with whichever snapshot the host has."""
        self.host.await_pointer(self.pointer)
        traffic = self.simulation.live_a_day(through)
        self.host.client.flush()
        return traffic

    def run(self) -> Ran:
        """The six stages, for the day that has just ended."""
        return run_day(self.store, self.config, self.yesterday, BY)


@contextmanager
def closed_loop(folder: Path, simulation: Simulation) -> Iterator[ClosedLoop]:
    """A new site in `folder`, with a formula, an empty registry and a host."""
    config = load_config(site.write_closed_loop_config(folder))
    with running_host(config, folder) as host:
        yield ClosedLoop(folder, config, open_store(config.store), simulation, host)
