"""Every kind and option learns, and scores alike in training, in Python and in Java."""

import numpy as np
import pytest

from rankloop_core.config.model import KINDS
from rankloop_core.ndcg import ndcg
from rankloop_core.proto import model_pb2 as pb
from rankloop_core.rows import Categories, Rows
from rankloop_deploy.batch import java_scorer
from rankloop_model.export.model_file import matrix_message
from rankloop_model.export.reference import keras_scorer
from tests.support.training import LONG_VIEWS

pytestmark = pytest.mark.slow

COLD_START = {"count": "reviews", "features": ["rating", "reviews"], "like": "capacity"}
VARIETY = {"feature": "room_type", "penalty": 0.01}
CASES = {kind: {"kind": kind} for kind in KINDS} | {
    "gbdt squared": {"kind": "gbdt", "loss": "squared", "cold_start": COLD_START},
    "hybrid": {"kind": "hybrid", "position": True},
    "two_tower": {"kind": "two_tower", "position": True, "hidden": [16]},
    "simple": {"kind": "simple", "dropout": 0.2, "long_views": LONG_VIEWS},
    "lambdarank": {"kind": "lambdarank", "listing_ids": True, "pieces": 4, "variety": VARIETY},
    "dnn": {"kind": "dnn", "position": True, "cold_start": COLD_START | {"near": "city"}},
    "blend": {"hidden": [16, 8]},
    "raw": {"kind": "lambdarank", "raw_inputs": True, "relative": True},
}


def with_odd_values(rows):
    """A tenth of all values missing, and some far outside anything that training saw."""
    random, columns = np.random.default_rng(0), {}
    for name, values in rows.columns.items():
        draw = random.random(rows.sizes.sum())
        if isinstance(values, Categories):
            codes = np.select([draw < 0.1, draw < 0.12], [-1, len(values.names)], values.codes)
            columns[name] = Categories([*values.names, "new ✓"], codes.astype(np.int32))
        else:
            odd = [np.nan, -1e9, 0, np.inf]
            columns[name] = np.select([draw < cut for cut in (0.1, 0.11, 0.12, 0.13)], odd, values)
    return Rows(rows.sizes, columns)


def scores_among_other_candidates(score, rows):
    """The rows' scores when shuffled and regrouped: alone, in pairs, and by the thousand."""
    count = int(rows.sizes.sum())
    order = np.random.default_rng(0).permutation(count)
    sizes = np.int32([1] * 20 + [2] * 20 + [count - 60])
    mixed = Rows(sizes, {name: values[order] for name, values in rows.columns.items()})
    return score(mixed)[np.argsort(order)]


@pytest.mark.parametrize("settings", CASES.values(), ids=CASES)
def test_a_model_beats_chance_and_scores_a_row_alike_everywhere_among_any_candidates(
    bench, settings
):
    model = bench.train(**settings)
    rows, grades = bench.unseen()
    python = keras_scorer(model)
    # Java refuses a file whose self-test, the trained library's own scores, it cannot reproduce.
    with java_scorer(model.SerializeToString()) as java:
        for each in (rows, with_odd_values(rows)):
            scores = java(each)
            assert scores == pytest.approx(python(each), abs=1e-4)
            if "variety" not in settings:
                assert scores_among_other_candidates(java, each) == pytest.approx(scores, abs=1e-5)
    chance, ours = (np.nanmean(ndcg(rows.search, grades, s)) for s in (0 * grades, python(rows)))
    assert ours > chance + (0 if settings.get("raw_inputs") else 0.05)
    assert (model.training.kind, model.format) == (settings.get("kind", "blend"), 3)


def test_the_relative_setting_changes_nothing_and_says_what_to_do(bench, caplog):
    settings = {"kind": "gbdt", "trees": {"max_trees": 3}}
    plain = bench.train(**settings)
    assert "model.relative" not in caplog.text
    assert bench.train(**settings, relative=True) == plain
    assert "Take the setting out" in caplog.text


def test_a_stored_model_with_relative_inputs_still_subtracts_each_searchs_mean():
    x = pb.NumericFeature(name="x", standard=pb.Standard(scale=1), limit=100, relative=True)
    only_relative = pb.Layer(weights=matrix_message(np.float32([[0], [1]])), bias=[0])
    rows = Rows(np.int32([3, 2]), {"x": np.float32([1, 2, 6, np.nan, 4])})
    expected = [-2, -1, 3, -2, 2]
    model = pb.Model(
        format=2,
        version="stored",
        numeric=[x],
        networks=[pb.Network(layers=[only_relative])],
        self_test=pb.SelfTest(rows=rows.to_message(), scores=expected),
    )
    with java_scorer(model.SerializeToString()) as java:
        assert java(rows).tolist() == keras_scorer(model)(rows).tolist() == expected
