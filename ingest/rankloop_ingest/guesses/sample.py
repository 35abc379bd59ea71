"""Reads a sample of whole searches out of logs of which nothing is known yet."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from rankloop_core.config.columns import column_key
from rankloop_core.config.logs import Notation
from rankloop_core.errors import RefusedError
from rankloop_core.log_files import LogFolder
from rankloop_core.log_names import has_table_ending
from rankloop_core.sql import Engine, identifier, open_engine
from rankloop_core.store import Entry
from rankloop_core.values.columns import Values
from rankloop_ingest.guesses.column import Column
from rankloop_ingest.logs.ids import with_keys
from rankloop_ingest.sources.formats.result_lists import explode
from rankloop_ingest.sources.unread import is_stray
from rankloop_ingest.tables.files import notation_set_by
from rankloop_ingest.tables.header import require_columns
from rankloop_ingest.tables.reader import headings, load_table
from rankloop_ingest.tables.times import create_timed

log = logging.getLogger(__name__)

_BYTES = 500_000_000
_FILES = 200
MOST_ROWS = 300_000
_CELLS = 20_000_000


@dataclass(frozen=True)
class Sample:
    rows: pa.Table
    names: Sequence[str]
    share_of_searches: float = 1
    share_of_files: float = 1
    """By size."""
    commas: Mapping[str, pa.Array] = field(default_factory=dict)
    """The decimal marks of the columns that were joined from a table of listings."""

    @property
    def is_full(self) -> bool:
        """Whether it has as many rows as a sample may, so that the logs may have more."""
        return len(self.rows) >= _rows_wanted(self.names)

    def columns(self, null: Sequence[str] = ()) -> list[Column]:
        values = replace(Values.of(self.rows, null), commas=self.commas)
        return [Column(name, values) for name in self.names]


def first_rows(logs: LogFolder, notation: Notation, results: str | None = None) -> Sample:
    """The start of the newest file that has rows, to tell the roles by."""
    tables_last = sorted(logs.entries, key=lambda entry: (has_table_ending(entry.key), entry.key))
    for entry in reversed(tables_last[-_FILES:]):
        with _opened(logs, entry, notation, (), results) as (engine, names):
            if not names:
                continue
            _refuse_if_broken(engine, entry.key)
            whole = "FROM source WHERE _rl_problem IS NULL ORDER BY _rl_row"
            rows = engine.table(f"{whole} LIMIT {_rows_wanted(names)}")
        if len(rows):
            return Sample(rows, names)
    raise RefusedError(f"The files in {logs.files.address()} have no rows.", empty=True)


def random_rows(table: LogFolder, notation: Notation) -> Sample:
    """From all through a table, whose first rows may be from before the logs begin."""
    chosen, parts, spelt = spread(table.entries), [], dict[str, str]()
    for entry in chosen:
        with _opened(table, entry, notation, (), None) as (engine, names):
            if names:
                parts.append(
                    engine.table(f"""FROM source WHERE _rl_problem IS NULL
                    ORDER BY hash(_rl_row) LIMIT {_rows_wanted(names) // len(chosen)}""")
                )
        spelt |= {column_key(name): name for name in names}
    return Sample(pa.concat_tables(parts, promote_options="default"), list(spelt.values()))


def whole_searches(
    logs: LogFolder, notation: Notation, search: str, time: str, results: str | None
) -> Sample:
    """From files spread over the whole history, with each row's `_rl_time`."""
    logs.prefetch(chosen := spread(logs.entries))
    size = sum(entry.size for entry in chosen)
    share, parts = None, []
    spelt: dict[str, str] = {}
    for entry in reversed(chosen):
        with _opened(logs, entry, notation, (search, time), results) as (engine, names):
            rows = engine.row("SELECT count(*) FROM source")[0] if names else 0
            if not rows:
                continue
            share = share or min(1, _rows_wanted(names) / (rows * size / entry.size))
            create_timed(engine, time, notation, map(column_key, names))
            parts.append(_share_of_searches(engine, "timed", search, share))
        for name in names:
            spelt.setdefault(column_key(name), name)
    if not share or not any(map(len, parts)):
        raise RefusedError(f"No row has both a {search} and a readable {time}. See --time-format.")
    table = pa.concat_tables(parts, promote_options="default")
    return Sample(table, list(spelt.values()), share, size / sum(e.size for e in logs.entries))


@contextmanager
def _opened(
    logs: LogFolder, entry: Entry, notation: Notation, needed: Sequence[str], results: str | None
) -> Iterator[tuple[Engine, list[str]]]:
    """The file as `source`, and its columns. A stray file, such as notes.txt, has none."""
    with open_engine() as engine, notation_set_by("--"):
        path = logs.files.fetch(entry.key, engine.scratch)
        try:
            load_table(engine, path, entry.key, needed, notation)
            # With no column to look for, any text with a comma in it passes for a table.
            doubtful = not needed and not has_table_ending(entry.key)
            names = [] if doubtful and len(headings(engine)) < 3 else headings(engine)
            if results and names:
                require_columns(entry.key, [results], names)
                spelt, key = {column_key(name): name for name in names}, column_key(results)
                names = [spelt.get(each, each) for each in explode(engine, list(spelt), key)]
        except RefusedError as refusal:
            if not is_stray(entry.key, refusal):
                raise
            log.warning("Not read: %s", refusal)
            names = []
        yield engine, names


def _refuse_if_broken(engine: Engine, name: str) -> None:
    broken, rows, problem = engine.row(
        "SELECT count(_rl_problem), count(*), mode(_rl_problem) FROM source"
    )
    if broken > 0.01 * rows:
        raise RefusedError(f"{broken:,} of {rows:,} rows of {name} cannot be read: {problem}.")


def drawn(
    engine: Engine, relation: str, search: str, rows: int, names: Sequence[str]
) -> tuple[pa.Table, float]:
    """As many whole searches as a sample may have of these rows, and the share that they are."""
    share = min(1, _rows_wanted(names) / rows)
    return _share_of_searches(engine, relation, search, share), share


def _share_of_searches(engine: Engine, relation: str, search: str, share: float) -> pa.Table:
    key, keyed = identifier(column_key(search)), with_keys(engine, relation, column_key(search))
    chosen = f"md5_number_lower({key}) / pow(2, 64) <= {share}"
    return engine.table(f"FROM {keyed} WHERE _rl_time IS NOT NULL AND {chosen}")


def spread(entries: Sequence[Entry]) -> tuple[Entry, ...]:
    """Evenly, with the first and the last.

    By name, which mostly has the date. Copying an export does not keep its files' times.
    """
    entries = sorted(entries, key=lambda entry: entry.key)
    affordable = int(_BYTES * len(entries) / max(sum(entry.size for entry in entries), 1))
    places = np.linspace(0, len(entries) - 1, min(max(affordable, 2), _FILES))
    return tuple(entries[at] for at in np.unique(places.round().astype(int)))


def _rows_wanted(names: Sequence[str]) -> int:
    return min(MOST_ROWS, _CELLS // max(len(names), 1))
