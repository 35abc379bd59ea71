"""Reads one log file, once, into Parquet pieces: one for each UTC day that it has rows of.

Pieces keep the logged text of every column that is not dropped. They outlive the file, and a
change of features or roles is served from them.
"""

import logging
from collections.abc import Collection
from datetime import date

from pydantic import Field

from rankloop_core.config.columns import EVENT_ROLES, column_key
from rankloop_core.config.logs import USUAL_NOTATION, LogLayout
from rankloop_core.config.tables import ActionTable
from rankloop_core.errors import RankloopError, RefusedError
from rankloop_core.log_files import Files
from rankloop_core.naming import name_of, sha256_of
from rankloop_core.records import Record, read_record, write_record
from rankloop_core.scratch import scratch_folder
from rankloop_core.sql import Engine, identifier, literal, open_engine
from rankloop_core.store import Entry, Store, layout
from rankloop_ingest.sources.events import descriptions
from rankloop_ingest.sources.formats import Layout, load_any_events
from rankloop_ingest.sources.formats.result_lists import load_results
from rankloop_ingest.sources.pieces import HANDFUL, Piece, store_pieces
from rankloop_ingest.sources.streaming import streamed_pieces
from rankloop_ingest.sources.unread import ARCHIVED
from rankloop_ingest.tables.cells import without_dropped
from rankloop_ingest.tables.files import CUT_OFF, Plain, cut_off, folder_columns
from rankloop_ingest.tables.reader import READING
from rankloop_ingest.tables.times import create_timed
from rankloop_ingest.tables.unpack import unpack

log = logging.getLogger(__name__)


class Source(Record):
    """What one file's content gave."""

    sha256: str
    pieces: tuple[Piece, ...] = ()
    actions: tuple[Piece, ...] = ()
    undated: int = 0
    """The rows that belong to no day: summary rows, and those of a file with no readable time."""
    waiting: tuple[date, ...] = ()
    """Of a file that is cut off, the days that may be incomplete. They have no pieces."""
    descriptions: dict[str, tuple[Piece, ...]] = Field(default_factory=dict)
    """The values that events of their own give to a "listing", a "guest" or a "search"."""
    has_bookings: bool = True
    """Whether any of its actions is one, or may be."""
    clicks_by_guest: bool = False
    """Whether any of its clicks names a guest and no search."""
    ignored: dict[str, int] = Field(default_factory=dict)
    """The commonest names of actions that count as nothing, and how often each came."""

    @property
    def days(self) -> set[date]:
        kinds = self.pieces, self.actions, *self.descriptions.values()
        return {piece.day for kind in kinds for piece in kind}

    def on(self, days: set[date]) -> "Source":
        """With the pieces of these days only."""

        def kept(pieces: tuple[Piece, ...]) -> tuple[Piece, ...]:
            return tuple(piece for piece in pieces if piece.day in days)

        described = {role: kept(pieces) for role, pieces in self.descriptions.items()}
        own = {"pieces": kept(self.pieces), "actions": kept(self.actions)}
        return self.model_copy(update=own | {"descriptions": described})


def receipt_of(entry: Entry, table: Layout) -> str:
    """Names this state of this file, read with these settings, without opening it."""
    return name_of(entry, _settings(table))


def stored_source(store: Store, receipt: str) -> Source | None:
    return read_record(store, layout.RECEIPT(digest=receipt), Source)


def read_source(store: Store, files: Files, entry: Entry, table: Layout) -> Source | RankloopError:
    """The file's rows in the store, or why it cannot be read. That need not stop every run."""
    receipt = receipt_of(entry, table)
    try:
        source = stored_source(store, receipt)
        return source or write_record(
            store, layout.RECEIPT(digest=receipt), _read(store, files, entry, table)
        )
    except PermissionError:
        return RefusedError(f"{entry.key} cannot be opened. Let this user read it.")
    except RankloopError as error:
        if error.code == ARCHIVED or isinstance(error, RefusedError):
            return error
        raise


def _read(store: Store, files: Files, entry: Entry, table: Layout) -> Source:
    with scratch_folder() as scratch:
        path = files.fetch(entry.key, scratch)
        before = Entry.of_file(path, path.parent)
        sha256 = sha256_of(path)
        # A file that was only touched, renamed or copied is not parsed again.
        source_id = name_of(sha256, _settings(table), folder_columns(entry.key))
        source = read_record(store, layout.SOURCE(source=source_id), Source)
        if source is None:
            log.info("Reading %s", entry.key)
            file = unpack(path, entry.key, scratch, table.encoding)
            source = _split(store, source_id, file, table, sha256)
        if Entry.of_file(path, path.parent) != before:
            raise cut_off(entry.key, source.days.union(source.waiting))
    return write_record(store, layout.SOURCE(source=source_id), source)


