"""The gate's metric: NDCG, corrected for position bias by inverse propensity scoring (IPS).

Guests book what is on top, so plain NDCG favours whatever ranked the logs. IPS divides each click
and booking by its propensity, the chance that its logged rank is seen:

    N = sum((2^grade - 1) / log2(1 + rank) / propensity) / IDCG

The change is `sum(N of the candidate) / sum(N of the baseline) - 1`. See Joachims, Swaminathan and
Schnabel, "Unbiased Learning-to-Rank with Biased Feedback" (2017).
"""

from rankloop_core.records.verdict import Evidence
from rankloop_validation.gate.bootstrap import Bootstrap
from rankloop_validation.gate.evidence import Positives, count_units
from rankloop_validation.gate.propensities import Propensities, model_error, tilts


def measure(positives: Positives, propensities: Propensities, searches: int) -> Evidence:
    """The change, with bounds that allow for the uncertainty of the position bias too.

    `searches` counts the holdout's searches, with a positive or without.
    """
    bootstrap = Bootstrap(positives, propensities.bias)
    lowest, eta, highest = propensities.etas
    if propensities.bias:
        redrawn = bootstrap.redrawn_curves()
        each = [
            bootstrap.compare(redrawn + tilt) for tilt in tilts(*model_error(propensities.bias))
        ]
    else:
        each = [bootstrap.compare(curve) for curve in propensities.curves]
    low, high = min(one.low for one in each), max(one.high for one in each)
    judged = int(positives.opens_search.sum())
    return Evidence(
        searches=judged,
        skipped=searches - judged,
        units=count_units(positives.unit),
        eta=None if propensities.source in ("range", "no positions") else eta,
        eta_source=propensities.source,
        curve=tuple(propensities.curves[0]),
        eta_range=(lowest, highest),
        position_bias_error=(each[0].low - low, high - each[0].high),
        weighted=each[0].model_copy(update={"low": low, "high": high}),
        plain=bootstrap.compare([0, 0, 0]),
    )
