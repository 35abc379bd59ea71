"""Reads log files with as little parsing as gives the same rows.

A file that was only touched, renamed or copied is not parsed again, and one that has grown only
from where it ended. Small files of one shape are parsed as one. Where a shortcut meets anything
irregular, the file is parsed whole and alone.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rankloop_core.errors import RankloopError, RefusedError
from rankloop_core.log_files import Files
from rankloop_core.naming import sha256_of
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import Entry
from rankloop_ingest.sources.formats import Layout
from rankloop_ingest.sources.lines import Lines, joined, lines_of
from rankloop_ingest.sources.log_file import Source, parse, source_id
from rankloop_ingest.sources.pieces import PieceWriter
from rankloop_ingest.sources.streaming import IrregularError
from rankloop_ingest.sources.unread import ARCHIVED
from rankloop_ingest.tables.files import Plain, cut_off
from rankloop_ingest.tables.unpack import unpack

log = logging.getLogger(__name__)

Outcomes = dict[str, Source | RankloopError]

_FEWEST_JOINED = 4


@dataclass(frozen=True)
class _Fetched:
    name: str
    path: Path
    state: Entry
    sha256: str
    id: str


@dataclass(frozen=True)
class Reader:
    writer: PieceWriter
    files: Files
    table: Layout
    before: Mapping[str, Source]
    """What files gave when they were last read, by their names."""

    def read(self, entries: Sequence[Entry]) -> Outcomes:
        """For each file, its rows in the store or why it cannot be read."""
        outcomes: Outcomes = {}
        with scratch_folder() as scratch:
            fetched, shapes = [], defaultdict(list)
            for name in (entry.key for entry in entries):
                with _noting_refusal(outcomes, name):
                    fetched.append(file := self._fetch(name, scratch))
                    if file.id in self._by_id:
                        outcomes[name] = self._by_id[file.id]
                        continue
                    plain = unpack(file.path, name, scratch, self.table.encoding)
                    if source := self._appended(file, plain):
                        outcomes[name] = source
                    elif len(entries) >= _FEWEST_JOINED and (lines := lines_of(plain, self.table)):
                        shapes[lines.shape].append((file, lines))
                    else:
                        outcomes[name] = self._alone(file, plain)
            for group in shapes.values():
                self._together(group, outcomes)
            for file in fetched:
                if isinstance(read := outcomes[file.name], Source) and _has_changed(file):
                    outcomes[file.name] = cut_off(file.name, read.days.union(read.waiting))
        return outcomes

    @cached_property
    def _by_id(self) -> dict[str, Source]:
        return {source.id: source for source in self.before.values()}

    def _fetch(self, name: str, scratch: Path) -> _Fetched:
        path = self.files.fetch(name, scratch)
        state, sha256 = Entry.of_stat(name, path.stat()), sha256_of(path)
        return _Fetched(name, path, state, sha256, source_id(sha256, name, self.table))

    def _alone(self, file: _Fetched, plain: Plain) -> Source:
        log.info("Reading %s", file.name)
        before = self.before.get(file.name)
        writer = replace(self.writer, earlier=before.all_pieces if before else ())
        return _named(parse(writer, plain, self.table), file, plain)

    def _appended(self, file: _Fetched, plain: Plain) -> Source | None:
        """None unless the file begins with all that it had, and goes on with regular lines."""
        before = self.before.get(file.name)
        if not (
            before and before.lines and 0 < before.size < file.state.size and plain.is_original
        ):
            return None
        if source_id(sha256_of(file.path, before.size), file.name, self.table) != before.id:
            return None
        if added := lines_of(plain, self.table, before.size):
            log.info("Reading the end of %s", file.name)
            writer = replace(self.writer, rows_before=before.lines)
            with suppress(IrregularError, RefusedError), joined([added]) as end:
                return _named(before.plus(parse(writer, end, self.table, added.count)), file, plain)
        return None

    def _together(self, group: Sequence[tuple[_Fetched, Lines]], outcomes: Outcomes) -> None:
        """Halves the group until the irregular files are alone."""
        if len(group) < _FEWEST_JOINED:
            for file, lines in group:
                with _noting_refusal(outcomes, file.name):
                    outcomes[file.name] = self._alone(file, lines.file)
            return
        log.info("Reading %s and %s more files", group[0][0].name, f"{len(group) - 1:,}")
        counts = [lines.count for _, lines in group]
        try:
            with joined([lines for _, lines in group]) as whole:
                source = parse(replace(self.writer, parts=counts), whole, self.table, sum(counts))
        except (IrregularError, RefusedError):
            self._together(group[: len(group) // 2], outcomes)
            self._together(group[len(group) // 2 :], outcomes)
            return
        for (file, lines), part in zip(group, source.divided(counts), strict=True):
            outcomes[file.name] = _named(part, file, lines.file)


def _named(source: Source, file: _Fetched, plain: Plain) -> Source:
    size = file.state.size if plain.is_original else 0
    return source.model_copy(update={"sha256": file.sha256, "id": file.id, "size": size})


def _has_changed(file: _Fetched) -> bool:
    try:
        return Entry.of_stat(file.name, file.path.stat()) != file.state
    except FileNotFoundError:  # rotated away, perhaps before its rows were read
        return True


@contextmanager
def _noting_refusal(outcomes: Outcomes, name: str) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        outcomes[name] = RefusedError(f"{name} cannot be opened. Let this user read it.")
    except RankloopError as error:
        if error.code != ARCHIVED and not isinstance(error, RefusedError):
            raise
        outcomes[name] = error
