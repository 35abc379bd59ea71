"""rankloop from Python: `rankloop.open("rankloop.toml")` gives a `Project`.

Importing this loads the standard library only, so `rankloop.client` can be used anywhere.
"""

import os
from typing import TYPE_CHECKING

from rankloop_core.errors import RankloopError, RefusedError, StoreError, UsageError

if TYPE_CHECKING:
    from rankloop.project import Project

__all__ = ["Project", "RankloopError", "RefusedError", "StoreError", "UsageError", "open"]


def open(config: str | os.PathLike[str] | None = None) -> "Project":  # noqa: A001
    """The project that a config file describes: this one, RANKLOOP_CONFIG or ./rankloop.toml."""
    from rankloop.project import Project

    return Project.open(config or os.environ.get("RANKLOOP_CONFIG") or "rankloop.toml")


def __getattr__(name: str) -> "type[Project]":
    if name != "Project":
        raise AttributeError(f"module 'rankloop' has no attribute {name!r}")
    from rankloop.project import Project

    return Project
