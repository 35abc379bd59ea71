"""Gathers a run's report and stores it. The verdict is stored first, so nothing here changes it."""

import logging
from collections.abc import Callable

from markupsafe import Markup

from rankloop_core.naming import name_of
from rankloop_core.records.models import read_model
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.runs import Run
from rankloop_core.records.verdict import Verdict
from rankloop_core.store import Store, layout
from rankloop_tasks.live_report import opening, refreshed, training_of
from rankloop_tasks.scoring import rankers_of
from rankloop_tasks.stages.check import checks_section, stored_check
from rankloop_validation.reports.run_page import run_page

log = logging.getLogger(__name__)


def write_report(store: Store, run: Run, verdict: Verdict | None) -> str:
    """Returns the report's key. A run has no verdict if its checks failed."""
    if verdict:
        key = verdict.report_key
    else:
        name = f"checks-{name_of(stored_check(store, run))}"
        key = layout.REPORT(day=run.day, run=run.id, name=name)
    if not refreshed(store, key, verdict):
        store.create(key, _page(store, run, verdict).encode())
    return key


def _page(store: Store, run: Run, verdict: Verdict | None) -> Markup:
    checks = _optional("section on the checks", lambda: checks_section(store, run))
    training, explanation = training_of(store, verdict.candidate if verdict else None), Markup()
    if verdict and verdict.evidence:
        explanation = _optional("explanation", lambda: _explain(store, run, verdict))
    return run_page(run, verdict, training, opening(store, verdict), checks, explanation)


def _explain(store: Store, run: Run, verdict: Verdict) -> Markup:
    # SciPy is slow to import, and a report that is already stored does not need it.
    from rankloop_tasks.stages.gate import baseline_of
    from rankloop_validation.explain.findings import explanation_section

    assert verdict.candidate
    candidate = read_model(store, verdict.candidate)[1]
    if verdict.against and verdict.baseline == "the live model":  # which it may no longer be
        baseline = read_model(store, verdict.against)[1]
        return explanation_section(
            store, run, rankers_of(store, run), candidate, baseline, f"model {verdict.against}"
        )
    first = baseline_of(store, run, read_pointer(store).model_copy(update={"live": None}))
    return explanation_section(
        store, run, rankers_of(store, run), candidate, first.model, first.name
    )


def _optional(name: str, section: Callable[[], Markup]) -> Markup:
    """A fault in a part that only informs must not fail the task, and so hold back a push."""
    try:
        return section()
    except Exception as error:
        log.warning("The report has no %s.", name, exc_info=True)
        return Markup('<p class="bad">There is no {}: {}</p>').format(name, error)
