"""Each feature's values are as usual, within their stated range, and smooth."""

from collections.abc import Iterator

import numpy as np

from rankloop_validation.checks.drift.detection import drifts_of
from rankloop_validation.checks.drift.measures import measures_of
from rankloop_validation.checks.drift.messages import failure_of
from rankloop_validation.checks.drift.smoothness import persistent_bump
from rankloop_validation.checks.expected import Expected, as_usual, between, measured
from rankloop_validation.checks.findings import Failure
from rankloop_validation.checks.profile import checked_features
from rankloop_validation.checks.rules import schema
from rankloop_validation.checks.series.feature_series import FeatureSeries
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.statistics.likelihood_ratio import ALARM


def check(series: ProfileSeries) -> Iterator[Expected | str]:
    """One failure for each fault of a feature, and notes on its shape."""
    for name in checked_features(series.recipe).names:
        feature = FeatureSeries(series, name)
        told = schema.failures_of(feature)
        for one in (*_drift(feature), *_stated_range(feature)):
            new = [own for own in one.failures or () if not any(map(own.overlaps, told))]
            told += new
            yield one._replace(failures=new)
        if not told and (bump := persistent_bump(feature)):
            yield bump


def _drift(feature: FeatureSeries) -> Iterator[Expected]:
    """A new ranker can hide a fault among all rows, but not in the control."""
    drifts, judged = drifts_of(feature)
    failures = [failure_of(feature, one) for one in drifts]
    description = f"{feature.name} is there, smooth and as usual"
    yield as_usual(f"{description}.", measures_of(feature, judged), ALARM, failures)
    if (control := feature.control) and not feature.is_of_the_search:
        drifts, judged = drifts_of(control)
        failures = [failure_of(control, one).of_the_control() for one in drifts]
        yield as_usual(
            f"{description} in the control.", measures_of(control, judged), ALARM, failures
        )


def _stated_range(feature: FeatureSeries) -> Iterator[Expected]:
    series = feature.series
    stated = series.recipe.checks.ranges.get(feature.name)
    if not (stated or feature.is_price):
        return
    low, high = stated or (0, np.inf)
    limits = series.by_day(feature.own(lambda profile, at: profile.limits[at]), 2)
    limits[feature.present[:, 0] == 0] = np.nan
    # Features are read as float32, in which a value on the edge must stay on it.
    edges = np.clip([low, high], -1e38, 1e38).astype(np.float32).tolist()
    below, above = limits[:, 0] < edges[0], limits[:, 1] > edges[1]
    labels, failures = ["Lowest value", "Highest value"], list[Failure]()
    if (bad := series.in_window & (below | above)).any():
        end = 0 if below[bad].any() else 1
        value = limits[bad, end].max() if end else limits[bad, end].min()
        plot = series.plot(labels[end], limits[:, end], bad)
        step = "Check its source upstream, or [checks.ranges]"
        words = f"reaches {value:g}", f", outside {low:g} to {high:g}", step
        failures = [series.failure("range", feature.name, 0, plot, value, *words, acceptable=False)]
    claim = f"is from {low:g} to {high:g}" if stated else "is never negative"
    table = measured(series, labels, limits[:, None])
    yield between(
        f"{feature.name} {claim}.", table, failures, edges[0], edges[1] if stated else None
    )
