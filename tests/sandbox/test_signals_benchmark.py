"""The benchmark's host against the real one, and the marketplace of activities."""

import json
import runpy
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.signals.__main__ import summary
from benchmarks.signals.ceiling import Oracles
from benchmarks.signals.experiences import STAGES
from benchmarks.signals.table_host import TableHost
from rankloop_core.config import load_config
from rankloop_core.proto.signals_pb2 import PriceTable
from rankloop_core.records import write_file
from rankloop_core.records.prices import PriceVerdict
from rankloop_core.records.runs import current_run
from rankloop_core.store import layout
from rankloop_demo.host import running_host
from rankloop_deploy.registry import serve_prices
from rankloop_sandbox.experiences.simulation import Experiences
from rankloop_sandbox.listings import make_listings
from rankloop_sandbox.simulation import Search, Simulation
from rankloop_sandbox.site import write_closed_loop_config, write_snapshot
from rankloop_sandbox.trips import plan_trips
from rankloop_tasks.commands.publish import publish
from tests.support.logs import stored_table
from tests.support.servers import eventually
from tests.support.site import Site

pytestmark = pytest.mark.slow

TODAY, YESTERDAY = date(2026, 4, 6), date(2026, 4, 5)
NOON = datetime(2026, 4, 6, 12, tzinfo=UTC)


@dataclass
class Both:
    """Gives guests the real host's pages, each of which the other must match."""

    real: object
    table: TableHost
    priced: int = 0

    def search(self, request, at):
        page = self.real.search(request | {"values": True}, at)
        shown = [(result["listing"], result["values"]["price"]) for result in page["results"]]
        assert [tuple(r.values()) for r in self.table.search(request, at)["results"]] == shown
        self.priced += sum("price" in result for result in page["results"])
        return page

    def send(self, events):
        self.table.send(events)


def test_the_benchmarks_host_shows_the_real_ones_pages_at_its_prices(tmp_path):
    site, random = Site(write_closed_loop_config(tmp_path).parent), np.random.default_rng(0)
    site.configure(search={"randomised_share": 0, "explore_share": 0}, signals={"pricing": {}})
    world = Simulation(TODAY, 200, listings=make_listings(60, random))
    supply = world.supply
    supply.offer_smart_pricing(random)
    opted = supply.listings.id[supply.smart_pricing["smart_pricing"]].tolist()
    table = PriceTable(format=1, version="t", day=(YESTERDAY - date(1970, 1, 1)).days, nights=60)
    table.listings.extend(opted)
    table.percentages = random.integers(50, 150, 60 * len(opted), np.uint8).tobytes()
    sha256 = write_file(
        site.store, layout.PRICE_TABLE(day=YESTERDAY, version="t"), table.SerializeToString()
    )
    serve_prices(site.store, PriceVerdict(day=YESTERDAY, version="t", reasons=(), sha256=sha256))
    publish(site.store, site.config, write_snapshot(tmp_path, supply.snapshot()))

    taken = supply.calendar.taken[supply.listed]
    ours = TableHost(site.config, TODAY, supply.snapshot(), taken, table.SerializeToString())
    with running_host(site.config, tmp_path) as host:
        stay = {"city": "Lisbon", "check_in": "2026-04-08", "check_out": "2026-04-09"}
        eventually(lambda: "pricing.table" in json.dumps(host.client.search(stay, NOON)))
        both = Both(host.client, ours)
        traffic = world.live_a_day(both)
    log = ours.log()
    assert both.priced > 500
    assert sum(log["clicked"].to_pylist()) == traffic.clicks
    assert sum(log["booked"].to_pylist()) == traffic.bookings.total() > 0


def test_activities_run_through_the_loop_by_their_config_alone(tmp_path, capsys):
    simulate = runpy.run_path(STAGES[0].with_name("simulate.py"))["main"]
    simulate(STAGES[-1], tmp_path / "site", days=1, searches=400)
    assert "2026-04-06: hold" in capsys.readouterr().out
    site = Site(tmp_path / "site")
    rows = stored_table(site, current_run(site.store, TODAY).partitions[-1].key)
    for feature in site.config.features.inputs.names:
        assert len(set(rows[feature].drop_null().to_pylist())) > 1, feature


def test_each_stage_adds_features_and_changes_nothing_else():
    configs = list(map(load_config, STAGES))
    item, personal, query = (set(config.features.inputs.names) for config in configs)
    assert item < personal < query
    assert len({config.model_dump_json(exclude={"features"}) for config in configs}) == 1


def test_no_activity_sells_more_seats_than_it_has():
    world, sold = Experiences(TODAY, 1500), Counter()
    config = load_config(STAGES[0])
    for _ in range(4):
        today, host = world.today, TableHost(config, world.today, *offer(world))
        world.live_a_day(host)
        log = host.log()
        for row in log.filter(log["booked"]).to_pylist():
            assert date.fromisoformat(row["check_in"]) > today
            sold[row["activity_id"], row["check_in"], row["seats"]] += row["guests"]
    assert max(count - seats for (*_, seats), count in sold.items()) == 0


def offer(world):
    return world.supply.snapshot(), world.supply.taken


def test_the_oracle_learns_a_guests_thrift_from_earlier_pages_only():
    random = np.random.default_rng(0)
    listings = make_listings(2, random)
    [trip] = plan_trips(np.array([0]), np.array([0]), TODAY, listings, random)
    oracles, ids, prices = Oracles(listings), list("0123456789"), [200.0, 60.0]
    oracles.see(Search(n, NOON.replace(minute=int(n)), trip, [0, 0], prices) for n in ids)
    oracles.see_clicks(pa.table({"id": ids, "position": [2] * 10, "clicked": [True] * 10}))
    offer = np.array([0, 0]), np.array(prices)
    first, last = (np.diff(oracles.scores({n: offer})).ravel() for n in "09")
    assert first[0] == pytest.approx(first[1]) == last[0]
    assert last[1] > last[0] + 0.3


def test_the_interval_is_students_over_the_seeds():
    found = summary([{"lift": value} for value in (0.01, 0.02, 0.03)])
    assert (found["lift"], found["lift_seeds"]) == (0.02, [0.01, 0.02, 0.03])
    assert found["lift_interval"] == pytest.approx([0.02 - 0.0248, 0.02 + 0.0248], abs=1e-4)
