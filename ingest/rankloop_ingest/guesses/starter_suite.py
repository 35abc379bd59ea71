"""A first Great Expectations suite, for a team to edit. It is in the form of `to_json_dict()`."""

import json
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

import numpy as np

from rankloop_ingest.guesses.features import Chosen

_OF_A_KIND = 5
_FEW_CATEGORIES = 12
_DEGREES = {"latitude": 90, "longitude": 180}
_NOTES = (
    'Written by "rankloop init" from a sample of the logs. A severity of "warning" gives a note, '
    'and "critical" stops the run. Without allow_empty, so do a day without rows and a column '
    "without values."
)


def starter_suite(chosen: Chosen) -> str | None:
    """None if the sample suggests nothing."""
    kinds = groupby(_expectations(chosen), lambda one: (one["type"], one["severity"]))
    expectations = [one for _, own in kinds for one in islice(own, _OF_A_KIND)]
    suite = {
        "name": "starter",
        "notes": _NOTES,
        "meta": {"allow_empty": True},
        "expectations": expectations,
    }
    return json.dumps(suite, indent=2, ensure_ascii=False) + "\n" if expectations else None


def _expectations(chosen: Chosen) -> Iterator[dict[str, Any]]:
    """These are guesses from a sample, so only a gross departure stops a run."""
    for axis, column in chosen.location.items():
        bounds = {"min_value": -_DEGREES[axis], "max_value": _DEGREES[axis]}
        yield _expect("be_between", "warning", column=column.name, **bounds)
    for column in sorted(chosen.numeric, key=lambda own: -own.filled):
        numbers = column.numbers[np.isfinite(column.numbers)]
        if len(numbers) and numbers.min() >= 0 and "[" not in column.name:
            yield _expect("be_between", "critical", column=column.name, min_value=0, mostly=0.9)
    for column in chosen.categorical:
        if column.distinct <= _FEW_CATEGORIES:
            known = column.values.keys(column.name).dictionary.to_pylist()
            yield _expect("be_in_set", "warning", column=column.name, value_set=known, mostly=0.99)
    for column in (*chosen.categorical, *chosen.numeric):
        if column.filled == 1 and "[" not in column.name:
            yield _expect("not_be_null", "warning", column=column.name, mostly=0.99)


def _expect(what: str, severity: str, **arguments: object) -> dict[str, Any]:
    return {"type": f"expect_column_values_to_{what}", "kwargs": arguments, "severity": severity}