def _settings(table: Layout) -> object:
    if isinstance(table, ActionTable):
        return READING, table.kind, table.model_dump(exclude={"path", "query"})
    dropped = sorted(map(column_key, table.drop))
    notation = table.encoding, table.decimal_mark, table.time_format
    columns = [column_key(name) for name in (table.columns.time, table.columns.listing)]
    return READING, table.format, columns, table.results, table.actions, notation, dropped


def _split(store: Store, source_id: str, file: Plain, table: Layout, sha256: str) -> Source:
    if isinstance(table, LogLayout) and (whole := streamed_pieces(store, source_id, file, table)):
        return Source(sha256=sha256, pieces=whole)
    with open_engine() as engine:
        time, notation, source = EVENT_ROLES["time"], USUAL_NOTATION, Source(sha256=sha256)
        drop = table.drop if isinstance(table, LogLayout) else ()
        if isinstance(table, LogLayout) and not table.is_events:
            columns, time, notation = load_results(engine, file, table), table.columns.time, table
            (undated,) = engine.row("SELECT count(*) FROM summaries")
        else:
            columns, undated = load_any_events(engine, file, table), 0
            source = _besides_searches(engine, store, source_id, sha256, drop)
        create_timed(engine, time, notation, without_dropped(columns, drop))
        rows, dated, cut = engine.row(f"""SELECT count(*), count(_rl_time),
            bool_or(_rl_problem = {literal(CUT_OFF)}) FROM timed""")
        pieces: tuple[Piece, ...] = ()
        if dated:
            by_day = _WITH_DAYS if dated == rows else _WITH_BORROWED_DAYS
            pieces = store_pieces(engine, store, source_id, "impressions", by_day)
        elif not cut:
            _refuse_undated(engine, file.name, rows, identifier(column_key(time)))
            undated += rows
        source = source.model_copy(update={"pieces": pieces, "undated": undated})
        return _up_to_the_cut(engine, source, file.name) if cut else source


def _besides_searches(
    engine: Engine, store: Store, source_id: str, sha256: str, drop: Collection[str]
) -> Source:
    """Stores the actions and the descriptions among the events that are loaded."""
    by_day = "SELECT *, time::DATE AS _rl_day FROM actions"
    bookings, by_guest = engine.row("""SELECT count(*) FILTER (kind = 'booking'), count(*) FILTER (
        kind IN ('click', 'view') AND search IS NULL AND guest IS NOT NULL) FROM actions""")
    return Source(
        sha256=sha256,
        actions=store_pieces(engine, store, source_id, "actions", by_day),
        descriptions={
            role: store_pieces(engine, store, source_id, role, query)
            for role, query in descriptions(engine, drop).items()
        },
        has_bookings=bookings > 0,
        clicks_by_guest=by_guest > 0,
        ignored=dict(engine.rows("FROM ignored")),
    )


def _up_to_the_cut(engine: Engine, source: Source, name: str) -> Source:
    """If the rows are in order of their days, all days but the last are whole."""
    if not source.days:
        raise cut_off(name)
    (in_order,) = engine.row("""SELECT bool_and(day >= before) IS NOT FALSE FROM (
        SELECT _rl_time::DATE AS day, lag(day) OVER (ORDER BY _rl_row) AS before
        FROM timed WHERE _rl_time IS NOT NULL)""")
    others = source.actions or source.descriptions
    waiting = {max(source.days)} if in_order and not others else source.days
    return source.on(source.days - waiting).model_copy(update={"waiting": tuple(sorted(waiting))})


_WITH_DAYS = "SELECT *, _rl_time::DATE AS _rl_day FROM timed"

# A row without a time counts against the day of the row above it, so that one spoilt day in a
# long file is still seen as spoilt.
_WITH_BORROWED_DAYS = f"""
    WITH dated AS (SELECT _rl_row, _rl_time::DATE AS day FROM timed WHERE _rl_time IS NOT NULL)
    {_WITH_DAYS} WHERE _rl_time IS NOT NULL
    UNION ALL
    SELECT undated.*, coalesce(above.day, (SELECT arg_min(day, _rl_row) FROM dated))
    FROM (FROM timed WHERE _rl_time IS NULL) AS undated
    ASOF LEFT JOIN dated AS above ON undated._rl_row >= above._rl_row"""


def _refuse_undated(engine: Engine, name: str, rows: int, time: str) -> None:
    if rows > HANDFUL:
        problem, example = engine.row(
            f"SELECT _rl_problem, {time} FROM timed ORDER BY _rl_row LIMIT 1"
        )
        raise RefusedError(
            f"No row of {name} can be used: {problem}. Fix the file."
            if problem
            else f"No time in {name} can be read; the first is {example!r}. If day and month could "
            'be either way round, set logs.time_format, such as "%d/%m/%Y %H:%M".'
        )
