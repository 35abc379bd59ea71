"""What a store can do. Every write is atomic: a reader sees a whole object or none."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from rankloop_core.errors import StoreError


@dataclass(frozen=True)
class Stored:
    """An object's content, as it was read."""

    data: bytes
    tag: str
    """Changes when the content does."""


@dataclass(frozen=True)
class Entry:
    """One state of an object, as a listing gives it.

    Log files are recognised by a digest of these fields, so a new field would have every log read
    again. None of them changes when a lifecycle rule moves an object to another storage class.
    """

    key: str
    size: int
    modified: datetime
    stamp: str
    """Changes when the object is rewritten, even with its size and time kept."""

    @classmethod
    def of_stat(cls, key: str, facts: os.stat_result) -> "Entry":
        modified = datetime.fromtimestamp(facts.st_mtime, UTC)
        return cls(key, facts.st_size, modified, str(facts.st_ctime_ns))


class Store(Protocol):
    """Keys are relative paths with forward slashes. Faults are raised as `StoreError`."""

    def address(self, key: str = "") -> str:
        """Where a person finds the key."""

    def read(self, key: str) -> Stored | None:
        """The object, or None if and only if the store says that there is none."""

    def fetch(self, key: str, scratch: Path) -> Path:
        """A local file with the object's content, downloaded into `scratch` if need be."""

    def create(self, key: str, content: bytes | Path) -> bool:
        """Write unless the key exists. False if it does."""

    def swap(self, key: str, data: bytes, tag: str) -> bool:
        """Replace the object if it still has this tag. False if it has not."""

    def entries(self, prefix: str, limit: int | None = None) -> list[Entry]:
        """Every object below a folder, or any `limit` of them, sorted by key."""

    def children(self, prefix: str) -> tuple[list[str], list[Entry]]:
        """What lies directly in a folder, sorted: the names of its folders, and its objects."""

    def delete(self, key: str) -> None:
        """Remove the object, if there is one."""

    def purge(self, prefix: str) -> int:
        """Remove what lies below a folder though no listing shows it. Returns how many files.

        That is a bucket's older versions of objects, and what killed writers left in a folder.
        """


def missing(address: str) -> StoreError:
    """What `fetch` raises if there is no such object."""
    return StoreError(
        f'{address} is not there. It may have been deleted, as "prune" and "erase" do. Run or '
        'clear "extract", which makes again what a run needs.',
        code="missing",
        place=address,
    )
