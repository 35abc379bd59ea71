"""Stage 3: check every row of the window. A failure stops the loop before training."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from markupsafe import Markup

from rankloop_core.errors import RefusedError
from rankloop_core.records import Record, read_record, write_record
from rankloop_core.records.decisions import Acceptances
from rankloop_core.records.runs import Run, result_of
from rankloop_core.store import Store, layout
from rankloop_validation.checks.findings import Failure, listed
from rankloop_validation.checks.inputs.checked_days import remember


class Checked(Record):
    day: date
    passed: bool
    expectations: int
    """Less those that only gave a warning."""
    failures: tuple[Failure, ...]
    notes: tuple[str, ...] = ()
    """What is worth a look, and fails nothing."""
    data_docs: str | None = None
    """Its key in the store."""

    def __str__(self) -> str:
        if self.passed:
            notes = (f"\n  Note: {note}" for note in self.notes)
            met = f"All {self.expectations} expectations are met."
            return f"{met if self.expectations else 'Nothing failed.'}{''.join(notes)}"
        return describe(self.day, self.failures)


def describe(day: date, failures: Sequence[Failure]) -> str:
    """The first failures and the next step, for a terminal or a task's log."""
    next_step = (
        'Fix the logs or the config and clear "extract". Or accept a real change, or leave a day '
        'out with "rankloop exclude --day DAY --reason ...", and clear "check".'
    )
    return "\n".join([f"The checks failed for the run of {day}:", listed(failures), next_step])


def check(store: Store, run: Run) -> Checked:
    """Idempotent: a run is judged once for each state of on-call's acceptances."""
    acceptances = Acceptances.read(store)
    name = _result_name(store, run, acceptances)
    if stored := read_record(store, run.key(name), Checked):
        return stored
    # Great Expectations is slow to import.
    from rankloop_tasks.scoring import rankers_of
    from rankloop_validation.checks.inputs.series import load_series
    from rankloop_validation.checks.rows.window import suite_results
    from rankloop_validation.checks.suite.data_docs import data_docs
    from rankloop_validation.checks.suite.section import section
    from rankloop_validation.checks.suite.validation import validate

    # A team's module may also define expectations that its suites name.
    rules = {rule: run.load(rule) for rule in run.recipe.checks.rules}
    series, unused = load_series(store, run, acceptances.in_force, rankers_of(store, run))

    first_logged = min((profile.day for profile in series.profiles), default=None)
    of_suites = list(suite_results(store, run, first_logged))
    learned = validate(series, rules)
    found = replace(learned, results=[*of_suites, *learned.results])
    docs_key = layout.REPORT(day=run.day, run=run.id, name=_docs_name(name))
    checked = Checked(
        day=run.day,
        passed=not found.failures,
        expectations=sum(one.success or one.stops_the_run for one in found.results),
        failures=tuple(failure.model_copy(update={"plot": None}) for failure in found.failures),
        notes=(*found.notes, *unused),
        data_docs=docs_key,
    )

    summary = section(series, found.failures, checked.notes)
    store.create(layout.CHECKS_SECTION(day=run.day, run=run.id, name=name), summary.encode())
    store.create(docs_key, data_docs(run.day, summary, found.results).encode())
    remember(store, run, found.failures, series.first_bookings)
    return write_record(store, run.key(name), checked)


def require_passed(store: Store, run: Run) -> None:
    """The guard of every later stage."""
    checked = result_of("check", store, run, Checked, _result_name(store, run))
    if not checked.passed:
        raise RefusedError(str(checked))


def stored_check(store: Store, run: Run) -> Checked | None:
    """The result under today's acceptances, or None if the run has not been checked so."""
    return read_record(store, run.key(_result_name(store, run)), Checked)


def checks_section(store: Store, run: Run) -> Markup:
    """The checks' part of the run's report."""
    name = _result_name(store, run)
    if stored := store.read(layout.CHECKS_SECTION(day=run.day, run=run.id, name=name)):
        link = Markup('<p><a href="{}.html">Data Docs</a> list every expectation.</p>')
        return Markup(stored.data.decode()) + link.format(_docs_name(name))
    checked = read_record(store, run.key(name), Checked)
    return Markup("<p>{}</p>").format(str(checked or "The checks have not run."))


def _result_name(store: Store, run: Run, acceptances: Acceptances | None = None) -> str:
    """Each decision of on-call gives a new result. A pass stands until one is taken back."""
    acceptances = acceptances or Acceptances.read(store)
    entries = [entry for entry in acceptances.entries if entry.since <= run.day]
    names = ["check", *(f"check-{count + 1}" for count in range(len(entries)))]
    undone = max((at + 1 for at, entry in enumerate(entries) if not entry.accepted), default=0)
    for name in names[undone:-1]:
        if (earlier := read_record(store, run.key(name), Checked)) and earlier.passed:
            return name
    return names[-1]


def _docs_name(name: str) -> str:
    return name.replace("check", "data-docs")
