"""Parses a saved suite, and works out what each expectation needs to see."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal

from great_expectations.expectations.expectation import (
    ColumnMapExpectation,
    ColumnPairMapExpectation,
    MulticolumnMapExpectation,
)
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

from rankloop_core.records.runs import Suite
from rankloop_validation.checks.rows.files import bad_suite

Scope = Literal["row", "day", "header"]
Wish = Literal["text", "flag", "float", "time", "utc", "date"]

_MAPS = (ColumnMapExpectation, ColumnPairMapExpectation, MulticolumnMapExpectation)
_ACROSS_ROWS = re.compile(r"_(values|columns)_to_be_unique$|creasing|z_scores|outliers")
"""These too judge single values, but against those of other rows."""
_OF_THE_HEADER = re.compile(r"^expect_(column_to_exist|table_column)")
_OF_TEXT = re.compile(
    r"regex|length|strftime|parseable|json_schema|_(values|columns)_to_be_unique$"
)
_OF_SQL = re.compile(r"like_pattern|^unexpected_rows|query_results|other_table")
_TYPES: dict[str, Wish] = {"str": "text", "object": "text", "bool": "flag", "float": "float"}


@dataclass(frozen=True)
class Saved:
    """One expectation of a suite."""

    expectation: Any
    scope: Scope
    """Whether it can judge each row alone, needs all of a day's, or only the columns' names."""
    columns: tuple[str, ...]
    in_condition: tuple[str, ...]
    """The words of its row condition that may be columns."""
    wish: Wish | None
    """The type in which it wants its columns, if it says."""
    allows_empty: bool


def parse(suite: Suite) -> list[Saved]:
    """Each is built by itself, since `ExpectationSuite` drops one that it does not know."""
    content, parsed = json.loads(suite.content), []
    for number, saved in enumerate(content["expectations"], 1):
        try:
            configuration = ExpectationConfiguration(**saved)
            configuration.process_suite_parameters(content.get("suite_parameters") or {})
            expectation = configuration.to_domain_obj()
            meta = (content.get("meta") or {}) | (saved.get("meta") or {})
        except Exception as error:  # Great Expectations has many kinds
            fault = f"{type(error).__name__}: {' '.join(str(error).split())}"
            step = 'Fix it, then clear "extract"'
            raise bad_suite(
                suite.name, f"has a wrong expectation, number {number}: {fault}. {step}"
            ) from None
        if _OF_SQL.search(expectation.expectation_type):
            fault = f"has {expectation.expectation_type}, which needs SQL. Suites run on pandas"
            raise bad_suite(suite.name, fault)
        parsed.append(_saved(expectation, meta.get("allow_empty") is True))
    return parsed


def _saved(expectation: Any, allows_empty: bool) -> Saved:
    name, given = expectation.expectation_type, dict(expectation)
    named = (given.get("column"), given.get("column_A"), given.get("column_B"))
    columns = [*filter(None, named), *(given.get("column_list") or given.get("column_set") or ())]
    # What a team's own class looks at is not known.
    is_built_in = type(expectation).__module__.startswith("great_expectations.")
    scope: Scope = "day"
    if _OF_THE_HEADER.search(name):
        scope = "header"
    elif is_built_in and isinstance(expectation, _MAPS) and not _ACROSS_ROWS.search(name):
        scope = "row"
    condition = expectation.configuration.to_json_dict()["kwargs"].get("row_condition")
    words = tuple(dict.fromkeys(_words(condition)))
    return Saved(expectation, scope, tuple(columns), words, _wish(name, given), allows_empty)


def _wish(name: str, given: dict[str, Any]) -> Wish | None:
    pairs = given.get("value_pairs_set") or ()
    values = [*(given.get("value_set") or ()), *(value for pair in pairs for value in pair)]
    if _OF_TEXT.search(name) or any(isinstance(value, str) for value in values):
        return "text"
    match given.get("min_value") or given.get("max_value"):
        case datetime(tzinfo=zone):
            return "utc" if zone else "time"
        case date():
            return "date"
    types = [given["type_"]] if given.get("type_") else given.get("type_list") or ()
    starts = ((own.lower(), start) for own in types for start in _TYPES)
    return next((_TYPES[start] for own, start in starts if own.startswith(start)), None)


def _words(condition: Any) -> Iterator[str]:
    """A condition is a tree of comparisons, or a text for `DataFrame.query`."""
    match condition:
        case str() as query:
            found = re.findall(r"""`([^`]+)`|"[^"]*"|'[^']*'|([^\W\d]\w*)""", query)
            yield from filter(None, map("".join, found))
        case {"pass_through_filter": query}:
            yield from _words(query)
        case {"column": {"name": str(name)}}:
            yield name
        case {"conditions": list(parts)}:
            yield from (word for part in parts for word in _words(part))
