"""Failures that a user can act on. Each kind has its own exit status."""


class RankloopError(Exception):
    """A fault that may pass, such as a store that is down. A retry can help."""

    exit_status = 1

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.summary: dict[str, object] = {}
        """What the command would have reported, as far as it is known. `--json` prints it."""


class UsageError(RankloopError):
    """The call or the config is wrong."""

    exit_status = 2


class RefusedError(RankloopError):
    """The data or the request is refused. A retry cannot help."""

    exit_status = 3


class StoreError(RankloopError):
    """The store or the logs' location could not be reached, read or written."""
