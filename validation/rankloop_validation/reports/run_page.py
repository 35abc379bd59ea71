"""A run's report: the verdict and why, its intervals, guards and slices, and the learning curve."""

from typing import NamedTuple

from markupsafe import Markup

from rankloop_core.config.gate import GateSettings
from rankloop_core.proto.model_pb2 import Training
from rankloop_core.records.runs import Run
from rankloop_core.records.verdict import Comparison, Verdict
from rankloop_validation.gate.non_inferiority import REFERENCE_MARGINS
from rankloop_validation.reports.pages import render


class Interval(NamedTuple):
    label: str
    measured: Comparison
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
    return render(
        "run.html",
        run=run,
        verdict=verdict,
        live=live,
        training_days={part.day for part in run.partitions_on(run.window.train)},
        intervals=_intervals(verdict, run.recipe.gate) if verdict else [],
        training=training,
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
