"""What the API and the command line accept as a day, an id, a reason and a name."""

import getpass
import os
import re
import socket
from collections.abc import Iterable
from datetime import UTC, date, datetime
from numbers import Integral
from uuid import UUID

from rankloop_core.errors import UsageError

Day = date | str
"""A UTC day, or its text as YYYY-MM-DD."""


def day_of(day: Day) -> date:
    """Only YYYY-MM-DD, of the several forms that ISO 8601 has. A time means its UTC day.

    >>> day_of(datetime.fromisoformat("2026-03-05T01:00+13:00"))
    datetime.date(2026, 3, 4)
    """
    if isinstance(day, datetime):
        day = (day.astimezone(UTC) if day.tzinfo else day).date()
    if not re.fullmatch(r"(199|2[01]\d)\d-\d\d-\d\d", str(day)):
        raise UsageError(f"{day} is not a day such as 2026-03-04.")
    try:
        return date.fromisoformat(str(day))
    except ValueError as error:
        raise UsageError(f"{day} is not a day: {error}.") from None


def ids_of(guests: object) -> list[str]:
    """One id or several, as texts. A float may have lost digits, so only a small one is taken.

    >>> ids_of("g7"), ids_of([7, 8.0])
    (['g7'], ['7', '8.0'])
    """
    several = isinstance(guests, Iterable) and not isinstance(guests, str | bytes)
    ids = list(guests) if several else [guests]  # type: ignore[call-overload]
    for each in ids:
        is_exact = isinstance(each, float) and abs(each) < 2**53
        if isinstance(each, bool) or not (is_exact or isinstance(each, str | Integral | UUID)):
            raise UsageError(f"{each!r} is not a guest's id. Give ids as texts or whole numbers.")
    return [str(each) for each in ids]


def reason_of(text: str) -> str:
    if not 0 < len(text.strip()) <= 1000:
        raise UsageError("Say why, in up to 1,000 characters. It is kept on record.")
    return text.strip()


def actor_of(name: str | None) -> str:
    """Who made a decision: this name, or else the user and the machine."""
    try:
        return name or f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):  # no passwd entry, as in a container that is given a bare uid
        return f"{os.getuid()}@{socket.gethostname()}"


def version_of(version: str | None) -> str | None:
    """A version as it was pasted, perhaps with a space at its end."""
    return (version or "").strip() or None


def time_of(time: datetime | None) -> datetime | None:
    """A time without a zone is in UTC."""
    return time and time.replace(tzinfo=time.tzinfo or UTC)
