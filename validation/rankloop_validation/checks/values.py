"""Judges a feature's probes, and reduces the many shares that a fault moves to one finding."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankloop_validation.checks.probes import PRICE_MARGIN, Probe, probes_of
from rankloop_validation.checks.profile import Flags, Floats, ratio
from rankloop_validation.checks.same_listings import SameListings
from rankloop_validation.checks.track import Track, within
from rankloop_validation.checks.usual import Series, settled

_MAX_ROUNDS = 6
_TELLING_CASES = 30
_MIN_PAIRS = 20
_FEW_LISTINGS = 2.5
# Of two findings that are about as large, the more specific says more.
_PREFERENCE = {"missing": 4, "renamed": 2.5, "spike": 2, "far": 1.2, "stray": 0.5}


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


def faults_of(track: Track, listings: SameListings) -> list[Departure]:
    """One for each fault and market, or one for a fault that is everywhere."""
    found = _departures(track, list(probes_of(track, listings)), listings)
    found.sort(key=lambda one: -one.excess * _PREFERENCE.get(one.probe.kind, 1))
    faults: list[Departure] = []
    for whole in _distinct([one for one in found if not one.segment]):
        local = [one for one in found if one.segment and (one.bad & whole.bad).any()]
        found = [one for one in found if not (one.bad & whole.bad).any()]
        faults += _placed(track, whole, _distinct(local))
    local = _distinct([one for one in found if one.segment])
    alike = [one for one in local if one.bad.argmax() == local[0].bad.argmax()]
    if len(alike) > max(len(track.history.markets) / 2, 1):
        others = [one for one in local if one.bad.argmax() != local[0].bad.argmax()]
        local = [replace(alike[0], markets=len(alike)), *others]
    return faults + local


def predecessor(track: Track, new: Departure) -> float | None:
    """The category that has vanished just as an unknown one of about its share has come."""
    shares, rows = new.probe.share[:, new.segment], track.history.rows[:, new.segment]
    before, after = (_mean(shares, rows * days) for days in (new.sound(track), new.bad))
    gaps = np.where(after < before / 4, np.abs(before - new.excess), np.inf)
    gone = float(new.probe.low[new.segment, gaps.argmin()])
    return gone if gaps.min() < 0.6 * max(new.excess, before[gaps.argmin()]) else None


def _departures(track: Track, probes: list[Probe], listings: SameListings) -> list[Departure]:
    """Where what is shown has changed, what is usual is learned anew, and all is judged again."""
    history = track.history
    tests = [(p, segment, at) for p in probes for segment, at in np.ndindex(p.share.shape[1:])]

    def joined(parts: Iterator[Floats | Flags | float]) -> Floats:
        full = (np.broadcast_to(part, p.share.shape) for p, part in zip(probes, parts, strict=True))
        return np.hstack([part.reshape(len(history.days), -1) for part in full])

    accepted = history.resets(track.name)[..., None]
    resets = joined(accepted for _ in probes).astype(bool)
    series = Series(
        share=joined(np.maximum(p.share - p.ignored, 0) for p in probes),
        cases=joined(p.cases for p in probes),
        odds=joined(p.odds for p in probes),
        slack=joined(p.slack for p in probes),
        learned=joined(p.share if p.learned is None else p.learned for p in probes),
        resets=resets,
    )

    def judge(barred: Flags) -> tuple[Flags, list[Departure]]:
        found, faulty = [], np.zeros(resets.shape, bool)
        open_tests = np.ones(len(tests), bool)
        for _ in range(_MAX_ROUNDS):
            own = replace(series, cases=series.cases * open_tests, barred=barred)
            bad, usual = history.judge(track.name, own)
            open_tests[:] = False
            for at in np.flatnonzero(bad.any(axis=0)):
                first = bad[:, at].argmax()
                one = Departure(*tests[at], bad[:, at], float(usual[first, at]))
                ended = np.cumsum(~one.bad & (one.cases > 0) & (np.cumsum(one.bad) > 0)) > 0
                if _is_benign(track, replace(one, bad=one.bad & ~ended), listings):
                    resets[[first, *np.flatnonzero(ended)[:1]], at] = open_tests[at] = True
                else:
                    faulty[:, at] = one.bad
                    found.append(one)
            if not open_tests.any():
                break
        return faulty, found

    return settled(judge, len(history.days))[1]


def _is_benign(track: Track, one: Departure, listings: SameListings) -> bool:
    """Whether the listings that were shown both before and at its start have not changed so."""
    kind, (low, high) = one.probe.kind, one.bounds
    if kind in ("stray", "repriced"):  # these compare listings with themselves already
        return False
    if kind == "renamed" and predecessor(track, one) is None:
        return True  # new categories do come
    if kind in ("spike", "far") and _is_of_few_listings(track, one):
        return True
    if kind == "spike" and track.numeric and _has_only_moved(track, one):
        return True
    counted = np.cumsum(one.cases * one.bad * one.excess)
    start = one.bad & (np.append(0, counted[:-1]) < _TELLING_CASES)
    sound = track.history.usable(track.name) & ~one.bad & (one.cases > 0)
    before, after = listings.values(track, one.segment, sound, start)
    if kind == "level":
        both = (before > 0) & (after > 0)
        if both.sum() < _MIN_PAIRS:
            return False
        change = np.median(np.log(after[both] / before[both]))
        return bool((change if high == np.inf else -change) < np.log(PRICE_MARGIN))
    if kind == "missing":
        gained = np.isnan(after).sum() - np.isnan(before).sum()
        expected = len(after) * one.excess
    else:
        gained = ((after >= low) & (after <= high)).sum() - (
            (before >= low) & (before <= high)
        ).sum()
        expected = np.count_nonzero(after == after) * one.excess
    return bool(expected >= 3 and gained < expected / 4)


def _has_only_moved(track: Track, one: Departure) -> bool:
    """A city's centre, or a mean that fills gaps, is a spike that moves a little each day."""
    value, margin = np.full((1, 1), one.bounds[0]), track.margin[one.segment]
    near = within(track.sketches[:, [one.segment]], value - margin, value + margin)[:, 0, 0]
    gain = _mean(near, one.cases * one.bad) - _mean(near, one.cases * one.sound(track))
    return bool(gain < one.excess / 3)


