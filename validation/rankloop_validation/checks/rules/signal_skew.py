"""The rule that hosts served the rates and affinities which training works out from the logs."""

from collections.abc import Iterator

import numpy as np

from rankloop_core.wording import rounded_percent
from rankloop_validation.checks.findings import Failure
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.statistics.sketches import ratio

_ALLOWED_SHARE = 0.01


def signal_skew(series: ProfileSeries) -> Iterator[Failure]:
    """No difference is expected, unless on-call has accepted one."""
    for feature, days in series.served_signals.items():
        rows, differing = np.array([days.get(day, (0, 0)) for day in series.days], float).T
        share = ratio(differing, rows)
        wrong = share > _ALLOWED_SHARE
        bad = wrong & series.unaccepted(feature, good=(rows > 0) & ~wrong)
        if bad.any():
            among = rows[bad].sum()
            found = differing[bad].sum() / among
            plot = series.plot("Share of values that differ", np.where(rows, share, np.nan), bad)
            words = (
                f"was served otherwise than recomputed in {rounded_percent(found)} of "
                f"{among:,.0f} rows",
                "",
                "Check that the logs hold the values that hosts were sent, and that hosts and "
                "this run agree on logs.null",
            )
            yield series.failure("scores", feature, 0, plot, found, *words)
