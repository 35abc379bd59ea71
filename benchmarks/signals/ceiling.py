"""The most that any use of guests' earlier clicks could tell of their taste.

Both oracles know all that is hidden of each listing, and how guests behave. One ranks for the mean
guest. The other ranks for the taste that Bayes' rule expects from the guest's earlier pages.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa

from rankloop_sandbox.cities import Floats, Ints, km_between
from rankloop_sandbox.guests import ETA, Guests, Pages, appeal, make_guests
from rankloop_sandbox.listings import Listings
from rankloop_sandbox.simulation import Search
from rankloop_sandbox.trips import Trip

_TASTES = 1_000


class Oracles:
    def __init__(self, listings: Listings) -> None:
        self._listings = listings
        self._tastes = make_guests(_TASTES, np.random.default_rng(0))
        self._searches: dict[str, Search] = {}
        self._of_guest: dict[int, list[Search]] = defaultdict(list)
        self._clicked: dict[str, list[int]] = defaultdict(list)

    def see(self, searches: Iterable[Search]) -> None:
        for search in searches:
            self._searches[search.id] = search
            self._of_guest[search.trip.guest].append(search)

    def see_clicks(self, log: pa.Table) -> None:
        for row in log.select(["id", "position"]).filter(log["clicked"]).to_pylist():
            self._clicked[row["id"]].append(row["position"] - 1)

    def scores(self, candidates: Mapping[str, tuple[Ints, Floats]]) -> Floats:
        """Of each search's listings at their prices: a row for the mean guest, one for this one."""
        scores = []
        for name, (listings, prices) in candidates.items():
            search = self._searches[name]
            weights = np.stack([np.full(_TASTES, 1 / _TASTES), self._fit(search)])
            means = Guests(**{key: weights @ each for key, each in vars(self._tastes).items()})
            scores.append(self._appeals(means, search.trip, listings, prices))
        return np.concatenate(scores, axis=1)

    def _fit(self, search: Search) -> Floats:
        """How likely each of the tastes is, given the clicks on the guest's earlier pages."""
        evidence = np.zeros(_TASTES)
        for page in self._of_guest[search.trip.guest]:
            if page.at < search.at and page.shown:
                shown, places = np.array(page.shown), np.arange(len(page.shown))
                appeals = self._appeals(self._tastes, page.trip, shown, np.array(page.prices))
                chance = (places + 1) ** -ETA / (1 + np.exp(-appeals))
                clicked = np.isin(places, self._clicked[page.id])
                evidence += np.log(np.where(clicked, chance, 1 - chance)).sum(axis=1)
        likelihood = np.exp(evidence - evidence.max())
        return np.asarray(likelihood / likelihood.sum())

    def _appeals(self, tastes: Guests, trip: Trip, shown: Ints, prices: Floats) -> Floats:
        """One row for each taste."""
        listings = self._listings
        places = listings.latitude[shown], listings.longitude[shown]
        km = km_between(*places, trip.latitude, trip.longitude)
        pages = Pages(np.arange(len(tastes.thrift)), np.array([trip.party]), shown, prices, km)
        return appeal(tastes, listings, pages)
