import numpy as np
import pytest

from rankloop_sandbox.guests import choose, click
from rankloop_sandbox.marketplace import RESULTS
from rankloop_sandbox.truth import booking_chances, expected_bookings, ranked_by
from tests.support.site import MARKET, march

SEARCHES = MARKET.searches(march(1), 500)


def test_the_chance_of_a_booking_is_the_share_of_simulated_guests_who_book():
    random = np.random.default_rng(0)
    for page in SEARCHES.appeals[:3]:
        appeals = np.tile(page, (40_000, 1))
        booked = choose(appeals, click(appeals, random), np.zeros(40_000), random)
        assert booking_chances(page[None]) == pytest.approx(booked.any(1).mean(), abs=0.008)


def test_tied_scores_are_not_credited_with_the_logged_order():
    tied, logged, best = (
        expected_bookings(SEARCHES, scores).mean()
        for scores in (
            np.zeros(500 * RESULTS),
            -SEARCHES.table["position"].to_numpy(),
            SEARCHES.appeals,
        )
    )
    assert tied * 1.03 < logged < best


def test_a_scorer_ranks_every_search_that_was_not_shuffled():
    prices = SEARCHES.table["price"].to_numpy()
    logs = ranked_by(SEARCHES, -prices, np.random.default_rng(0)).table
    shown, before = logs["price"].to_numpy().reshape(-1, RESULTS), prices.reshape(-1, RESULTS)
    shuffled = logs["shuffled"].to_numpy()[::RESULTS]
    assert (shown[shuffled] == before[shuffled]).all()
    assert (shown[~shuffled] == np.sort(before[~shuffled])).all()
    assert logs["score"].to_pylist() == (-shown.ravel()).tolist()
    assert logs["view_seconds"].is_valid().equals(logs["clicked"])
