"""The profiles of a run's days and of earlier ones, side by side: the table that is checked."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from rankloop_core.config.recipe import Recipe
from rankloop_core.records.decisions import Acceptance
from rankloop_core.window import Window
from rankloop_validation.checks.findings import EARLIER_DAYS, Check, Failure, Plot, when
from rankloop_validation.checks.profile import Profile
from rankloop_validation.checks.series.shards import merged
from rankloop_validation.checks.statistics.expected_range import Judged, ShareSeries, out_of_range
from rankloop_validation.checks.statistics.sketches import Flags, Floats, Places

_MAX_MARKETS = 48
_MIN_MARKET_SEARCHES = 20


@dataclass(frozen=True, eq=False, repr=False)
class ProfileSeries:
    """Arrays have a row for each of `days`, and a column for the site and each of `markets`."""

    recipe: Recipe
    day: date
    profiles: Sequence[Profile]
    """Of the window's days and of earlier ones. A large day has one for each shard."""
    excluded: Sequence[date] = ()
    acceptances: Sequence[Acceptance] = ()
    verdicts: Mapping[date, Sequence[str]] = field(default_factory=dict)
    """For each day that an earlier run checked as it is now, the features that failed."""
    first_bookings: Mapping[date, tuple[float, float]] = field(default_factory=dict)
    """Bookings and searches of days, as they stood when the day had just ended."""
    scores: Mapping[date, tuple[int, int, float]] = field(default_factory=dict)
    """Rows that were scored again, those that differed, and the largest difference."""
    served_signals: Mapping[str, Mapping[date, tuple[int, int]]] = field(default_factory=dict)
    """For rates and affinities, the rows that were worked out again and those that differed."""
    is_new: bool = False
    """No earlier run has seen any logs."""

    @cached_property
    def window(self) -> Window:
        return Window.ending(self.day, self.recipe.window)

    @cached_property
    def days(self) -> list[date]:
        days = {*self.window.days, *(profile.day for profile in self.profiles)}
        return sorted(days - set(self.excluded))

    @cached_property
    def in_window(self) -> Flags:
        return self.since(self.window.days[0])

    @cached_property
    def markets(self) -> list[str]:
        searches: Counter[str] = Counter()
        for profile in self.profiles:
            searches.update(dict(zip(profile.markets, profile.searches[1:].tolist(), strict=True)))
        largest = searches.most_common(_MAX_MARKETS) if len(searches) > 1 else []
        return [market for market, count in largest if count >= _MIN_MARKET_SEARCHES]

    @cached_property
    def rows(self) -> Floats:
        return self.by_segment(lambda profile: profile.rows)

    @cached_property
    def searches(self) -> Floats:
        return self.by_segment(lambda profile: profile.searches)

    @cached_property
    def listings(self) -> Floats:
        return self.by_segment(lambda profile: profile.listings)

    @cached_property
    def daily(self) -> list[tuple[Profile, int, Places]]:
        """Each day's one profile, its row, and the column of each of its segments, or -1."""
        column = {market: at for at, market in enumerate(self.markets, 1)}
        shards = ([one for one in self.profiles if one.day == day] for day in self.days)
        whole = ((row, merged(own)) for row, own in enumerate(shards) if own)
        return [
            (one, row, np.array([0, *(column.get(market, -1) for market in one.markets)]))
            for row, one in whole
        ]

    @cached_property
    def sample(self) -> tuple[Places, Places, Places]:
        """For each sampled row of each day: a number for its listing, its row and its column."""
        ids = np.concatenate([one.sample_ids for one, _, _ in self.daily])
        rows = np.concatenate([np.full(len(one.sample_ids), row) for one, row, _ in self.daily])
        columns = np.concatenate([own[one.sample_segments] for one, _, own in self.daily])
        return np.unique(ids, return_inverse=True)[1], rows, columns

    @cached_property
    def logged_markets(self) -> set[str]:
        """Also those that are too small to be judged on their own."""
        return {market for profile in self.profiles for market in profile.markets}

    @cached_property
    def control(self) -> "ProfileSeries | None":
        """Of the searches that no model ranked, unless those are all or none."""
        if not any(profile.control for profile in self.profiles):
            return None
        own = (profile.control if profile.has_models else profile for profile in self.profiles)
        return replace(self, profiles=list(filter(None, own)), first_bookings={}, scores={})

    def table(self, feature: str | None = None, by_market: bool = False) -> pd.DataFrame:
        """A row for each of the window's days that has logs, or for each of its markets.

        Its columns are day, market, waiting, rows, searches, listings and bookings. With a feature
        it has the share that is missing, and for a number p05, p25, median, p75 and p95.
        """
        from rankloop_validation.checks.series.tables import daily_table  # it imports this module

        return daily_table(self, feature, by_market)

    def on(self, days: Collection[date]) -> Flags:
        return np.array([day in days for day in self.days], bool)

    def since(self, first: date) -> Flags:
        return np.array([day >= first for day in self.days], bool)

    def dates(self, where: Flags) -> list[date]:
        return [self.days[at] for at in np.flatnonzero(where)]

    def by_day(self, part: Callable[[Profile], Floats | None], *shape: int) -> Floats:
        """Counts that are kept for the whole site alone."""
        counts = np.zeros((len(self.days), *shape))
        for profile, row, _ in self.daily:
            if (own := part(profile)) is not None:
                counts[row] = own
        return counts

    def by_segment(self, part: Callable[[Profile], Floats | None], *shape: int) -> Floats:
        """Counts that are kept for each segment."""
        return np.nan_to_num(self.sketched(part, *shape)).astype(float)

    def sketched(self, part: Callable[[Profile], Floats | None], *shape: int) -> Floats:
        """(days, segments, *shape), with NaN where a day has nothing of a segment."""
        # The spare column takes the markets that are not judged.
        table = np.full((len(self.days), len(self.markets) + 2, *shape), np.nan, np.float32)
        for profile, row, columns in self.daily:
            if (values := part(profile)) is not None:
                table[row, columns] = values
        return table[:, :-1]

    def passed(self, feature: str) -> Flags:
        """The days on which an earlier run found the feature good."""
        return np.array([feature not in self.verdicts.get(d, [feature]) for d in self.days], bool)

    def usable(self, feature: str) -> Flags:
        """The window's days, and the last before it on which the feature was good."""
        earlier = self.passed(feature) & ~self.in_window
        return self.in_window | earlier & (np.cumsum(earlier[::-1])[::-1] <= EARLIER_DAYS)

    @cached_property
    def misplaced(self) -> list[Acceptance]:
        """Acceptances for a market that is in no day's logs. They change nothing."""
        return [one for one in self.acceptances if one.market not in {None, *self.logged_markets}]

    def resets(self, feature: str, by_markets: bool = True) -> Flags:
        """Where an accepted change begins. With `by_markets`, a market moves the site too."""
        begins = np.zeros(self.rows.shape, bool)
        for one in self.acceptances:
            if one.feature == feature and one not in self.misplaced:
                columns = [one.market in (None, market) for market in self.markets]
                site = by_markets or one.market is None
                begins[np.flatnonzero(self.since(one.since))[:1]] |= [site, *columns]
        return begins

    def unaccepted(self, feature: str, good: Flags | bool = False) -> Flags:
        """The window's days that rules which learn nothing judge.

        A change that is accepted for the whole site is exempt, until a day is `good` again.
        """
        exempt = np.zeros(len(self.days), bool)
        for first in np.flatnonzero(self.resets(feature, by_markets=False)[:, 0]):
            later = np.arange(len(self.days)) >= first
            exempt |= later & (np.cumsum(later & good) == 0)
        return self.in_window & ~exempt

    def judge(self, feature: str, watched: ShareSeries) -> Judged:
        """The window's bad days in each of a feature's series, and their baselines."""
        cases = watched.cases * self.usable(feature)[:, None]
        judged = out_of_range(replace(watched, cases=cases), self.days, self.passed(feature))
        return judged.only(self.in_window[:, None])

    def market(self, segment: int) -> str | None:
        return self.markets[segment - 1] if segment else None

    def plot(self, label: str, values: Floats, bad: Flags, baseline: float | None = None) -> Plot:
        """A value for each day, from the first that has logs."""
        begun = np.cumsum((self.rows[:, 0] > 0) | bad) > 0
        known = [float(value) if np.isfinite(value) else None for value in values[begun]]
        days = self.dates(begun)
        return Plot(
            label=label, days=days, values=known, bad=bad[begun].tolist(), baseline=baseline
        )

    def failure(
        self,
        check: Check,
        feature: str,
        segment: int,
        plot: Plot,
        size: float,
        *words: str,
        acceptable: bool = True,
    ) -> Failure:
        """A failure on the plot's bad days.

        `words` are what is so on those days, how that contrasts with the baseline, and the advice.
        """
        days, market = list(compress(plot.days, plot.bad)), self.market(segment)
        finding, contrast, advice = words
        where = f" in market {market}" if market else ""
        return Failure(
            check=check,
            feature=feature,
            segment=market,
            day=days[0],
            last_day=days[-1],
            size=size,
            cause=f"{feature}{where} {finding} {when(days)}{contrast}.",
            advice=f"{advice}.",
            acceptable=acceptable,
            plot=plot,
        )