def _is_of_few_listings(track: Track, one: Departure) -> bool:
    """One odd listing at the top of every page is several per cent of the rows."""
    bounds = (np.full((1, 1), end) for end in one.bounds)
    shares = within(track.listed[:, [one.segment]], *bounds)[:, 0, 0]
    listings = track.history.listings[:, one.segment] * track.present[:, one.segment]
    gain = _mean(shares, listings * one.bad) - _mean(shares, listings * one.sound(track))
    return bool(gain < one.excess / 4 or gain * listings[one.bad].max() < _FEW_LISTINGS)


def _distinct(found: list[Departure]) -> list[Departure]:
    """Of those in one segment that share a day, the first."""
    kept: list[Departure] = []
    for one in found:
        if not any(k.segment == one.segment and (k.bad & one.bad).any() for k in kept):
            kept.append(one)
    return kept


def _placed(track: Track, whole: Departure, local: list[Departure]) -> list[Departure]:
    """The markets' own findings, if the rest of the site is as usual. Else the site's."""
    probe, shape = whole.probe, (len(track.history.markets) + 1, 1)
    shares = probe.share[..., whole.test]
    if probe.sketches is not None:
        shares = within(probe.sketches, *(np.full(shape, end) for end in whole.bounds))[..., 0]
    rows = track.history.rows * track.present if probe.weights is None else probe.weights
    named = list({one.segment for one in local})
    rest = rows[:, 0] - rows[:, named].sum(axis=1)
    hits = shares * rows
    of_rest = ratio(hits[:, 0] - hits[:, named].sum(axis=1), rest)
    before, after = (_mean(of_rest, rest * days) for days in (whole.sound(track), whole.bad))
    others_exist = rest[whole.bad].sum() > 0.02 * rows[whole.bad, 0].sum()
    is_local = others_exist and after - before < whole.excess / 3
    # A market's own bounds can fit the fault where the site's tell nothing of the other markets.
    return local if 0 < len(named) <= max(shape[0] // 2, 1) and is_local else [whole]


def _mean(values: Floats, weights: Floats) -> Floats:
    return ratio(weights @ values, np.asarray(weights.sum()))
