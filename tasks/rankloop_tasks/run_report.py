"""Gathers a run's report and stores it. The verdict is stored first, so nothing here changes it.

The gate writes the page before anything is pushed. So one section, on what is live, is written
again whenever `push`, `override` or a rerun comes by.
"""

import logging
from collections.abc import Callable
from contextlib import suppress

from markupsafe import Markup

from rankloop_core.errors import RefusedError
from rankloop_core.naming import name_of
from rankloop_core.proto.model_pb2 import Model, Training
from rankloop_core.records.models import read_model
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.runs import Run
from rankloop_core.records.verdict import Verdict
from rankloop_core.store import Store, layout
from rankloop_deploy.outcome import can_override, what_became_of
from rankloop_tasks.scoring import rankers_of
from rankloop_tasks.stages.check import checks_section, stored_check
from rankloop_validation.reports.live_section import live_section, with_live_section

log = logging.getLogger(__name__)


def write_report(store: Store, run: Run, verdict: Verdict | None) -> str:
    """Returns the report's key. A run has no verdict if its checks failed."""
    if verdict:
        key = verdict.report_key
    else:
        name = f"checks-{name_of(stored_check(store, run))}"
        key = layout.REPORT(day=run.day, run=run.id, name=name)
    if not _refreshed(store, key, verdict):
        store.create(key, _page(store, run, verdict).encode())
    return key


def refresh_report(store: Store, verdict: Verdict | None) -> None:
    """Bring what the verdict's report says of the live model up to date, if it has a report."""
    if verdict:
        _refreshed(store, verdict.report_key, verdict)


def _refreshed(store: Store, key: str, verdict: Verdict | None) -> bool:
    """False if there is no such page."""
    while stored := store.read(key):
        page = with_live_section(stored.data.decode(), _live_section(store, verdict)).encode()
        if page == stored.data or store.swap(key, page, stored.tag):
            return True
    return False


def _page(store: Store, run: Run, verdict: Verdict | None) -> Markup:
    from rankloop_validation.reports.run_page import run_page  # matplotlib is slow to import

    checks = _optional("section on the checks", lambda: checks_section(store, run))
    training, explanation = _training(store, verdict.candidate if verdict else None), Markup()
    if verdict and verdict.evidence:
        explanation = _optional("explanation", lambda: _explain(store, run, verdict))
    return run_page(run, verdict, training, _live_section(store, verdict), checks, explanation)


def _live_section(store: Store, verdict: Verdict | None) -> Markup:
    pointer = read_pointer(store)
    live = _training(store, pointer.live_version)
    return live_section(
        pointer,
        live.kind if live else None,
        verdict,
        outcome=what_became_of(verdict, pointer) if verdict else "Nothing was pushed.",
        can_override=verdict is not None and can_override(verdict, pointer),
    )


def _training(store: Store, version: str | None) -> Training | None:
    """None also for a model that is pruned or damaged, which is no reason to have no report."""
    with suppress(RefusedError):
        return Model.FromString(read_model(store, version)[1]).training if version else None
    return None


def _explain(store: Store, run: Run, verdict: Verdict) -> Markup:
    # SciPy and matplotlib are slow to import, and refreshing a report needs neither.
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
