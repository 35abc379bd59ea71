import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

from rankloop_core.ndcg import ndcg

searches = st.lists(
    st.lists(st.tuples(st.integers(0, 5), st.integers(-3, 3)), min_size=2, max_size=12),
    min_size=1,
    max_size=6,
)


@pytest.mark.parametrize("grades", sorted(set(itertools.permutations([1, 0, 0, 0]))))
def test_equal_scores_give_the_mean_over_their_orders(grades):
    assert ndcg([0] * 4, grades, [0.5] * 4) == pytest.approx([0.640402], abs=1e-6)


@pytest.mark.parametrize(("gain", "expected"), [("exponential", 0.709810), ("linear", 0.796708)])
def test_gains_of_grades_one_and_three(gain, expected):
    assert ndcg([0, 0], [1, 3], [2, 1], gain=gain) == pytest.approx([expected], abs=1e-6)


def test_negative_scores_beside_a_longer_search_rank_among_themselves():
    each = ndcg([0, 0, 1, 1, 1, 1], [0, 1, 1, 0, 0, 0], [-1, -2, 4, 3, 2, 1])
    assert each == pytest.approx([0.630930, 1], abs=1e-6)


def test_a_lone_booking_is_perfect_and_a_search_without_one_has_no_ndcg():
    assert ndcg([0, 1, 1], [5, 0, 0], [0, 1, 2]) == pytest.approx([1, np.nan], nan_ok=True)


@given(searches, st.none() | st.integers(1, 12), st.booleans(), st.randoms(use_true_random=False))
def test_it_agrees_with_scikit_learn_in_any_row_order(lists, k, linear, random):
    rows = [(search, *row) for search, results in enumerate(lists) for row in results]
    random.shuffle(rows)
    each = ndcg(*zip(*rows, strict=True), k=k, gain="linear" if linear else "exponential")
    for ours, results in zip(each, lists, strict=True):
        grades, scores = np.array(results).T
        gains = grades if linear else 2**grades - 1
        expected = ndcg_score([gains], [scores], k=k) if grades.any() else np.nan
        assert ours == pytest.approx(expected, nan_ok=True)
