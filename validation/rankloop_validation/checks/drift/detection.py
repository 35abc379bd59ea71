"""Judges a feature's probes, and reduces the many shares that a fault moves to one finding."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rankloop_validation.checks.drift.drift import Drift
from rankloop_validation.checks.drift.false_positives import is_false_positive
from rankloop_validation.checks.drift.probes import Probe, probes_of
from rankloop_validation.checks.drift.selection import is_selection
from rankloop_validation.checks.series.feature_series import FeatureSeries
from rankloop_validation.checks.statistics.expected_range import (
    Judged,
    ShareSeries,
    without_contamination,
)
from rankloop_validation.checks.statistics.sketches import POINTS, Flags, Floats, ratio, within

_MAX_ROUNDS = 6
# Of two findings that are about as large, the more specific says more.
_PREFERENCE = {"missing": 4, "renamed": 2.5, "spike": 2, "far": 1.2, "stray": 0.5, "level": 0.5}


def drifts_of(feature: FeatureSeries) -> tuple[list[Drift], list[tuple[Probe, Judged]]]:
    """One drift for each fault, and what was found of each probe, in the shape of its shares."""
    probes = list(probes_of(feature))
    found, judged = _drifts(feature, probes)
    edges = np.cumsum([probe.share[0].size for probe in probes])[:-1]
    parts = zip(
        probes, *(np.hsplit(a, edges) for a in (judged.evidence, judged.baseline)), strict=True
    )
    return _faults(feature, found), [
        (p, Judged(evidence.reshape(p.share.shape), baseline.reshape(p.share.shape), judged.alarm))
        for p, evidence, baseline in parts
    ]


def _faults(feature: FeatureSeries, found: list[Drift]) -> list[Drift]:
    """One for each fault and market, or one for a fault that is everywhere."""
    found.sort(key=lambda one: -one.excess * _PREFERENCE.get(one.probe.kind, 1))
    faults: list[Drift] = []
    for whole in _distinct([one for one in found if not one.segment]):
        local = [one for one in found if one.segment and (one.bad & whole.bad).any()]
        found = [one for one in found if not (one.bad & whole.bad).any()]
        faults += _placed(feature, whole, _distinct(local))
    local = _distinct([one for one in found if one.segment])
    alike = [one for one in local if one.bad.argmax() == local[0].bad.argmax()]
    if len(alike) > max(len(feature.series.markets) / 2, 1):
        others = [one for one in local if one.bad.argmax() != local[0].bad.argmax()]
        local = [replace(alike[0], markets=len(alike)), *others]
    return faults + local


def _drifts(feature: FeatureSeries, probes: list[Probe]) -> tuple[list[Drift], Judged]:
    """Where what is shown has changed, the baseline is learned anew, and all is judged again."""
    series = feature.series
    tests = [(p, segment, at) for p in probes for segment, at in np.ndindex(p.share.shape[1:])]

    def joined(parts: Iterator[Floats | Flags | float]) -> Floats:
        full = (np.broadcast_to(part, p.share.shape) for p, part in zip(probes, parts, strict=True))
        return np.hstack([part.reshape(len(series.days), -1) for part in full])

    accepted = series.resets(feature.name)[..., None]
    resets = joined(accepted for _ in probes).astype(bool)
    watched = ShareSeries(
        share=joined(np.maximum(p.share - p.ignored, 0) for p in probes),
        cases=joined(p.cases for p in probes),
        odds=joined(p.odds for p in probes),
        slack=joined(p.slack for p in probes),
        dispersion=joined(p.dispersion for p in probes)[0],
        fading=joined(p.fading for p in probes)[0],
        resolution=joined((p.kind == "spike") / POINTS for p in probes)[0],
        learned=joined(p.share if p.learned is None else p.learned for p in probes),
        resets=resets,
    )

    def judge(barred: Flags) -> tuple[Flags, tuple[list[Drift], Judged]]:
        found, (evidence, baseline) = [], np.zeros((2, *resets.shape))
        open_tests = np.ones(len(tests), bool)
        for _ in range(_MAX_ROUNDS):
            own = replace(watched, cases=watched.cases * open_tests, barred=barred)
            judged = series.judge(feature.name, own)
            bad, evidence[:, open_tests] = judged.bad, judged.evidence[:, open_tests]
            baseline[:, open_tests] = judged.baseline[:, open_tests]
            open_tests[:] = False
            for at in np.flatnonzero(bad.any(axis=0)):
                first = bad[:, at].argmax()
                one = Drift(*tests[at], bad[:, at], float(baseline[first, at]))
                ended = np.cumsum(~one.bad & (one.cases > 0) & (np.cumsum(one.bad) > 0)) > 0
                stretch = replace(one, bad=one.bad & ~ended)
                if is_false_positive(feature, stretch) or is_selection(feature, stretch):
                    resets[[first, *np.flatnonzero(ended)[:1]], at] = open_tests[at] = True
                else:
                    found.append(one)
            if not open_tests.any():
                break
        judged = Judged(evidence, baseline, watched.alarm).only(~open_tests)
        return judged.bad, (found, judged)

    return without_contamination(judge, len(series.days))[1]


def _distinct(found: list[Drift]) -> list[Drift]:
    """Of those in one segment that share a day, the first."""
    kept: list[Drift] = []
    for one in found:
        if not any(k.segment == one.segment and (k.bad & one.bad).any() for k in kept):
            kept.append(one)
    return kept


def _placed(feature: FeatureSeries, whole: Drift, local: list[Drift]) -> list[Drift]:
    """The markets' own findings, if the rest of the site is as usual. Else the site's."""
    probe, shape = whole.probe, (len(feature.series.markets) + 1, 1)
    shares = probe.share[..., whole.test]
    if probe.sketches is not None:
        shares = within(probe.sketches, *(np.full(shape, end) for end in whole.bounds))[..., 0]
    rows = feature.series.rows * feature.present if probe.weights is None else probe.weights
    named = list({one.segment for one in local})
    rest = rows[:, 0] - rows[:, named].sum(axis=1)
    hits = shares * rows
    of_rest = ratio(hits[:, 0] - hits[:, named].sum(axis=1), rest)
    others = np.delete(np.arange(shape[0]), [0, *named])
    if rows[:, others].sum() > rest.sum() / 2:  # a small share is lost in that difference
        of_rest = ratio(hits[:, others].sum(axis=1), rows[:, others].sum(axis=1))
    before, after = whole.compared(feature, of_rest, rest)
    others_exist = rest[whole.bad].sum() > 0.02 * rows[whole.bad, 0].sum()
    is_local = others_exist and after - before < whole.excess / 3
    # A market's own bounds can fit the fault where the site's tell nothing of the other markets.
    return local if 0 < len(named) <= max(shape[0] // 2, 1) and is_local else [whole]
