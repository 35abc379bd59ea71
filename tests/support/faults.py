"""A store that fails at a chosen write."""


class Killed(BaseException):
    """Nothing catches it, as nothing catches SIGKILL."""


class FaultyStore:
    """Raises at its `at`-th write: before it, or after it has landed."""

    def __init__(self, store, at=None, fault=None, lands=False):
        self._store, self._at, self._fault, self._lands = store, at, fault, lands
        self.writes = 0

    def __getattr__(self, name):
        method = getattr(self._store, name)
        if name not in ("create", "swap", "delete"):
            return method

        def write(*arguments):
            self.writes += 1
            if self.writes != self._at:
                return method(*arguments)
            if self._lands:
                method(*arguments)
            raise self._fault

        return write
