"""Expressions mean what they mean in Python, and the same in training and in Java."""

import math
import random
import re

import numpy as np
import pytest

from rankloop_core.config.columns import Features
from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import RefusedError
from rankloop_core.proto import model_pb2 as pb
from rankloop_core.rankers import feature_names
from rankloop_core.rows import Rows
from rankloop_deploy.batch import java_scorer
from rankloop_model.export.model_file import matrix_message
from rankloop_model.features.encoder import Encoder
from rankloop_model.features.statistics import feature_statistics

NAN = math.nan


def model_of(expressions):
    features = Features(derived=expressions)
    return pb.Model(derived=features.expressions, missing_spellings=["-999"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a / b", [3.5, NAN, NAN, NAN]),
        ("-a % 3 + 2 * B", [6, 2, NAN, NAN]),
        ("coalesce(a / b, -1)", [3.5, -1, -1, -1]),
        ("(a >= 7) + (b != 0) * 10", [11, 0, NAN, NAN]),
        ("max(min(a, 5), abs(0.5 - b))", [5, 1, NAN, NAN]),
        ('log(column("b"))', [math.log(2), NAN, 0, 0]),
        ("a * 1e38", [NAN, 1e38, NAN, NAN]),
    ],
)
def test_worked_values_where_the_last_rows_have_a_missing_value_and_a_sentinel(text, expected):
    columns = {"a": np.float32([7, 1, NAN, -999]), "b": np.float32([2, 0, 1, 1])}
    expressions = Features(numeric=("a", "b"), derived={"x": text}).expressions
    found = Encoder(pb.Model(derived=expressions, missing_spellings=["-999"])).derived(columns)
    np.testing.assert_array_equal(found["x"], np.float32(expected))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("price /", "cannot be read"),
        ("", "cannot be read"),
        ("price ** 2", '"price ** 2" is not supported'),
        ("open('x')", "is not supported"),
        ("0 < price < 9", "is not supported"),
        ("hour(price + 1)", "is not supported"),
        ("price * 1e999", "is not supported"),
        ("1 + 2", "names no column"),
        ("-" * 40 + "price", "nested more than 32 deep"),
        ("(" * 400 + "price" + ")" * 400, "cannot be read"),
        ("x + 1", '"x" is derived'),
        ("city + 1", '"city" is categorical'),
        ("hour(price)", '"price" is a time in an expression'),
        ("location.north + 1", "comes from [features.location]"),
        ("event.position + 1", "is logged after a search is ranked"),
        ("hour(event.booked_at)", "is logged after a search is ranked"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_expression_or_one_that_leaks_the_label_is_refused(text, cause):
    features = {"numeric": ["price"], "categorical": ["city"], "derived": {"x": text}}
    with pytest.raises(ValueError, match=re.escape(cause)):
        Recipe(logs={"format": "events"}, features=features)


def test_callers_send_the_raw_columns():
    model = model_of({"x": "price / Nights + hour(at) + nights"})
    model.numeric.add(name="x")
    assert feature_names(model) == (["price", "Nights", "hour(at)"], [])


@pytest.mark.slow
def test_a_feature_that_is_never_there_stops_training(bench):
    settings = bench.recipe().model_dump()
    settings["features"]["derived"] = {"x": "price / (capacity - capacity)"}
    with pytest.raises(RefusedError, match="is missing in every training row"):
        feature_statistics(bench.days, Recipe.model_validate(settings))


def random_expression(chance, depth):
    if not depth:
        return chance.choice(["a", "b", "c", "a", "0", "2.5"])
    signs = [
        f"({{}} {sign} {{}})"
        for sign in ["+", "-", "*", "/", "%", "<", "<=", ">", ">=", "==", "!="]
    ]
    calls = ["min({}, {})", "max({}, {})", "coalesce({}, {})", "abs({})", "log({})", "(-{})"]
    operands = (random_expression(chance, chance.randrange(depth)) for _ in range(2))
    return chance.choice(signs + calls).format(*operands)


@pytest.mark.slow
def test_java_works_out_random_expressions_alike():
    """The score weighs each feature's clipped value and its flag, so that no fault can hide."""
    chance, draw = random.Random(0), np.random.default_rng(0)
    model = model_of(
        {f"x{at}": f"coalesce({random_expression(chance, 4)}, c)" for at in range(150)}
    )
    for each in model.derived:
        model.numeric.add(name=each.name, standard={"scale": 1}, limit=9, flag_missing=True)
    weights = draw.uniform(0.01, 0.02, (300, 1)).astype(np.float32)
    model.networks.add().layers.add(weights=matrix_message(weights), bias=[0])
    values = [0, -0.0, 1, -1, 2.5, -7.3, 0.1, 1e30, -999, NAN, math.inf]
    rows = Rows(np.int32([2000]), {name: np.float32(draw.choice(values, 2000)) for name in "abc"})
    encoder = Encoder(model)
    expected = (encoder.encode(rows, encoder.dense, [])[0] @ weights)[:, 0]
    test = pb.SelfTest(rows=rows.first(1).to_message(), scores=expected)
    model.MergeFrom(pb.Model(format=4, version="v", decimal_marks=".", self_test=test))
    with java_scorer(model.SerializeToString()) as score:
        assert score(rows) == pytest.approx(expected, abs=1e-4)
    assert len(set(expected)) > 300
