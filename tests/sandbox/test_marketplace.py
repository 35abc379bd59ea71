from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from rankloop_sandbox.guests import Pages, appeal, choose, make_guests
from rankloop_sandbox.listings import make_listings
from rankloop_sandbox.marketplace import RESULTS, Marketplace

DAY = date(2026, 3, 1)


def test_a_day_depends_on_its_seed_alone():
    first, again, other = (Marketplace(seed).day(DAY, 50) for seed in (1, 1, 2))
    assert first == again != other
    assert first.num_rows == 50 * RESULTS


def test_a_guest_books_at_most_one_result_and_only_after_a_click():
    day = Marketplace().day(DAY, 2_000)
    clicked, booked = (day[name].to_numpy().reshape(-1, RESULTS) for name in ("clicked", "booked"))
    assert booked.sum(axis=1).max() == 1
    assert not (booked & ~clicked).any()


def test_a_choice_follows_the_logit_shares():
    appeals, options = np.tile(np.log([1.0, 2, 9]), (20_000, 1)), np.array([True, True, False])
    chosen = choose(appeals, options, np.zeros(20_000), np.random.default_rng(0))
    assert chosen.mean(axis=0) == pytest.approx([1 / 4, 2 / 4, 0], abs=0.01)


@pytest.mark.parametrize(
    ("hidden", "agreed"), [("quality", True), ("charm", True), ("bustle", False), ("style", False)]
)
def test_guests_care_about_what_the_logs_do_not_show(hidden, agreed):
    random = np.random.default_rng(0)
    listings, guests = make_listings(20, random), make_guests(100, random)
    more = replace(listings.character, **{hidden: getattr(listings.character, hidden) + 1})
    ones = np.ones((100, 1), int)
    pages = Pages(np.arange(100), ones[:, 0], ones, 100.0 * ones, 1.0 * ones)
    gain = appeal(guests, replace(listings, character=more), pages) - appeal(
        guests, listings, pages
    )
    assert gain.max() > 0
    assert (gain.min() > 0) == agreed
    assert hidden not in Marketplace().day(DAY, 1).column_names
