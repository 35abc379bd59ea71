"""A team's suite on one day's rows. The expected values come from Great Expectations on pandas."""

import json
from functools import cache

import great_expectations as gx
import great_expectations.expectations as gxe
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from great_expectations.expectations.row_conditions import Column
from hypothesis import given, settings
from hypothesis import strategies as st

from rankloop_core.config.section import Location
from rankloop_core.errors import UsageError
from rankloop_core.records.runs import Suite
from rankloop_core.values.columns import Values
from rankloop_validation.checks.rows import days
from rankloop_validation.checks.rows.files import read_suites
from rankloop_validation.checks.rows.frames import DayRows
from rankloop_validation.checks.rows.saved import parse
from rankloop_validation.checks.suite.results import batch_opener

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The condition_parser")]

opener = cache(batch_opener)

LOG = {
    "price_usd": ["10.5", "20", "30", None],
    "zip": ["02134", "10001", "94105", "02134"],
    "stars": ["1", "2", "3", "5"],
    "free": ["true", "false", "true", "true"],
    "check_in": ["2026-03-09", "2026-03-10", "2026-04-01", "2026-12-31"],
    "check_out": ["2026-03-10", "2026-03-12", "2026-04-02", "2026-12-30"],
    "id": ["9007199254740992", "9007199254740993", "1", "01"],
    "blank": [None, "", "NULL", None],
}


def seen(*expectations, columns=LOG, chunk=3, **suite):
    """As a partition holds columns that the config gives no meaning: as text."""
    open_batch, table = (
        opener(),
        pa.table({n: pa.array(v, pa.string()) for n, v in columns.items()}),
    )
    saved = gx.ExpectationSuite("ours", expectations, **suite).to_json_dict()
    chunks = [Values.of(table.slice(at, chunk)) for at in range(0, len(table), chunk)]
    parsed = parse(Suite(name="ours.json", content=json.dumps(saved)))
    return days.validate_days(parsed, [DayRows(chunks, sorted(columns), None)], open_batch)[0]


@pytest.mark.parametrize(
    ("expectation", "samples"),
    [
        (gxe.ExpectColumnValuesToBeBetween(column="Price USD", max_value=25), ("30",)),
        (
            gxe.ExpectColumnValuesToNotBeNull(column="price_usd", result_format="BOOLEAN_ONLY"),
            ("missing",),
        ),
        (gxe.ExpectColumnValuesToMatchRegex(column="zip", regex=r"^\d{5}$"), ()),
        (gxe.ExpectColumnValuesToBeInSet(column="zip", value_set=["02134", "10001"]), ('"94105"',)),
        (gxe.ExpectColumnValuesToBeInSet(column="stars", value_set=[1, 2, 3]), ("5",)),
        (gxe.ExpectColumnValuesToBeInSet(column="free", value_set=[True, False]), ()),
        (gxe.ExpectColumnValuesToBeOfType(column="stars", type_="int64"), ()),
        (gxe.ExpectColumnValuesToBeOfType(column="price_usd", type_="float64"), ()),
        (gxe.ExpectColumnValuesToBeOfType(column="free", type_="bool"), ()),
        (gxe.ExpectColumnValuesToBeOfType(column="zip", type_="str"), ()),
        (gxe.ExpectColumnValuesToBeUnique(column="id"), ()),
        (gxe.ExpectColumnValuesToBeUnique(column="zip"), ('"02134"',)),
        (gxe.ExpectColumnValuesToBeNull(column="blank"), ()),
        (gxe.ExpectColumnMeanToBeBetween(column="stars", min_value=2.75, max_value=2.75), ()),
        (gxe.ExpectTableRowCountToEqual(value=4), ()),
        (gxe.ExpectColumnToExist(column="Price USD"), ()),
        (gxe.ExpectTableColumnsToMatchOrderedList(column_list=list(LOG)), ()),
        (
            gxe.ExpectColumnValuesToBeBetween(column="check_in", max_value="2026-06-01"),
            ("2026-12-31",),
        ),
        (
            gxe.ExpectColumnValuesToBeBetween(column="check_in", min_value="2026-03-01T00:00:00Z"),
            (),
        ),
        (gxe.ExpectColumnDistinctValuesToBeInSet(column="stars", value_set=[1, 2, 3]), ("5",)),
        (
            gxe.ExpectColumnDistinctValuesToBeInSet(
                column="stars", value_set=[1], row_condition=Column("stars") < 2
            ),
            (),
        ),
        (
            gxe.ExpectColumnPairValuesAToBeGreaterThanB(
                column_A="check_out", column_B="check_in", mostly=0.75
            ),
            ("(2026-12-30 00:00:00, 2026-12-31 00:00:00)",),
        ),
        (
            gxe.ExpectColumnValuesToNotBeNull(
                column="price_usd", row_condition=Column("stars") < 4
            ),
            (),
        ),
        (
            gxe.ExpectColumnValuesToBeBetween(
                column="stars",
                max_value=2,
                row_condition="`Price USD` > 15",
                condition_parser="pandas",
            ),
            ("3",),
        ),
    ],
    ids=lambda value: getattr(value, "expectation_type", "")[7:],
)
def test_a_column_has_the_type_that_its_expectation_takes_for_granted(expectation, samples):
    (found,) = seen(expectation.copy())
    assert (found.obstacle, found.samples) == (None, samples)
    assert found.success == (not samples or getattr(expectation, "mostly", 1) < 1)


