"""Guests' actions, from events and from tables of their own, gathered into one file a day."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from rankloop_core.config.columns import EVENT_ROLES, column_key
from rankloop_core.config.logs import LogLayout
from rankloop_core.naming import name_of
from rankloop_core.sql import Engine, identifier, literal, open_engine, parquet_files
from rankloop_core.store import Store, layout
from rankloop_ingest.logs.ids import with_keys
from rankloop_ingest.sources.catalog import Catalog
from rankloop_ingest.sources.events import NO_ACTIONS
from rankloop_ingest.sources.pieces import Piece, rows_of

CLICKS = "('click', 'view')"
"""The kinds of action that count as a click, for SQL."""


@dataclass(frozen=True)
class Outcomes:
    """All that can label one day's searches."""

    keys: tuple[str, ...] = ()
    cancelled: tuple[str, ...] = ()
    wait_days: int = 0


def action_files(
    store: Store, catalog: Catalog, days: Iterable[date], logs: LogLayout
) -> dict[date, str]:
    """Hosts ship many small files. A day's are joined once, and again only if one is added.

    A click that names only its guest is given its search here, for all who read it.
    """
    pieces: dict[date, list[Piece]] = defaultdict(list)
    shown: dict[date, list[Piece]] = defaultdict(list)
    by_guest = set()
    for source in (file.source for file in catalog.files.values()):
        for piece in source.pieces:
            shown[piece.day].append(piece)
        for piece in source.actions:
            pieces[piece.day].append(piece)
            by_guest |= {piece.day} if source.clicks_by_guest else set()
    roles = {role: getattr(logs.columns, role) for role in ("search", "guest", "listing")}
    keys = {}
    for day in (day for day in days if pieces[day]):
        searches = shown[day - timedelta(1)] + shown[day] if day in by_guest else []
        digest = name_of(_places(pieces[day]), day in by_guest and (_places(searches), roles))
        keys[day] = key = layout.ACTIONS(day=day, digest=digest)
        if all(entry.key != key for entry in store.entries(layout.ACTIONS.folder(day=day))):
            with open_engine() as engine:
                files = rows_of(engine, store, pieces[day])
                if searches:
                    files = _with_searches(engine, files, rows_of(engine, store, searches), roles)
                joined = engine.scratch / "joined.parquet"
                engine.db.execute(f"COPY (FROM {files} ORDER BY ALL) TO {literal(joined)}")
                store.create(key, joined)
    return keys


def _places(pieces: Iterable[Piece]) -> list[tuple[str, int]]:
    return sorted((piece.key, piece.part or 0) for piece in pieces)


def _with_searches(engine: Engine, actions: str, rows: str, roles: Mapping[str, str | None]) -> str:
    """A click is of its guest's last search that showed the listing, in the 24 hours before it."""
    logged = engine.columns(rows)
    ids = []
    for role, name in roles.items():
        found = [key for key in (EVENT_ROLES[role], column_key(name or "")) if key in logged]
        ids.append(f"coalesce({', '.join([*map(identifier, found), 'NULL::VARCHAR'])}) AS {role}")
    shown = with_keys(engine, f"(SELECT {', '.join(ids)}, _rl_time AS time FROM {rows})", *roles)
    return f"""(SELECT action.* REPLACE (
            CASE WHEN action.search IS NULL AND kind IN {CLICKS}
                AND action.time <= shown.time + INTERVAL 1 DAY THEN shown.search
            ELSE action.search END AS search)
        FROM {with_keys(engine, actions, "guest", "search", "listing")} AS action
        ASOF LEFT JOIN (
            SELECT guest, listing, time, max(search) AS search FROM {shown} GROUP BY ALL
        ) AS shown USING (guest, listing, time))"""


def load_actions(engine: Engine, store: Store, keys: Iterable[str]) -> int:
    """Create `actions`, with each event once. Returns how many were repeats."""
    paths = [store.fetch(key, engine.scratch) for key in keys]
    # Older files lack some columns.
    files = f" UNION ALL BY NAME FROM {parquet_files(paths)}" if paths else ""
    (logged,) = engine.row(f"CREATE TABLE repeating AS FROM {NO_ACTIONS}{files}")
    keyed = with_keys(engine, "repeating", "id", "guest", "search", "listing", "cancels")
    (distinct,) = engine.row(f"""CREATE TABLE actions AS FROM {keyed} AS event
        QUALIFY row_number() OVER (PARTITION BY kind, id ORDER BY time, event) = 1""")
    engine.db.execute("DROP TABLE repeating")
    return int(logged - distinct)


def outcomes_by_day(
    store: Store, catalog: Catalog, days: Sequence[date], logs: LogLayout, wait_days: int
) -> dict[date, Outcomes]:
    """`days` are consecutive, and the last is the last that may be read.

    A cancellation can come at any time, so a day depends on those of its own bookings and not on
    all later files. Then a new or late file changes only the days that it touches.
    """
    keys = action_files(store, catalog, days, logs)
    with open_engine() as engine:
        load_actions(engine, store, keys.values())
        cancelled = dict(
            engine.rows("""SELECT time::DATE, list(id ORDER BY id) FROM actions WHERE
                kind = 'booking' AND id IN (SELECT cancels FROM actions) GROUP BY ALL""")
        )
    outcomes = {}
    for day in days:
        # Even with no wait, a click just after midnight belongs to its search.
        reach = [day + timedelta(ahead) for ahead in range(max(wait_days, 1) + 1)]
        outcomes[day] = Outcomes(
            keys=tuple(keys[later] for later in reach if later in keys),
            cancelled=tuple(booking for later in reach for booking in cancelled.get(later, ())),
            wait_days=wait_days,
        )
    return outcomes


def outcomes_of_all(store: Store, catalog: Catalog, logs: LogLayout, wait_days: int) -> Outcomes:
    """All that can label searches of any day."""
    days = {piece.day for file in catalog.files.values() for piece in file.source.actions}
    by_day = outcomes_by_day(store, catalog, sorted(days), logs, wait_days).values()
    keys = sorted({key for each in by_day for key in each.keys})
    cancelled = sorted({booking for each in by_day for booking in each.cancelled})
    return Outcomes(tuple(keys), tuple(cancelled), wait_days)
