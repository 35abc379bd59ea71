from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from rankloop_core.records.runs import current_run
from rankloop_sandbox.site import with_prices_in_cents
from rankloop_tasks.stages.check import check
from rankloop_tasks.stages.extract import extract
from tests.support.site import march


@pytest.fixture
def site(site):
    site.configure(window={"train_days": 3, "holdout_days": 1, "label_wait_days": 1})
    return site


def failures(site, day=5):
    extract(site.store, site.config, march(day))
    found = check(site.store, current_run(site.store, march(day))).failures
    return [(failure.check, failure.feature, failure.day and failure.day.day) for failure in found]


def replaced(name, values):
    return lambda table: table.drop_columns(name).append_column(name, values(table))


def blanked(name, every=1):
    def values(table):
        return pc.if_else([at % every == 0 for at in range(len(table))], None, table[name])

    return replaced(name, values)


def booked(value):
    return replaced("booked", lambda table: pa.repeat(value, len(table)))


FAULTS = {
    "column gone": (lambda table: table.drop_columns("rating"), "schema", "rating"),
    "role gone": (lambda table: table.drop_columns("position"), "schema", "position"),
    "number all missing": (blanked("price"), "missing", "price"),
    "category all missing": (blanked("room_type"), "missing", "room_type"),
    "half missing": (blanked("amenities", every=2), "missing", "amenities"),
    "cents": (with_prices_in_cents, "range", "price"),
    "bookings lost": (booked(False), "labels", "booked"),
    "all booked": (booked(True), "labels", "booked"),
    "day lost": (lambda table: table.slice(0, 0), "volume", "traffic"),
    "day cut short": (lambda table: table.slice(0, 48), "volume", "traffic"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_on_one_day_is_named_with_its_feature_and_day(site, fault):
    change, name, feature = FAULTS[fault]
    site.log_days(1, 5)
    site.log(3, change)
    assert failures(site) == [(name, feature, 3)]


def test_one_negative_price_among_all_rows_fails(site):
    site.log_days(1, 5)
    site.log(4, replaced("price", lambda table: pa.array([-1.0, *table["price"].to_pylist()[1:]])))
    assert failures(site) == [("range", "price", 4)]


def test_a_stated_range_replaces_the_usual_one(site):
    site.configure(checks={"ranges": {"price": [0, 1e6], "nights": [1, 3]}})
    site.log_days(1, 5)
    site.log(3, with_prices_in_cents)
    assert failures(site) == [("range", "nights", 1)]


def test_an_empty_window_fails_only_once_the_site_has_had_logs(site):
    site.log(1)
    assert failures(site, day=19) == failures(site, day=1) == []
    assert failures(site, day=20) == [("volume", "traffic", None)]


def test_a_feature_that_is_always_missing_or_misspelt_fails_however_thin_the_logs(site):
    site.configure(features={"numeric": ["rating", "prise"], "static": []})
    site.log(5, blanked("rating"), searches=2)
    assert failures(site) == [("schema", "prise", 5), ("missing", "rating", 5)]


def test_a_late_start_a_new_column_and_bookings_still_to_come_pass(site):
    site.log(3, lambda table: table.drop_columns("rating"))
    site.log(4)
    site.log(5, booked(False))
    assert failures(site) == []


def test_gaps_that_chance_explains_in_thin_logs_pass(site):
    site.log_days(1, 2, searches=3)
    site.log(4, lambda table: blanked("rating")(booked(False)(table)), searches=1)
    assert failures(site) == []


def test_a_feature_may_begin_in_the_middle_of_a_training_day_but_not_after_them_all(site):
    site.log_days(1, 5)
    site.log(1, blanked("amenities"))
    site.log(2, blanked("amenities", every=2))
    assert failures(site) == []
    site.log_days(2, 3, change=blanked("amenities"))
    assert failures(site) == [("missing", "amenities", 1)]


def test_a_feature_of_the_calendar_may_differ_from_day_to_day(site):
    def local_weekday(table):
        return pa.array([(time - timedelta(hours=5)).day for time in table["shown_at"].to_pylist()])

    site.log_days(2, 6, change=replaced("nights", local_weekday))
    assert failures(site, day=6) == []
