import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from rankloop_core.ndcg import ndcg
from rankloop_model.data.searches import Searches
from rankloop_model.networks.losses import PADDING, lambdarank, softmax, squared
from rankloop_model.networks.targets import targets_of


def targets(grades, name="lambdarank", weights=1):
    """Of one search."""
    blank = Searches.unlabelled(np.array([len(grades)]), np.zeros((len(grades), 0)), None)
    labels = {"grades": np.array(grades, np.uint8), "weights": blank.weights * weights}
    return targets_of(replace(blank, **labels), name)[None]


def loss(grades, scores):
    wanted = targets(grades)
    return lambdarank(wanted, np.float32([scores]), max(1, (wanted > 0).sum())).numpy()


def test_one_booking_gives_the_papers_formula():
    # The booking is ranked second: one pair with the result above it, one with that below.
    second, third = math.log(2) / math.log(3), math.log(2) / math.log(4)
    expected = (1 - second) * math.log1p(math.exp(1)) + (second - third) * math.log1p(math.exp(-2))
    assert loss([0, 5, 0], [2, 1, -1]) == pytest.approx([expected])


def test_padding_neither_ranks_nor_has_a_gradient():
    grades, scores = tf.constant([[0.0, 1, PADDING, PADDING]]), tf.Variable([[-1.0, -2, 0, 9]])
    with tf.GradientTape() as tape:
        padded = lambdarank(grades, scores.value(), max_positives=3)
    assert padded.numpy() == pytest.approx([(1 - 0.630930) * math.log1p(math.e)], abs=1e-6)
    assert np.sign(tape.gradient(padded, scores)).tolist() == [[1, -1, 0, 0]]


def test_a_search_without_a_pair_has_no_loss():
    assert loss([5], [1]).tolist() == loss([0, 0], [1, 2]).tolist() == [0]


def test_a_long_search_has_the_loss_of_a_short_one_with_padding():
    random = np.random.default_rng(0)
    wanted, scores = targets([5, 1, *[0] * 30]), random.normal(size=(1, 500)).astype("f4")
    padded = np.pad(wanted, ((0, 0), (0, 468)), constant_values=PADDING)
    short = lambdarank(wanted, scores[:, :32], 2).numpy()
    assert lambdarank(padded, scores, 2).numpy() == pytest.approx(short)


def test_the_softmax_and_squared_losses_have_their_worked_values():
    wanted, scores = np.float32([[1, 0, PADDING]]), np.float32([[0, math.log(3), 9]])
    assert softmax(wanted, scores).numpy() == pytest.approx([math.log(4)])
    assert squared(wanted, scores).numpy() == pytest.approx([1 + math.log(3) ** 2])
    assert targets([1, 5, 0], "squared").tolist() == [[0, 1, 0]]


def test_a_weight_counts_even_for_a_searchs_only_positive():
    assert targets([0, 5], weights=3).tolist() == [[0, 3]]


@given(st.lists(st.sampled_from([0, 1, 5]), min_size=2, max_size=7), st.permutations(range(7)))
def test_each_pair_is_weighted_by_what_swapping_it_does_to_ndcg(grades, order):
    scores = np.array(order[: len(grades)], float)
    search, expected = [0] * len(grades), 0
    for i, j in itertools.permutations(range(len(grades)), 2):
        if grades[i] > grades[j]:
            swapped = scores.copy()
            swapped[[i, j]] = scores[[j, i]]
            change = ndcg(search, grades, swapped)[0] - ndcg(search, grades, scores)[0]
            expected += abs(change) * math.log1p(math.exp(scores[j] - scores[i]))
    assert loss(grades, scores) == pytest.approx([expected], rel=1e-4, abs=1e-6)
