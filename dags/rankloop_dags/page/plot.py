"""Lays out the plot of NDCG by day. An x is in percent, so the plot fits any width."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from rankloop_core.records.verdict import Verdict

_LEFT, _RIGHT, _TOP, _BOTTOM = 19, 94, 12, 172
_DAY_LABELS = 5


@dataclass(frozen=True)
class Point:
    verdict: Verdict
    x: float
    candidate_y: float
    baseline_y: float


@dataclass(frozen=True)
class Plot:
    points: list[Point]
    levels: list[tuple[float, float]]
    """Each grid line's y and NDCG."""
    days: list[tuple[float, date]]
    """Each label's x and day."""


def plot_of(verdicts: Sequence[Verdict]) -> Plot | None:
    """The candidate's and the baseline's NDCG by day, or None if no verdict measured them."""
    measured = sorted(
        ((verdict, verdict.evidence.weighted) for verdict in verdicts if verdict.evidence),
        key=lambda pair: pair[0].day,
    )
    if not measured:
        return None
    values = [value for _, ndcg in measured for value in (ndcg.candidate, ndcg.baseline)]
    margin = max(0.005, (max(values) - min(values)) / 10)
    low, high = min(values) - margin, max(values) + margin
    first, last = measured[0][0].day.toordinal(), measured[-1][0].day.toordinal()

    def x(ordinal: int) -> float:
        share = (ordinal - first) / (last - first) if last > first else 0.5
        return round(_LEFT + share * (_RIGHT - _LEFT), 1)

    def y(value: float) -> float:
        return round(_BOTTOM - (value - low) / (high - low) * (_BOTTOM - _TOP), 1)

    labelled = range(last, first - 1, -((last - first) // _DAY_LABELS + 1))
    levels = [low + (high - low) * step / 4 for step in range(5)]
    return Plot(
        [Point(v, x(v.day.toordinal()), y(n.candidate), y(n.baseline)) for v, n in measured],
        [(y(level), level) for level in levels],
        [(x(ordinal), date.fromordinal(ordinal)) for ordinal in labelled],
    )
