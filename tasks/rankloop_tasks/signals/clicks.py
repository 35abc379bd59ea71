"""When a logged click happened."""

from rankloop_core.config.recipe import Recipe
from rankloop_tasks.logs.actions import CLICKED_AT
from rankloop_tasks.tables.values import Values


def click_time(values: Values, recipe: Recipe) -> str:
    """SQL that is NULL where the logs do not say."""
    events = recipe.logs.format == "events"
    name = CLICKED_AT if events else recipe.signals.history.click_time
    if not name or not values.has(name):
        return "NULL::TIMESTAMP"
    return values.time(name, None if events else recipe.logs.time_format)
