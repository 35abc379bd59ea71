"""The rule against label leakage: no feature may give away which listing was booked."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rankloop_core.config.columns import ENGINE_RANK
from rankloop_core.wording import rounded_percent
from rankloop_validation.checks.expected import Expected, as_usual, measured
from rankloop_validation.checks.findings import Failure
from rankloop_validation.checks.profile import LEAKS, checked_features
from rankloop_validation.checks.series.feature_series import FeatureSeries
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.statistics.expected_range import ShareSeries
from rankloop_validation.checks.statistics.likelihood_ratio import (
    ALARM,
    effective_cases,
    log_likelihood_ratio,
)
from rankloop_validation.checks.statistics.sketches import Flags, ratio

_HONEST_SHARE = 0.85
_BLATANT_ALARM = ALARM / 2
_MIN_LOWER = 3
_STEP = "Log it as it was before the search"

_Found = tuple[pd.DataFrame, Failure | None]


def check(series: ProfileSeries) -> Iterator[Expected]:
    """The host sets the engine's rank before the page is shown, so that is no leak."""
    names = [name for name in checked_features(series.recipe).names if name != ENGINE_RANK]
    if not names:
        return
    features = [FeatureSeries(series, name) for name in names]
    tables, risen = zip(*map(_risen, features), strict=True)
    goals = f"{series.recipe.goal}s"
    description = f"No label leakage: no feature singles out far more {goals} than it used to."
    yield as_usual(description, tables, ALARM, filter(None, risen))
    tables, blatant = zip(*map(_blatant, features), strict=True)
    failures = (one for one, told in zip(blatant, risen, strict=True) if one and not told)
    description = f"No label leakage: no feature singles out over {_HONEST_SHARE:.0%} of {goals}."
    yield as_usual(description, tables, _BLATANT_ALARM, failures)


def _risen(feature: FeatureSeries) -> _Found:
    series, counts = feature.series, feature.leaks
    shares = ratio(counts[:, 1:], counts[:, :1])
    resets = series.resets(feature.name, by_markets=False)[:, :1]
    watched = ShareSeries(shares, effective_cases(counts[:, :1]), odds=4, slack=0.1, resets=resets)
    judged = series.judge(feature.name, watched)
    judged = judged.only(~_is_of_the_top(feature, judged.bad))
    excess = judged.bad * (shares - judged.baseline) if judged.bad.any() else shares
    way = int(excess.sum(axis=0).argmax())
    table = measured(
        series,
        _measure(feature, way),
        np.where(counts[:, 0] > 0, shares[:, way], np.nan),
        expected=judged.baseline[:, way],
        evidence=judged.evidence[:, way],
    )
    if not (days := judged.bad[:, way]).any():
        return table, None
    usually = f", against {rounded_percent(judged.baseline[days.argmax(), way])} usually"
    return table, _failure(feature, way, days, usually, _STEP)


def _blatant(feature: FeatureSeries) -> _Found:
    """It needs no baseline, so the window's days count as one."""
    days = feature.series.unaccepted(feature.name) & (feature.leaks[:, 0] > 0)
    bookings, *ways = feature.leaks[days].sum(axis=0)
    way = int(np.argmax(ways))
    share = ways[way] / max(bookings, 1)
    is_honest = _is_of_the_top(feature, days[:, None])[way]
    evidence = 0.0 if is_honest else float(log_likelihood_ratio(share, bookings, _HONEST_SHARE))
    row = {"observed": share, "limit": _HONEST_SHARE, "evidence": evidence}
    table = pd.DataFrame([{"measure": _measure(feature, way), **row}])
    if evidence <= _BLATANT_ALARM:
        return table, None
    return table, _failure(feature, way, days, "", f"{_STEP}, or take it out of [features]")


def _is_of_the_top(feature: FeatureSeries, days: Flags) -> Flags:
    """For each of LEAKS, whether bookings lower down are singled out under half as often.

    Guests book the top result most, and that has the highest value of whatever orders the page.
    A leak singles a booking out wherever it is.
    """
    every, lower = feature.leaks, feature.lower_leaks
    expected = (days * lower[:, :1] * ratio(every[:, 1:], every[:, :1])).sum(axis=0)
    return np.asarray((expected >= _MIN_LOWER) & ((days * lower[:, 1:]).sum(axis=0) < expected / 2))


def _measure(feature: FeatureSeries, way: int) -> str:
    return f"Share of {feature.series.recipe.goal}s whose {feature.name} is {LEAKS[way]}"


def _failure(feature: FeatureSeries, way: int, days: Flags, usually: str, step: str) -> Failure:
    series, (bookings, singled_out) = feature.series, feature.leaks[:, [0, 1 + way]].T
    share = singled_out[days].sum() / bookings[days].sum()
    goal = series.recipe.goal
    contrast = (
        f": in {rounded_percent(share)} of {bookings[days].sum():,.0f} {goal}s, the "
        f"{goal.removesuffix('ing')}ed row's value is {LEAKS[way]}{usually}"
    )
    values = np.where(bookings > 0, ratio(singled_out, bookings), np.nan)
    plot = series.plot(f"Share of {goal}s that it singles out", values, days)
    return series.failure(
        "leak", feature.name, 0, plot, share, "gives the label away", contrast, step
    )
