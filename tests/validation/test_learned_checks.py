"""What the checks learn, on days that are profiled in memory."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.safety.faults import SchemaAndRange, names
from benchmarks.safety.faults_list import faults
from benchmarks.safety.faults_site import RECIPE, Site, first_bookings
from rankloop_core.config.recipe import WindowSettings
from rankloop_core.records.decisions import Acceptance
from rankloop_core.rows import Categories
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.suite.validation import validate

SITE = Site(seed=7, searches=700)
DAYS = 16
LATER = range(10, DAYS)
UNWAITED = RECIPE.model_copy(update={"window": WindowSettings(label_wait_days=0)})
FAULTS = {(fault.kind, fault.size): fault for fault in faults()}

clean = cache(SITE.day)
clean_profiles = cache(lambda age: clean(age).profiles())


def validated(change, ages=range(DAYS), days=DAYS, **more):
    profiles = [
        profile
        for age in range(days)
        for profile in (change(clean(age)).profiles() if age in ages else clean_profiles(age))
    ]
    return validate(ProfileSeries(UNWAITED, clean(days - 1).day, profiles, **more))


def found(*arguments, **more):
    def age(day):
        return (day - SITE.first_day).days

    failures = validated(*arguments, **more).failures
    return [(one.feature, one.segment, age(one.day), age(one.last_day)) for one in failures]


def fault(kind, size):
    return lambda day: FAULTS[kind, size].spoil(day, np.random.default_rng(day.day.day))


def accepted(feature, age, market=None):
    fields = {"market": market, "reason": "real", "by": "test", "at": datetime.now(UTC)}
    return [Acceptance(feature=feature, since=clean(age).day, **fields)]


def some_searches(share):
    return lambda day: day.where(day.numbers["search"] * 0.618 % 1 < share(day.day))


@pytest.mark.parametrize(
    "case",
    [
        ("Another currency", "x1.3 in Lisbon"),
        ("Monthly prices", "2% of rows"),
        ("Total prices", "2% of rows"),
        ("Stuck", "nights, 100% of rows"),
        ("Zeroed", "amenities, 30% of rows"),
        ("Sentinel -1", "reviews, 2% of rows"),
        ("Swapped features", "amenities and reviews"),
        ("Swapped coordinates", "20% of rows"),
        ("Renamed category", "shared room"),
        ("Label given away", "100% of bookings"),
        ("Missing day", "until noon"),
        ("Missing day", "all"),
        ("Missing market", "Cape Town"),
        ("Doubled bookings", "in the same search"),
    ],
    ids=", ".join,
)
@pytest.mark.slow
def test_a_fault_is_named_on_its_day_with_a_size_a_next_step_and_a_plot(case):
    failures = validated(fault(*case), [DAYS - 1]).failures
    assert names(FAULTS[case], failures, clean(DAYS - 1).day)
    for failure in failures:
        assert failure.feature in FAULTS[case].features
        assert failure.size is not None
        assert f"rankloop accept --feature {failure.feature}" in failure.message
        assert failure.plot.bad == (False,) * (DAYS - 1) + (True,)


@pytest.mark.parametrize("case", [("Missing day", "all"), ("Lost bookings", "100%")], ids=", ".join)
def test_an_expectation_fails_on_the_rows_of_the_faulty_day_and_shows_what_was_expected(case):
    failed = [one for one in validated(fault(*case), [DAYS - 1]).results if not one.success]
    rows = failed[0].table.loc[failed[0].unexpected]
    assert set(rows["day"]) == {clean(DAYS - 1).day}
    assert (rows["observed"] == 0).all()
    assert (rows["expected"] > 0).all()


@pytest.mark.parametrize("ages", [range(1), range(8, 9), range(5, DAYS), range(5, 12)])
def test_bad_days_are_blamed_wherever_they_lie_and_never_become_the_usual(ages):
    assert found(fault("Another currency", "x2 in Montréal"), ages) == [
        ("price", "Montréal", ages[0], ages[-1])
    ]


def test_thin_days_add_up_to_a_failure_that_names_the_first():
    def thin(day):
        day = day.where(day.numbers["search"] % 80 == 0)
        return fault("Gone missing", "rating, 100% of rows")(day) if day.day >= start else day

    start = clean(11).day
    assert found(thin, days=12) == []
    assert found(thin) == [("rating", None, 11, DAYS - 1)]


def test_after_an_acceptance_the_new_level_is_the_usual_one():
    cents = fault("Cents for dollars", "100% of rows")
    assert found(cents, range(8, DAYS), acceptances=accepted("price", 8)) == []
    assert found(cents, range(8, 15), acceptances=accepted("price", 8)) == [("price", None, 15, 15)]
    assert found(cents, range(8, DAYS), acceptances=accepted("rating", 8))


def dearer(factor, *cities, every=1):
    def change(day):
        there = np.any([day.is_in("city", city) for city in cities], axis=0)
        there &= np.arange(len(day)) % every == 0
        return day.changed(price=day.numbers["price"] * np.where(there, factor, 1))

    return change


def test_an_acceptance_for_one_market_or_a_misspelt_one_exempts_no_other():
    change = dearer(100, "Kyoto", every=5)
    assert found(change, days=3, acceptances=accepted("price", 0, "Kyoto")) == []
    for market in ("Oaxaca", "kyoto"):
        failures = found(change, days=3, acceptances=accepted("price", 0, market))
        assert failures == [("price", "Kyoto", 0, 2)]


def test_accepted_differences_of_scores_are_faults_again_once_they_have_been_fixed():
    scores = {clean(age).day: (1000, wrong, 1.0) for age, wrong in enumerate([5, 5, 0, 5])}
    failures = found(None, [], days=4, scores=scores, acceptances=accepted("scores", 0))
    assert failures == [("scores", None, 3, 3)]


def test_a_market_that_closes_does_not_hide_the_loss_of_other_searches():
    def change(day):
        return some_searches(lambda _: 0.4)(day.where(~day.is_in("city", "Montréal")))

    whole = ("traffic", None, 10, DAYS - 1)
    assert set(found(change, LATER)) == {whole, ("traffic", "Montréal", 10, DAYS - 1)}
    assert found(change, LATER, acceptances=accepted("traffic", 10, "Montréal")) == [whole]


def test_a_fall_in_traffic_can_be_accepted():
    quiet = some_searches(lambda _: 0.3)
    assert found(quiet, range(12, DAYS)) == [("traffic", None, 12, DAYS - 1)]
    assert found(quiet, range(12, DAYS), acceptances=accepted("traffic", 12)) == []


def test_bookings_lost_on_a_waiting_day_show_against_other_days_at_that_age():
    def failures(last_share):
        profiles = [clean_profiles(age)[0] for age in range(DAYS)]
        first = {day: (0.5 * b, s) for day, (b, s) in first_bookings(profiles).items()}
        last = profiles[-1]
        first[last.day] = last_share * last.bookings[0, 0], last.searches[0]
        return validate(ProfileSeries(RECIPE, last.day, profiles, first_bookings=first)).failures

    assert failures(0.5) == []
    assert [(one.feature, one.day) for one in failures(0)] == [("booked", clean(DAYS - 1).day)]


def cheap_listings_only(day):
    codes = day.texts["listing_id"].codes
    baseline = np.bincount(codes, day.numbers["price"]) / np.maximum(np.bincount(codes), 1)
    return day.where((baseline[codes] < 100) | (day.numbers["booked"] > 0))


def a_palace_on_top(day):
    top, ids = (day.numbers["position"] == 1) & day.is_in("city", "Kyoto"), day.texts["listing_id"]
    values = {"price": 9000.5, "distance_km": 95.25, "capacity": 40, "reviews": 0}
    day = day.changed(
        **{name: np.where(top, new, day.numbers[name]) for name, new in values.items()}
    )
    codes = np.where(top, len(ids.names), ids.codes)
    return replace(day, texts=day.texts | {"listing_id": Categories([*ids.names, "palace"], codes)})


def with_default_distance(day):
    default = 3 + 0.01 * (day.day.day // 4)
    return day.changed(
        distance_km=np.where(day.numbers["guests"] == 2, default, day.numbers["distance_km"])
    )


def with_a_centre_that_moves(day):
    """Lisbon lies at about Kyoto's latitude, and its share of the searches swings."""
    quiet = day.is_in("city", "Lisbon" if day.day.day % 4 else "Cape Town")
    day = day.where(~quiet | (day.numbers["search"] % 2 == 0))
    centred = day.is_in("city", "Kyoto") & (day.numbers["search"] % 2 == 0)
    centre = 35.012 + 1e-5 * day.day.day
    return day.changed(latitude=np.where(centred, centre, day.numbers["latitude"]))


