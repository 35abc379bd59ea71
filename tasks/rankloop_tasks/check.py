"""Stage 3: check every row of the window. A failure stops the loop before training."""

from collections.abc import Sequence
from datetime import date

from markupsafe import Markup

from rankloop_core.errors import RefusedError
from rankloop_core.records import Record, read_record, write_record
from rankloop_core.runs import Run
from rankloop_core.store import Store
from rankloop_tasks.frozen_run import result_of
from rankloop_tasks.profiles import profile_of
from rankloop_tasks.progress import tracked
from rankloop_validation.checks.findings import Failure

_FAILURES_SHOWN = 8


class Checked(Record):
    day: date
    passed: bool
    expectations: int
    failures: tuple[Failure, ...]

    def __str__(self) -> str:
        if self.passed:
            return f"All {self.expectations} expectations are met."
        return describe(self.day, self.failures)


def describe(day: date, failures: Sequence[Failure]) -> str:
    lines = [f"  {failure.message}" for failure in failures[:_FAILURES_SHOWN]]
    if more := len(failures[_FAILURES_SHOWN:]):
        lines.append(f"  And {more} more, which --json lists.")
    next_step = (
        'Mend the logs or the config, or leave a day out with "rankloop exclude --day DAY '
        '--reason ...". Then clear "extract".'
    )
    return "\n".join([f"The checks failed for the run of {day}:", *lines, next_step])


def check(store: Store, run: Run) -> Checked:
    if stored := read_record(store, run.key("check"), Checked):
        return stored
    from rankloop_validation.checks.suite import validate  # Great Expectations is slow to import

    partitions = tracked(run.partitions_on(run.window.days), "Profiling days")
    tried, failures = validate(run, [profile_of(store, part, run.recipe) for part in partitions])
    checked = Checked(
        day=run.day, passed=not failures, expectations=tried, failures=tuple(failures)
    )
    return write_record(store, run.key("check"), checked)


def require_passed(store: Store, run: Run) -> None:
    checked = result_of("check", store, run, Checked)
    if not checked.passed:
        raise RefusedError(str(checked))


def stored_check(store: Store, run: Run) -> Checked | None:
    return read_record(store, run.key("check"), Checked)


def checks_section(store: Store, run: Run) -> Markup:
    """The checks' part of the run's report."""
    checked = stored_check(store, run) or "The checks have not run."
    return Markup("<h2>Data checks</h2><pre>{}</pre>").format(str(checked))
