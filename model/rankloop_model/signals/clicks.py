"""What the logs must say of a click: that it happened, when, and what its listing is like."""

from collections.abc import Container

import numpy as np

from rankloop_core.config.columns import CLICKED_AT, column_for
from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import RefusedError
from rankloop_core.records.runs import Run
from rankloop_core.values.columns import Values


def require_logged(run: Run) -> None:
    """A misspelt column would give a feature that is always missing, or a guessed time."""
    columns = {name for part in run.logged if part.rows for name in part.columns}
    for name in run.recipe.signals.logged_columns(run.recipe.logs, run.recipe.features):
        if columns and not column_for(name, columns):
            raise RefusedError(
                f'A signal needs the column "{name}", which none of the logs have. Fix the config '
                'or the logs, then clear "extract".'
            )


def click_time_column(recipe: Recipe, columns: Container[str]) -> str | None:
    """Where a partition with these columns says when a row was clicked."""
    return CLICKED_AT if CLICKED_AT in columns else recipe.signals.history.click_time


def click_columns(values: Values, recipe: Recipe) -> dict[str, object]:
    """`clicked`, and `clicked_at`, which is null where the logs do not say.

    Only the click's own flag counts. A grade would also tell of a booking that came later.
    """
    logs = recipe.logs
    name = click_time_column(recipe, values.columns)
    return {
        "clicked": np.nan_to_num(values.finite(logs.columns.clicked)) > 0,
        "clicked_at": values.times(name, logs.time_format),
    }
