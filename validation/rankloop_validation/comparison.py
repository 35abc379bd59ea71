"""Sets several models side by side, by the gate's own statistics."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rankloop_core.arrays import Ints
from rankloop_core.records import Value
from rankloop_core.records.verdict import Comparison, Evidence
from rankloop_validation.explain.searches import overlap
from rankloop_validation.gate.measure import measure
from rankloop_validation.gate.propensities import Propensities
from rankloop_validation.trials import Trial


class Interval(Value):
    """A relative change against the reference, with one-sided 95% bounds."""

    change: float
    low: float
    high: float

    @classmethod
    def of(cls, comparison: Comparison) -> "Interval":
        return cls(change=comparison.change, low=comparison.low, high=comparison.high)

    def __str__(self) -> str:
        return f"{self.change:+.2%} ({self.low:+.2%}, {self.high:+.2%})"


class LeaderboardRow(Value):
    kind: str
    ndcg: float
    paired: Interval
    weighted_ndcg: float | None
    """None where the logs have no positions, and so the gate too goes by plain NDCG."""
    weighted_paired: Interval | None
    training_ndcg: float
    gap: float
    """Training less holdout."""
    overlap: dict[str, float | None]
    """With each kind, the share of top results in common. None if no search is long enough."""
    training_seconds: float
    scoring_microseconds: float
    """For one search."""

    @property
    def judged(self) -> Interval:
        """The change that the gate would go by."""
        return self.weighted_paired or self.paired


class Leaderboard(Value):
    reference: str
    searches: int
    eta: float | None
    eta_source: str
    models: tuple[LeaderboardRow, ...]
    """The best first, as the gate would measure them."""


def leaderboard(
    trials: Sequence[Trial], reference: str, search: Ints, propensities: Propensities
) -> Leaderboard:
    """Each kind against the reference. `search` numbers the searches of the trials' `ranks`."""
    [baseline] = (trial.positives.candidate for trial in trials if trial.kind == reference)
    searches = int(trials[0].positives.opens_search.sum())
    pairs = (replace(trial.positives, baseline=baseline) for trial in trials)
    evidence = [measure(pair, propensities, searches) for pair in pairs]
    best_first = sorted(zip(trials, evidence, strict=True), key=lambda p: -p[1].weighted.candidate)
    in_order = [trial for trial, _ in best_first]
    return Leaderboard(
        reference=reference,
        searches=evidence[0].searches,
        eta=evidence[0].eta,
        eta_source=evidence[0].eta_source,
        models=tuple(_row(trial, found, in_order, search) for trial, found in best_first),
    )


def _row(trial: Trial, found: Evidence, others: Sequence[Trial], search: Ints) -> LeaderboardRow:
    shared = {other.kind: overlap(search, trial.ranks, other.ranks) for other in others}
    positioned = found.eta_source != "no positions"
    return LeaderboardRow(
        kind=trial.kind,
        ndcg=found.plain.candidate,
        paired=Interval.of(found.plain),
        weighted_ndcg=found.weighted.candidate if positioned else None,
        weighted_paired=Interval.of(found.weighted) if positioned else None,
        training_ndcg=trial.training_ndcg,
        gap=trial.training_ndcg - found.plain.candidate,
        overlap={kind: float(np.mean(s)) if len(s) else None for kind, s in shared.items()},
        training_seconds=trial.training_seconds,
        scoring_microseconds=trial.scoring_microseconds,
    )
