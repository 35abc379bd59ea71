"""A feature's probes as a table: what was observed and expected on each day, and the evidence."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from rankloop_validation.checks.drift.probes import OF_THE_BULK, Probe
from rankloop_validation.checks.expected import measured
from rankloop_validation.checks.series.feature_series import FeatureSeries
from rankloop_validation.checks.statistics.expected_range import Judged
from rankloop_validation.checks.statistics.likelihood_ratio import ALARM
from rankloop_validation.checks.statistics.sketches import POINTS


def measures_of(
    feature: FeatureSeries, judged: Sequence[tuple[Probe, Judged]]
) -> Iterator[pd.DataFrame]:
    """The share that is missing, the median or the commonest category, and any share that rose."""
    series = feature.series
    for probe, own in judged:
        always = probe.kind == "missing" or (probe.kind == "spike" and not feature.numeric)
        shown = (own.evidence > 0) | always & (np.arange(probe.share.shape[2]) == 0)
        if probe.kind not in OF_THE_BULK and shown.any():
            observed = np.where(shown & (series.rows > 0)[..., None], probe.share, np.nan)
            names = np.empty(probe.low.shape, object)
            for at in zip(*np.nonzero(shown.any(axis=0)), strict=True):
                names[at] = _name(feature, probe, probe.low[at], probe.high[at])
            yield measured(series, names, observed, expected=own.baseline, evidence=own.evidence)
    if feature.numeric:
        of_the_bulk = [own.evidence for probe, own in judged if probe.kind in OF_THE_BULK]
        evidence = (
            np.concatenate(of_the_bulk, axis=2).max(axis=2) if of_the_bulk else np.zeros((1, 1))
        )
        medians = feature.sketches[..., POINTS // 2]
        good = series.usable(feature.name)[:, None] & (evidence <= ALARM)
        usual = pd.DataFrame(np.where(good, medians, np.nan)).median().to_numpy()
        yield measured(series, "Median", medians, expected=usual[None], evidence=evidence)


def _name(feature: FeatureSeries, probe: Probe, low: float, high: float) -> str:
    if probe.kind == "far":
        return f"Share above {low:.4g}" if high == np.inf else f"Share below {high:.4g}"
    if probe.kind == "stray":
        return "Share far above the same listing's others"
    return "Share missing" if probe.kind == "missing" else f"Share equal to {feature.spelt(low)}"
