"""Which rows cannot be used, and the record of those that were set aside."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from rankloop_core.config.columns import column_key
from rankloop_core.config.recipe import Recipe
from rankloop_core.records import Value
from rankloop_core.rows import FLOAT32_MAX
from rankloop_core.sql import query
from rankloop_core.values.columns import decoded
from rankloop_core.values.texts import has_lost_digits
from rankloop_ingest.logs.impressions import Impressions, Places, codes, logged_columns
from rankloop_ingest.sources.events import LOST_BOOKING, LOST_CLICK

MAX_SEARCH_ROWS = 5_000


class Fault(Value):
    """The rows of one file that were set aside for one reason, and the first of them."""

    file: str
    reason: str
    rows: int
    bookings: int = 0
    """Those of the rows that were booked, or may have been."""
    clicks: int = 0
    whole_lines: bool
    """They could not be split into values. An event's line may have stood for many rows."""
    first_row: int
    first_value: str | None

    def __str__(self) -> str:
        value = "" if self.first_value is None else f": {self.first_value!r}"
        return f"{self.rows:,} in {self.file}: {self.reason}, first in row {self.first_row}{value}"


def unusable_rows(found: Impressions, recipe: Recipe) -> pa.Table:
    """Each one's place in `found` and its first fault: `place`, `reason`, `value`."""
    problems = found.text.logged("_rl_problem")
    judged = np.asarray(problems.is_valid())
    places = np.flatnonzero(judged)
    nothing = pa.nulls(len(places), pa.string())
    parts = [pa.table({"place": places, "reason": problems.take(places), "value": nothing})]
    for unfit, name, what in _rules(found, recipe):
        if len(places := np.flatnonzero(unfit & ~judged)):
            judged = judged | unfit
            parts.append(faulty(found, places, name, what))
    return pa.concat_tables(parts)


def faulty(found: Impressions, places: Places, name: str | None, what: str) -> pa.Table:
    """These rows, as unusable because of this column."""
    reason, value = pa.repeat(f"{name} {what}", len(places)), found.text.logged(name).take(places)
    return pa.table({"place": places, "reason": reason, "value": value.cast(pa.string())})


def write_quarantine(
    path: Path, found: Impressions, unusable: pa.Table, files: Sequence[str], has_bookings: bool
) -> tuple[Fault, ...]:
    """Write the rows as they were logged. `files` are the names for each `_rl_age`."""
    places = unusable["place"].to_numpy()
    rows = found.text.take(places)
    file, row = pa.array(files).take(rows.logged("_rl_age")), rows.logged("_rl_row")
    kept = {"_rl_reason": unusable["reason"], "_rl_file": file, "_rl_row": row}
    kept |= {name: decoded(rows.logged(name)) for name in logged_columns(rows)}
    pq.write_table(
        pa.table(kept).sort_by([("_rl_file", "ascending"), ("_rl_row", "ascending")]), path
    )

    # A label that cannot be read may stand for anything, and a missing one after a click too.
    booked, clicked = found.booked[places], found.clicked[places]
    facts = unusable.append_column("file", file).append_column("row", row)
    facts = facts.append_column("line", rows.logged("_rl_problem").is_valid())
    after_a_click = (clicked > 0) & has_bookings
    facts = facts.append_column("booked", [(booked != 0) & (~np.isnan(booked) | after_a_click)])
    facts = facts.append_column("clicked", [np.nan_to_num(clicked) != 0])
    counted = f"""
        SELECT file, reason, line AS whole_lines, count(*) AS "rows", min("row") AS first_row,
            count(*) FILTER (booked OR starts_with(reason, '{LOST_BOOKING}')) AS bookings,
            count(*) FILTER (clicked OR starts_with(reason, '{LOST_CLICK}')) AS clicks,
            left(arg_min(value, "row"), 60) AS first_value
        FROM facts GROUP BY ALL ORDER BY ALL"""
    return tuple(Fault(**fault) for fault in query(counted, facts=facts).to_pylist())


def _rules(
    found: Impressions, recipe: Recipe
) -> Iterator[tuple[NDArray[np.bool_], str | None, str]]:
    roles = recipe.logs.columns
    for ids, name in (found.search, roles.search), (found.listing, roles.listing):
        yield np.asarray(ids.is_null()), name, "is missing"
        what = "has lost digits as a floating-point number (export ids as text)"
        yield has_lost_digits(ids), name, what
    yield np.isnat(found.time), roles.time, "is not a time (see logs.time_format)"
    no_label = "is neither true nor false, nor a count"
    if roles.booked:
        yield ~np.isfinite(found.booked) | (found.booked < 0), roles.booked, no_label
    late = found.time - found.start > np.timedelta64(1, "D")
    yield late, roles.search, "is used again over a day later"
    yield _too_long(found), roles.search, f"has over {MAX_SEARCH_ROWS:,} results"
    yield np.isinf(found.clicked) | (found.clicked < 0), roles.clicked, no_label
    no_flag = ~np.isin(np.nan_to_num(found.randomised), (0, 1))
    yield no_flag, roles.randomised, "is neither true nor false"
    if found.values.has(roles.position):
        whole = np.floor(found.position.clip(0, 1e9)) == found.position
        yield ~whole, roles.position, "is not a whole number from 0 up"
    for name in recipe.features.inputs.numeric:
        if column_key(name) in found.text.columns:  # any text is a list
            what = "is not a finite number, nor a spelling in logs.null (or see logs.decimal_mark)"
            yield np.abs(found.values.numbers(name)) >= FLOAT32_MAX, name, what


def _too_long(found: Impressions) -> NDArray[np.bool_]:
    search = codes(found.search)
    sizes = np.bincount(search)
    if sizes.max(initial=0) > MAX_SEARCH_ROWS:  # copies do not count
        sizes = np.bincount(search[np.unique(found.pair, return_index=True)[1]])
    return np.asarray(sizes[search] > MAX_SEARCH_ROWS)
