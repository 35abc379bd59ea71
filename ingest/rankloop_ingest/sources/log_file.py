"""Parses one log file into Parquet pieces: one for each UTC day that it has rows of.

Pieces keep the logged text of every column that is not dropped. They outlive the file, and a
change of features or roles is served from them.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date

from pydantic import Field

from rankloop_core.config.columns import EVENT_ROLES, column_key
from rankloop_core.config.logs import USUAL_NOTATION, LogLayout
from rankloop_core.config.tables import ActionTable
from rankloop_core.errors import RefusedError
from rankloop_core.naming import name_of
from rankloop_core.records import Record
from rankloop_core.sql import Engine, identifier, literal, open_engine
from rankloop_core.store import Entry
from rankloop_ingest.sources.events import descriptions
from rankloop_ingest.sources.formats import Layout, load_any_events
from rankloop_ingest.sources.formats.result_lists import load_results
from rankloop_ingest.sources.pieces import HANDFUL, Piece, PieceWriter
from rankloop_ingest.sources.streaming import IrregularError, streamed
from rankloop_ingest.tables.cells import without_dropped
from rankloop_ingest.tables.files import CUT_OFF, Plain, cut_off, folder_columns
from rankloop_ingest.tables.reader import READING
from rankloop_ingest.tables.times import create_timed


class Source(Record):
    """What one file's content gave."""

    sha256: str = ""
    id: str = ""
    """Of the content, read with the same settings. Empty once some days have been let go."""
    pieces: tuple[Piece, ...] = ()
    actions: tuple[Piece, ...] = ()
    undated: int = 0
    """The rows that belong to no day: summary rows, and those of a file with no readable time."""
    waiting: tuple[date, ...] = ()
    """Of a file that is cut off, the days that may be incomplete. They keep their earlier rows."""
    descriptions: dict[str, tuple[Piece, ...]] = Field(default_factory=dict)
    """The values that events of their own give to a "listing", a "guest" or a "search"."""
    has_bookings: bool = True
    """Whether any of its actions is one, or may be."""
    clicks_by_guest: bool = False
    """Whether any of its clicks names a guest and no search."""
    ignored: dict[str, int] = Field(default_factory=dict)
    """The commonest names of actions that count as nothing, and how often each came."""
    size: int = 0
    lines: int = 0
    """With `size` in bytes, where to go on if the file grows. Either is 0 if that is unsafe."""
    trimmed: bool = False
    """Whether some of its rows may have been erased, or were older than the store keeps."""

    @property
    def by_kind(self) -> dict[str, tuple[Piece, ...]]:
        return {"impressions": self.pieces, "actions": self.actions, **self.descriptions}

    @property
    def all_pieces(self) -> list[Piece]:
        return [piece for pieces in self.by_kind.values() for piece in pieces]

    @property
    def days(self) -> set[date]:
        return {piece.day for piece in self.all_pieces}

    @property
    def has_rows(self) -> bool:
        """Whether the file has any with a time, be they stored or not."""
        return self.trimmed or any(self.by_kind.values())

    def with_pieces(self, change: Callable[[str, Piece], Piece | None]) -> "Source":
        """With each piece replaced or taken out. `change` is also told the piece's kind."""
        return self._with(
            {
                kind: tuple(filter(None, (change(kind, piece) for piece in pieces)))
                for kind, pieces in self.by_kind.items()
            }
        )

    def on(self, days: Collection[date]) -> "Source":
        """With the pieces of these days only."""
        kept = self.with_pieces(lambda _, piece: piece if piece.day in days else None)
        return kept.model_copy(update={"id": ""})

    def plus(self, more: "Source") -> "Source":
        """With these rows too."""
        own, added = self.by_kind, more.by_kind
        return self._with(
            {kind: own.get(kind, ()) + added.get(kind, ()) for kind in own | added},
            has_bookings=self.has_bookings or more.has_bookings,
            clicks_by_guest=self.clicks_by_guest or more.clicks_by_guest,
            lines=self.lines and self.lines + more.lines,
            trimmed=self.trimmed or more.trimmed,
        )

    def _with(self, kinds: dict[str, tuple[Piece, ...]], **facts: object) -> "Source":
        own = {"pieces": kinds.pop("impressions"), "actions": kinds.pop("actions")}
        return self.model_copy(update={**own, "descriptions": kinds, **facts})

    def divided(self, lines: Sequence[int]) -> Iterator["Source"]:
        """What each gave, of the regular files that were read as one and have so many lines."""
        pieces, actions = (defaultdict[int | None, list[Piece]](list) for _ in range(2))
        for by_part, kind in (pieces, self.pieces), (actions, self.actions):
            for piece in kind:
                by_part[piece.part].append(piece)
        for part, count in enumerate(lines):
            own = {"pieces": tuple(pieces[part]), "actions": tuple(actions[part]), "lines": count}
            yield self.model_copy(update=own)


