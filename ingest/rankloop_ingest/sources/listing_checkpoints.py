"""Checkpoints of the listings' versions, so that a day's join need not read all earlier files.

A checkpoint has each listing's last version before a day. Those days are four weeks apart.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from rankloop_core.sql import Engine, identifier, literal, open_engine, parquet_files
from rankloop_core.store import Store, layout
from rankloop_ingest.sources.listing_files import VersionFile, Versions, versions_by

_PERIOD_DAYS = 28
_FEWEST_FILES = 28
"""A checkpoint is worth its storage only if it stands for so many."""


@dataclass(frozen=True)
class Checkpoints:
    store: Store
    files: Sequence[VersionFile]
    """Oldest first."""
    partial: bool = False
    """As in `Versions`. Then a checkpoint also has the last version that gave each value."""

    def versions_on(self, day: date) -> Versions | None:
        """As `versions_by`, for searches that began on this day and no earlier."""
        versions = versions_by(self.files, day, partial=self.partial)
        return versions and replace(versions, keys=self._keys(day))

    def _keys(self, day: date) -> tuple[str, ...]:
        start = day - timedelta(day.toordinal() % _PERIOD_DAYS)
        begun = [file for file in self.files if min(file.days) <= day]
        recent = [file for file in begun if max(file.days) >= start]
        if len(begun) - len(recent) < _FEWEST_FILES:
            return tuple(file.key for file in begun)
        return self._checkpoint(start), *(file.key for file in recent)

    def _checkpoint(self, start: date) -> str:
        before = versions_by(self.files, last := start - timedelta(1))
        assert before
        key = layout.LISTING_CHECKPOINT(day=start, digest=before.digest)
        if key not in self._stored:
            self._write(key, self._keys(last), start)
            self._stored.add(key)
        return key

    @cached_property
    def _stored(self) -> set[str]:
        return {entry.key for entry in self.store.entries(layout.LISTING_CHECKPOINT.folder())}

    def _write(self, key: str, keys: Iterable[str], start: date) -> None:
        with open_engine() as engine:
            create_versions(engine, [self.store.fetch(each, engine.scratch) for each in keys])
            file = engine.scratch / "checkpoint.parquet"
            own = [n for n in engine.columns("versions") if not n.startswith("_rl_")]
            last = ", ".join(
                f"(max((_rl_since, _rl_version)) FILTER ({identifier(name)} IS NOT NULL))[2]"
                for name in ["_rl_since", *(own if self.partial else ())]
            )
            engine.db.execute(f"""COPY (
                SELECT * EXCLUDE (_rl_path, _rl_age, _rl_version)
                    REPLACE (row_number() OVER (ORDER BY _rl_version) AS _rl_row)
                FROM versions SEMI JOIN (
                    SELECT unnest([{last}]) AS _rl_version FROM versions
                    WHERE _rl_since < '{start}' GROUP BY _rl_listing
                ) USING (_rl_version)
                ) TO {literal(file)} (COMPRESSION zstd)""")
            self.store.create(key, file)


def create_versions(engine: Engine, paths: Sequence[Path]) -> None:
    """Create the view `versions` of these files, oldest first. `_rl_version` settles ties in time.

    The older file wins, since the newer may hold values from later. In a file, the later row does.
    """
    ages = {str(path): age for age, path in enumerate(reversed(paths))}
    engine.db.register("ages", pa.table({"_rl_path": list(ages), "_rl_age": list(ages.values())}))
    engine.db.execute(f"""CREATE OR REPLACE VIEW versions AS
        SELECT *, _rl_age << 40 | _rl_row AS _rl_version
        FROM {parquet_files(map(Path, ages), ", filename = '_rl_path'")}
        JOIN ages USING (_rl_path)""")
