"""A store in a folder, local or on a shared file system with hard links and `flock`."""

import fcntl
import hashlib
import os
import posixpath
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rankloop_core.disk import writing_to
from rankloop_core.errors import StoreError
from rankloop_core.store.interface import Entry, Stored, missing

_DRAFT = re.compile(r"\.[0-9a-f-]{32,36}\.(draft|tmp)")  # ours, or a host's
_DRAFT_SECONDS = 2
_TRIES = 10


class FolderStore:
    """See `Store` for what each method does."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def address(self, key: str = "") -> str:
        return str(self._root / key)

    def read(self, key: str) -> Stored | None:
        with self._access(key) as path:
            try:
                data = path.read_bytes()
            except FileNotFoundError:
                return None
        return Stored(data, hashlib.sha256(data).hexdigest())

    def fetch(self, key: str, scratch: Path) -> Path:
        with self._access(key) as path:
            if not path.exists():
                raise missing(self.address(key))
            return path

    def create(self, key: str, content: bytes | Path) -> bool:
        with self._access(key) as path:
            if path.exists():
                return False
            with _draft(path, content) as draft:
                try:
                    path.hardlink_to(draft)  # unlike a rename, this fails if the name is taken
                except FileExistsError:
                    return False
        return True

    def swap(self, key: str, data: bytes, tag: str) -> bool:
        with self._access(key) as path:
            try:
                lock = _lock_of(path).open("a")
            except FileNotFoundError:  # the file was deleted, and its folder with it
                return False
            with lock:
                fcntl.flock(lock, fcntl.LOCK_EX)  # the kernel frees it if the holder is killed
                current = self.read(key)
                if current is None or current.tag != tag:
                    return False
                with _draft(path, data) as draft:
                    draft.replace(path)
        return True

    def entries(self, prefix: str, limit: int | None = None) -> list[Entry]:
        folders, found = self.children(prefix)
        for name in folders:
            is_link = (self._root / prefix / name).is_symlink()  # it may lead in a circle
            if not is_link and (limit is None or len(found) < limit):
                found += self.entries(posixpath.join(prefix, name, ""), limit)
        return sorted(found[:limit], key=lambda entry: entry.key)

    def children(self, prefix: str) -> tuple[list[str], list[Entry]]:
        folders, found, folder = [], [], posixpath.join(prefix, "")
        with self._access(prefix) as top, suppress(FileNotFoundError):
            for item in sorted(os.scandir(top), key=lambda item: item.name):
                if item.is_dir():
                    folders.append(item.name)
                elif item.is_file() and not item.name.startswith("."):
                    with suppress(FileNotFoundError):  # deleted since the folder was listed
                        found.append(Entry.of_stat(folder + item.name, item.stat()))
        return folders, found

    def delete(self, key: str) -> None:
        with self._access(key) as path:
            path.unlink(missing_ok=True)
            _lock_of(path).unlink(missing_ok=True)
            folders = Path(key).parents[:-1]
            with suppress(OSError):  # it holds other files
                # The one at the top, such as events/, may have its own rights or be hosts' mount.
                for folder in folders[:-1] or folders:
                    (self._root / folder).rmdir()

    def purge(self, prefix: str) -> int:
        with self._access(prefix) as top:
            tree = os.walk(top)  # unlike `rglob`, it passes over a folder that has just gone
            drafts = [Path(at, n) for at, _, names in tree for n in names if _DRAFT.fullmatch(n)]
            if drafts:  # a writer that is alive has then finished, or else fails and loses nothing
                time.sleep(_DRAFT_SECONDS)
            left = [path for path in drafts if path.exists()]
            for path in left:
                path.unlink(missing_ok=True)
        return len(left)

    @contextmanager
    def _access(self, key: str) -> Iterator[Path]:
        try:
            with writing_to(self.address(key), 'Free some space there, as "rankloop prune" may'):
                yield self._root / key
        except OSError as error:
            raise StoreError(
                f"The store failed at {self.address(key)}: {error.strerror}. "
                "Check its mount and its permissions, then try again.",
                place=self.address(key),
            ) from error


def _lock_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


@contextmanager
def _draft(path: Path, content: bytes | Path) -> Iterator[Path]:
    """The content, on disk under a hidden name beside `path`, for the caller to publish."""
    _begin(draft := path.with_name(f".{uuid.uuid4().hex}.draft"))
    try:
        if isinstance(content, Path):
            shutil.copyfile(content, draft)
        else:
            draft.write_bytes(content)
        _sync(draft)
        yield draft
        _sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def _begin(draft: Path) -> None:
    """Until the file is in them, `delete` may remove the folders that were just made for it."""
    for tries_left in reversed(range(_TRIES)):
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.touch()
            return
        except (FileNotFoundError, FileExistsError):  # the latter if one goes as it is found
            if not tries_left:
                raise


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
