from datetime import date, timedelta

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rankloop_sandbox.calendar import NIGHTS, Calendar
from rankloop_sandbox.cities import CITIES
from rankloop_sandbox.listings import make_listings
from rankloop_sandbox.seasons import season
from rankloop_sandbox.supply import Supply

TODAY = date(2026, 4, 6)


def nights_in(text):
    spans = [[date.fromisoformat(day) for day in span.split("..")] for span in text.split()]
    return {n for span in spans for n in range(span[0].toordinal(), span[-1].toordinal() + 1)}


@given(st.integers(0, 99), st.lists(st.tuples(st.integers(1, NIGHTS - 6), st.integers(1, 6))))
def test_a_stay_is_booked_only_if_all_its_nights_are_free_and_they_are_then_gone(seed, stays):
    calendar, listing = Calendar(1, TODAY, np.random.default_rng(seed)), np.array([0])
    taken = nights_in(calendar.spelt(listing)[0])
    for ahead, nights in stays:
        check_in = TODAY.toordinal() + ahead
        stay = set(range(check_in, check_in + nights))
        free = calendar.are_free(listing[None], np.array([check_in]), np.array([nights])).item()
        assert calendar.book(0, check_in, nights) == free == stay.isdisjoint(taken)
        taken |= stay if free else set()
    calendar.next_day()
    kept = set(range(TODAY.toordinal() + 1, TODAY.toordinal() + NIGHTS))
    assert nights_in(calendar.spelt(listing)[0]) & kept == taken & kept


def test_listings_come_and_go_and_newcomers_have_no_reviews():
    random = np.random.default_rng(0)
    supply = Supply(make_listings(200, random), TODAY, random)
    before = set(supply.snapshot()["listing_id"].to_pylist())
    for _ in range(10):
        supply.next_day()
    after = {row["listing_id"]: row for row in supply.snapshot().to_pylist()}
    assert before - set(after)
    assert {(after[new]["reviews"], after[new]["rating"]) for new in set(after) - before} == {
        (0, None)
    }


def test_stays_earn_reviews_unless_they_were_cancelled():
    random = np.random.default_rng(0)
    supply = Supply(make_listings(40, random), TODAY, random)
    supply.listed[:], before = True, supply.listings.reviews.copy()
    tomorrow = (TODAY + timedelta(1)).toordinal()
    booked = [listing for listing in range(200) if supply.book(listing, tomorrow, 1)]
    for listing in booked[::2]:
        supply.cancel(listing, tomorrow, 1)
    supply.next_day()
    assert supply.book(booked[0], tomorrow, 1)
    supply.next_day()
    reviewed = set(np.flatnonzero(supply.listings.reviews > before)) - {booked[0]}
    assert reviewed < set(booked[1::2])
    assert len(reviewed) > 20


def test_each_city_is_busiest_in_its_own_summer():
    july, january = (season(CITIES, date(2026, month, 15)) for month in (7, 1))
    assert CITIES.name[january > july].tolist() == ["Cape Town"]
