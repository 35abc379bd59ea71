import itertools
import math

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from rankloop_core.ndcg import ndcg
from rankloop_model.losses import PADDING, lambdarank


def loss(grades, scores):
    grades, scores = np.array(grades, np.float32), np.array(scores, np.float32)
    return lambdarank(grades, scores, max(1, (grades > 0).sum(axis=1).max())).numpy()


def test_one_booking_gives_the_papers_formula():
    # The booking is ranked second: one pair with the result above it, one with that below.
    second, third = math.log(2) / math.log(3), math.log(2) / math.log(4)
    expected = (1 - second) * math.log1p(math.exp(1)) + (second - third) * math.log1p(math.exp(-2))
    assert loss([[0, 5, 0]], [[2, 1, -1]]) == pytest.approx([expected])


def test_padding_neither_ranks_nor_has_a_gradient():
    grades, scores = tf.constant([[0.0, 1, PADDING, PADDING]]), tf.Variable([[-1.0, -2, 0, 9]])
    with tf.GradientTape() as tape:
        padded = lambdarank(grades, scores.value(), max_positives=3)
    assert padded.numpy() == pytest.approx([(1 - 0.630930) * math.log1p(math.e)], abs=1e-6)
    assert np.sign(tape.gradient(padded, scores)).tolist() == [[1, -1, 0, 0]]


def test_a_search_without_a_pair_has_no_loss():
    assert loss([[5, PADDING], [0, 0]], [[1, 2], [1, 2]]).tolist() == [0, 0]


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
    assert loss([grades], [scores]) == pytest.approx([expected], rel=1e-4, abs=1e-6)
