"""A new ranker changes what is shown. That passes, while a fault on the same day fails."""

from functools import cache

import numpy as np
import pytest

from benchmarks.safety.faults import names
from benchmarks.safety.faults_list import Fault
from benchmarks.safety.new_rankers import DAYS, Rollout, faults_of_a_shop

pytestmark = pytest.mark.slow

FAULTS = {f"{fault.kind}: {fault.size}": fault for fault in faults_of_a_shop()}
PROMOTION, ROLLBACK = 9, 15


@cache
def rollout(hosted):
    return Rollout("weak_engine", seed=1, hosted=hosted, searches=1_000)


def changed(change):
    return Fault("", "", (), lambda day, _: change(day))


@pytest.mark.parametrize("hosted", [True, False], ids=["rank", "score"])
@pytest.mark.parametrize("day", [PROMOTION, ROLLBACK, DAYS - 1])
def test_a_canary_promotions_and_a_rollback_pass(hosted, day):
    assert rollout(hosted).failures(day) == []


@pytest.mark.parametrize(
    ("hosted", "fault"),
    [
        (True, "Another unit: match, x1.6"),
        (True, "Another unit: match, x0.62"),
        (True, "Lost bookings: 100%"),
        (False, "Another unit: price, x0.62"),
        (False, "Another unit: match, x100"),
        (False, "Gone missing: match, 100%"),
        (False, "Zeroed: match, 20%"),
    ],
)
def test_a_fault_on_the_day_of_a_promotion_fails(hosted, fault):
    site = rollout(hosted)
    assert names(FAULTS[fault], site.failures(PROMOTION, FAULTS[fault]), site.days[PROMOTION].day)


@pytest.mark.parametrize(("day", "fails"), [(5, True), (PROMOTION, False)])
def test_twice_the_bookings_pass_only_if_another_ranker_ordered_the_pages(day, fails):
    def doubled(log):
        tops = (np.arange(len(log)) % 20 == 5) & (log.numbers["search"] % 12 == 0)
        return log.changed(booked=np.maximum(log.numbers["booked"], tops))

    found = rollout(False).failures(day, changed(doubled))
    assert [one.check for one in found] == ["labels"] * fails


def test_a_model_that_shows_matches_below_zero_makes_a_tail_and_no_second_hump():
    assert Rollout("cascade", seed=300, hosted=False).failures(13) == []


def test_what_orders_the_page_is_no_leak_though_guests_book_the_top_result():
    def trusting(log):
        search, place = log.numbers["search"], np.arange(len(log)) % 20
        return log.changed(booked=1.0 * (search % 2 == 0) * (place == 3 * (search % 40 == 0)))

    def leaking(log):
        scores, booked = log.numbers["engine_score"], trusting(log).numbers["booked"]
        highest = np.repeat(scores[::20], 20) + 0.01
        return log.changed(booked=booked, engine_score=np.where(booked, highest, scores))

    def leaks(change):
        found = rollout(True).failures(5, changed(change))
        return [one.feature for one in found if one.check == "leak"]

    assert (leaks(trusting), leaks(leaking)) == ([], ["engine_score"])
