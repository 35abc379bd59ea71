"""Rules on one column. Each takes its row for each day that has logs, in order.

They count searches, not rows: a search's rows share their guest, dates and place.
"""

from collections.abc import Iterator
from datetime import date

import pandas as pd
from scipy import stats

from rankloop_validation.checks.findings import CHANCE, Failure, span, streaks

_MISSING_ALLOWANCE = 0.25
_RANGE_SEARCHES = 30
_DAY_TO_DAY_SLACK = 5


def logged(days: pd.DataFrame, column: str) -> Iterator[Failure]:
    """The column is in the logs. It may begin late, but it may not go away."""
    if len(days) and not days.logged.any():
        message = f"{column} is not a column of the logs. Check its name in the config."
        yield Failure(check="schema", feature=column, day=days.day.iloc[0], message=message)
    for streak in _unlikely_gaps(days):
        if not streak.logged.any():
            message = (
                f"{column} is not a column of the logs {span(streak)}. Was it renamed upstream?"
            )
            yield Failure(check="schema", feature=column, day=streak.day.iloc[0], message=message)


def present(days: pd.DataFrame, column: str, last_training_day: date) -> Iterator[Failure]:
    """The column has values, and is not missing far more often than usual. It may begin late."""

    def failure(streak: pd.DataFrame, finding: str) -> Failure:
        message = f"{column} is missing in {finding} {span(streak)}. Check its source upstream."
        return Failure(check="missing", feature=column, day=streak.day.iloc[0], message=message)

    began_late = len(days) > 0 and days.present_rows.iloc[0] == 0
    days = days[days.logged.cumsum() > 0]
    if len(days) and not days.present_rows.any():
        yield failure(days, f"all {days.rows.sum():,} rows")
    for streak in _unlikely_gaps(days):
        is_late_start = streak.index[0] == days.index[0] and streak.day.iloc[-1] < last_training_day
        if streak.logged.any() and not is_late_start:
            yield failure(streak, f"all {streak.rows.sum():,} rows")

    # A column that begins within the window can begin in the middle of a day.
    days = days[days.present_rows > 0].iloc[int(began_late) :]
    share = 1 - days.present_rows / days.rows
    allowed = min(share.median() + _MISSING_ALLOWANCE, 1)
    chance = stats.binom.sf((share * days.searches).round() - 1, days.searches, allowed)
    for streak in streaks(days, pd.Series(chance < CHANCE, days.index)):
        found = 1 - streak.present_rows.sum() / streak.rows.sum()
        yield failure(streak, f"{found:.0%} of rows, against {share.median():.0%} usually,")


def usual_range(days: pd.DataFrame, column: str) -> Iterator[Failure]:
    """No day has three quarters of its values beyond what nearly all values usually stay within."""
    days = days[days.present_searches >= _RANGE_SEARCHES]
    low, high = days.p1.median(), days.p99.median()
    if not low < high:  # one value a day, such as the month: each day may differ
        return
    # A feature such as the local weekday also differs from day to day, more than within one.
    middles = (days.p25 + days.p75) / 2
    slack = _DAY_TO_DAY_SLACK * (middles - middles.median()).abs().median() if len(days) > 2 else 0
    for streak in streaks(days, (days.p25 > high + slack) | (days.p75 < low - slack)):
        yield Failure(
            check="range",
            feature=column,
            day=streak.day.iloc[0],
            message=f"{column} is mostly {streak.p25.min():g} to {streak.p75.max():g} "
            f"{span(streak)}, but usually within {low:g} to {high:g}. Check its unit upstream; "
            "if the change is real, state its range in [checks.ranges].",
        )


def stated_range(days: pd.DataFrame, column: str, low: float, high: float) -> Iterator[Failure]:
    for streak in streaks(days, (days.lowest < low) | (days.highest > high)):
        value = streak.lowest.min() if streak.lowest.min() < low else streak.highest.max()
        yield Failure(
            check="range",
            feature=column,
            day=streak.day.iloc[0],
            message=f"{column} reaches {value:g} {span(streak)}, outside {low:g} to {high:g}. "
            "Check its source upstream, or [checks.ranges].",
        )


def _unlikely_gaps(days: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Days without a value, where the share of searches that usually has one rules out chance."""
    days = days[days.logged.cumsum() > 0]
    others = days[days.present_rows > 0]
    if others.empty:
        return
    for streak in streaks(days, days.present_rows == 0):
        searches = streak.searches.sum()
        lacking = 1 - others.present_searches.sum() / (days.searches.sum() - searches + 1)
        # Half the searches, because one guest often makes several.
        if lacking ** (searches / 2) < CHANCE:
            yield streak
