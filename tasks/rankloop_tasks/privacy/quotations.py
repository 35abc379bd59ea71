"""Takes out of runs' results and pages the values that they quote from some days' rows.

Only a team's suites quote rows. The learned checks and the explanations name categories, which
are a guest's only if an id is a feature. A value in a page cannot be traced back to its row, so
all the page goes.
"""

from collections.abc import Collection, Iterable
from datetime import date, timedelta

from rankloop_core.records import read_record, update_record
from rankloop_core.records.failures import Failures
from rankloop_core.records.runs import Run
from rankloop_core.store import Store, layout
from rankloop_tasks.privacy.derived import learns_ids
from rankloop_tasks.stages.check import Checked
from rankloop_tasks.tracking.launch import BLANK_PAGE, Blanked
from rankloop_validation.checks.findings import EARLIER_DAYS, Failure

_GONE = "Its details could quote a guest's data, and have been deleted."


def remove_quotations(store: Store, days: Collection[date], runs: Iterable[Run]) -> list[Blanked]:
    """Idempotent. Returns whose pages are blank, whether or not they were before."""
    blanked = []
    for run in runs:
        first = run.window.days[0] - timedelta(EARLIER_DAYS if learns_ids(run.recipe) else 0)
        if (run.suites or learns_ids(run.recipe)) and any(first <= d <= run.day for d in days):
            folder = layout.RUN.folder(day=run.day, run=run.id)
            results = [e.key for e in store.entries(folder) if e.key.startswith(f"{folder}check")]
            quoting = [key for key in results if _remove_from_result(store, run, key)]
            whole = bool(quoting) or learns_ids(run.recipe)
            blanked.append(Blanked(run=run.id, pages="" if whole else "data-docs"))
            kinds = (layout.REPORT, layout.CHECKS_SECTION) if whole else (layout.REPORT,)
            for folder in (kind.folder(day=run.day, run=run.id) for kind in kinds):
                for page in store.entries(folder):
                    if page.key.startswith(folder + blanked[-1].pages):
                        _blank(store, page.key)
    return blanked


def remove_from_failures(store: Store) -> None:
    """Any stage's message may quote a row. That it failed stays on record."""
    cause = {"cause": f"{_GONE} Run the stage again."}

    def cleaned(old: Failures) -> Failures:
        return Failures(stages={name: f.model_copy(update=cause) for name, f in old.stages.items()})

    update_record(store, layout.FAILURES(), cleaned, Failures())


def _remove_from_result(store: Store, run: Run, key: str) -> bool:
    """Whether it quotes values, or has done so. A failure stays a failure."""
    always = learns_ids(run.recipe)

    def failure(old: Failure) -> Failure:
        if not (always or old.check == "suite"):
            return old
        cause = f"A check of {old.feature or 'the table'} failed. {_GONE}"
        return old.model_copy(update={"cause": cause, "samples": ()})

    def note(old: str) -> str:
        of_suite = any(f" of {suite.name} " in old for suite in run.suites)
        return f"A check gave a warning. {_GONE}" if always or of_suite else old

    def cleaned(old: Checked) -> Checked:
        failures, notes = tuple(map(failure, old.failures)), tuple(map(note, old.notes))
        return old.model_copy(update={"failures": failures, "notes": notes})

    stored = read_record(store, key, Checked)
    return (
        stored is not None and _GONE in update_record(store, key, cleaned, stored).model_dump_json()
    )


def _blank(store: Store, key: str) -> None:
    """It is not deleted, since other pages link to it."""
    while (page := store.read(key)) and page.data != BLANK_PAGE.encode():
        store.swap(key, BLANK_PAGE.encode(), page.tag)
