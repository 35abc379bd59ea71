"""Fits listing vectors to most guests' visits, and checks them on the other guests'."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rankloop_core.config.signals import CoviewSettings
from rankloop_model.signals.skip_gram import Negatives, train_vectors
from rankloop_model.signals.vectors import quantised
from rankloop_model.signals.visits import Ints, Visits, informative_visits, pairs_of

MIN_CHECKED_VISITS = 30

_ONE_SIDED_95 = 1.645
_RIVALS = 10


@dataclass(frozen=True)
class Fitted:
    listings: Ints
    """Those that were in enough visits to have a vector."""
    values: NDArray[np.int8]
    checked_visits: int
    accuracy: float | None = None
    """How often a listing is closer to the next one clicked than to another of its market."""
    accuracy_low: float | None = None

    @property
    def fault(self) -> str | None:
        if self.accuracy is None or self.accuracy_low is None:
            return (
                f"Too few clicks: {self.checked_visits} visits to check on, and the check needs "
                f"{MIN_CHECKED_VISITS}."
            )
        if not self.accuracy_low > 0.5:
            return (
                f"They tell a guest's next click from another listing {self.accuracy:.1%} of the "
                f"time, which may be chance (lower bound {self.accuracy_low:.1%})."
            )
        return None


def fit_vectors(
    visits: Visits, held_out: NDArray[np.bool_], market: Ints, settings: CoviewSettings, seed: int
) -> Fitted:
    """`market` has an entry for each listing, and `held_out` one for each click."""
    random = np.random.default_rng(seed)
    frequency = informative_visits(visits.only(~held_out), len(market))
    listings = np.flatnonzero(frequency >= settings.min_visits)
    # The extra last entry keeps "no booking" at -1.
    row = np.full(len(market) + 1, -1)
    row[listings] = np.arange(len(listings))
    known = Visits(visits.visit, row[visits.listing], row[visits.booked])
    pairs = pairs_of(known.only(~held_out & (known.listing >= 0)), settings.window)
    if not len(pairs):
        return Fitted(listings[:0], np.zeros((0, settings.dimensions), np.int8), 0)

    market = market[listings]
    values = quantised(train_vectors(pairs, market, settings.dimensions, settings.epochs, random))
    rivals = Negatives(frequency[listings], market, random)
    wins = _wins(known.only(held_out & (known.listing >= 0)), values, rivals)
    if len(wins) < MIN_CHECKED_VISITS:
        return Fitted(listings, values, len(wins))
    error = wins.std(ddof=1) / np.sqrt(len(wins))
    return Fitted(listings, values, len(wins), wins.mean(), wins.mean() - _ONE_SIDED_95 * error)


def _wins(visits: Visits, values: NDArray[np.int8], rivals: Negatives) -> NDArray[np.float64]:
    """One number a visit, because a visit's clicks are not independent."""
    steps = np.flatnonzero((np.diff(visits.visit) == 0) & (np.diff(visits.listing) != 0))
    steps = steps[np.unique(visits.visit[steps], return_index=True)[1]]
    listing = visits.listing[steps]
    others = np.column_stack([visits.listing[steps + 1], rivals.same_market(listing, _RIVALS)])
    closeness = np.einsum("bd,bkd->bk", values[listing], values[others], dtype=np.int64)
    won = (1 + np.sign(closeness[:, :1] - closeness[:, 1:])) / 2
    # The next click is never the listing itself, so that is no rival either.
    return np.asarray(np.where(others[:, 1:] == listing[:, None], 0.5, won).mean(axis=1))
