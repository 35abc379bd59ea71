"""A run's report: the verdict and why, its intervals, guards and slices, and the learning curve."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rankloop_core.config.gate import GateSettings
from rankloop_core.proto.model_pb2 import Training
from rankloop_core.records.runs import Run
from rankloop_core.records.verdict import Comparison, Slice, Verdict
from rankloop_validation.gate.non_inferiority import REFERENCE_MARGINS
from rankloop_validation.reports.charts import BLUE, GREY, RED, chart
from rankloop_validation.reports.pages import render

_SLICES_DRAWN = 12
_LABEL_LENGTH = 40


class Interval(NamedTuple):
    label: str
    measured: Comparison | Slice
    floor: float | None
    """The change that is allowed, if this interval is judged."""
    failed: bool


def run_page(
    run: Run,
    verdict: Verdict | None,
    training: Training | None,
    live: Markup,
    checks: Markup,
    more: Markup,
) -> Markup:
    """Without a verdict, it is the page of a run whose checks failed."""
    intervals = _intervals(verdict, run.recipe.gate) if verdict else []
    slices = verdict.slices[:_SLICES_DRAWN] if verdict else ()
    return render(
        "run.html",
        run=run,
        verdict=verdict,
        live=live,
        training_days={part.day for part in run.partitions_on(run.window.train)},
        slices_drawn=len(slices),
        intervals=intervals,
        interval_chart=_interval_chart(intervals),
        slice_chart=_interval_chart([Interval(s.name, s, -s.margin, s.failed) for s in slices]),
        training=training,
        curves=_curves(training) if training else [],
        checks=checks,
        more=more,
    )


def _intervals(verdict: Verdict, settings: GateSettings) -> list[Interval]:
    if not (evidence := verdict.evidence):
        return []
    against = "against the baseline"
    positioned = evidence.eta_source != "no positions"
    metric = "IPS-weighted NDCG" if positioned else "Plain NDCG"
    judged = [(against, evidence.weighted, -settings.margin_against(verdict.baseline))]
    if verdict.against_reference:
        floor = -REFERENCE_MARGINS * settings.margin
        judged.append(("against the reference", verdict.against_reference, floor))
    intervals = [
        Interval(f"{metric} {label}", change, floor, change.low <= floor)
        for label, change, floor in judged
    ]
    if positioned:
        intervals.append(Interval(f"Plain NDCG {against}", evidence.plain, None, False))
    return intervals


def _interval_chart(intervals: Sequence[Interval]) -> Markup:
    if not intervals:
        return Markup()
    with chart(8, 0.6 + 0.3 * len(intervals)) as drawn:
        axes = drawn.axes
        axes.axvline(0, color=GREY, linewidth=0.8)
        for row, (_, measured, floor, failed) in enumerate(intervals):
            colour = GREY if floor is None else RED if failed else BLUE
            axes.plot([measured.low, measured.high], [row, row], color=colour, linewidth=2)
            axes.plot(measured.change, row, "o", color=colour)
            if floor is not None:
                axes.plot(floor, row, "|", color="black", markersize=13)
        axes.set_yticks(range(len(intervals)), [_short(one.label) for one in intervals])
        axes.set_ylim(len(intervals) - 0.5, -0.5)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return drawn.svg


def _short(label: str) -> str:
    return label if len(label) <= _LABEL_LENGTH else f"{label[: _LABEL_LENGTH - 1]}…"


def _curves(training: Training) -> list[Markup]:
    named = {"Training loss": training.loss, "Validation NDCG": training.validation_ndcg}
    return [_curve(name, values, training) for name, values in named.items() if values]


def _curve(name: str, values: Sequence[float], training: Training) -> Markup:
    with chart(4.2, 2.4) as drawn:
        drawn.axes.plot(range(1, len(values) + 1), list(values), marker=".")
        if training.best_epoch:
            drawn.axes.axvline(training.best_epoch, color=GREY, linestyle=":")
        drawn.axes.set(xlabel="Trees" if training.kind == "gbdt" else "Epoch", title=name)
        drawn.axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return drawn.svg
