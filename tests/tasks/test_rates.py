"""Click and booking rates: what a training row knows, and what hosts are given."""

import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from rankloop_core.errors import UsageError
from rankloop_core.partitions import open_partition
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.proto.signals_pb2 import Signals
from rankloop_core.records.runs import current_run
from rankloop_core.records.signals import read_rates
from rankloop_core.store import layout
from rankloop_model.signals.lookups import Lookups
from rankloop_model.signals.rate_tables import rates_of
from rankloop_tasks.commands.prune import prune
from rankloop_tasks.stages import rates as rates_stage
from rankloop_tasks.stages.extract import extract
from rankloop_tasks.stages.history import history
from tests.support.events import booking, cancellation, click, event, events_layout, write_events
from tests.support.guests import derived, page, personal
from tests.support.site import Site, march

RATE, COUNT = "rates.liked", "rates.liked.count"
AFFINITIES = ["affinity.tags", "affinity.skipped.tags"]


def rate(**changes):
    return {"name": "liked", "event": "click", "by": ["listing"], "days": 28} | changes


def with_rates(site, *rates, **history):
    personal(site, (), history={"click_delay_minutes": 0} | history)
    site.configure(features={"rates": list(rates)})
    return site


def days_of(site, day):
    """Each row of the run's window, by search and listing."""
    extract(site.store, site.config, march(day))
    run = current_run(site.store, march(day))
    history(site.store, run)
    rows = []
    for partition in run.partitions_on(run.window.days):
        with open_partition(site.store, partition, run.recipe) as file:
            rows += pa.table(dict(file.values.columns)).to_pylist()
    return {(row["_rl_search"], row["_rl_listing"]): row for row in rows}


def test_a_row_counts_the_events_of_its_window_up_to_the_day_before_yesterday(site):
    rows = [row for day in range(1, 6) for row in page(f"s{day}", f"{day} 10:00", "a")]
    found = derived(with_rates(site, rate(), rate(name="lately", days=2)), rows)
    assert [found[search, "a"][COUNT] for search in ("s4", "s5")] == [2, 3]
    assert [found[search, "a"]["rates.lately.count"] for search in ("s4", "s5")] == [2, 2]
    assert found["s5", "a"][RATE] > 0.2 > found["s5", "b"][RATE] > found["s5", "b"][COUNT] == 0


def test_an_event_without_a_time_counts_once_it_has_surely_come(site):
    rows = [row for day in range(1, 6) for row in page(f"s{day}", f"{day} 10:00", "a", booked="a")]
    with_rates(site, rate(), rate(name="sold", event="booking"), click_delay_minutes=1440)
    site.configure(window={"label_wait_days": 2})
    found = derived(site, rows)
    assert (found["s5", "a"][COUNT], found["s5", "a"]["rates.sold.count"]) == (2, 1)
    assert found["s4", "a"]["rates.sold"] is None


def test_a_listing_with_no_history_gets_its_groups_rate(site):
    rows = [
        row for at in range(100) for row in page(f"s{at}", "1 10:00", "ab", "ab" if at else "cd")
    ]
    rows += [row for at in range(100) for row in page(f"t{at}", "1 10:00", "", "cd")]
    later = page("new", "5 10:00", listings="xyz")
    rows += [
        row | {"room": room} for row, room in zip(later, ("loft", "barn", "tent"), strict=True)
    ]
    found = derived(with_rates(site, rate(group=["room"])), rows)
    expected = [0.99, 0, 198 / 400]
    assert [found["new", each][RATE] for each in "xyz"] == pytest.approx(expected, abs=0.02)


def random_events(chance):
    """With their days. Guests come back to old pages, book late, and cancel."""
    events = []
    for at in range(60):
        day, guest, shown = 1 + at // 10, chance.choice("gh"), chance.sample("abcde", 3)
        results = [
            {"listing": each, "position": place, "values": {"price": 9, "tags": tags}}
            for place, each in enumerate(shown, 1)
            for tags in ["|".join(chance.sample("wxyz", 2))]
        ]
        request = {"city": chance.choice(["Kyoto", "Osaka"])}
        search = {"request": request, "results": results}
        events.append(((day, at % 10), event(f"s{at}", day, at % 10, guest, search=search)))
        when = day + chance.randrange(2)
        events.append(((when, 11), click(f"c{at}", when, f"s{at}", chance.choice(shown))))
        when = day + chance.randrange(3)
        events.append(((when, 12), booking(f"b{at}", when, chance.choice(shown), guest=guest)))
        when += chance.randrange(6)
        events.append(((when, 13), cancellation(f"x{at}", when, f"b{at}")))
    return events


