"""The rule that hosts served the rates and affinities which training works out from the logs."""

from collections.abc import Iterator

import numpy as np

from rankloop_core.wording import rounded_percent
from rankloop_validation.checks.expected import Expected, between, measured
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.statistics.sketches import ratio

_ALLOWED_SHARE = 0.01


def check(series: ProfileSeries) -> Iterator[Expected]:
    """No difference is expected, unless on-call has accepted one."""
    for feature, days in series.served_signals.items():
        rows, differing = np.array([days.get(day, (0, 0)) for day in series.days], float).T
        share = ratio(differing, rows)
        wrong = share > _ALLOWED_SHARE
        strict = (rows > 0) & series.unaccepted(feature, good=(rows > 0) & ~wrong)
        label, failures = "Share of values that differ", []
        if (bad := wrong & strict).any():
            among = rows[bad].sum()
            found = differing[bad].sum() / among
            plot = series.plot(label, np.where(rows, share, np.nan), bad)
            words = (
                f"was served otherwise than recomputed in {rounded_percent(found)} of "
                f"{among:,.0f} rows",
                "",
                "Check that the logs hold the values that hosts were sent, and that hosts and "
                "this run agree on logs.null",
            )
            failures.append(series.failure("scores", feature, 0, plot, found, *words))
        table = measured(series, label, np.where(strict, share, np.nan), expected=0, rows=rows)
        description = f"No training-serving skew: {feature} was served as the logs give it."
        yield between(description, table, failures, high=_ALLOWED_SHARE)
