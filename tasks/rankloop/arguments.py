"""What the API and the command line accept as a day, a reason and a name."""

import getpass
import os
import re
import socket
from datetime import UTC, date, datetime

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
