"""Finds the files that a config's `logs.path` means, in a folder or on S3."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Protocol

from rankloop_core.errors import StoreError
from rankloop_core.log_names import HIDDEN, SPARK_STAGING, has_table_ending, why_left_out
from rankloop_core.store import Entry, layout, open_store
from rankloop_core.table_formats import refuse_table_formats

_OWN_FOLDERS = "|".join(sorted(layout.FOLDERS - {layout.EVENTS.folder().rstrip("/")}))
_WILDCARD = re.compile(r"[*?\[]")
_HIDDEN_FOLDER = re.compile(r"([^/]*/)*?[._][^/]*/")
_NOT_ENTERED = 'is a folder, which the pattern does not enter unless it ends in "/**"'


class Files(Protocol):
    """As much of a `Store` as reading logs takes."""

    def address(self, key: str = "") -> str: ...

    def fetch(self, key: str, scratch: Path) -> Path: ...


@dataclass(frozen=True)
class TableVersion:
    """Of a Delta, Iceberg or PostgreSQL table that is shown as a folder, with a file a day."""

    id: str | None
    """None if no day was asked for, so that the table was not opened."""
    days: frozenset[date] | None
    """Those that were looked at. None means all."""


@dataclass(frozen=True)
class LogFolder:
    """The deepest folder that holds all the logs. Files are known by their names below it."""

    files: Files
    entries: tuple[Entry, ...]
    """The files to read."""
    left_out: tuple[tuple[str, str], ...] = ()
    """Every other file or folder that the path means, with the reason."""
    missing: bool = False
    """Whether the folder, or the one file that the path names, does not exist."""
    table: TableVersion | None = None
    prefetch: Callable[[Iterable[Entry]], None] = lambda _: None
    """Told which entries will be fetched, a table gets them all in one scan."""
    skipped: frozenset[str] = frozenset()
    """The folders directly in it that were not listed."""


def find_files(path: str, store: str, skip: Callable[[str], bool] | None = None) -> LogFolder:
    """The file that the path names, the files below the folder, or what the glob matches.

    What the stages write is passed over, should the `store` lie among the logs. With
    `skip`, the path is a folder of the store, and those of its folders that `skip` names are too.
    """
    path = path.rstrip("/")
    own = re.compile(re.escape(open_store(store).address().rstrip("/")) + f"/({_OWN_FOLDERS})(/|$)")
    others, skipped = dict[str, str](), frozenset[str]()
    if skip:
        root, pattern, top = path, "**", open_store(path)
        folders, listed = top.children("")
        skipped, exists = frozenset(filter(skip, folders)), bool(folders or listed)
        listed += [e for name in folders if name not in skipped for e in top.entries(f"{name}/")]
    elif path.startswith("s3://"):
        root, pattern, listed = _on_s3(path)
        exists = bool(listed) or _WILDCARD.search(path) is not None
    else:
        root, pattern = _split(path)
        listed, others = _on_disk(Path(root), pattern, own)
        exists = Path(root if _WILDCARD.search(pattern) else path).exists()
    files, wanted = open_store(root), pattern.split("/")
    entries, left_out = [], dict(others)
    base = files.address().rstrip("/")
    for entry in listed:
        parts, address = entry.key.split("/"), f"{base}/{entry.key}"
        if own.match(address):
            continue
        if address == path:
            entries.append(entry)
        elif SPARK_STAGING in parts[:-1] or _matches(parts, wanted):
            if reason := why_left_out(entry.key):
                hidden = reason == HIDDEN and _HIDDEN_FOLDER.match(entry.key)
                left_out[hidden[0] if hidden else entry.key] = reason
            else:
                entries.append(entry)
        elif len(parts) > len(wanted) and _matches(parts[: len(wanted)], wanted):
            folder = "/".join([*parts[: len(wanted)], ""])
            left_out[folder] = why_left_out(folder) or _NOT_ENTERED
    names = [entry.key for entry in entries]
    refuse_table_formats(root, names, [entry.key for entry in listed])
    passed_over = tuple(sorted(left_out.items()))
    return LogFolder(files, tuple(entries), passed_over, missing=not exists, skipped=skipped)


def _split(path: str) -> tuple[str, str]:
    """The folder, and the pattern below it."""
    if Path(path).is_dir():
        return path, "**"
    parts = path.split("/")
    for at, part in enumerate(parts):
        # A folder that exists is meant as it is spelt, even with brackets in its name.
        if _WILDCARD.search(part) and not Path("/".join(parts[: at + 1])).exists():
            return "/".join(parts[:at]) or "/", "/".join(parts[at:])
    if Path(path).is_file() or has_table_ending(path):
        return "/".join(parts[:-1]) or "/", glob.escape(parts[-1])
    return path, "**"


def _on_s3(path: str) -> tuple[str, str, list[Entry]]:
    """Only a listing tells a file from a folder there: Spark's "out.parquet" is a folder."""
    root, pattern = _split(path)
    if _WILDCARD.search(path):
        return root, pattern, open_store(root).entries(_WILDCARD.split(pattern)[0])
    parent, _, name = path.rpartition("/")
    if (below := open_store(path).entries("")) or parent == "s3:/":
        return path, "**", below
    if itself := [entry for entry in open_store(parent).entries(name) if entry.key == name]:
        return parent, name, itself
    return root, pattern, []


def _on_disk(root: Path, pattern: str, own: re.Pattern[str]) -> tuple[list[Entry], dict[str, str]]:
    """The files in the folders that the pattern reaches, and what cannot be entered or opened."""
    wanted, others = pattern.split("/"), dict[str, str]()
    entered = {root.resolve()}

    def walk(folder: Path, parts: list[str]) -> Iterator[Entry]:
        # Links come last, so that a folder is known by its own name and not as "latest".
        for item in sorted(os.scandir(folder), key=lambda item: (item.is_symlink(), item.name)):
            below = [*parts, item.name]
            if own.match(item.path):
                continue
            if item.is_file():
                with suppress(FileNotFoundError):  # renamed since the folder was listed
                    yield Entry.of_stat("/".join(below), item.stat())
            elif (reason := _why_not_entered(path := Path(item), below, wanted, entered)) is None:
                entered.add(path.resolve())
                yield from walk(path, below)
            elif _matches(below, wanted):
                others["/".join(below) + "/" * item.is_dir()] = reason

    try:
        found = list(walk(root, [])) if root.is_dir() else []
    except OSError as error:
        raise StoreError(f"The logs in {root} cannot be listed: {error}. Try again.") from error
    return sorted(found, key=lambda entry: entry.key), others


def _why_not_entered(
    path: Path, parts: list[str], pattern: list[str], entered: set[Path]
) -> str | None:
    if not path.is_dir():
        return "is a broken link, or no regular file"
    if path.resolve() in entered:
        return "is a link to a folder that is read under another name"
    if SPARK_STAGING in parts:
        return None
    if path.name.startswith((".", "_")) or path.name == "lost+found":
        return HIDDEN
    return None if _leads_to(parts, pattern) else _NOT_ENTERED


def _leads_to(folder: list[str], pattern: list[str]) -> bool:
    """Whether a file below the folder could match."""
    for at, part in enumerate(pattern[: len(folder) + 1]):
        if part == "**" or at == len(folder):
            return True
        if not fnmatchcase(folder[at], part):
            break
    return False


def _matches(parts: list[str], pattern: list[str]) -> bool:
    """As a shell would: "*" stays within a folder, and "**" spans any number of them."""
    if not parts or not pattern:
        return not parts and pattern in ([], ["**"])
    if pattern[0] == "**":
        return pattern == ["**"] or _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
