"""Failures that a user can act on. People read the message; programs read the code and fields."""

import os
import re
from typing import Any

_SECRET_NAME = re.compile(r"PASSWORD|SECRET|TOKEN$|CREDENTIAL$|ACCESS_KEY", re.IGNORECASE)
_PASSWORD_IN_ADDRESS = re.compile(r"(?<=://)([^/\s:]*):\S*@")


class RankloopError(Exception):
    """A fault that may pass, such as a store that is down. A retry can help."""

    exit_status = 1
    code = "failed"

    def __init__(self, message: str, *, code: str | None = None, **fields: Any) -> None:
        """`code` names this fault more exactly than its class does. `fields` must suit JSON."""
        super().__init__(message)
        self.code = code or self.code
        self.fields = fields
        self.summary: dict[str, object] = {}
        """What the command would have reported, as far as it is known."""

    def to_json(self) -> dict[str, object]:
        """What `--json` prints.

        >>> RefusedError("There is no model 7.", code="no_model", version="7").to_json()
        {'error': 'There is no model 7.', 'code': 'no_model', 'fields': {'version': '7'}}
        """
        return {**self.summary, "error": str(self), "code": self.code, "fields": self.fields}


class UsageError(RankloopError):
    """The call or the config is wrong."""

    exit_status = 2
    code = "usage"


class RefusedError(RankloopError):
    """The data or the request is refused. A retry cannot help."""

    exit_status = 3
    code = "refused"


class StoreError(RankloopError):
    """The store or the logs' location could not be reached, read or written."""

    code = "store"


class DiskFullError(StoreError):
    """A write found no room. The field `place` says where."""

    code = "disk_full"


def cause_of(error: BaseException) -> str:
    """What another system's client has raised, as a clause, and without any secret in it.

    >>> cause_of(OSError("No answer from https://ada:open-sesame@tracking/api.\\nMore."))
    'No answer from https://ada:***@tracking/api'
    """
    text = _PASSWORD_IN_ADDRESS.sub(r"\1:***@", str(error)).strip() or type(error).__name__
    secrets = {value for name, value in os.environ.items() if value and _SECRET_NAME.search(name)}
    for secret in sorted(secrets, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
    return " ".join(text.splitlines()[0].split())[:500].rstrip(".:")
