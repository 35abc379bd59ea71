"""Data Docs: each expectation that was validated, with the rows of its table that matter most.

Great Expectations' own pages load scripts from the web, write values of the logs into the page as
markup, and never show the table. So its results are laid out here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

import pandas as pd
from markupsafe import Markup

from rankloop_validation.checks.suite.results import Result, call_of
from rankloop_validation.reports.pages import render

_ROWS = 24
"""So many that failed, and so many others."""
_GLANCED = 3


@dataclass(frozen=True)
class _Entry:
    status: str
    claim: str
    glance: str
    call: str
    columns: list[tuple[str, bool]]
    """Each one's name, and whether it holds numbers."""
    rows: list[tuple[bool, list[str]]]
    """Whether each failed, and its cells."""
    more: int


def data_docs(day: date, summary: Markup, results: Sequence[Result]) -> Markup:
    groups = [
        (_title(name), [_entry(result) for result in own])
        for name, own in groupby(results, lambda result: result.group)
    ]
    return render("data_docs.html", day=day, summary=summary, groups=groups)


def _title(group: str) -> str:
    """A suite's file and a team's check keep their names."""
    return group.replace("_", " ").capitalize() if group.isidentifier() else group


def _entry(result: Result) -> _Entry:
    """The rows that failed come first, and then the whole site's, latest first."""
    table, expectation = result.table.dropna(axis=1, how="all"), result.expectation
    failed, others = table.loc[list(result.unexpected)], table.drop(list(result.unexpected))
    if "market" in others and others["market"].isna().any():
        others = others[others["market"].isna()]
    if "day" in others:
        others = others.sort_values("day", ascending=False, kind="stable")
    shown = pd.concat([failed[:_ROWS], others[:_ROWS]]).dropna(axis=1, how="all")
    is_bad = shown.index.isin(failed.index).tolist()
    cells = [list(map(_cell, row)) for row in shown.to_numpy(object)]
    return _Entry(
        status="Met" if result.success else "Failed" if result.stops_the_run else "Warning",
        claim=expectation.description or call_of(expectation),
        glance=_glance(others if result.success else failed, getattr(expectation, "column", "")),
        call=call_of(expectation),
        columns=[(str(name), shown[name].dtype.kind in "iuf") for name in shown],
        rows=list(zip(is_bad, cells, strict=True)),
        more=len(table) - len(shown),
    )


def _glance(rows: pd.DataFrame, column: str) -> str:
    """What was observed and expected on the day of the first row."""
    column = "observed" if "observed" in rows else column
    if rows.empty or column not in rows:
        return ""
    first = rows["day"].iloc[0] if "day" in rows else None
    rows, parts = rows[rows["day"] == first] if first else rows, []
    for row in rows[:_GLANCED].to_dict("records"):
        what = " in ".join(filter(None, map(_cell, (row.get("measure"), row.get("market")))))
        usual = _cell(row.get("expected"))
        parts.append(
            f"{what}{': ' if what else ''}{_cell(row[column])}{usual and f', expected {usual}'}"
        )
    more = f"; and {len(rows) - _GLANCED:,} more" if len(rows) > _GLANCED else ""
    return f"{f'{first}. ' if first else ''}{'; '.join(parts)}{more}"


def _cell(value: object) -> str:
    if isinstance(value, float) and value == value:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 9) + 0:.4g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if pd.isna(value) is True else str(value)