def receipts_of(entries: Iterable[Entry], table: Layout) -> list[str]:
    """Each names this state of its file, read with these settings, without opening it."""
    settings = _settings(table)
    return [name_of(entry, settings) for entry in entries]


def source_id(sha256: str, name: str, table: Layout) -> str:
    return name_of(sha256, _settings(table), folder_columns(name))


def _settings(table: Layout) -> object:
    if isinstance(table, ActionTable):
        return READING, table.kind, table.model_dump(exclude={"path", "query"})
    dropped = sorted(map(column_key, table.drop))
    notation = table.encoding, table.decimal_mark, table.time_format
    columns = [column_key(name) for name in (table.columns.time, table.columns.listing)]
    return READING, table.format, columns, table.results, table.actions, notation, dropped


def parse(writer: PieceWriter, file: Plain, table: Layout, lines: int | None = None) -> Source:
    """Store the file's rows. With `lines`, it must be just so many regular ones, or nothing is."""
    if isinstance(table, LogLayout) and (whole := streamed(writer, file, table, lines)):
        return Source(pieces=whole[0], lines=whole[1], trimmed=bool(whole[1] and writer.may_trim))
    if lines and file.format != "json":
        raise IrregularError
    with open_engine() as engine:
        time, notation, source = EVENT_ROLES["time"], USUAL_NOTATION, Source()
        drop = table.drop if isinstance(table, LogLayout) else ()
        is_table = isinstance(table, LogLayout) and not table.is_events
        if isinstance(table, LogLayout) and is_table:
            columns, time, notation = load_results(engine, file, table), table.columns.time, table
            (undated,) = engine.row("SELECT count(*) FROM summaries")
            could_go_on = not undated and EVENT_ROLES["position"] not in columns
        else:
            columns, undated = load_any_events(engine, file, table), 0
            could_go_on = isinstance(table, LogLayout) and table.format == "events"
        create_timed(engine, time, notation, without_dropped(columns, drop))
        rows, dated, faults, cut = engine.row(f"""SELECT count(*), count(_rl_time),
            count(_rl_problem), bool_or(_rl_problem = {literal(CUT_OFF)}) FROM timed""")
        (last,) = engine.row(f"SELECT max(_rl_row) FROM {'timed' if is_table else 'events'}")
        regular = file.format == "json" and could_go_on and dated == rows and not faults
        if lines and not (regular and last == lines):
            raise IrregularError
        if not is_table:
            source = _besides_searches(engine, writer, drop)
        pieces: tuple[Piece, ...] = ()
        if dated:
            by_day = _WITH_DAYS if dated == rows else _WITH_BORROWED_DAYS
            pieces = writer.store_query(engine, "impressions", by_day)
        elif not cut:
            _refuse_undated(engine, file.name, rows, identifier(column_key(time)))
            undated += rows
        own = {"pieces": pieces, "undated": undated, "lines": (last or 0) * regular}
        trimmed = bool(writer.may_trim and last and last > undated)
        source = source.model_copy(update=own | {"trimmed": trimmed})
        return _up_to_the_cut(engine, source, file.name) if cut else source


def _besides_searches(engine: Engine, writer: PieceWriter, drop: Collection[str]) -> Source:
    """Stores the actions and the descriptions among the events that are loaded."""
    by_day = "SELECT *, time::DATE AS _rl_day FROM actions"
    bookings, by_guest = engine.row("""SELECT count(*) FILTER (kind = 'booking'), count(*) FILTER (
        kind IN ('click', 'view') AND search IS NULL AND guest IS NOT NULL) FROM actions""")
    return Source(
        actions=writer.store_query(engine, "actions", by_day),
        descriptions={
            role: writer.store_query(engine, role, query)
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
