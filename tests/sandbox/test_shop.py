import json

import numpy as np
import pytest

from rankloop_sandbox.shop.searches import pages_by
from rankloop_sandbox.shop.simulation import Shop, requests
from rankloop_sandbox.shop.worlds import WORLDS


@pytest.mark.parametrize("world", ["weak_engine", "cascade"])
def test_guests_click_and_book_as_often_as_is_expected(world):
    browsing, random = WORLDS[world].browsing, np.random.default_rng(0)
    wants, buys = (np.tile(random.random(6), (40_000, 1)) for _ in range(2))

    clicked, booked = browsing.react(wants, buys, random)

    clicks, bookings = browsing.expected(wants[:1], buys[:1])
    assert clicked.mean(axis=0) == pytest.approx(clicks[0], abs=0.01)
    assert booked.mean(axis=0) == pytest.approx(bookings[0], abs=0.01)
    assert booked.sum(axis=1).max() == 1


def test_the_engine_hides_spare_parts_and_the_cheapest_page_is_full_of_them():
    searches = Shop(WORLDS["hidden_candidates"], seed=0).searches(day=0, count=50)
    spare, cheapest = searches.catalog.spare_part, pages_by(-searches.values()["price"])

    assert not spare[searches.product[:, :20]].any()
    assert spare[np.take_along_axis(searches.product, cheapest, 1)].mean() > 0.9


@pytest.mark.parametrize("world", ["weak_engine", "private_knowledge"])
def test_a_request_has_the_candidates_values_in_the_engines_order(world):
    searches = Shop(WORLDS[world], seed=0).searches(day=0, count=1)

    (candidates,) = (json.loads(body)["candidates"] for body in requests(searches, ["q"]))

    assert [each["listing"] for each in candidates] == [f"p{at}" for at in searches.product[0]]
    assert ("score" in candidates[0]) == WORLDS[world].sends_score
    for name, values in searches.values().items():
        sent = np.array([each["values"][name] for each in candidates], values.dtype)
        np.testing.assert_array_equal(sent, values[0])
