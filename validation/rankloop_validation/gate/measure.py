"""The gate's metric: NDCG, corrected for position bias by inverse propensity scoring (IPS).

Guests book what is on top, so plain NDCG favours whatever ranked the logs. IPS divides each click
and booking by its propensity, the chance that its logged rank is seen:

    N = sum((2^grade - 1) / log2(1 + rank) / propensity) / IDCG

The change is `sum(N of the candidate) / sum(N of the baseline) - 1`. See Joachims, Swaminathan and
Schnabel, "Unbiased Learning-to-Rank with Biased Feedback" (2017).
"""

from rankloop_core.records.verdict import Comparison, Evidence
from rankloop_validation.gate.bootstrap import Bootstrap
from rankloop_validation.gate.evidence import MIN_UNITS, Positives, count_units
from rankloop_validation.gate.propensities import Propensities, model_error, tilts


def measure(positives: Positives, propensities: Propensities, searches: int) -> Evidence:
    """The change, with bounds that allow for the uncertainty of the position bias too.

    `searches` counts the holdout's searches, with a positive or without.
    """
    bootstrap = Bootstrap(positives, propensities.bias)
    lowest, eta, highest = propensities.etas
    curves = list(propensities.curves)
    if propensities.bias:
        redrawn = bootstrap.redrawn_curves()
        curves = [redrawn + tilt for tilt in tilts(*model_error(propensities.bias))]
    each = [bootstrap.compare(curve) for curve in curves]
    weighted, booked = _covering(each), count_units(positives.unit[positives.booked])
    bookings = None if booked else weighted
    if booked >= MIN_UNITS:
        bookings = _covering([bootstrap.compare(curve, clicks=False) for curve in curves])
    judged = int(positives.opens_search.sum())
    return Evidence(
        searches=judged,
        skipped=searches - judged,
        units=count_units(positives.unit),
        eta=None if propensities.source in ("range", "no positions") else eta,
        eta_source=propensities.source,
        curve=tuple(propensities.curves[0]),
        eta_range=(lowest, highest),
        position_bias_error=(each[0].low - weighted.low, weighted.high - each[0].high),
        weighted=weighted,
        bookings=bookings,
        plain=bootstrap.compare([0, 0, 0]),
    )


def _covering(each: list[Comparison]) -> Comparison:
    """The first, with bounds that cover those of all."""
    low, high = min(one.low for one in each), max(one.high for one in each)
    return each[0].model_copy(update={"low": low, "high": high})
