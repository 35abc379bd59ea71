"""A share of a feature's values that has left what is usual."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankloop_validation.checks.probes import Probe
from rankloop_validation.checks.profile import Flags, Floats, ratio
from rankloop_validation.checks.track import Track


@dataclass(frozen=True, eq=False)
class Departure:
    """One test of one probe in one segment, and its bad days."""

    probe: Probe
    segment: int
    test: int
    bad: Flags
    usual: float
    markets: int = 1
    """How many have the same fault, if most do."""

    @property
    def share(self) -> Floats:
        return self.probe.share[:, self.segment, self.test]

    @property
    def cases(self) -> Floats:
        return np.broadcast_to(self.probe.cases, self.probe.share.shape)[:, self.segment, self.test]

    @property
    def bounds(self) -> tuple[float, float]:
        at = self.segment, self.test
        return float(self.probe.low[at]), float(self.probe.high[at])

    @cached_property
    def excess(self) -> float:
        return float(np.average(self.share, weights=self.cases * self.bad)) - self.usual

    def sound(self, track: Track) -> Flags:
        """The last week or so with values before the fault, or else the first after it."""
        sound = track.history.usable(track.name) & ~self.bad & (self.cases > 0)
        before = sound & (np.cumsum(self.bad) == 0)
        order = np.flatnonzero(before)[::-1] if before.any() else np.flatnonzero(sound)
        enough = max(7, int(np.searchsorted(np.cumsum(self.cases[order]), 100)))
        return np.isin(np.arange(len(sound)), order[:enough])

    def compared(self, track: Track, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Weighted means of daily values: on the sound days, and on the bad ones."""
        before, after = (
            ratio((weights * days) @ values, (weights * days).sum())
            for days in (self.sound(track), self.bad)
        )
        return before, after
