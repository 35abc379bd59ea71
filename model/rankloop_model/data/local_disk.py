"""How much of the worker's disk training may fill. What does not fit is read from the store."""

import shutil
from pathlib import Path

# The rest is for a day that is being read, for errors of estimate, and for other tasks.
_SHARE = 0.5


class LocalDisk:
    """A scratch folder, and a share of the space that is free there now."""

    def __init__(self, folder: Path, share: float = _SHARE) -> None:
        self.folder = folder
        self._room = share * shutil.disk_usage(folder).free

    def reserve(self, size: int) -> bool:
        """Whether a file of so many bytes may stay."""
        if fits := size <= self._room:
            self._room -= size
        return fits
