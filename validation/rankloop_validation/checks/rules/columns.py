"""Rules on one column: that it is logged, within its stated range, and has not drifted."""

from collections.abc import Iterable, Iterator

import numpy as np

from rankloop_validation.checks.drift.detection import drifts_of
from rankloop_validation.checks.drift.messages import failure_of
from rankloop_validation.checks.findings import Failure
from rankloop_validation.checks.profile import checked_features, profiled_columns
from rankloop_validation.checks.rules.smoothness import persistent_bump
from rankloop_validation.checks.series.feature_series import FeatureSeries
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.statistics.sketches import Flags

# In fewer, a column that JSON leaves out where it has no value may be absent by chance.
_SEARCHES_WITH_A_COLUMN = 50


def schema(series: ProfileSeries) -> Iterator[Failure]:
    """Every configured column is in the logs. It may begin late, but it may not go away."""
    for name in profiled_columns(series.recipe):
        yield from _logged(series, name)


def feature_findings(series: ProfileSeries, name: str) -> Iterator[Failure | str]:
    """One failure for each fault of a feature, and notes on its shape."""
    feature = FeatureSeries(series, name)
    told = list(_logged(series, name))  # by `schema`

    def untold(failures: Iterable[Failure]) -> list[Failure]:
        return [one for one in failures if not any(map(one.overlaps, told))]

    # The engine's score is an input as soon as it is logged, so it need not be on training days.
    if name in series.recipe.features.inputs.names and (never := list(_has_values(feature))):
        yield from untold(never)
        return
    learned = [failure_of(feature, one) for one in drifts_of(feature)]
    yield from untold(learned)
    told += learned
    # A new ranker can hide a fault among all rows, but not in the control.
    if (control := feature.control) and not feature.is_of_the_search:
        hidden = untold(failure_of(control, one).of_the_control() for one in drifts_of(control))
        yield from hidden
        told += hidden
    yield from untold(_stated_range(feature))
    if not told and (bump := persistent_bump(feature)):
        yield bump


def _days_with(series: ProfileSeries, name: str) -> Flags:
    return series.by_day(lambda profile: np.asarray(name in profile.logged, float)) > 0


def _logged(series: ProfileSeries, name: str) -> Iterator[Failure]:
    logged, searches = _days_with(series, name), series.searches[:, 0]
    absent = series.in_window & (searches > 0) & ~logged
    gone = absent & (np.cumsum(logged) > 0) & series.unaccepted(name, good=logged)
    present = FeatureSeries(series, name).present[logged, 0]
    # A feature that is mostly missing takes more searches to be sure of.
    share = present.mean() if name in checked_features(series.recipe).names and len(present) else 1
    if absent.any() and not logged.any():
        bad, step = absent, "Check its name in the config"
    elif searches[gone].sum() * share >= _SEARCHES_WITH_A_COLUMN:
        bad, step = gone, "Was it renamed upstream? Log it again, or take it out of the config"
    else:
        return
    plot = series.plot("Searches with the column", searches * logged, bad)
    rows = series.rows[bad, 0].sum()
    words = "is not a column of the logs", f" ({rows:,.0f} rows)", step
    yield series.failure("schema", name, 0, plot, rows, *words, acceptable=False)


def _has_values(feature: FeatureSeries) -> Iterator[Failure]:
    """A model can learn nothing of a feature that has no value on any training day."""
    series = feature.series
    present, logs = feature.present[:, 0] > 0, series.in_window & (series.rows[:, 0] > 0)
    logs &= np.cumsum(_days_with(series, feature.name)) > 0
    training = logs & ~series.since(series.window.holdout[0])
    expected = series.searches[training, 0].sum() * feature.present[logs & ~training, 0].sum()
    expected /= max(np.count_nonzero(logs & ~training), 1)
    if (
        present[training].any()
        or not logs.any()
        or (present[logs].any() and expected < _SEARCHES_WITH_A_COLUMN)
    ):
        return
    bad = logs & (np.cumsum(present & logs) == 0)
    finding = f"is missing in all {series.rows[bad, 0].sum():,.0f} rows"
    plot = series.plot("Share of rows", np.where(logs, 1 - feature.present[:, 0], np.nan), bad)
    step = "Check its source upstream, or take it out of the config until training days have it"
    yield series.failure("missing", feature.name, 0, plot, 1, finding, "", step, acceptable=False)


def _stated_range(feature: FeatureSeries) -> Iterator[Failure]:
    series = feature.series
    stated = series.recipe.checks.ranges.get(feature.name)
    if not (stated or feature.is_price):
        return
    low, high = stated or (0, np.inf)
    limits = series.by_day(feature.own(lambda profile, at: profile.limits[at]), 2)
    limits[feature.present[:, 0] == 0] = np.nan
    # Features are read as float32, in which a value on the edge must stay on it.
    edges = np.clip([low, high], -1e38, 1e38).astype(np.float32)
    below, above = limits[:, 0] < edges[0], limits[:, 1] > edges[1]
    if (bad := series.in_window & (below | above)).any():
        values = limits[:, 0] if below[bad].any() else limits[:, 1]
        value = values[bad].min() if below[bad].any() else values[bad].max()
        plot = series.plot("Lowest value" if below[bad].any() else "Highest value", values, bad)
        step = "Check its source upstream, or [checks.ranges]"
        words = f"reaches {value:g}", f", outside {low:g} to {high:g}", step
        yield series.failure("range", feature.name, 0, plot, value, *words, acceptable=False)
