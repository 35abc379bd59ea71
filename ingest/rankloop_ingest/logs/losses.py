"""How much may be set aside before a run is refused: of rows, and of the labels themselves."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from rankloop_ingest.logs.merge import AMBIGUOUS_PAGES, Merge
from rankloop_ingest.logs.quarantine import Fault
from rankloop_ingest.sources.pieces import HANDFUL

MAX_SHARE = 0.01


def bad_days(merges: Sequence[Merge], events: bool) -> Iterator[tuple[str, list[Merge]]]:
    """Each day that has lost too much, as what is wrong and the day's merges.

    A small site loses only a few bookings a day, so labels are also counted over all the days.
    The day that lost most then stands for them.
    """
    days = [list(day) for _, day in groupby(merges, key=lambda merge: merge.partition.day)]
    spoilt = False
    for day in days:
        when = f"on {day[0].partition.day}"
        if complaint := _lost_rows(day, when, events) or _lost_labels(day, when):
            spoilt = True
            yield complaint, day
    if days and not spoilt:
        when = f"from {merges[0].partition.day} to {merges[-1].partition.day}"
        if complaint := _lost_labels(merges, when):
            yield complaint, max(days, key=lambda d: sum(f.bookings + f.clicks for f in _faults(d)))


def _lost_rows(merges: Sequence[Merge], when: str, events: bool) -> str | None:
    faults, partitions = _faults(merges), [merge.partition for merge in merges]
    rows, searches = (
        sum(getattr(part, name) for part in partitions) for name in ("rows", "searches")
    )
    # Searches that are sound but for their pages are no stray rows, however few the day has.
    handful = 0 if any(AMBIGUOUS_PAGES in fault.reason for fault in faults) else HANDFUL
    complaint = _complaint(faults, lambda fault: fault.rows, rows, f"rows {when}", handful)
    if complaint or not events:
        return complaint
    what = f"searches or broken lines {when}"
    return _complaint(faults, lambda fault: fault.rows * fault.whole_lines, searches, what)


def _lost_labels(merges: Sequence[Merge], when: str) -> str | None:
    """Faults that fall at random take their share of labels too, so chance is allowed for."""
    faults = _faults(merges)
    bookings, clicks = sum(m.bookings for m in merges), sum(m.clicks for m in merges)
    return _complaint(
        faults, lambda fault: fault.bookings, bookings, f"bookings {when}", deviations=3
    ) or _complaint(faults, lambda fault: fault.clicks, clicks, f"clicks {when}", deviations=3)


def _complaint(
    faults: Sequence[Fault],
    count: Callable[[Fault], int],
    kept: int,
    what: str,
    handful: int = HANDFUL,
    deviations: int = 0,
) -> str | None:
    lost = sum(map(count, faults))
    limit = MAX_SHARE * (lost + kept)
    if lost <= max(handful, limit + deviations * math.sqrt(limit)):
        return None
    worst = sorted(filter(count, faults), key=count, reverse=True)[:3]
    heading = (
        f"{lost:,} of {lost + kept:,} {what} cannot be used "
        f"({lost / (lost + kept):.1%}; the limit is {MAX_SHARE:.0%}):"
    )
    return "\n".join([heading, *(f"  {fault}" for fault in worst)])


def _faults(merges: Sequence[Merge]) -> list[Fault]:
    return [fault for merge in merges for fault in merge.faults]
