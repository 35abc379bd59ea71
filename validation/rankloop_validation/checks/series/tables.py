"""The daily profiles as plain tables, which is what a team's own checks read."""

import numpy as np
import pandas as pd

from rankloop_validation.checks.profile import checked_features
from rankloop_validation.checks.series.feature_series import FeatureSeries
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.statistics.sketches import POINTS, ratio

_QUANTILES = {"p05": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}


def daily_table(series: ProfileSeries, feature: str | None, by_market: bool) -> pd.DataFrame:
    """See `ProfileSeries.table`."""
    columns = {"rows": series.rows, "searches": series.searches, "listings": series.listings}
    columns["bookings"] = series.by_segment(lambda profile: profile.bookings[:, 0])
    if feature is not None:
        if feature not in (names := checked_features(series.recipe).names):
            raise KeyError(f'"{feature}" is none of the features {", ".join(names)}')
        own = FeatureSeries(series, feature)
        columns["missing"] = ratio(series.rows * (1 - own.present), series.rows)
        for name, share in _QUANTILES.items() if own.numeric else ():
            columns[name] = own.sketches[..., int(share * POINTS)].astype(float)
    is_market = np.arange(series.rows.shape[1]) > 0
    days, segments = np.nonzero(
        (series.rows > 0) & series.in_window[:, None] & (is_market == by_market)
    )
    place = {
        "day": [series.days[at] for at in days],
        "market": [series.market(at) for at in segments.tolist()],
        "waiting": series.on(series.window.waiting)[days],
    }
    return pd.DataFrame(place | {name: values[days, segments] for name, values in columns.items()})
