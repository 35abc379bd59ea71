"""Runs a team's suites on the window's days, each day once for all the runs that use it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import date

import pandas as pd

from rankloop_core.config.columns import column_key
from rankloop_core.config.recipe import Recipe
from rankloop_core.naming import name_of
from rankloop_core.partitions import open_partition
from rankloop_core.progress import tracked
from rankloop_core.records import Record, read_record, write_record
from rankloop_core.records.runs import Partition, Run, Suite
from rankloop_core.store import Store, layout
from rankloop_validation.checks.findings import Failure, when
from rankloop_validation.checks.rows.days import validate_days
from rankloop_validation.checks.rows.frames import DayRows
from rankloop_validation.checks.rows.saved import Saved, parse
from rankloop_validation.checks.rows.seen import Seen
from rankloop_validation.checks.suite.results import Result, batch_opener, call_of

_BUNDLE_ROWS = 250_000
_BUNDLE_DAYS = 32


class SuiteDay(Record):
    seen: tuple[Seen, ...]
    """For each of the suite's expectations."""


def suite_results(store: Store, run: Run, first_logged: date | None) -> Iterator[Result]:
    """Days before the site's first logs are no batches. An empty one after them is."""
    suites = [(suite, parse(suite)) for suite in run.suites]
    days = [d for d in run.window.days if d >= (first_logged or date.max) and d not in run.excluded]
    for suite, parsed in suites if days else ():
        seen = _seen(store, run, days, suite, parsed)
        for at, saved in enumerate(parsed):
            waiting = run.window.waiting if _is_of_labels(saved, run) else ()
            yield _result(suite, saved, {d: own[at] for d, own in seen.items() if d not in waiting})


def _seen(
    store: Store, run: Run, days: Sequence[date], suite: Suite, parsed: Sequence[Saved]
) -> dict[date, Sequence[Seen]]:
    """What is stored, after validating the days of which nothing is."""
    logs, code = run.recipe.logs, [run.code[rule] for rule in run.recipe.checks.rules]
    logged = run.logged or run.partitions
    partitions = {day: [one for one in logged if one.day == day and one.rows] for day in days}
    settings = name_of(suite.content, code, logs.null, logs.time_format)
    keys = {
        day: layout.SUITE_DAY(day=day, digest=name_of(settings, [one.digest for one in own]))
        for day, own in partitions.items()
    }
    found = {day: own for day, key in keys.items() if (own := read_record(store, key, SuiteDay))}
    sizes = {day: sum(one.rows for one in partitions[day]) for day in days if day not in found}
    open_batch = batch_opener()
    for bundle in tracked(_bundles(sizes), f"Validating with {suite.name}"):
        with ExitStack() as stack:
            rows = [_rows(stack, store, partitions[day], run.recipe) for day in bundle]
            for day, seen in zip(bundle, validate_days(parsed, rows, open_batch), strict=True):
                found[day] = write_record(store, keys[day], SuiteDay(seen=tuple(seen)))
    return {day: found[day].seen for day in days}


def _bundles(sizes: Mapping[date, int]) -> list[list[date]]:
    """Small days go together, and a large one alone."""
    bundles: list[list[date]] = []
    for day, size in sizes.items():
        last = bundles[-1] if bundles else []
        if 0 < len(last) < _BUNDLE_DAYS and sum(sizes[own] for own in last) + size <= _BUNDLE_ROWS:
            last.append(day)
        else:
            bundles.append([day])
    return bundles


def _rows(
    stack: ExitStack, store: Store, partitions: Sequence[Partition], recipe: Recipe
) -> DayRows:
    files = [stack.enter_context(open_partition(store, one, recipe)) for one in partitions]
    header = sorted({name for one in partitions for name in one.columns})
    return DayRows([c for file in files for c in file.chunks()], header, recipe.logs.time_format)


def _is_of_labels(saved: Saved, run: Run) -> bool:
    """Whether it sums up bookings or clicks, which a waiting day does not yet have in full."""
    roles = run.recipe.logs.columns
    labels = {column_key(name) for name in (roles.booked, roles.clicked) if name}
    return saved.scope == "day" and bool(labels & set(map(column_key, saved.columns)))


def _result(suite: Suite, saved: Saved, seen: Mapping[date, Seen]) -> Result:
    rows = [
        {"day": day, "values": own.values, "observed": _in_words(own)} for day, own in seen.items()
    ]
    failed = {at: day for at, (day, own) in enumerate(seen.items()) if not own.success}
    failures = [_failure(suite, saved, seen, list(failed.values()))] if failed else []
    table = pd.DataFrame(rows, columns=["day", "values", "observed"])
    return Result(suite.name, saved.expectation, not failed, table, list(failed), failures)


def _in_words(seen: Seen) -> str:
    if seen.obstacle:
        return seen.obstacle
    such_as = f", such as {', '.join(seen.samples)}" if seen.samples else ""
    if seen.unexpected is None:
        return seen.observed or (
            "as expected"
            if seen.success
            else f"it does not hold{such_as and ' for values'}{such_as[1:]}"
        )
    return f"{seen.unexpected:,} of {seen.values:,} values are unexpected{such_as}"


def _failure(suite: Suite, saved: Saved, seen: Mapping[date, Seen], days: list[date]) -> Failure:
    first, is_one = seen[days[0]], saved.scope != "header" or len(saved.columns) == 1
    subject = " and ".join(saved.columns) if saved.columns and is_one else "The table"
    found = f"it observed {first.observed}" if first.observed else _in_words(first)
    return Failure(
        check="suite",
        feature=saved.columns[0] if saved.columns and is_one else None,
        day=days[0],
        last_day=days[-1],
        size=first.unexpected,
        samples=first.samples or tuple(filter(None, [first.observed])),
        cause=(
            f"{subject} fails {call_of(saved.expectation)} of {suite.name} {when(days)}: "
            f"{f'on {days[0]}, ' if days[1:] else ''}{found.rstrip('.')}."
        ),
        advice='Fix the logs or the suite, then clear "extract".',
    )
