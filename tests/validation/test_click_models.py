"""The gate's estimate when guests do not follow the position-based model. The truth is exact."""

import numpy as np
import pytest

from benchmarks.safety.candidates import brought_to
from benchmarks.safety.population import Population, Ranker, draw_logs
from rankloop_sandbox.shop.browsing import Browsing
from rankloop_validation.gate.bias_from_shuffled import fit_position_bias
from rankloop_validation.gate.evidence import ShuffledPositives
from tests.support.site import MARKET, march

BROWSING = {
    "cascade": Browsing(patience=0.8, stops_at_click=0.7),
    "trust bias": Browsing(eta=0.5, trust=0.65),
}


def fitted(browsing, searches=20_000):
    wants = np.full((searches, 12), 0.2)
    clicked, booked = browsing.react(wants, wants, np.random.default_rng(0))
    search, place = np.nonzero(clicked)
    results = np.full(len(search), 12)
    return fit_position_bias(
        ShuffledPositives(search.astype(np.uint64), place + 1, booked[search, place], results)
    )


def test_a_cascade_is_fitted_as_a_decay():
    goes_on = 0.8 * (1 - 0.2 * (0.2 + 0.8 * 0.7))
    assert fitted(BROWSING["cascade"]).curve == pytest.approx([0, -np.log(goes_on), 0], abs=0.05)


def test_trust_in_the_top_makes_the_clicks_curve_steeper_than_the_bookings():
    assert fitted(BROWSING["trust bias"]).curve[2] > 0.3


@pytest.mark.parametrize("guests", BROWSING)
def test_a_worse_order_is_not_promoted_and_a_better_one_is_not_rejected(guests):
    searches, random = MARKET.searches(march(1), 2_000), np.random.default_rng(0)
    appeal = searches.appeals.ravel()
    population = Population(searches, np.zeros(len(appeal), bool), BROWSING[guests])
    live, other = (Ranker(population, random.normal(appeal, 1.2)) for _ in range(2))
    logs, noise = draw_logs(live, 6_000, 0.2, random), random.normal(size=len(appeal))
    for change, wrong in (-0.02, "promote"), (0.02, "reject"):
        candidate = brought_to(live.bookings * (1 + change), other, appeal, noise)
        assert logs.judge(candidate).verdict != wrong
    assert logs.judge(brought_to(live.bookings * 1.02, live, appeal, noise)).verdict == "promote"
