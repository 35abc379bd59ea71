"""What one expectation of a suite found in one batch, and how a day's batches add up."""

from collections.abc import Sequence
from typing import Any

import great_expectations.expectations as gxe

from rankloop_core.records import Value
from rankloop_validation.checks.rows.saved import Saved
from rankloop_validation.checks.suite.results import (
    SAMPLES,
    error_of,
    samples_of,
    spelt,
)


class Seen(Value):
    """What one expectation found on one day."""

    success: bool
    values: int = 0
    unexpected: int | None = None
    observed: str | None = None
    samples: tuple[str, ...] = ()
    obstacle: str | None = None
    """Why it could not be judged."""


def seen_in(batch: Any, saved: Saved, rows: int) -> Seen:
    expectation = saved.expectation
    outcome = batch.validate(expectation, result_format="BASIC")
    if error := error_of(outcome):
        return Seen(success=False, obstacle=f"it cannot be evaluated: {' '.join(error.split())}")
    found, unexpected = outcome.result, None
    if "element_count" in found:
        rows = found["element_count"] - (found.get("missing_count") or 0)
        unexpected = found.get("unexpected_count")
    elif saved.in_condition and saved.columns and not is_of_nulls(saved):
        nulls = gxe.ExpectColumnValuesToNotBeNull(
            column=saved.columns[0], row_condition=expectation.row_condition
        )
        counts = batch.validate(nulls, result_format="BASIC").result
        rows = counts["element_count"] - counts["unexpected_count"]
    observed = found.get("observed_value")
    return Seen(
        success=bool(outcome.success),
        values=rows,
        unexpected=unexpected,
        observed=None if observed is None else spelt(observed),
        samples=samples_of(outcome),
    )


def summed(saved: Saved, parts: Sequence[Seen]) -> Seen:
    worst = min(parts, key=lambda part: (not part.obstacle, part.success))
    values = sum(part.values for part in parts)
    if not (values or worst.obstacle):
        return empty(saved, "there is no value to look at")
    counts = [part.unexpected for part in parts if part.unexpected is not None]
    if saved.scope != "row" or len(counts) < len(parts):
        return worst.model_copy(update={"values": values})
    samples = dict.fromkeys(sample for part in parts for sample in part.samples)
    return Seen(
        success=(values - sum(counts)) / values >= saved.expectation.mostly,
        values=values,
        unexpected=sum(counts),
        samples=tuple(samples)[:SAMPLES],
    )


def is_of_nulls(saved: Saved) -> bool:
    """Then it says itself how many values may be missing."""
    return bool(
        saved.expectation.expectation_type.endswith(("_be_null", "non_null_values_to_be_between"))
    )


def empty(saved: Saved, why: str) -> Seen:
    """Great Expectations itself would let most of these pass."""
    return Seen(success=saved.allows_empty, obstacle=why)
