"""Grades, the cut-off and revenue, from the logs to training and to the gate."""

import json
import math

import numpy as np
import pytest
from pydantic import ValidationError

import rankloop
from rankloop_core.config.metric import Metric
from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.records.runs import current_run
from rankloop_core.rows import Rows
from rankloop_tasks import scoring
from rankloop_tasks.stages.build import build
from rankloop_tasks.stages.gate import gate
from rankloop_tasks.stages.train import fit
from tests.support.events import booking, click, event, events_layout, search, write_events
from tests.support.logs import extracted, impressions, plain_layout, row, write
from tests.support.site import march
from tests.tasks.test_gate import with_candidate

FUNNEL = {"add_to_cart": 3, "wish": 2}


def steps(site, day):
    extracted(site, day)
    return [found["_rl_grade"] for found in impressions(site, day)]


def test_a_click_that_names_an_action_takes_that_actions_step(site, caplog):
    events_layout(site).configure(metric={"grades": FUNNEL | {"shared": 1}})
    named = [
        ("b", "wish"),
        ("c", "wish"),
        ("c", "Add_To_Cart"),
        ("d", "add_to_cart"),
        ("e", "zoom"),
    ]
    actions = [
        event(f"e{at}", 2, 11, "", click={"search": "s", "listing": listing, "action": action})
        for at, (listing, action) in enumerate(named)
    ]
    others = [search("s", 2, listings="abcdef"), click("c", 2, "s", "a"), booking("b", 2, "d")]
    write_events(site, others + actions)
    assert steps(site, 9) == [1, 3, 4, 5, 1, 0]
    assert site.config.metric.ladder == (0, 1, 1, 2, 3, 5)
    assert ['"shared"' in line for line in caplog.messages if "metric.grades" in line] == [True]


def test_metaranks_interactions_are_graded_by_their_type(site):
    events_layout(site).configure(
        logs={"format": "metarank", "actions": {"add_to_cart": "click"}}, metric={"grades": FUNNEL}
    )
    head = {"timestamp": "2026-03-02T10:00:00Z", "user": "g"}
    lines = [head | {"event": "ranking", "id": "s", "items": [{"id": "a"}, {"id": "b"}]}] + [
        head | {"event": "interaction", "id": item, "ranking": "s", "item": item, "type": kind}
        for item, kind in (("a", "click"), ("b", "add_to_cart"))
    ]
    write_events(site, map(json.dumps, lines))
    assert steps(site, 9) == [1, 3]


def test_a_tables_column_is_an_event_and_so_no_feature(site):
    plain_layout(site).configure(metric={"grades": {"add_to_cart": 3}})
    write(
        site,
        [row(listing=name, position=at, **{"Add to cart": at}) for at, name in enumerate("ab")],
    )
    assert steps(site, 5) == [0, 2]
    site.configure(metric={"revenue": "prize"})
    with pytest.raises(RefusedError, match='"prize", which the logs lack'):
        extracted(site)
    site.configure(features={"numeric": ["add_to_cart"]})
    with pytest.raises(UsageError, match="unknown when a search is ranked"):
        extracted(site)


@pytest.mark.parametrize(
    "grades", [{"cart": 6}, {"click": 0}, {"booking": 0.5}, {"a]": 2}, dict.fromkeys("abcd", 2)]
)
def test_grades_must_make_a_ladder(grades):
    with pytest.raises(ValidationError):
        Metric(grades=grades)


def cheap_and_dear(site, day, searches, spread=1):
    """Of a cheap, a middling and a dear result, the first is booked twice as often as the last."""
    plain_layout(site).configure(features={"categorical": [], "static": []}, gate={"eta": 0})
    rows = [
        row(
            at,
            f"l{price}",
            f"2026-03-0{day} 10:00:00",
            position=place + 1,
            price=price + at % spread,
        )
        | {"booked": int(price == (50, 50, 300)[at % 3]), "cart": int(price == 100)}
        for at in range(searches)
        for place, price in enumerate((50, 100, 300))
    ]
    write(site, rows)


@pytest.mark.slow
def test_a_notebooks_dataset_has_the_configured_grades(site):
    cheap_and_dear(site, day=2, searches=3)
    site.configure(metric={"grades": {"cart": 3, "booking": 8}})
    extracted(site)
    searches = rankloop.open(site.config_file).dataset(march(5)).as_numpy_iterator()
    assert {grade for _, grades in searches for grade in grades} == {0, 3, 8}


@pytest.mark.slow
def test_the_gate_measures_the_configured_metric(site):
    cheap_and_dear(site, day=5, searches=90)

    def dearest_first(**metric):
        site.configure(metric=None)
        site.configure(metric=metric)
        return gate(site.store, with_candidate(site, 5, {"price": 1})).evidence.weighted.change

    assert dearest_first() == pytest.approx((2 * 0.5 + 1) / (2 + 0.5) - 1)
    assert dearest_first(cutoff=1) == pytest.approx(1 / 2 - 1)
    assert dearest_first(cutoff=1, revenue="price") == pytest.approx(300 / (2 * 50) - 1)
    carts = 3 * 3 / math.log2(3)
    assert dearest_first(grades={"cart": 2, "booking": 3}) == pytest.approx(
        (7 * 2 + carts) / (7 * 2.5 + carts) - 1
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gbdt", "dnn"])
def test_training_by_revenue_puts_the_rarer_but_dearer_sale_first(site, kind):
    cheap_and_dear(site, day=2, searches=600, spread=20)
    site.configure(model=None)
    site.configure(model={"kind": kind, "learning_rate": 0.02})

    def first(**metric):
        site.configure(metric=metric)
        extracted(site)
        build(site.store, run := current_run(site.store, march(5)))
        file = fit(site.store, run, run.recipe.model).SerializeToString()
        with scoring.java_scorer(file) as score:
            return score(
                Rows(np.array([3], np.int32), {"price": np.float32([60, 110, 310])})
            ).argmax()

    assert kind == "dnn" or first() == 0
    assert first(revenue="price") == 2
