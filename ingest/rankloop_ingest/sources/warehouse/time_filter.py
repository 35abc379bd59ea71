"""Turns UTC days into a filter on a table's time column, and that column's bounds into days.

Both only narrow down what is fetched. A row's day is then told as that of any logged row is.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

import pyarrow as pa

from rankloop_core.sql import identifier, literal

Bound = datetime | date | int | str

_DAY = timedelta(days=1)
_ISO_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])-[0-3]\d")
_PER_SECOND = (1, 10**3, 10**6, 10**9)
_EPOCH_SECONDS = 6.3e8, 7.3e9
"""From 1990 to 2200, within which a number's size tells its unit."""


@dataclass(frozen=True)
class TimeFilter:
    column: str
    ranges: tuple[tuple[Bound, Bound], ...] = ()
    """Each includes its start and not its end. With none, every row passes."""

    @classmethod
    def of(cls, field: pa.Field, days: Collection[date]) -> "TimeFilter":
        """A column of text is taken to be in ISO 8601, which the caller must have made sure of."""
        ranges = (each for span in _spans(days) for each in _ranges(field.type, *span))
        return cls(field.name, tuple(ranges))

    @property
    def sql(self) -> str:
        """In a form that PostgreSQL and DataFusion share.

        >>> TimeFilter.of(pa.field("at", pa.date32()), [date(2026, 3, 4), date(2026, 3, 5)]).sql
        '("at" >= \\'2026-03-04\\' AND "at" < \\'2026-03-06\\')'
        """
        name = identifier(self.column)
        tests = (f"({name} >= {_sql(low)} AND {name} < {_sql(high)})" for low, high in self.ranges)
        return " OR ".join(tests) or "true"


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def days_between(earliest: object, latest: object) -> tuple[date, date] | None:
    """The first and the last day that values within these bounds can mean. None if any day can.

    >>> [str(day) for day in days_between(1772638200_000, 1772724600_000)]
    ['2026-03-04', '2026-03-05']
    >>> days_between("01/04/2026", "31/03/2026")
    """
    first, last = _day_of(earliest), _day_of(latest)
    if not first or not last or not 1990 <= first.year <= last.year <= 2200:
        return None
    if isinstance(earliest, int | float) and isinstance(latest, int | float):
        return (first, last) if latest < 10 * earliest else None  # else they differ in their unit
    # Text may go on with an offset from UTC.
    return (first - _DAY, last + _DAY) if isinstance(earliest, str) else (first, last)


def _day_of(bound: object) -> date | None:
    try:
        match bound:
            case datetime():
                return (bound.astimezone(UTC) if bound.tzinfo else bound).date()
            case date():
                return bound
            case str() if _ISO_DATE.match(bound):
                return date.fromisoformat(bound[:10])
            case int() if 20000101 <= bound <= 20991231:
                return date.fromisoformat(str(bound))
            case int() | float():
                least, most = _EPOCH_SECONDS
                seconds = [bound // unit for unit in _PER_SECOND if least <= bound / unit <= most]
                return datetime.fromtimestamp(seconds[0], UTC).date() if seconds else None
    except ValueError:
        return None
    return None


def _spans(days: Collection[date]) -> Iterator[tuple[date, date]]:
    """The first day of each unbroken stretch, and the day after its last."""
    starts = sorted(day for day in days if day - _DAY not in days)
    ends = sorted(day + _DAY for day in days if day + _DAY not in days)
    return zip(starts, ends, strict=True)


def _ranges(kind: pa.DataType, start: date, end: date) -> list[tuple[Bound, Bound]]:
    low, high = (datetime.combine(day, time.min, UTC) for day in (start, end))
    if pa.types.is_timestamp(kind):
        return [(low, high) if kind.tz else (low.replace(tzinfo=None), high.replace(tzinfo=None))]
    if pa.types.is_date(kind):
        return [(start, end)]
    if is_text(kind):
        return [(str(start - _DAY), str(end + _DAY))]
    if pa.types.is_integer(kind) or pa.types.is_float64(kind):
        counts = [(int(low.timestamp()) * n, int(high.timestamp()) * n) for n in _PER_SECOND]
        return [(int(f"{start:%Y%m%d}"), int(f"{end:%Y%m%d}")), *counts]
    return []


def _sql(bound: Bound) -> str:
    return str(bound) if isinstance(bound, int) else literal(bound)
