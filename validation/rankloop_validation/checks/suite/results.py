"""Has Great Expectations validate a table, and holds what it found in the form that pages show."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import great_expectations as gx
import numpy as np
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from rankloop_validation.checks.findings import Failure

SAMPLES = 5
_TEXT_LENGTH = 80
_CALL_LENGTH = 300
_PLUMBING = ("batch_id", "result_format", "catch_exceptions", "condition_parser")

OpenBatch = Callable[[pd.DataFrame], Any]


@dataclass(frozen=True)
class Result:
    """One expectation, with the table that it is about or, for a suite, a row for each day."""

    group: str
    expectation: Any
    success: bool
    table: pd.DataFrame
    unexpected: Sequence[Any] = ()
    """The index of the table's rows that failed it."""
    failures: Sequence[Failure] = field(default_factory=tuple)

    @property
    def stops_the_run(self) -> bool:
        """An expectation with the severity "warning" or "info" gives a note."""
        return not self.success and self.expectation.severity == "critical"


def batch_opener() -> OpenBatch:
    """Nothing is read or written, and no call leaves the machine."""
    context = gx.get_context(mode="ephemeral")
    context.enable_analytics(False)
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("rankloop").add_dataframe_asset("tables")
    batches = asset.add_batch_definition_whole_dataframe("table")
    return lambda table: batches.get_batch({"dataframe": table})


def error_of(outcome: Any) -> str | None:
    """Why Great Expectations could not evaluate it. That is told once, or for each metric."""
    info = outcome.exception_info or {}
    infos = [info] if "raised_exception" in info else info.values()
    return next((str(one["exception_message"]) for one in infos if one["raised_exception"]), None)


def call_of(expectation: Any) -> str:
    """As its author would write it, such as `expect_column_to_exist(column="price")`."""
    arguments = expectation.configuration.to_json_dict()["kwargs"]
    spelt = ", ".join(
        f"{name}={json.dumps(value, ensure_ascii=False)}"
        for name, value in arguments.items()
        if name not in _PLUMBING
    )
    return f"{expectation.expectation_type}({_cut(spelt, _CALL_LENGTH)})"


def spelt(value: Any) -> str:
    """
    >>> spelt(np.float64(2.5)), spelt("a b"), spelt((1, None)), spelt(float("nan"))
    ('2.5', '"a b"', '(1, missing)', 'missing')
    """
    if isinstance(value, dict):
        return _cut(", ".join(f"{name}: {spelt(own)}" for name, own in value.items()), _CALL_LENGTH)
    if isinstance(value, list | tuple | set | np.ndarray):
        return _cut(f"({', '.join(map(spelt, list(value)[:_TEXT_LENGTH]))})", _CALL_LENGTH)
    if isinstance(value, str):
        return json.dumps(_cut(value, _TEXT_LENGTH), ensure_ascii=False)
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    if pd.isna(value):
        return "missing"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def samples_of(outcome: Any) -> tuple[str, ...]:
    """Distinct values that were not expected."""
    values = outcome.result.get("partial_unexpected_list") or ()
    return tuple(dict.fromkeys(map(spelt, values)))[:SAMPLES]


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}..."