def with_growing_counters(day):
    growth = 1.03 ** (day.day - SITE.first_day).days
    return day.changed(**{name: day.numbers[name] * growth for name in ("distance_km", "guest_km")})


def with_a_flag(day):
    """From one day to the next its exporter writes 1 and 0 for true and false."""
    names = ["false", "true"] if day.day < clean(10).day else ["0", "1"]
    flags = Categories(names, (day.numbers["capacity"] > 2).astype(np.int32))
    return replace(day, texts=day.texts | {"room_type": flags})


def with_nights(values):
    return lambda day: day.changed(nights=values(day.day, day.numbers["hour"] < 5).astype(float))


HONEST = {
    "quiet weekends": (some_searches(lambda day: 0.25 if day.weekday() > 4 else 1), range(DAYS)),
    "busy weekends": (some_searches(lambda day: 1 if day.weekday() > 4 else 0.3), range(DAYS)),
    "a launch": (some_searches(lambda day: 0.01 * 1.6 ** (day - SITE.first_day).days), range(DAYS)),
    "a rush": (some_searches(lambda _: 0.25), [*range(9), *range(12, DAYS)]),
    "a new market": (lambda day: day.where(~day.is_in("city", "Lisbon")), range(10)),
    "a new category": (lambda day: day.where(~day.is_in("room_type", "shared room")), range(10)),
    "a ranker that likes it cheap": (cheap_listings_only, LATER),
    "one odd listing on every page": (a_palace_on_top, LATER),
    "round prices": (
        lambda day: day.changed(price=day.numbers["price"].round(-1) + 9),
        range(DAYS),
    ),
    "dear weekends": (
        lambda day: day.changed(
            price=day.numbers["price"] * (1 + 0.3 * (day.day.weekday() in (4, 5)))
        ),
        range(DAYS),
    ),
    "counters that grow": (with_growing_counters, range(DAYS)),
    "a flag spelt otherwise": (with_a_flag, range(DAYS)),
    "a default that moves": (with_default_distance, range(DAYS)),
    "a city's centre that moves": (with_a_centre_that_moves, range(DAYS)),
    "the time": (lambda d: d.changed(nights=d.day.day * 24 + d.numbers["hour"]), range(DAYS)),
    "the local weekday": (with_nights(lambda day, early: (day.weekday() - early) % 7), range(DAYS)),
    "the local weekend": (with_nights(lambda d, early: (d.weekday() - early) % 7 > 4), range(DAYS)),
}


