"""What a check yields: a table, and what Great Expectations is to expect of it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import great_expectations.expectations as gxe
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankloop_validation.checks.findings import Failure
from rankloop_validation.checks.series.profile_series import ProfileSeries


class Expected(NamedTuple):
    """The expectation alone decides. A team's check may yield a plain pair."""

    table: pd.DataFrame
    expectation: Any
    failures: Sequence[Failure] | None = None
    """Words for its failing, in place of the general ones. Empty if another tells of that fault."""


Rule = Callable[[ProfileSeries], Iterable[Expected | str]]
"""A check. A text that it yields is a note, which fails nothing."""


def measured(
    series: ProfileSeries, measure: ArrayLike, observed: ArrayLike, **others: ArrayLike
) -> pd.DataFrame:
    """A row for each of the window's days and segments on which `observed` is not NaN.

    Arrays are (days,), (days, segments) or (days, segments, measures), or a single value.
    """
    columns = {"observed": observed, **others}
    arrays = (np.asarray(values, float) for values in columns.values())
    values = np.broadcast_arrays(*(a.reshape(*a.shape, *[1] * (3 - a.ndim)) for a in arrays))
    cells = np.nonzero(~np.isnan(values[0]) & series.in_window[:, None, None])
    place = {
        "day": np.array(series.days, object)[cells[0]],
        "market": np.array([None, *series.markets], object)[cells[1]],
        "measure": np.broadcast_to(np.asarray(measure, object), values[0].shape)[cells],
    }
    return pd.DataFrame(
        place | {name: own[cells] for name, own in zip(columns, values, strict=True)}
    )


def as_usual(
    description: str, tables: Iterable[pd.DataFrame], alarm: float, failures: Iterable[Failure]
) -> Expected:
    """The tables have `evidence`: the log likelihood ratio that a day is outside its range."""
    # Great Expectations takes a third of the time for a maximum that it does for every value.
    expectation = gxe.ExpectColumnMaxToBeBetween(
        column="evidence", max_value=alarm, description=description
    )
    return Expected(pd.concat(tables, ignore_index=True), expectation, list(failures))


def between(
    description: str,
    table: pd.DataFrame,
    failures: Iterable[Failure],
    low: float | None = None,
    high: float | None = None,
) -> Expected:
    """For a limit on `observed` that is not learned."""
    expectation = gxe.ExpectColumnValuesToBeBetween(
        column="observed", min_value=low, max_value=high, description=description
    )
    return Expected(table, expectation, list(failures))


def untold(found: Iterable[Expected]) -> Iterable[Expected]:
    """One fault trips several expectations, and only the first to find it keeps its words."""
    told: list[Failure] = []
    for one in found:
        before = len(told)
        for failure in one.failures or ():
            if not any(earlier.covers(failure) for earlier in told):
                told.append(failure)
        yield one._replace(failures=told[before:])
