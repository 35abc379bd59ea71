"""Refuses a table of clicks or bookings of which no row finds its search, and says which key."""

from collections.abc import Iterator, Sequence

from rankloop_core.config.recipe import Recipe
from rankloop_core.config.tables import ActionTable
from rankloop_core.errors import RefusedError
from rankloop_core.partitions import load_partitions
from rankloop_core.records.runs import Partition
from rankloop_core.sql import Engine
from rankloop_core.store import Store
from rankloop_ingest.sources.pieces import HANDFUL

# A new site's first few searches may well bring none of the day's orders.
_MIN_SEARCHES = 20
_PARTITIONS_READ = 7


def require_joins(
    engine: Engine, store: Store, recipe: Recipe, table: ActionTable, parts: Sequence[Partition]
) -> None:
    """The engine has `actions`, `cancelled` and `credited`."""
    name = f"{table.kind}s"
    own = f"kind = '{table.kind}' AND starts_with(id, '{name}:') AND id NOT IN (FROM cancelled)"
    rows, joined = engine.row(f"""SELECT count(*), count(*) FILTER (id IN (SELECT id FROM credited))
        FROM actions WHERE {own}""")
    if joined or rows <= HANDFUL or sum(part.searches for part in parts) < _MIN_SEARCHES:
        return
    engine.db.execute(f"CREATE TABLE unjoined AS FROM actions WHERE {own}")
    last = [part for part in parts if part.rows][-_PARTITIONS_READ:]
    load_partitions(engine, store, last, recipe, lambda _: {})
    cause = " ".join(_causes(engine, recipe, table))
    raise RefusedError(
        f"None of the {rows:,} rows of logs.{name} on the run's days finds its search. {cause} "
        f'Fix [logs.{name}] or the export, then clear "extract".',
        code="never_joins",
        table=f"logs.{name}",
        cause=cause,
    )


def _causes(engine: Engine, recipe: Recipe, table: ActionTable) -> Iterator[str]:
    keys = [role for role in ("search", "guest", "listing") if getattr(table, role)]
    strangers = [role for role in keys if not _matched(engine, role)]
    for role in strangers:
        here, there = (
            engine.row(f"SELECT list(key) FROM (SELECT DISTINCT {key} AS key FROM {relation} "
                       f"WHERE {key} IS NOT NULL ORDER BY 1 LIMIT 2)")[0]
            for key, relation in ((role, "unjoined"), (f"_rl_{role}", "impressions"))
        )  # fmt: skip
        yield (
            f"Its {getattr(table, role)} ({_such_as(here)}) has no value in common with "
            f"{recipe.logs.columns.of(role)} of the logs ({_such_as(there)})."
        )
    if strangers:
        return
    if any(_matched(engine, role, "listing") for role in keys[:-1]):
        yield (
            f"The ids match, but its {table.time} is before the search, or too long after it. "
            "Check the time zones and window.label_wait_days."
        )
    else:
        yield f"The ids are known, but no {table.listing} was shown in its search or to its guest."


def _matched(engine: Engine, *roles: str) -> bool:
    same = " AND ".join(f"{role} = _rl_{role}" for role in roles)
    return bool(engine.rows(f"FROM unjoined SEMI JOIN impressions ON {same} LIMIT 1"))


def _such_as(values: Sequence[str] | None) -> str:
    return f"such as {', '.join(repr(each[:40]) for each in values)}" if values else "always empty"
