"""Validates days' rows with a suite, holding only the columns of one expectation at a time.

An expectation that judges each row alone gets the day in chunks. Its counts are added up, and
`mostly` applies to the sums, so the verdict does not depend on where the day is cut.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import product

import pandas as pd

from rankloop_validation.checks.rows.frames import DayRows
from rankloop_validation.checks.rows.saved import Saved, Scope, Wish
from rankloop_validation.checks.rows.seen import Seen, empty, is_of_nulls, seen_in, summed
from rankloop_validation.checks.suite.results import (
    OpenBatch,
)

MAX_DAY_ROWS = 25_000_000
"""For an expectation that needs all of a day's values at once."""


_Frames = tuple[Scope, tuple[tuple[str, Wish | None], ...]]
"""What expectations that share their frames have in common."""


def validate_days(
    suite: Sequence[Saved], days: Sequence[DayRows], open_batch: OpenBatch
) -> list[list[Seen]]:
    """For each day, in the suite's order. Several days must be small enough to be one chunk."""
    seen: dict[tuple[int, int], Seen] = {}
    groups: dict[_Frames, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for (day, rows), (at, saved) in product(enumerate(days), enumerate(suite)):
        if settled := _without_values(saved, rows, open_batch):
            seen[day, at] = settled
        else:
            wishes: dict[str, Wish | None] = dict.fromkeys(filter(rows.has, saved.in_condition))
            wishes |= dict.fromkeys(saved.columns, saved.wish)
            groups[saved.scope, tuple(wishes.items())][day].append(at)
    for (scope, wished), members in groups.items():
        frames: dict[int, Iterable[pd.DataFrame]] = {
            d: days[d].frames(dict(wished)) for d in members
        }
        clean: set[int] = set()
        if scope == "day" or len(members) > 1:
            whole = {day: pd.concat(own, ignore_index=True) for day, own in frames.items()}
            frames = {day: [frame] for day, frame in whole.items()}
            wanted = {at: suite[at] for own in members.values() for at in own}
            clean = _clean_together(wanted, list(whole.values()), open_batch)
        for day, own in members.items():
            found = _validated({at: suite[at] for at in own}, clean, frames[day], open_batch)
            seen.update(zip(product([day], own), found, strict=True))
    return [[seen[day, at] for at in range(len(suite))] for day in range(len(days))]


def _without_values(saved: Saved, rows: DayRows, open_batch: OpenBatch) -> Seen | None:
    """What can be said before a value is read."""
    if not len(rows):
        return empty(saved, "the day has no rows")
    if saved.scope == "header":
        return seen_in(open_batch(rows.header_frame(saved.columns)), saved, len(rows))
    if absent := [name for name in saved.columns if not rows.has(name)]:
        return empty(saved, f"{absent[0]} is not a column of the logs")
    if saved.scope == "day" and len(rows) > MAX_DAY_ROWS:
        why = f"it needs a whole day in memory, and the limit is {MAX_DAY_ROWS:,} rows"
        return Seen(success=False, obstacle=why)
    return None


def _clean_together(
    group: Mapping[int, Saved], frames: Sequence[pd.DataFrame], open_batch: OpenBatch
) -> set[int]:
    """Those that find no unexpected value in all these days, and so none in any of them.

    A call of Great Expectations takes 10 ms however few its rows, and a window can have 365 days.
    """
    kinds = {
        own.kind.replace("i", "f") for f in frames for c, own in f.dtypes.items() if f[c].count()
    }
    simple = {
        at: saved
        for at, saved in group.items()
        if saved.scope == "row" and len(saved.columns) == 1 and not saved.in_condition
    }
    if not simple or len(frames) < 2 or len(kinds) > 1:
        return set()
    batch = open_batch(
        pd.concat([f for f in frames if f.count().any()] or frames, ignore_index=True)
    )
    found = ((at, seen_in(batch, saved, 0)) for at, saved in simple.items())
    return {at for at, seen in found if seen.unexpected == 0}


def _validated(
    group: Mapping[int, Saved],
    clean: Set[int],
    frames: Iterable[pd.DataFrame],
    open_batch: OpenBatch,
) -> Iterable[Seen]:
    parts: dict[int, list[Seen]] = defaultdict(list)
    filled: Counter[str] = Counter()
    rows = 0
    for frame in frames:
        counts, batch = frame.count().to_dict(), None
        for at, saved in group.items():
            if at in clean and (values := counts[saved.columns[0]]):
                parts[at].append(Seen(success=True, values=values, unexpected=0))
            else:
                batch = batch or open_batch(frame)
                parts[at].append(seen_in(batch, saved, len(frame)))
        filled.update(counts)
        rows += len(frame)
    for at, saved in group.items():
        blank = [name for name in saved.columns if not filled[name]]
        if blank and not is_of_nulls(saved):
            yield empty(saved, f"{blank[0]} is missing in all {rows:,} rows")
        else:
            yield summed(saved, parts[at])
