"""The models behind the signals, on arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankloop_core.config.signals import PricingSettings
from rankloop_core.proto.signals_pb2 import Vectors
from rankloop_core.rows import Categories
from rankloop_model.signals.coview import pooled
from rankloop_model.signals.demand import Nights, Showings, fit_demand
from rankloop_model.signals.elasticity import fit_elasticity
from rankloop_model.signals.skip_gram import Negatives
from rankloop_model.signals.strategy import Outcomes, fit_strategy
from rankloop_model.signals.vectors import quantised, starts
from rankloop_model.signals.visits import Visits, pairs_of


def test_the_booked_listing_is_context_for_the_whole_visit_which_counts_five_times():
    visits = Visits(np.array([0, 0, 0, 1]), np.array([1, 2, 3, 4]), np.array([3, 3, 3, -1]))
    pairs, counts = np.unique(pairs_of(visits, window=1), axis=0, return_counts=True)
    assert dict(zip(map(tuple, pairs.tolist()), counts.tolist(), strict=True)) == {
        (1, 2): 5, (1, 3): 5, (2, 1): 5, (2, 3): 10, (3, 2): 5,
    }  # fmt: skip


def test_the_extra_negatives_come_from_the_listings_own_market():
    market = np.array([2, 0, 2, 0, 5])
    negatives = Negatives(np.array([1, 9, 3, 2, 4]), market, np.random.default_rng(0))
    drawn = negatives.same_market(np.arange(5), 200)
    assert [set(row) for row in drawn.tolist()] == [{0, 2}, {1, 3}, {0, 2}, {1, 3}, {4}]


def test_a_vector_loses_what_its_market_shares_and_a_thin_one_takes_its_groups():
    """The first three share a market and the last axis. The fourth is alone in its market."""
    learnt = np.array([[3, 0, 4], [-6, 0, 8], [0, 3, 4], [0, 0, 2]], np.float32)
    visits, market = np.array([99_999, 99_999, 1, 9]), np.array([0, 0, 0, 1])
    found = quantised(pooled(learnt, visits, market, group=np.array([0, 1, 1, 2])))
    assert found.tolist() == [[127, 0, 0], [-127, 0, 0], [-127, 1, 0], [0, 0, 127]]


def test_a_new_listing_starts_from_the_three_nearest_of_its_group():
    longitudes = [179.9, -179.9, 179.8, 170, -179.95]
    vectors = Vectors(
        dimensions=5,
        values=(127 * np.eye(5, dtype=np.int8)).tobytes(),
        groups=Categories(["home", "room"], np.array([0, 0, 0, 0, 1])).to_message(),
        places=np.array([[0, each] for each in longitudes], "<f4").tobytes(),
    )
    places = np.array([[0, -179.95], [np.nan, np.nan], [0, 0], [0, 0]], np.float32)
    assert starts(vectors, np.array([0, 0, 1, -1]), places).tolist() == [
        [73, 73, 73, 0, 0],  # 127 / sqrt(3)
        [64, 64, 64, 64, 0],
        [0, 0, 0, 0, 127],
        [0, 0, 0, 0, 0],
    ]


def market(elasticity, seed=0, listings=300, days=30):
    """Good listings and busy days are both dearer and more booked."""
    random = np.random.default_rng(seed)
    listing, day = np.divmod(np.arange(listings * days), days)
    worth = random.normal(size=listings)[listing] + random.normal(0, 0.5, days)[day]
    moved = random.normal(0, 0.1, len(listing))
    price = 100 * np.exp(0.4 * worth + moved)
    bookings = random.poisson(0.3 * np.exp(worth - elasticity * moved)).astype(float)
    return Showings(listing, day, day, price, price, 4 * bookings, bookings)


def test_the_elasticity_is_found_though_the_dearer_listings_are_the_more_booked():
    errors = []
    for seed in range(20):
        shown = market(2, seed)
        log_price = np.log(shown.own_price)
        assert np.corrcoef(log_price, shown.bookings)[0, 1] > 0.3
        found = fit_elasticity(shown.listing, shown.market_day, log_price, shown.bookings)
        errors.append((found.estimate - 2) / found.error)
    assert found.error < 0.2
    assert abs(np.mean(errors)) < 0.6
    assert 0.6 < np.std(errors) < 1.5


def test_prices_that_never_move_say_nothing():
    shown = market(2)
    log_price = np.log(100.0 + shown.listing)
    assert fit_elasticity(shown.listing, shown.market_day, log_price, shown.bookings).error > 1e9


@given(elasticity=st.floats(-3, 3), seed=st.integers(0, 99))
def test_demand_never_rises_with_price_whatever_the_logs_say(elasticity, seed):
    shown = market(elasticity, seed, listings=20, days=10)
    booked = np.flatnonzero(shown.bookings)
    day, price = shown.market_day[booked], shown.own_price[booked]
    stays = Nights(shown.listing[booked], day + booked % 9, day, price, price, booked >= 0)
    demand = fit_demand(shown, stays, 10, np.full(20, 100.0), np.ones((20, 9), bool))
    chance = demand.chance(np.arange(20)[:, None], np.array(15), np.geomspace(1, 1e4, 30), 10)
    assert (np.diff(chance) <= 0).all()
    assert ((chance >= 0) & (chance <= 1)).all()


def test_recall_regret_and_the_hinge_on_a_worked_example():
    booked = np.array([True, True, True, False, False])
    outcomes = Outcomes(np.full(5, 0.4), np.ones(5), booked, booked.astype(float), power=-1)
    suggested = np.array([0.7, 0.9, 1.2, 0.8, 1.1])
    assert outcomes.booking_regret(suggested) == pytest.approx(0.1)
    assert outcomes.price_decrease_recall(suggested) == pytest.approx(0.5)
    assert outcomes.hinge(suggested) == pytest.approx((0.3 + 0.1 + 0.1) / 2)


@pytest.mark.parametrize(("caution", "moves"), [(0.5, True), (100, False)])
def test_nights_that_would_go_unsold_get_cheaper_and_sure_ones_dearer(caution, moves):
    random = np.random.default_rng(0)
    chance = random.beta(0.4, 0.4, 2000).clip(0.01, 0.99)
    booked = random.random(2000) < chance
    outcomes = Outcomes(chance, np.ones(2000), booked, booked.astype(float), power=-2.5)
    strategy = fit_strategy(outcomes, PricingSettings(caution=caution))
    unlikely, sure = strategy.multiplier(np.array([0.02, 0.99]))
    assert (0.8 <= unlikely < 1 < sure <= 1.2) if moves else (unlikely == sure == 1)
