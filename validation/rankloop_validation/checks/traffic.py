"""Rules on searches and bookings. Each takes one row a day, in order."""

from collections.abc import Iterator

import pandas as pd
from scipy import stats

from rankloop_validation.checks.findings import CHANCE, Failure, span, streaks

_USUAL_DAYS = 28
_THIN_SHARE = 0.1
# Even at one booking in a hundred searches, so many without one is no accident.
_SEARCHES_WITH_A_BOOKING = 1_000
_MAD_TO_SD = 1.4826


def volume(days: pd.DataFrame) -> Iterator[Failure]:
    """The window has rows, and no days are all but empty where earlier ones rule out chance."""
    if not days.rows.any():
        dates = f" {span(days)}" if len(days) else ""
        yield Failure(
            check="volume",
            message=f"The window has no rows{dates}. Check the day and logs.path, and that the "
            "logs have arrived.",
        )
        return
    days = days[days.rows.cumsum() > 0]  # days before the first log are simply absent
    usual: list[int] = []
    thin = []
    for searches in days.searches:
        thin.append(
            bool(usual) and searches < _THIN_SHARE * pd.Series(usual[-_USUAL_DAYS:]).median()
        )
        if not thin[-1]:
            usual.append(searches)
    is_thin = pd.Series(thin, days.index)
    for streak in streaks(days, is_thin):
        before = days.searches[~is_thin & (days.day < streak.day.iloc[0])].tail(_USUAL_DAYS)
        if _chance_of_so_few(streak.searches, before) < CHANCE:
            yield Failure(
                check="volume",
                day=streak.day.iloc[0],
                message=f"There are {streak.searches.sum():,} searches {span(streak)}, where "
                f"{before.median():,.0f} a day are usual. Look for logs that have not arrived.",
            )


def bookings(days: pd.DataFrame, column: str) -> Iterator[Failure]:
    """There are bookings, but not on every row, and none are lost for days on end."""
    days = days[days.rows > 0]

    def failure(streak: pd.DataFrame, finding: str) -> Failure:
        message = (
            f"{column} is {finding} {span(streak)}. Check how bookings are joined to the logs."
        )
        return Failure(check="labels", feature=column, day=streak.day.iloc[0], message=message)

    for streak in streaks(days, days.booked_rows == days.rows):
        if streak.rows.sum() - streak.searches.sum() >= 30:
            yield failure(streak, f"true in all {streak.rows.sum():,} rows")
    booked = days[days.booked_rows > 0]
    for streak in streaks(days, days.booked_rows == 0):
        searches = streak.searches.sum()
        if booked.empty:
            unlikely = searches >= _SEARCHES_WITH_A_BOOKING
        else:
            # Half the usual rate, because some days are slow.
            rate = booked.booked_searches.sum() / (days.searches.sum() - searches) / 2
            unlikely = (1 - rate) ** searches < CHANCE
        if unlikely:
            yield failure(streak, f"never true in {searches:,} searches")


def _chance_of_so_few(searches: pd.Series, usual: pd.Series) -> float:
    """Under a negative binomial: a count's own noise, plus the spread between days."""
    mean = usual.median()
    variance = max((_MAD_TO_SD * (usual - mean).abs().median()) ** 2, 1.01 * mean)
    variance = min(variance, mean + (0.25 * mean) ** 2)  # no weekly rhythm explains a lost day
    size = len(searches) * mean**2 / (variance - mean)
    return float(stats.nbinom.cdf(searches.sum(), size, mean / variance))
