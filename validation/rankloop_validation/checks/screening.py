"""The checks that need no history, for a first look at a team's columns."""

import numpy as np

from rankloop_core.rows import Categories, Rows
from rankloop_validation.checks.leaks import blatant_leak, count_leaks
from rankloop_validation.checks.profile import Flags, sketch
from rankloop_validation.checks.profiling import as_numbers
from rankloop_validation.checks.smoothness import bump_of


def unfit_columns(rows: Rows, booked: Flags) -> dict[str, str]:
    """The columns that would fail the checks as features, and why."""
    reasons, search = {}, rows.search
    for name, column in rows.columns.items():
        values, categorical = as_numbers(column), isinstance(column, Categories)
        [leaks] = count_leaks(values[None], np.array([categorical]), search, booked)
        if np.isnan(values).all():
            reasons[name] = "it has no value"
        elif leak := blatant_leak(leaks):
            reasons[name] = f"it gives the label away: {leak}"
        elif not categorical and (bump := bump_of(sketch(values))) and bump.is_sentinel:
            reasons[name] = f"it has {bump}; if that stands for missing, list it in logs.null"
    return reasons
