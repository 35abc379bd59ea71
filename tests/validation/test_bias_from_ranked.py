"""The position curve from searches that were not shuffled, against the sandbox's true one."""

import numpy as np
import pytest

from rankloop_sandbox.guests import ETA, click
from rankloop_sandbox.marketplace import RESULTS
from rankloop_validation.gate.bias_from_ranked import RankedSearches
from rankloop_validation.gate.evidence import Labels
from rankloop_validation.gate.propensities import estimate_propensities
from tests.support.site import MARKET, march

APPEALS = MARKET.searches(march(1), 10_000).appeals
NOISE = np.random.default_rng(0).normal(size=(2, *APPEALS.shape))
SCORES = APPEALS + 0.5 * NOISE[0]


def weights_of(ranked_by, logged):
    order = np.argsort(-ranked_by, axis=1)
    appeals, logged = (
        np.take_along_axis(each[: len(order)], order, 1) for each in (APPEALS, logged)
    )
    clicks = click(appeals, np.random.default_rng(1)).ravel()
    search, place = np.divmod(np.arange(len(clicks)), RESULTS)
    labels = Labels(search, search.astype(np.uint64), clicks, place + 1, search < 0)
    return estimate_propensities(
        True, None, None, RankedSearches.of(labels, logged.ravel(), search >= 0)
    )


@pytest.mark.parametrize(
    "scores",
    [SCORES, np.exp(SCORES), SCORES * np.exp(NOISE[1, :, :1]) + 3 * NOISE[1, :, 1:2]],
    ids=["log odds", "odds", "a level and scale for each search"],
)
def test_the_estimate_is_near_the_true_curve_however_the_score_is_scaled(scores):
    propensities = weights_of(scores, scores)
    assert propensities.source == "score"
    assert propensities.etas == pytest.approx((ETA - 0.15, ETA, ETA + 0.15), abs=0.08)


@pytest.mark.parametrize(
    ("ranked_by", "logged"),
    [
        (SCORES, SCORES + 0.3 * NOISE[1]),
        (SCORES + 9 * (APPEALS.max(axis=1, keepdims=True) == APPEALS), SCORES),
        (SCORES, SCORES.argsort().argsort() / 10),
        (SCORES, SCORES * np.nan),
        (SCORES, SCORES * 0),
        (SCORES[:100], SCORES),
    ],
    ids=[
        "the ranker knew more",
        "it pinned the best",
        "a rank as score",
        "no score",
        "one score",
        "few searches",
    ],
)
def test_a_poor_estimate_gives_way_to_the_whole_plausible_range(ranked_by, logged):
    assert weights_of(ranked_by, logged).etas == (0.2, 0.7, 1.2)
