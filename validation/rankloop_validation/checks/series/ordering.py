"""Reads from the pages themselves whether another ranker has ordered them.

A feature's *preference* is P(top result > bottom result) - P(top result < bottom result). No unit
or scale changes it, and it needs no record of which ranker served when.
"""

from dataclasses import dataclass

import numpy as np

from rankloop_validation.checks.profile import checked_features
from rankloop_validation.checks.series.feature_series import FeatureSeries
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.statistics.sketches import Flags, Floats

_STANDARD_ERRORS = 3.5
_SMALLEST_CHANGE = 0.1
"""A daily retrain stays within this."""


@dataclass(frozen=True)
class Change:
    was: float
    now: float
    error: float
    """The standard error of its size."""

    @property
    def size(self) -> float:
        return self.now - self.was


def preference_change(feature: FeatureSeries, before: Flags, after: Flags) -> Change:
    """From some days to others."""
    (was, was_variance), (now, variance) = (
        _preference(feature.orders[days].sum(axis=0)) for days in (before, after)
    )
    return Change(was, now, float(np.sqrt(was_variance + variance)))


def is_reordered(series: ProfileSeries, before: Flags, after: Flags, but: str = "") -> bool:
    """Whether the preference of any feature, `but` this one, has clearly changed."""
    names = (name for name in checked_features(series.recipe).names if name != but)
    changes = (preference_change(FeatureSeries(series, name), before, after) for name in names)
    return any(abs(c.size) > max(_STANDARD_ERRORS * c.error, _SMALLEST_CHANGE) for c in changes)


def _preference(counts: Floats) -> tuple[float, float]:
    """It is a mean of +1, 0 and -1. With the variance of that mean."""
    pages, higher, lower = counts.tolist()
    if not pages:
        return 0, np.inf
    mean = (higher - lower) / pages
    return mean, ((higher + lower + 1) / pages - mean**2) / pages
