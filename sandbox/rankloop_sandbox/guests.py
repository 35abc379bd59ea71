"""Guests, who have tastes of their own and look at the top results more."""

from dataclasses import dataclass

import numpy as np

from rankloop_sandbox.cities import Flags, Floats, Ints
from rankloop_sandbox.listings import Listings

ETA = 0.8
"""The result at rank r is seen with chance r ** -ETA."""

_PARTY_SHARES = (0.2, 0.5, 0.15, 0.15)


@dataclass(frozen=True)
class Guests:
    """One entry a guest. None of it is logged."""

    thrift: Floats
    wants_near: Floats
    wants_privacy: Floats
    wants_bustle: Floats
    wants_modern: Floats


@dataclass(frozen=True)
class Pages:
    """What guests have before them: one row a search, and one column a result."""

    guest: Ints
    party: Ints
    shown: Ints
    price: Floats
    km: Floats
    """From where the guest wants to be."""


def make_guests(count: int, random: np.random.Generator) -> Guests:
    return Guests(
        thrift=random.lognormal(0.2, 0.4, count),
        wants_near=random.lognormal(-0.5, 0.6, count),
        wants_privacy=random.normal(0.6, 0.5, count),
        wants_bustle=random.normal(0, 0.25, count),
        wants_modern=random.normal(0, 0.25, count),
    )


def parties(count: int, random: np.random.Generator) -> Ints:
    return 1 + random.choice(len(_PARTY_SHARES), count, p=_PARTY_SHARES)


def appeal(guests: Guests, listings: Listings, pages: Pages) -> Floats:
    """How much each search's guest likes each listing shown, as log odds of a click once seen."""
    guest, party, shown = pages.guest[:, None], pages.party[:, None], pages.shown
    character, usual_price = listings.character, listings.cities.usual_price[listings.city[shown]]
    return np.asarray(
        -1.7
        + 0.6 * character.quality[shown]
        + 0.12 * np.log1p(listings.reviews[shown])
        - guests.thrift[guest] * np.log(pages.price / usual_price)
        - guests.wants_near[guest] * np.log1p(pages.km)
        + guests.wants_privacy[guest] * (1 - listings.room_type[shown])
        - 0.15 * np.maximum(listings.capacity[shown] - party - 1, 0)
        + 0.3 * character.charm[shown]
        + guests.wants_bustle[guest] * character.bustle[shown]
        + guests.wants_modern[guest] * character.style[shown]
    )


def click(appeals: Floats, random: np.random.Generator) -> Flags:
    """On results in the order shown."""
    seen = random.random(appeals.shape) < np.arange(1, appeals.shape[1] + 1) ** -ETA
    return np.asarray(seen & (random.random(appeals.shape) < 1 / (1 + np.exp(-appeals))))


def choose(appeals: Floats, options: Flags, bar: Floats, random: np.random.Generator) -> Flags:
    """Each guest books one of the options, or none. Booking none has the appeal `bar`."""
    worth = np.column_stack([np.where(options, appeals, -np.inf), bar])
    choice = (worth + random.gumbel(size=worth.shape)).argmax(axis=1)
    return np.asarray(choice[:, None] == np.arange(appeals.shape[1]))


def choice_chances(appeals: Floats, options: Flags, bar: Floats) -> Floats:
    """How likely `choose` is to pick each result."""
    worth = np.where(options, np.exp(appeals), 0)
    return np.asarray(worth / (np.exp(bar) + worth.sum(axis=1))[:, None])


def view_seconds(appeals: Floats, random: np.random.Generator) -> Floats:
    """Guests linger on what they like."""
    return np.minimum(random.lognormal(3.4 + 0.3 * appeals, 0.7), 600).round(1)
