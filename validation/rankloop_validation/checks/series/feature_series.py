"""One feature's part of the profile series."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankloop_validation.checks.profile import (
    EXTREME_POINTS,
    LEAKS,
    Profile,
    checked_features,
    checked_price,
)
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.spellings import one_spelling
from rankloop_validation.checks.statistics.likelihood_ratio import effective_cases
from rankloop_validation.checks.statistics.sketches import (
    POINTS,
    Floats,
    is_continuous,
    pooled,
    ratio,
)


@dataclass(frozen=True)
class FeatureSeries:
    series: ProfileSeries
    name: str

    @cached_property
    def numeric(self) -> bool:
        return self.name in checked_features(self.series.recipe).numeric

    @property
    def is_price(self) -> bool:
        return self.name == checked_price(self.series.recipe)

    @cached_property
    def present(self) -> Floats:
        """The share of rows with a value."""
        rows = self.series.by_segment(self.own(lambda profile, at: profile.present[:, at]))
        return ratio(rows, self.series.rows)

    @cached_property
    def sketches(self) -> Floats:
        return self._sketched(lambda profile, at: profile.sketches[:, at])

    @cached_property
    def listed(self) -> Floats:
        return self._sketched(lambda profile, at: profile.listed[:, at])

    @cached_property
    def sampled(self) -> Floats:
        """Its value in each row of the series' sample."""
        own = self.own(lambda profile, at: profile.sample_values[at])
        days = ((own(one), len(one.sample_ids)) for one, _, _ in self.series.daily)
        values = [np.full(size, np.nan) if each is None else each for each, size in days]
        return self._respelt(np.concatenate(values))

    @cached_property
    def extremes(self) -> Floats:
        return self.series.sketched(self.own(lambda p, at: p.extremes[:, at]), 2, EXTREME_POINTS)

    @cached_property
    def leaks(self) -> Floats:
        return self.series.by_day(self.own(lambda p, at: p.leaks[at]), 1 + len(LEAKS))

    @cached_property
    def lower_leaks(self) -> Floats:
        return self.series.by_day(self.own(lambda p, at: p.lower_leaks[at]), 1 + len(LEAKS))

    @cached_property
    def orders(self) -> Floats:
        return self.series.by_day(self.own(lambda profile, at: profile.orders[at]), 3)

    @cached_property
    def is_of_the_search(self) -> bool:
        """Whether a page's results all have the same value, so that no ranker can move it."""
        return np.array_equal(self.extremes[:, 0, 0], self.extremes[:, 0, 1], equal_nan=True)

    @cached_property
    def control(self) -> "FeatureSeries | None":
        return FeatureSeries(self.series.control, self.name) if self.series.control else None

    @cached_property
    def cases(self) -> Floats:
        """A search's rows share their guest, and a listing's rows their listing."""
        return effective_cases(np.minimum(self.series.searches, self.series.listings))

    @cached_property
    def overall(self) -> Floats:
        """For each segment, a sketch of all its days, which count alike."""
        return pooled(self.sketches, self.series.usable(self.name))

    @cached_property
    def margin(self) -> Floats:
        """For each segment, a move too small to matter."""
        first, middle, last = self.overall[:, [12, POINTS // 2, -13]].T
        return np.asarray(np.where(last > first, 0.1 * (last - first), 1e-3 * np.abs(middle)))

    @cached_property
    def continuous(self) -> bool:
        return self.numeric and is_continuous(self.overall[0])

    def own(self, part: Callable[[Profile, int], Floats]) -> Callable[[Profile], Floats | None]:
        """A profile from before the feature was configured as it is now has nothing of it."""
        name, numeric = self.name, self.numeric

        def of(profile: Profile) -> Floats | None:
            known = name in profile.features and (name not in profile.names) == numeric
            return part(profile, profile.features.index(name)) if known else None

        return of

    def spelt(self, value: float) -> str:
        """A number, or the category that it stands for, as a message writes it."""
        if self.numeric:
            return f"{value:g}"
        for profile in self.series.profiles:
            for name, number in profile.names.get(self.name, {}).items():
                if number == value:
                    return f'"{name}"'
        return "a rare category"

    @cached_property
    def _synonyms(self) -> dict[float, float]:
        """From a category's number to that of its latest spelling, where they differ."""
        days = (profile.names.get(self.name, {}) for profile, _, _ in self.series.daily)
        numbers = {name: number for names in days for name, number in names.items()}
        keys = list(zip(one_spelling(numbers), numbers.values(), strict=True))
        latest = dict(keys)
        return {number: latest[key] for key, number in keys if number != latest[key]}

    def _respelt(self, values: Floats) -> Floats:
        for number, same in self._synonyms.items():
            values[values == number] = same
        return values

    def _sketched(self, part: Callable[[Profile, int], Floats]) -> Floats:
        sketches = self.series.sketched(self.own(part), POINTS)
        return np.sort(self._respelt(sketches)) if self._synonyms else sketches
