"""The propensities for IPS: the best position bias that the logs give, and how far to trust it."""

from dataclasses import dataclass

import numpy as np

from rankloop_core.arrays import Floats
from rankloop_core.records.verdict import EtaSource
from rankloop_validation.gate.bias_from_ranked import RankedSearches, estimate_curve
from rankloop_validation.gate.bias_from_shuffled import PositionBias, fit_position_bias
from rankloop_validation.gate.evidence import Z_95, ShuffledPositives
from rankloop_validation.gate.position_bias import MAX_ETA, Fit

PLAUSIBLE_ETAS = (0.2, 0.7, 1.2)

# Real guests follow no curve exactly, so no number of shuffled searches fixes eta closer than this.
_MODEL_ERROR = 0.05

# An estimate from ranked searches rests on a model of the score, which its standard error takes
# for granted. So it is trusted no closer than this, however many searches there are.
_LEAST_ERROR = 0.15
_MOST_ERROR = 0.4


@dataclass(frozen=True)
class Propensities:
    """A click or a booking weighs one over its rank's chance of being seen."""

    source: EtaSource
    etas: tuple[float, float, float]
    """How steep the curve is: the least that may be true, the likeliest, and the most."""
    curves: Floats
    """The likeliest, and then the extremes of those that may be true. See `position_bias`."""
    bias: PositionBias | None = None
    """If the curve can be fitted again in each resample."""

    @classmethod
    def power_laws(cls, source: EtaSource, *etas: float) -> "Propensities":
        """The likeliest comes first."""
        return cls(source, (min(etas), etas[0], max(etas)), np.outer(etas, [1.0, 0, 0]))

    @classmethod
    def around(cls, source: EtaSource, fit: Fit, below: float, above: float) -> "Propensities":
        """Eta may be so much below or above the fitted one."""
        eta, bends = max(fit.eta, 0), Z_95 * fit.bends
        curves = fit.curve + np.vstack([tilts(below, above), -bends, bends])
        bias = fit if isinstance(fit, PositionBias) else None
        return cls(source, (max(eta - below, 0), eta, eta + above), curves, bias)


def tilts(below: float, above: float) -> Floats:
    """To add to a curve: nothing, and what makes it flatter or steeper by so much."""
    return np.outer([0, -below, above], [1.0, 0, 0])


def model_error(bias: PositionBias) -> tuple[float, float]:
    """How far below and above the shuffled pages' eta that of the ranked pages may be.

    Guests who stop at a good result stop sooner where the good ones are on top. In simulated
    cascades, that adds up to as much to eta as the curve has decay.
    """
    return _MODEL_ERROR, _MODEL_ERROR + max(float(bias.curve[1]), 0)


def estimate_propensities(
    positioned: bool,
    configured: float | None,
    shuffled: ShuffledPositives | None,
    ranked_searches: RankedSearches | None = None,
) -> Propensities:
    """From the first that serves: `gate.eta`, shuffled searches, ranked ones, a plausible range."""
    if not positioned:
        return Propensities.power_laws("no positions", 0)
    if configured is not None:
        return Propensities.power_laws("config", configured)
    if shuffled and (bias := fit_position_bias(shuffled)):
        below, above = np.add(model_error(bias), Z_95 * bias.standard_error)
        return Propensities.around("randomised", bias, below, above)
    if ranked_searches and (fit := estimate_curve(ranked_searches)):
        error = max(_LEAST_ERROR, 3 * fit.standard_error)
        if error <= _MOST_ERROR and -error < fit.eta < MAX_ETA:
            return Propensities.around("score", fit, error, error)
    lowest, likeliest, highest = PLAUSIBLE_ETAS
    return Propensities.power_laws("range", likeliest, lowest, highest)
