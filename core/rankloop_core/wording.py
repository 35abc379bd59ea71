"""How messages spell a count, a share, a time and some days."""

from collections.abc import Iterable
from datetime import UTC, date, datetime


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "day"), counted(1200, "guest")
    ('1 day', '1,200 guests')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sized(size: int) -> str:
    """
    >>> sized(40_000), sized(3_600_000), sized(1_250_000_000_000)
    ('40.0 kB', '3.6 MB', '1,250.0 GB')
    """
    unit, name = (1e9, "GB") if size >= 1e9 else (1e6, "MB") if size >= 1e6 else (1e3, "kB")
    return f"{size / unit:,.1f} {name}"


def percent(share: float) -> str:
    """With all its digits, so that a message never states a limit that was not the one applied.

    >>> percent(0.15), percent(0.125), percent(0.00001)
    ('15%', '12.5%', '0.001%')
    """
    return f"{100 * share:g}%"


def rounded_percent(share: float) -> str:
    """For a share that was measured, whose further digits say nothing.

    >>> rounded_percent(0.1234), rounded_percent(0.0123)
    ('12%', '1.2%')
    """
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def moment(time: datetime) -> str:
    """
    >>> moment(datetime.fromisoformat("2026-03-04T10:15:30+01:00"))
    '2026-03-04 at 09:15 UTC'
    """
    return f"{time.astimezone(UTC):%Y-%m-%d at %H:%M} UTC"


def span(days: Iterable[date]) -> str:
    """Some days in words. It never implies a day that is not among them.

    >>> span(date(2026, 3, day) for day in (1, 2, 3))
    '2026-03-01 to 2026-03-03'
    >>> span(date(2026, 3, day) for day in (1, 2, 9))
    '3 days between 2026-03-01 and 2026-03-09'
    """
    distinct = sorted(set(days))
    if len(distinct) < 2:
        return str(distinct[0]) if distinct else "no day"
    first, last = distinct[0], distinct[-1]
    if (last - first).days < len(distinct):
        return f"{first} to {last}"
    return f"{len(distinct)} days between {first} and {last}"
