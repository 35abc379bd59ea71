"""The rule against label leakage: no feature may give away which listing was booked."""

from collections.abc import Iterator

import numpy as np

from rankloop_core.config.columns import ENGINE_RANK
from rankloop_core.wording import rounded_percent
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
from rankloop_validation.checks.statistics.sketches import Flags, Floats, ratio

_HONEST_SHARE = 0.85
_MIN_LOWER = 3


def label_leakage(series: ProfileSeries) -> Iterator[Failure]:
    """A feature fails if it singles out far more bookings than it used to, or nearly all."""
    for name in checked_features(series.recipe).names:
        if name == ENGINE_RANK:  # the host sets it before the page is shown
            continue
        feature = FeatureSeries(series, name)
        counts = feature.leaks
        shares, step = ratio(counts[:, 1:], counts[:, :1]), "Log it as it was before the search"
        resets = series.resets(name, by_markets=False)[:, :1]
        watched = ShareSeries(
            shares, effective_cases(counts[:, :1]), odds=4, slack=0.1, resets=resets
        )
        bad, baseline = series.judge(name, watched)
        bad &= ~_is_of_the_top(feature, bad)
        days = series.unaccepted(name) & (counts[:, 0] > 0)
        days &= ~_is_of_the_top(feature, days[:, None])[counts[days, 1:].sum(axis=0).argmax()]
        if bad.any():
            way = int((bad * (shares - baseline)).sum(axis=0).argmax())
            days, before = bad[:, way], float(baseline[bad[:, way].argmax(), way])
            total = counts[days].sum(axis=0)
            found = rounded_percent(total[1 + way] / total[0])
            contrast = (
                f": in {found} of {total[0]:,.0f} bookings, the booked row's value is "
                f"{LEAKS[way]}, against {rounded_percent(before)} usually"
            )
        elif leak := _blatant_leak(total := counts[days].sum(axis=0)):
            way, contrast = int(total[1:].argmax()), f": {leak}"
            step += ", or take it out of [features]"
        else:
            continue
        values = np.where(counts[:, 0] > 0, shares[:, way], np.nan)
        plot = series.plot("Share of bookings that it singles out", values, days)
        size = total[1 + way] / total[0]
        yield series.failure("leak", name, 0, plot, size, "gives the label away", contrast, step)


def _is_of_the_top(feature: FeatureSeries, days: Flags) -> Flags:
    """For each of LEAKS, whether bookings lower down are singled out under half as often.

    Guests book the top result most, and that has the highest value of whatever orders the page.
    A leak singles a booking out wherever it is.
    """
    every, lower = feature.leaks, feature.lower_leaks
    expected = (days * lower[:, :1] * ratio(every[:, 1:], every[:, :1])).sum(axis=0)
    return np.asarray((expected >= _MIN_LOWER) & ((days * lower[:, 1:]).sum(axis=0) < expected / 2))


def _blatant_leak(leaks: Floats) -> str | None:
    """How a feature with these counts gives nearly every booking away, if it does."""
    bookings, way = leaks[0], int(leaks[1:].argmax())
    share = leaks[1 + way] / max(bookings, 1)
    if log_likelihood_ratio(share, bookings, _HONEST_SHARE) < ALARM / 2:
        return None
    return f"in {share:.0%} of {bookings:,.0f} bookings, the booked row's value is {LEAKS[way]}"