@pytest.mark.slow
def test_changing_any_later_event_changes_no_earlier_rows_features(tmp_path):
    """The future is as it was, is not there at all, or is drawn afresh."""
    cut, events = (5, 6), random_events(random.Random(5))
    past = [line for when, line in events if when < cut]
    futures = (events, [], random_events(random.Random(0)))
    features = [RATE, COUNT, "rates.sold", "rates.sold.count", *AFFINITIES]
    worlds = []
    for at, future in enumerate(futures):
        (tmp_path / str(at)).mkdir()
        site = events_layout(Site.create(tmp_path / str(at)))
        sold = rate(name="sold", event="booking", by=["city", "listing"], group=["city"])
        site.configure(features={"numeric": ["price", *AFFINITIES], "rates": [rate(), sold]})
        write_events(site, past + [line for when, line in future if when >= cut])
        rows = days_of(site, 9)
        earlier = (key for key, row in rows.items() if row["_rl_time"].timetuple()[2:4] < cut)
        worlds.append({key: [rows[key][name] for name in features] for key in earlier})
    assert worlds[0] == worlds[1] == worlds[2]
    assert all(len(set(column)) > 2 for column in zip(*worlds[0].values(), strict=True))


def test_a_rate_keyed_by_a_unique_id_tells_no_row_from_another(site):
    chance, rows = random.Random(0), []
    for at in range(100):
        rows += page(f"s{at}", f"{1 + at % 5} 10:00", chance.choice("abcde"))
    rows = [row | {"row_id": at} for at, row in enumerate(rows)]
    found = derived(with_rates(site, rate(by=["row_id"]), rate(name="s", by=["search"])), rows)
    for name, value in ((RATE, 0.2), (COUNT, 0), ("rates.s", 0.2), ("rates.s.count", 0)):
        assert {row[name] for row in found.values()} == {np.float32(value)}


def test_a_new_day_counts_and_writes_only_itself(site):
    rows = [row for day in range(1, 7) for row in page(f"s{day}", f"{day} 10:00", "a")]
    derived(with_rates(site, rate()), rows)
    before = set(site.stored_files())
    days_of(site, 6)
    new = set(site.stored_files()) - before
    assert [key.split("/")[2] for key in new if "/counts/" in key] == ["day=2026-03-04"]
    assert [key.split("/")[2] for key in new if "/served/" in key] == ["day=2026-03-06"]


def test_a_model_gets_its_own_rate_where_the_config_has_another_of_that_name(site):
    rows = [row for day in range(1, 6) for row in page(f"s{day}", f"{day} 10:00", "a")]
    derived(with_rates(site, rate(days=1)), rows)
    model = Model(signals=Signals(rates=rates_of(site.config)).SerializeToString())
    assert derived(with_rates(site, rate()), rows)["s5", "a"][COUNT] == 3
    run = current_run(site.store, march(5))
    with open_partition(site.store, run.partitions[-1], run.recipe) as file:
        assert Lookups(site.store, run).as_served(file.values, model).numbers(COUNT)[0] == 1


def test_hosts_keep_the_tables_of_the_latest_run_and_prune_keeps_those(site, monkeypatch):
    monkeypatch.setattr(rates_stage, "require_passed", lambda *_: None)
    rows = [row for day in range(1, 10) for row in page(f"s{day}", f"{day} 10:00", "a")]
    derived(with_rates(site, rate()), rows)
    published = []
    for day in (2, 9, 8):
        extract(site.store, site.config, march(day))
        published.append(
            rates_stage.rates(site.store, current_run(site.store, march(day))).published
        )
    assert published == [True, True, False]
    assert [table.day for table in read_rates(site.store).tables] == [march(10), march(11)]
    prune(site.store, site.config, datetime.now(UTC) + timedelta(99))
    kept = map(layout.RATE_TABLE.parse, site.stored_files())
    assert {fields["day"][-2:] for fields in kept if fields} == {"09", "10", "11"}


@pytest.mark.parametrize(
    ("features", "words"),
    [
        ({"rates": [rate(by=["clicked"])]}, "which no candidate has"),
        ({"rates": [rate(group=["position"])]}, "which no candidate has"),
        ({"rates": [rate(), rate(days=7)]}, "listed twice"),
        ({"numeric": ["rates.lked"]}, "of that name"),
        ({"rates": [rate(by=["carted"])]}, "unknown when a search is ranked"),
        ({"numeric": ["affinity.carted"]}, "unknown when a search is ranked"),
        ({"derived": {"x": "price * affinity.room"}}, "needs that as a feature"),
        ({"derived": {"x": "price * rates.lked"}}, "needs that as a feature"),
        ({"derived": {"rates.x": "price * 2"}}, "Rename it"),
    ],
)
def test_a_rate_that_no_host_could_look_up_is_refused(site, features, words):
    with_rates(site, rate()).configure(features=features, metric={"grades": {"carted": 3}})
    with pytest.raises(UsageError, match=words):
        _ = site.config
