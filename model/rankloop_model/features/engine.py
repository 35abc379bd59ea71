"""Transforms for the engine's rank and score.

Logs hold mostly the engine's first page, and a host scores all candidates. So unlike a quantile
transform, these go on beyond the values that training saw.
"""

import numpy as np

from rankloop_core.config.columns import ENGINE_RANK
from rankloop_core.proto import model_pb2 as pb
from rankloop_core.rows import Numbers
from rankloop_model.features.transforms import fit_numeric, normalised, signed_log

RANK_KNOTS = np.exp2(np.arange(13), dtype=np.float32)
"""A rank's effect is piecewise linear between these."""

_RANK_IF_MISSING = 10


def fit_engine_input(name: str, sample: Numbers) -> pb.NumericFeature:
    """The rank gets one bin for each doubling, and the score is logarithmic."""
    if name == ENGINE_RANK:
        centred = pb.Logarithmic(median=_RANK_IF_MISSING, scale=1)
        feature = pb.NumericFeature(name=name, limit=np.log(RANK_KNOTS[-1]), logarithmic=centred)
        feature.edges.extend(normalised(feature, RANK_KNOTS))
        return feature
    feature, scores = fit_numeric(name, sample), sample[np.isfinite(sample)].astype(np.float64)
    if len(np.unique(scores)) > 1:
        spread = signed_log(scores).std()
        feature.logarithmic.CopyFrom(pb.Logarithmic(median=np.median(scores), scale=spread))
    return feature