@settings(max_examples=6)
@given(
    st.lists(st.none() | st.integers(0, 9), min_size=1, max_size=9).filter(any), st.integers(1, 5)
)
def test_the_verdict_is_that_on_the_whole_day_wherever_it_is_cut(values, chunk):
    def suite():
        return [
            gxe.ExpectColumnValuesToBeBetween(column="x", max_value=5, mostly=0.5),
            gxe.ExpectColumnValuesToNotBeNull(column="x", mostly=0.7),
            gxe.ExpectColumnValuesToBeUnique(column="x"),
            gxe.ExpectColumnValuesToBeIncreasing(column="x"),
            gxe.ExpectColumnMedianToBeBetween(column="x", max_value=4),
        ]

    whole = opener()(pd.DataFrame({"x": np.array(values, float)}))
    wanted = [whole.validate(one) for one in suite()]
    texts = [None if value is None else str(value) for value in values]
    found = seen(*suite(), columns={"x": texts}, chunk=chunk)
    assert [(one.success, one.unexpected) for one in found] == [
        (one.success, one.result.get("unexpected_count")) for one in wanted
    ]


@settings(max_examples=5)
@given(
    st.lists(st.lists(st.sampled_from([None, "1", "2.5", "7"]), max_size=3), min_size=2, max_size=3)
)
def test_small_days_that_are_validated_together_get_the_verdicts_that_they_would_alone(values):
    suite = [
        gxe.ExpectColumnValuesToBeBetween(column="x", max_value=5),
        gxe.ExpectColumnValuesToNotBeNull(column="x"),
        gxe.ExpectColumnValuesToBeOfType(column="x", type_="int64"),
    ]
    open_batch, content = opener(), json.dumps(gx.ExpectationSuite("ours", suite).to_json_dict())
    parsed = parse(Suite(name="ours.json", content=content))
    tables = (pa.table({"x": pa.array(own, pa.string())}) for own in values)
    rows = [DayRows([Values.of(table)], ["x"], None) for table in tables]
    alone = [days.validate_days(parsed, [one], open_batch)[0] for one in rows]
    assert days.validate_days(parsed, rows, open_batch) == alone


@pytest.mark.parametrize("allowed", [False, True])
def test_nothing_to_look_at_passes_only_where_the_suite_allows_it(allowed):
    def in_range(column, **more):
        return gxe.ExpectColumnValuesToBeBetween(column=column, min_value=0, **more)

    meta, never = {"allow_empty": True} if allowed else None, Column("stars") > 9
    found = seen(
        in_range("blank"),
        in_range("gone"),
        in_range("stars", row_condition=never),
        gxe.ExpectColumnDistinctValuesToBeInSet(column="zip", value_set=["a"], row_condition=never),
        meta=meta,
    )
    found += seen(in_range("x"), columns={"x": []}, meta=meta)
    assert [(one.success, one.obstacle) for one in found] == [
        (allowed, "blank is missing in all 4 rows"),
        (allowed, "gone is not a column of the logs"),
        (allowed, "there is no value to look at"),
        (allowed, "there is no value to look at"),
        (allowed, "the day has no rows"),
    ]


def test_what_cannot_be_evaluated_or_held_in_memory_fails(monkeypatch):
    monkeypatch.setattr(days, "MAX_DAY_ROWS", 3)
    words, mean, by_rows = seen(
        gxe.ExpectColumnValuesToBeBetween(column="word", min_value=0),
        gxe.ExpectColumnMeanToBeBetween(column="stars", min_value=0),
        gxe.ExpectColumnValuesToBeBetween(column="stars", max_value={"$PARAMETER": "most"}),
        columns=LOG | {"word": list("abcd")},
        meta={"allow_empty": True},
        suite_parameters={"most": 5},
    )
    assert (words.success, mean.success, by_rows.success) == (False, False, True)
    assert words.obstacle.startswith("it cannot be evaluated")
    assert mean.obstacle.endswith("the limit is 3 rows")


def saved(type_, **kwargs):
    return json.dumps({"name": "ours", "expectations": [{"type": type_, "kwargs": kwargs}]})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot be read"),
        ("{", "is not JSON"),
        (
            saved("expect_column_to_exist", column="a").replace(
                '"type"', '"severity": "Fatal", "type"'
            ),
            "number 1",
        ),
        ('{"name": "ours", "expectations": []}', "has no list of expectations"),
        ('{"expectation_suite_name": "ours"}', "Great Expectations 0"),
        (saved("expect_column_values_to_be_betwen", column="a"), "number 1.*betwen"),
        (saved("expect_column_values_to_be_between", colum="a"), "number 1.*colum"),
        (
            saved("expect_column_mean_to_be_between", column="a", min_value={"$PARAMETER": "p"}),
            "number 1",
        ),
        (
            saved("unexpected_rows_expectation", unexpected_rows_query="SELECT 1 FROM {batch}"),
            "needs SQL",
        ),
    ],
)
def test_a_file_that_is_no_suite_is_refused_with_the_cause(tmp_path, text, cause):
    if text:
        (tmp_path / "ours.json").write_text(text)
    with pytest.raises(UsageError, match=f"ours.json.*{cause}"):
        parse(*read_suites([Location(tmp_path / "ours.json")]))


def test_a_suite_is_the_same_however_its_file_is_saved(tmp_path):
    content, file = json.loads(saved("expect_column_to_exist", column="größe")), tmp_path / "a.json"
    found = set()
    for encoding, indent in (("utf-8", None), ("utf-8-sig", 2), ("utf-16", 4)):
        text = json.dumps(content, indent=indent, ensure_ascii=False)
        file.write_text(text, encoding, newline="\r\n")
        found.update(read_suites([Location(file)]))
    assert len(found) == 1
