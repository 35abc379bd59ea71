"""One feature's part of the history."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankloop_validation.checks.history import History, independent
from rankloop_validation.checks.profile import (
    EXTREME_POINTS,
    LEAKS,
    POINTS,
    Flags,
    Floats,
    Profile,
    checked_price,
    ratio,
    sketch,
)

_CONTINUOUS_POINTS = 48


@dataclass(frozen=True)
class Track:
    history: History
    name: str

    @property
    def numeric(self) -> bool:
        return self.name in self.history.recipe.features.inputs.numeric

    @property
    def is_price(self) -> bool:
        return self.name == checked_price(self.history.recipe)

    @cached_property
    def present(self) -> Floats:
        """The share of rows with a value."""
        rows = self.history.by_segment(self.own(lambda profile, at: profile.present[:, at]))
        return ratio(rows, self.history.rows)

    @cached_property
    def sketches(self) -> Floats:
        return self.history.sketched(self.own(lambda p, at: p.sketches[:, at]), POINTS)

    @cached_property
    def listed(self) -> Floats:
        return self.history.sketched(self.own(lambda p, at: p.listed[:, at]), POINTS)

    @cached_property
    def extremes(self) -> Floats:
        return self.history.sketched(self.own(lambda p, at: p.extremes[:, at]), 2, EXTREME_POINTS)

    @cached_property
    def leaks(self) -> Floats:
        return self.history.by_day(self.own(lambda p, at: p.leaks[at]), 1 + len(LEAKS))

    @cached_property
    def cases(self) -> Floats:
        """A search's rows share their guest, and a listing's rows their listing."""
        return independent(np.minimum(self.history.searches, self.history.listings))

    @cached_property
    def overall(self) -> Floats:
        """For each segment, a sketch of all its days, which count alike."""
        return pooled(self.sketches, self.history.usable(self.name))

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
        if self.numeric:
            return f"{value:g}"
        for profile in self.history.profiles:
            for name, number in profile.names.get(self.name, {}).items():
                if number == value:
                    return f'"{name}"'
        return "a rare category"


def pooled(sketches: Floats, days: Flags) -> Floats:
    """(days, segments, points) to (segments, points)."""
    known = np.where(days[:, None, None], sketches, np.nan)
    return sketch(known.swapaxes(0, 1).reshape(sketches.shape[1], -1))


def within(sketches: Floats, low: Floats, high: Floats) -> Floats:
    """(days, segments, points) and two (segments, tests) to shares (days, segments, tests)."""
    points = sketches[:, :, None, :]
    inside = (points >= low[..., None]) & (points <= high[..., None])
    return np.asarray(inside.sum(axis=-1, dtype=np.uint8) / sketches.shape[-1])


def is_continuous(points: Floats) -> bool:
    """Counts are not: many rows with the same count are no fault."""
    return len(np.unique(points)) >= _CONTINUOUS_POINTS and bool((points % 1 > 0).any())
