"""A team's own suites and checks in the check stage. The manual's examples run as they are."""

import html
import json
import re
from contextlib import chdir
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from rankloop_core.config.section import locations_in
from rankloop_core.errors import UsageError
from rankloop_sandbox.site import with_prices_in_cents
from rankloop_tasks.frozen_run import frozen_run
from rankloop_tasks.stages.check import check
from rankloop_tasks.stages.extract import extract
from rankloop_validation.checks import rules
from rankloop_validation.checks.rows import window
from tests.support.decisions import exclude
from tests.support.site import march

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def example(page, word):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return next(block for block in blocks if word in block)


def checked(site, day=3):
    extract(site.store, site.config, march(day))
    return check(site.store, frozen_run(site.store, site.config, march(day)))


def with_values(name, *values):
    def change(table):
        column = pa.array([*values, *table[name].to_pylist()[len(values) :]])
        return table.drop_columns(name).append_column(name, column)

    return change


def write_suite(site, *expectations):
    saved = [
        {"type": f"expect_{name}", "kwargs": kwargs, **more} for name, kwargs, more in expectations
    ]
    (site.folder / "ours.json").write_text(json.dumps({"name": "ours", "expectations": saved}))
    site.configure(checks={"suites": ["ours.json"]})


def test_a_suite_names_the_column_the_day_and_values_and_sees_each_day_once(site, monkeypatch):
    with chdir(site.folder):
        exec(example("docs/checks.md", "ExpectationSuite"), {})
    site.configure(checks={"suites": ["ours.json"]})
    assert str(site.folder / "ours.json") in locations_in(site.config)
    validated, real = [], window.validate_days
    monkeypatch.setattr(window, "validate_days", lambda *a: validated.extend(a[1]) or real(*a))
    site.log_days(1, 4, searches=40)
    site.log(2, with_values("nights", 0, 365, 0), searches=40)

    (failure,) = checked(site).failures
    assert (failure.check, failure.feature, failure.day) == ("suite", "nights", march(2))
    assert (failure.size, set(failure.samples)) == (3, {"0", "365"})
    assert "of ours.json on 2026-03-02: 3 of 960 values are unexpected, such as" in failure.message
    assert not checked(site, 4).passed
    assert len(validated) == 4

    first = frozen_run(site.store, site.config, march(4))
    write_suite(site, ("column_values_to_be_between", {"column": "nights", "min_value": 0}, {}))
    assert not check(site.store, frozen_run(site.store, site.config, march(4))).passed
    assert checked(site, 4).passed
    assert frozen_run(site.store, site.config, march(4)).id != first.id


def test_a_day_without_rows_fails_a_suite_until_it_is_excluded(site):
    write_suite(site, ("column_values_to_not_be_null", {"column": "price"}, {}))
    site.configure(window={"train_days": 5})
    site.log(1, searches=3)
    site.log(3, searches=3)
    (failure,) = checked(site).failures
    assert (failure.day, failure.last_day) == (march(2), march(2))
    assert "the day has no rows" in failure.cause
    exclude(site, march(2))
    run = frozen_run(site.store, site.config, march(3))
    assert run.suites
    assert check(site.store, run).passed


def test_a_warning_is_a_note_a_waiting_days_bookings_are_not_judged_and_values_stay_text(site):
    write_suite(
        site,
        (
            "column_values_to_not_match_regex",
            {"column": "city", "regex": "<"},
            {"severity": "warning"},
        ),
        ("column_sum_to_be_between", {"column": "booked", "min_value": 1}, {}),
    )
    site.configure(window={"label_wait_days": 1})
    site.log_days(1, 2, change=with_values("city", "<script>$x"), searches=100)
    site.log(3, lambda table: table.filter(pc.invert(table["booked"])), searches=100)
    result = checked(site)
    assert result.passed
    assert any('such as "<script>$x"' in note for note in result.notes)
    docs = site.store.read(result.data_docs).data.decode()
    assert "<script" not in docs
    assert '1 of 2,400 values are unexpected, such as "<script>$x"' in html.unescape(docs)


def test_a_check_from_a_package_outside_the_checkout_stops_the_run(site, install):
    install(checks=example("docs/checks.md", "steady_prices"))
    site.configure(checks={"rules": ["our_ranking.checks:steady_prices"], "volatile": ["price"]})
    site.log_days(1, 3, searches=100)
    assert checked(site).passed
    site.log(3, with_prices_in_cents, searches=100)
    (failure,) = (one for one in checked(site).failures if one.check == "rule")
    assert (failure.day, float(*failure.samples)) == (march(3), pytest.approx(99, rel=0.2))
    assert "The check our_ranking.checks:steady_prices fails on 2026-03-03" in failure.message


def test_a_built_in_check_is_one_file(site, install, monkeypatch):
    folder = install(page_sizes=example("CONTRIBUTING.md", "series.table"))
    monkeypatch.setattr(rules, "__path__", [*rules.__path__, str(folder)])
    site.log(3, lambda table: table.filter(pc.equal(table["position"], 1)), searches=100)
    (failure,) = checked(site).failures
    assert (failure.check, failure.feature, failure.samples) == ("rule", "results", ("1",))


def test_a_teams_own_class_of_expectation_runs_in_a_suite(site, install):
    source = """
        import great_expectations.expectations as gxe

        class ExpectPartiesOfOne(gxe.ExpectColumnValuesToBeBetween):
            column: str = "guests"
            max_value: int = 1

        def check(series):
            yield "Ours ran."
    """
    install(checks=source)
    write_suite(site, ("parties_of_one", {}, {}))
    site.configure(checks={"rules": ["our_ranking.checks:check"]})
    site.log(3, searches=20)
    result = checked(site)
    assert ([one.feature for one in result.failures], "Ours ran." in result.notes) == (
        ["guests"],
        True,
    )


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("yield series.table('prise'), None", "KeyError.*none of the features"),
        ("yield True", "it yields bool"),
        (
            "yield series.table(), gxe.ExpectColumnValuesToBeUnique(column='x')",
            "cannot be evaluated",
        ),
        ("yield series.table()[:0], gxe.ExpectColumnValuesToBeUnique(column='day')", None),
    ],
)
def test_a_check_that_goes_wrong_or_has_nothing_to_look_at_never_passes(site, install, body, cause):
    install(checks=f"import great_expectations.expectations as gxe\ndef check(series):\n {body}")
    site.configure(checks={"rules": ["our_ranking.checks:check"]})
    site.log(3, searches=5)
    if cause is None:
        assert "It had no values to look at." in checked(site).failures[0].cause
        return
    with pytest.raises(UsageError, match=f"our_ranking.checks:check.*{cause}"):
        checked(site)
