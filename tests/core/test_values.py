"""A value means the same however it is spelt. The Java library is tested on the same cases."""

import json
import math
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rankloop_core.values.columns import Values
from rankloop_core.values.spelling import Spelling
from rankloop_core.values.vocabulary import format_2_keys_among, keys_among

CASES = json.loads((Path(__file__).parents[1] / "values.json").read_text())
COMMAS = {".": False, ",": True, None: None}


def column(texts, marks, null=()):
    commas = pa.array([COMMAS[mark] for mark in marks], pa.bool_())
    return Values.of(pa.table({"x": pa.array(texts, pa.string()), "_rl_comma": commas}), null)


def of_case(case):
    texts = case["texts"]
    return column(texts, [case.get("mark", ".")] * len(texts), case.get("null", ()))


@pytest.mark.parametrize("case", CASES["keys"], ids=lambda case: str(case["key"]))
def test_each_spelling_of_an_id_or_a_category_has_one_key(case):
    assert of_case(case).keys("x").to_pylist() == [case["key"]] * len(case["texts"])


@pytest.mark.parametrize("case", CASES["numbers"], ids=lambda case: str(case["number"]))
def test_each_spelling_of_a_number_gives_it_and_a_doubtful_one_is_not_read(case):
    expected = {None: math.nan, "unreadable": math.inf}.get(case["number"], case["number"])
    np.testing.assert_array_equal(of_case(case).numbers("x"), [expected] * len(case["texts"]))


@pytest.mark.parametrize("case", CASES["times"], ids=lambda case: str(case["second"]))
def test_each_spelling_of_a_time_that_hosts_read_has_the_same_parts(case):
    values, second = of_case(case), case["second"]
    parts = [values.numbers(f"{part}(x)") for part in ("days", "hour", "weekday", "month")]
    # Both times are on Wednesday, 4 March.
    expected = [math.nan] * 4 if second is None else [second // 86400, second // 3600 % 24, 3, 3]
    np.testing.assert_array_equal(np.transpose(parts), [expected] * len(case["texts"]))


@pytest.mark.parametrize("case", CASES["lists"], ids=lambda case: str(case["items"]))
def test_each_spelling_of_a_list_has_the_same_items(case):
    values, items = of_case(case), case["items"]
    assert [json.loads(text or "null") for text in values.lists("x").to_pylist()] == [
        items
    ] * values.length
    for item in items or ():
        assert set(values.numbers(f"x[{item}]")) == {1}
    np.testing.assert_array_equal(values.numbers("x[Pool]"), np.nan if items is None else 0)


@pytest.mark.parametrize("case", CASES["categories"], ids=lambda case: str(case["vocabulary"]))
def test_a_flag_is_found_however_it_is_spelt_but_only_among_flags(case):
    key_of = keys_among(case["vocabulary"], Spelling(), case.get("mark", "."))
    assert set(map(key_of, case["texts"])) == {case["key"]}


@pytest.mark.parametrize("case", CASES["categories of format 2"], ids=lambda case: str(case["key"]))
def test_a_stored_model_of_format_2_keeps_its_own_keys(case):
    key_of = format_2_keys_among(case["vocabulary"], case.get("null", ()))
    assert set(map(key_of, case["texts"])) == {case["key"]}


TEXTS = (
    st.none()
    | st.sampled_from([text for case in CASES["keys"] + CASES["numbers"] for text in case["texts"]])
    | st.from_regex(r"\A[ $]?-?[0-9]{1,4}([.,][0-9]{0,4}){0,2}([eE][-+]?[0-9]{1,2})?\Z")
    | st.text(max_size=4)
)


@settings(max_examples=200)
@given(st.lists(st.tuples(TEXTS, st.sampled_from(list(COMMAS))), min_size=1, max_size=20))
def test_a_whole_column_is_read_as_each_of_its_texts_would_be(cells):
    spelling, values = Spelling(["-9.0"]), column(*zip(*cells, strict=True), null=["-9.0"])
    numbers = [spelling.number(text or "", mark) for text, mark in cells]
    np.testing.assert_array_equal(values.numbers("x"), numbers)
    assert values.keys("x").to_pylist() == [spelling.key(text or "", mark) for text, mark in cells]


@given(TEXTS)
def test_a_key_is_its_own_key(text):
    key = Spelling().key(text or "")
    assert Spelling().key(key or "") == key
