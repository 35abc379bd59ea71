"""The rule against training-serving skew: logged values must reproduce the served scores."""

from collections.abc import Iterator

import numpy as np

from rankloop_core.records.decisions import SCORES
from rankloop_core.wording import rounded_percent
from rankloop_validation.checks.expected import Expected, as_usual, between, measured
from rankloop_validation.checks.findings import Failure
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.statistics.expected_range import ShareSeries
from rankloop_validation.checks.statistics.likelihood_ratio import ALARM
from rankloop_validation.checks.statistics.sketches import Flags, Floats, ratio

_TOLERANCE = 1e-3
_ALLOWED_SHARE = 0.002


def compare_scores(served: Floats, again: Floats) -> tuple[int, int, float]:
    """How many rows there are, how many differ by more than rounding, and the largest difference.

    >>> compare_scores(np.array([1.0, 2.0, 3.0]), np.array([1.0, 2.00001, 3.5]))
    (3, 1, 0.5)
    """
    difference = np.nan_to_num(np.abs(served - again), nan=np.inf, posinf=np.inf)
    differing = np.count_nonzero(~(difference <= _TOLERANCE * np.maximum(np.abs(again), 1)))
    return len(served), int(differing), float(min(difference.max(initial=0), 1e30))


def check(series: ProfileSeries) -> Iterator[Expected]:
    """No difference is expected, unless on-call has accepted one."""
    counts = np.array([series.scores.get(day, (0, 0, 0)) for day in series.days], float)
    rows, differing, largest = counts.reshape(-1, 3).T
    share, resets = ratio(differing, rows), series.resets(SCORES, by_markets=False)[:, :1]
    watched = ShareSeries(share[:, None], rows[:, None], odds=3, slack=0.01, resets=resets)
    judged, wrong = series.judge(SCORES, watched), share > _ALLOWED_SHARE
    strict = series.unaccepted(SCORES, good=(rows > 0) & ~wrong)
    label, observed = "Share of scores that differ", np.where(rows, share, np.nan)

    def failures(bad: Flags) -> Iterator[Failure]:
        if among := rows[bad].sum():
            found = differing[bad].sum() / among
            words = (
                f"differ from those recomputed in {rounded_percent(found)} of {among:,.0f} rows",
                f", by up to {largest[bad].max():.3g}",
                "Check that servers log the very values that they score, and the right model",
            )
            yield series.failure(
                "scores", SCORES, 0, series.plot(label, observed, bad), found, *words
            )

    table = measured(series, label, np.where(strict, observed, np.nan), expected=0, rows=rows)
    description = "No training-serving skew: the logged values reproduce the served scores."
    yield between(description, table, failures(strict & wrong), high=_ALLOWED_SHARE)
    accepted = np.where(strict, np.nan, observed)
    table = measured(series, label, accepted, expected=judged.baseline, evidence=judged.evidence)
    description = "Served scores differ no more often than was accepted."
    yield as_usual(description, [table], ALARM, failures(judged.bad[:, 0] & ~strict))
