"""What a ranking is really worth, which only the simulator knows, and the logs it would leave.

Scores come one for each row of `Searches.table`, and the highest is shown first.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from rankloop_sandbox.cities import Floats, Ints
from rankloop_sandbox.guests import ETA
from rankloop_sandbox.marketplace import Searches, reactions

_STEP = 0.75
_NODES = np.exp(np.arange(-8, 3, _STEP))


def expected_bookings(searches: Searches, scores: ArrayLike) -> Floats:
    """Each search's chance of a booking, were its results shown by these scores."""
    return booking_chances(np.take_along_axis(searches.appeals, order_of(searches, scores), 1))


def booking_chances(appeals: Floats, bar: Floats | float = 0.0) -> Floats:
    """For results in the order shown. Nothing is drawn, so it has no noise of its own.

    `bar` is the appeal of booking nothing. With S the sum of `exp(appeal - bar)` over the clicked
    results, a guest books with chance `1 - 1 / (1 + S)`, which is the integral over t of
    `exp(-t) * (1 - exp(-t * S))`. Clicks are independent, so the mean of `exp(-t * S)` is a product
    over the results. The trapezoid rule in log t gives the integral to four decimals.

    >>> booking_chances(np.zeros((1, 1))).round(4).tolist()  # half click, and half of those book
    [0.25]
    """
    worth = np.exp(appeals - np.reshape(bar, (-1, 1)))
    clicks = np.arange(1, appeals.shape[1] + 1) ** -ETA / (1 + np.exp(-appeals))
    terms = (t * np.exp(-t) * (1 - (1 + clicks * np.expm1(-t * worth)).prod(1)) for t in _NODES)
    return np.asarray(_STEP * sum(terms))


def order_of(searches: Searches, scores: ArrayLike) -> Ints:
    """Each search's results, best first. Ties fall at random: the table's order is a ranking."""
    by_search = np.reshape(scores, searches.appeals.shape)
    return np.lexsort((np.random.default_rng(0).random(by_search.shape), -by_search))


def ranked_by(searches: Searches, scores: ArrayLike, random: np.random.Generator) -> Searches:
    """The same searches shown by these scores, with new clicks and bookings, and a `score` column.

    Searches that were shuffled stay as they were shown.
    """
    table, (count, results) = searches.table, searches.appeals.shape
    shuffled = table["shuffled"].to_numpy()[::results, None]
    order = np.where(shuffled, np.arange(results), order_of(searches, scores))
    appeals = np.take_along_axis(searches.appeals, order, 1)
    rows = (order + results * np.arange(count)[:, None]).ravel()
    shown = table.take(rows)
    columns = dict(zip(shown.column_names, shown.columns, strict=True))
    new = {"position": table["position"], "score": np.ravel(scores)[rows]}
    return Searches(pa.table(columns | new | reactions(appeals, random)), appeals)
