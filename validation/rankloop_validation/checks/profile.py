"""What the checks know of a partition. Every row is counted into it, once."""

from collections.abc import Sequence
from datetime import date

import pandas as pd

from rankloop_core.config.recipe import Recipe
from rankloop_core.records import Record, Value

QUANTILES = {"p1": 0.01, "p25": 0.25, "p75": 0.75, "p99": 0.99}


class ColumnProfile(Value):
    column: str
    logged: bool
    """Whether the day's files have the column at all."""
    present_rows: int
    present_searches: int
    lowest: float | None = None
    highest: float | None = None
    p1: float | None = None
    p25: float | None = None
    p75: float | None = None
    p99: float | None = None


class Profile(Record):
    day: date
    rows: int
    searches: int
    booked_rows: int
    booked_searches: int
    columns: tuple[ColumnProfile, ...]


def profiled_columns(recipe: Recipe) -> list[str]:
    return list(dict.fromkeys([*recipe.features.inputs.names, *recipe.logs.columns.named]))


_COUNTS = ["rows", "searches", "booked_rows", "booked_searches", "present_rows", "present_searches"]


def profile_table(
    profiles: Sequence[Profile], days: Sequence[date], columns: Sequence[str]
) -> pd.DataFrame:
    """A row for each column and day, with zeros for a day without logs."""
    records = [
        profile.model_dump(exclude={"columns"}) | column.model_dump()
        for profile in profiles
        for column in profile.columns
    ]
    # A day's shards are random samples of it, so the mean of their quantiles is the day's.
    how = (
        dict.fromkeys(_COUNTS, "sum")
        | dict.fromkeys(QUANTILES, "mean")
        | {"logged": "max", "lowest": "min", "highest": "max"}
    )
    shards = pd.DataFrame(records, columns=["column", "day", *how]).astype(
        dict.fromkeys(how, float)
    )
    everything = pd.MultiIndex.from_product([columns, days], names=["column", "day"])
    table = shards.groupby(["column", "day"]).agg(how).reindex(everything)
    filled = dict.fromkeys([*_COUNTS, "logged"], 0)
    return table.fillna(filled).astype(dict.fromkeys(filled, int)).reset_index()
