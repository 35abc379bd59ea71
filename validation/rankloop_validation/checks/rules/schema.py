"""Every configured column is in the logs, and every feature has values to learn from."""

from collections.abc import Iterator

import great_expectations.expectations as gxe
import numpy as np
import pandas as pd

from rankloop_validation.checks.expected import Expected, measured
from rankloop_validation.checks.findings import Failure
from rankloop_validation.checks.profile import checked_features, profiled_columns
from rankloop_validation.checks.series.feature_series import FeatureSeries
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.statistics.sketches import Flags, Floats

# In fewer, a column that JSON leaves out where it has no value may be absent by chance.
_SEARCHES_WITH_A_COLUMN = 50

_Found = tuple[pd.DataFrame, list[Failure]]


def check(series: ProfileSeries) -> Iterator[Expected]:
    """A column may begin late, but it may not go away."""
    features = [FeatureSeries(series, name) for name in _listed(series)]
    for description, found in {
        "Every configured column is in the logs.": [
            _logged(series, name) for name in profiled_columns(series.recipe)
        ],
        "Every feature has values on the training days.": list(map(_has_values, features)),
    }.items():
        if found:
            expectation = gxe.ExpectColumnPairValuesAToBeGreaterThanB(
                column_A="observed", column_B="required", or_equal=True, description=description
            )
            table = pd.concat([table for table, _ in found], ignore_index=True)
            yield Expected(table, expectation, [one for _, own in found for one in own])


def failures_of(feature: FeatureSeries) -> list[Failure]:
    """What `check` tells of a feature, so that other checks need not."""
    lacking = _has_values(feature)[1] if feature.name in _listed(feature.series) else []
    return _logged(feature.series, feature.name)[1] + lacking


def _listed(series: ProfileSeries) -> list[str]:
    """The engine's score is an input as soon as it is logged, so training days may lack it."""
    listed = set(series.recipe.features.inputs.names)
    return [name for name in checked_features(series.recipe).names if name in listed]


def _days_with(series: ProfileSeries, name: str) -> Flags:
    return series.by_day(lambda profile: np.asarray(name in profile.logged, float)) > 0


def _rows_with(series: ProfileSeries, measure: str, rows: Floats, owed: Flags) -> pd.DataFrame:
    """A day that owes rows must have at least one."""
    observed = np.where(series.rows[:, 0] > 0, rows, np.nan)
    return measured(series, measure, observed, required=owed | (rows > 0))


def _logged(series: ProfileSeries, name: str) -> _Found:
    logged, searches = _days_with(series, name), series.searches[:, 0]
    absent = series.in_window & (searches > 0) & ~logged
    bad = absent & (np.cumsum(logged) > 0) & series.unaccepted(name, good=logged)
    step = "Was it renamed upstream? Log it again, or take it out of the config"
    if not logged.any():
        bad, step = absent, "Check its name in the config"
    elif bad.any():
        # A feature that is mostly missing takes more searches to be sure of.
        is_feature = name in checked_features(series.recipe).names
        share = FeatureSeries(series, name).present[logged, 0].mean() if is_feature else 1
        bad &= searches[bad].sum() * share >= _SEARCHES_WITH_A_COLUMN
    table = _rows_with(series, f"Rows with {name}", series.rows[:, 0] * logged, bad)
    if not bad.any():
        return table, []
    plot = series.plot("Searches with the column", searches * logged, bad)
    rows = series.rows[bad, 0].sum()
    words = "is not a column of the logs", f" ({rows:,.0f} rows)", step
    return table, [series.failure("schema", name, 0, plot, rows, *words, acceptable=False)]


def _has_values(feature: FeatureSeries) -> _Found:
    """A model can learn nothing of a feature that has no value on any training day."""
    series, shares = feature.series, feature.present[:, 0]
    present, logs = shares > 0, series.in_window & (series.rows[:, 0] > 0)
    logs &= np.cumsum(_days_with(series, feature.name)) > 0
    training = logs & ~series.since(series.window.holdout[0])
    expected = series.searches[training, 0].sum() * shares[logs & ~training].sum()
    expected /= max(np.count_nonzero(logs & ~training), 1)
    may_be_chance = present[logs].any() and expected < _SEARCHES_WITH_A_COLUMN
    bad = logs & (np.cumsum(present & logs) == 0) & (not (present[training].any() or may_be_chance))
    rows = (series.rows[:, 0] * shares).round()
    table = _rows_with(series, f"Values of {feature.name}", rows, bad)
    if not bad.any():
        return table, []
    finding = f"is missing in all {series.rows[bad, 0].sum():,.0f} rows"
    plot = series.plot("Share of rows", np.where(logs, 1 - shares, np.nan), bad)
    step = "Check its source upstream, or take it out of the config until training days have it"
    found = series.failure("missing", feature.name, 0, plot, 1, finding, "", step, acceptable=False)
    return table, [] if any(map(found.overlaps, _logged(series, feature.name)[1])) else [found]
