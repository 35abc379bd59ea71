"""Measures a candidate against its baseline, with the best position curve that is to be had."""

import numpy as np

from rankloop_core.config.gate import GateSettings
from rankloop_core.verdict import Comparison, Evidence
from rankloop_validation.gate.bootstrap import Bootstrap
from rankloop_validation.gate.evidence import Picks, Positives
from rankloop_validation.gate.position import fit_curve

PLAUSIBLE_ETAS = (0.2, 0.7, 1.2)


def measure(
    positives: Positives, picks: Picks | None, searches: int, settings: GateSettings
) -> Evidence:
    """`searches` counts the holdout's searches, with a positive or without."""
    positioned = bool(positives.rank.any())
    curve = fit_curve(picks) if picks and settings.eta is None else None
    bootstrap = Bootstrap(positives, curve)
    plain = bootstrap.compare(0.0)
    judged = int(positives.opens_search.sum())
    evidence = Evidence(
        searches=judged,
        skipped=searches - judged,
        units=len(np.unique(positives.unit)),
        eta=None,
        eta_source="no positions",
        weighted=plain,
        plain=plain,
    )
    if not positioned:
        return evidence
    if settings.eta is not None:
        source, eta, weighted = "config", settings.eta, bootstrap.compare(settings.eta)
    elif curve:
        source, eta, weighted = "randomised", curve.eta, bootstrap.compare(bootstrap.redrawn_eta())
    else:
        source, eta, weighted = "range", None, _over_the_range(bootstrap)
    return evidence.model_copy(update={"eta": eta, "eta_source": source, "weighted": weighted})


def _over_the_range(bootstrap: Bootstrap) -> Comparison:
    """The middle curve's estimate, with bounds that hold whichever plausible curve is true."""
    each = [bootstrap.compare(eta) for eta in PLAUSIBLE_ETAS]
    bounds = {"low": min(c.low for c in each), "high": max(c.high for c in each)}
    return each[len(each) // 2].model_copy(update=bounds)