@pytest.mark.parametrize("case", HONEST)
@pytest.mark.slow
def test_an_honest_change_passes(case):
    assert found(*HONEST[case]) == []


def test_a_hump_that_was_always_there_fails_only_if_one_market_has_two_units():
    in_cents = dearer(100, "Oaxaca", every=3)
    assert found(in_cents, days=3) == [("price", "Oaxaca", 0, 2)]
    assert found(fault("Monthly prices", "2% of rows"), days=3) == [("price", None, 0, 2)]
    assert found(in_cents, days=3, acceptances=accepted("price", 0)) == []
    assert found(dearer(7, "Oaxaca", every=3), days=3) == []


@pytest.mark.parametrize("cities", [["Oaxaca"], ["Kyoto", "Lisbon", "Montréal"]], ids=len)
def test_markets_may_price_in_yen_beside_euros_while_their_mix_moves(cities):
    def change(day):
        quiet = day.is_in("city", cities[0]) & (day.numbers["search"] % 3 > 0)
        return dearer(160, *cities)(day.where(~quiet | (day.day < clean(4).day)))

    assert found(change, days=6) == []


@pytest.mark.parametrize("factor", [1.6, 1 / 1.6, 3.28])
def test_a_long_tailed_feature_that_changes_its_unit_fails_at_400_searches(factor):
    changed = ["distance_km", "guest_km", "lead_days"]  # a listing's, a row's and a search's
    days = [
        clean(age).where(np.isin(searches := clean(age).numbers["search"], some(searches, 400)))
        for age in range(6)
    ]
    days[-1] = days[-1].changed(**{name: days[-1].numbers[name] * factor for name in changed})
    profiles = [day.profiles()[0] for day in days]
    failures = validate(ProfileSeries(UNWAITED, days[-1].day, profiles)).failures
    assert [(one.feature, one.day, one.size) for one in failures] == [
        (name, days[-1].day, pytest.approx(factor, rel=0.2)) for name in changed
    ]


