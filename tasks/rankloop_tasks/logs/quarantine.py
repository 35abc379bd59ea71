"""Which rows cannot be used, and how many of them a day may have."""

from collections.abc import Sequence
from datetime import date

from rankloop_core.config.recipe import Recipe
from rankloop_core.records import Value
from rankloop_tasks.tables.engine import literal
from rankloop_tasks.tables.values import Values

HANDFUL = 5
MAX_SHARE = 0.01
MAX_SEARCH_ROWS = 5_000

_FLOAT32_MAX = 3.4e38


class Fault(Value):
    """The rows of one file that were set aside for one reason, and the first of them."""

    file: str
    reason: str
    rows: int
    whole_lines: bool
    """They could not be split into values. An event's line may have stood for many rows."""
    first_row: int
    first_value: str | None


def read_sql(values: Values, recipe: Recipe) -> str:
    """A SELECT list of the values that `fault_sql` judges."""
    roles = recipe.logs.columns
    numbers = values.numbers([roles.position, *recipe.features.inputs.numeric], "'inf'::DOUBLE")
    return f"""{values.text(roles.listing)} AS _rl_listing, {values.text(roles.guest)} AS _rl_guest,
        {values.flag(roles.booked)} AS _rl_booked, {values.flag(roles.clicked)} AS _rl_clicked,
        {values.flag(roles.randomised)} AS _rl_randomised, {numbers} AS _rl_numbers"""


def fault_sql(values: Values, recipe: Recipe) -> str:
    """A row's first fault as `{reason, value}`, or NULL for a usable row."""
    roles = recipe.logs.columns
    rules = [
        ("_rl_search IS NULL", roles.search, "is missing"),
        ("_rl_listing IS NULL", roles.listing, "is missing"),
        ("_rl_time IS NULL", roles.time, "is not a time (see logs.time_format)"),
        ("_rl_booked IS NULL", roles.booked, "is neither true nor false"),
        ("_rl_time > _rl_start + INTERVAL 1 DAY", roles.search, "is used again over a day later"),
        (f"_rl_size > {MAX_SEARCH_ROWS}", roles.search, f"has over {MAX_SEARCH_ROWS:,} results"),
    ]
    for flag, name in (("_rl_clicked", roles.clicked), ("_rl_randomised", roles.randomised)):
        if name:
            unreadable = f"{flag} IS NULL AND {values.text(name)} IS NOT NULL"
            rules.append((unreadable, name, "is neither true nor false"))
    if roles.position and values.has(roles.position):
        whole = "_rl_numbers[1] BETWEEN 0 AND 1e9 AND _rl_numbers[1] % 1 = 0"
        rules.append((f"({whole}) IS NOT TRUE", roles.position, "is not a whole number from 0 up"))
    for at, name in enumerate(recipe.features.inputs.numeric, start=2):
        # NaN is a missing value. It sorts above infinity, so the range leaves it out.
        unfit = f"abs(_rl_numbers[{at}]) BETWEEN {_FLOAT32_MAX} AND 'inf'::DOUBLE"
        rules.append((unfit, name, "is not a finite number, nor a spelling in logs.null"))
    cases = " ".join(
        f"WHEN {unfit} THEN {{reason: {literal(f'{name} {what}')}, value: {values.logged(name)}}}"
        for unfit, name, what in rules
    )
    return f"""CASE WHEN _rl_problem IS NOT NULL THEN {{reason: _rl_problem, value: NULL::VARCHAR}}
        {cases} END"""


def complaint(day: date, faults: Sequence[Fault], usable: int, unit: str) -> str | None:
    """What is wrong with the day, if too much of it is."""
    unusable = sum(fault.rows for fault in faults)
    if unusable <= max(HANDFUL, MAX_SHARE * (unusable + usable)):
        return None
    lines = [
        f"{unusable:,} of {unusable + usable:,} {unit} on {day} cannot be used "
        f"({unusable / (unusable + usable):.1%}; the limit is {MAX_SHARE:.0%}):"
    ]
    for fault in sorted(faults, key=lambda fault: -fault.rows)[:3]:
        value = "" if fault.first_value is None else f": {fault.first_value!r}"
        first = f"first in row {fault.first_row}{value}"
        lines.append(f"  {fault.rows:,} in {fault.file}: {fault.reason}, {first}")
    return "\n".join(lines)
