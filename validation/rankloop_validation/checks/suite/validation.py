"""Runs the built-in checks and a team's own, and has Great Expectations judge what they yield."""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from great_expectations.expectations import ExpectColumnMaxToBeBetween
from great_expectations.expectations.expectation import Expectation

from rankloop_core.config.extension import Extension
from rankloop_core.errors import RankloopError
from rankloop_validation.checks import rules
from rankloop_validation.checks.expected import Expected, Rule
from rankloop_validation.checks.findings import Failure, when
from rankloop_validation.checks.rules.traffic import any_rows
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.suite.results import (
    OpenBatch,
    Result,
    batch_opener,
    call_of,
    error_of,
    samples_of,
    spelt,
)


@dataclass(frozen=True)
class Validation:
    results: Sequence[Result]
    remarks: Sequence[str]

    @property
    def failures(self) -> list[Failure]:
        """Earliest first."""
        found = [one for result in self.results if result.stops_the_run for one in result.failures]
        return sorted(found, key=lambda one: (one.day is None, one.day, one.message))

    @property
    def notes(self) -> list[str]:
        milder = (result for result in self.results if not result.stops_the_run)
        return [*self.remarks, *(one.cause for result in milder for one in result.failures)]


def built_in_rules() -> dict[str, Rule]:
    """By the name of each one's module."""
    names = (module.name for module in pkgutil.iter_modules(rules.__path__))
    return {name: importlib.import_module(f"{rules.__name__}.{name}").check for name in names}


def validate(series: ProfileSeries, own: Mapping[Extension, Rule] | None = None) -> Validation:
    """Run every check on the profiles. `own` are the team's."""
    every: dict[str, Rule] = {"traffic": any_rows}
    if series.rows[series.in_window].any():
        every = built_in_rules()
        every.update((own or {}).items())
    open_batch, results, remarks = batch_opener(), [], []
    for name, rule in every.items():
        for one in _yielded(name, rule, series):
            if isinstance(one, str):
                remarks.append(one)
            elif len(one.table) or isinstance(name, Extension):  # else it has nothing to look at
                results.append(_judged(name, one, open_batch))
    # A check leaves its words out where another tells of the same fault. Some must be left.
    is_told = any(result.stops_the_run and result.failures for result in results)
    told = (
        result if is_told or result.success or result.failures else _in_general_words(result)
        for result in results
    )
    return Validation(list(told), remarks)


def _yielded(name: str, rule: Rule, series: ProfileSeries) -> Iterator[Expected | str]:
    try:
        for one in rule(series):
            match one:
                case str():
                    yield one
                case (pd.DataFrame(), Expectation(), *_):
                    yield Expected(*one)
                case _:
                    raise TypeError(f"it yields {type(one).__name__}, not (DataFrame, Expectation)")
    except Exception as error:
        if isinstance(name, Extension):
            raise name.error(f"failed: {type(error).__name__}: {error}") from error
        raise


def _judged(name: str, one: Expected, open_batch: OpenBatch) -> Result:
    table = one.table.reset_index(drop=True)
    batch = open_batch(table)
    outcome = batch.validate(one.expectation, result_format="BASIC")
    if error := error_of(outcome):  # so nothing is known
        fault = f"expects what cannot be evaluated, {call_of(one.expectation)}: {error}"
        raise name.error(fault) if isinstance(name, Extension) else RankloopError(f"{name} {fault}")
    unexpected = [] if outcome.success else _unexpected(table, one.expectation, batch)
    is_empty = _is_empty(table, outcome)
    result = Result(
        name, one.expectation, bool(outcome.success) and not is_empty, table, unexpected
    )
    if result.success:
        return result
    if one.failures is not None:
        return replace(result, failures=one.failures)
    return _in_general_words(result, None if is_empty else outcome)


def _unexpected(table: pd.DataFrame, expectation: Any, batch: Any) -> list[int]:
    """The rows to blame: all of them, where an expectation of the whole names none."""
    if isinstance(expectation, ExpectColumnMaxToBeBetween) and expectation.max_value is not None:
        rows = table.index[table[expectation.column] > expectation.max_value].tolist()
    else:
        found = batch.validate(expectation, result_format="COMPLETE").result
        rows = found.get("unexpected_index_list")
    return list(rows or table.index)


def _is_empty(table: pd.DataFrame, outcome: Any) -> bool:
    """Great Expectations lets that pass."""
    found = outcome.result
    return bool(table.empty or found.get("element_count", 1) == found.get("missing_count", 0))


def _in_general_words(result: Result, outcome: Any = None) -> Result:
    """The table's columns `day` and `market` say where, if it has them."""
    rows, expectation = result.table.loc[list(result.unexpected)], result.expectation
    days = sorted(set(pd.to_datetime(rows["day"]).dropna().dt.date)) if "day" in rows else []
    markets = set(rows["market"].dropna()) if "market" in rows else set()
    market = str(markets.pop()) if len(markets) == 1 and rows["market"].notna().all() else None
    samples = samples_of(outcome) if outcome else ()
    if outcome and "observed_value" in outcome.result:
        samples = (spelt(outcome.result["observed_value"]),)
    where = (f" in market {market}" if market else "") + (f" {when(days)}" if days else "")
    seen = (
        f"It saw {', '.join(samples)}." if samples else "It had no values to look at." * rows.empty
    )
    claim = (expectation.description or call_of(expectation)).rstrip(".")
    failure = Failure(
        check="rule",
        feature=getattr(expectation, "column", None),
        segment=market,
        day=days[0] if days else None,
        last_day=days[-1] if days else None,
        size=len(rows),
        samples=samples,
        cause=f"The check {result.group} fails{where}: {claim}. {seen}".strip(),
    )
    return replace(result, failures=[failure])