def some(values, count):
    return np.random.default_rng(0).choice(np.unique(values), count, replace=False)


def test_a_spike_that_was_always_there_is_noted_with_its_market():
    def change(day):
        known = ~day.is_in("city", "Cape Town")
        return day.changed(distance_km=day.numbers["distance_km"] * known)

    result = validated(change, days=2)
    assert result.failures == []
    assert "distance_km has a spike at 0" in result.notes[0]
    assert "from market Cape Town" in result.notes[0]


def test_a_days_shards_count_as_the_day():
    day = fault("Another currency", "x7 in Oaxaca")(clean(3))
    small = ~day.is_in("city", "Oaxaca") & (day.numbers["search"] % 20 == 0)
    shards = [*day.where(small).profiles(), *day.where(~small).profiles()]
    earlier = [clean_profiles(age)[0] for age in range(3)]
    (failure,) = validate(ProfileSeries(UNWAITED, day.day, earlier + shards)).failures
    assert (failure.segment, failure.size) == ("Oaxaca", pytest.approx(7, rel=0.2))
    assert f"({day.is_in('city', 'Oaxaca').sum():,} rows)" in failure.message


@settings(max_examples=12)
@given(st.lists(st.floats(width=32), min_size=1, max_size=4), st.integers(1, 2000))
@pytest.mark.slow
def test_no_values_and_no_size_keep_a_check_from_running(values, rows):
    def change(day):
        day = day.where(np.arange(len(day)) < rows)
        odd = np.resize(values, len(day))
        return day.changed(price=odd, rating=odd)

    found = validated(change, [1], days=2)
    assert {"bookings", "features", "schema", "traffic"} <= {one.group for one in found.results}
    assert bool(found.failures) == any(not one.success for one in found.results)


def test_a_feature_that_has_always_given_the_label_away_fails():
    def change(day):
        booked, rooms = day.numbers["booked"] > 0, day.texts["room_type"]
        sold = Categories([*rooms.names, "sold"], np.where(booked, len(rooms.names), rooms.codes))
        day = day.changed(reviews=np.where(booked, day.numbers["price"], np.nan))
        return replace(day, texts=day.texts | {"room_type": sold})

    failures = validated(change, days=2).failures
    assert [(one.check, one.feature) for one in failures] == [
        ("leak", "reviews"),
        ("leak", "room_type"),
    ]


def test_the_benchmarks_peer_sees_a_broken_range_but_not_another_currency():
    peer = SchemaAndRange([clean(age) for age in range(3)])
    assert not peer.fails(fault("Another currency", "x1.3 in Lisbon")(clean(3)))
    assert peer.fails(fault("Sentinel -1", "reviews, 2% of rows")(clean(3)))
