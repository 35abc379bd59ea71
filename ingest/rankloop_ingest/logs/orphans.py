"""Counts a window's repeated actions, and sets aside those that refer to nothing in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rankloop_core.config import Config
from rankloop_core.naming import name_of
from rankloop_core.sql import literal, open_engine, parquet_files
from rankloop_core.store import Store, layout
from rankloop_ingest.logs.actions import action_files, load_actions
from rankloop_ingest.logs.merge import Merge
from rankloop_ingest.logs.unjoined import require_joins
from rankloop_ingest.sources.catalog import Catalog


@dataclass(frozen=True)
class ActionCounts:
    repeated: int = 0
    orphaned: int = 0
    cancelled: int = 0


def has_orphans_before(store: Store, key: str, day: date) -> bool:
    """A file is filed under its run's day, and has the orphans of all the run's window."""
    if (stored := store.read(key)) is None:
        return False
    times = pq.ParquetFile(pa.BufferReader(stored.data)).read(["time"], use_threads=False)["time"]
    return bool(pc.min(times).as_py().date() < day)


def count_actions(
    store: Store,
    catalog: Catalog,
    config: Config,
    days: Sequence[date],
    excluded: Sequence[date],
    merges: Sequence[Merge],
) -> ActionCounts:
    """Orphans do not count towards a refusal: guests also book what no search showed them.

    An excluded day has none, since its searches are left out on purpose. But a whole table of
    orphans is refused.
    """
    keys = list(action_files(store, catalog, days, config.logs).values())
    if not keys:
        return ActionCounts()
    credited_keys = [merge.credited_key for merge in merges if merge.credited_key]
    with open_engine() as engine:
        repeated = load_actions(engine, store, keys)
        files = [store.fetch(key, engine.scratch) for key in credited_keys]
        credited = parquet_files(files) if files else "(SELECT kind, id FROM actions LIMIT 0)"
        engine.db.register("excluded", pa.table({"day": pa.array(excluded, pa.date32())}))
        engine.db.execute(f"""
            CREATE TABLE cancelled AS SELECT id FROM actions
            WHERE kind = 'booking' AND id IN (SELECT cancels FROM actions);

            CREATE VIEW credited AS FROM {credited};

            CREATE TABLE orphans AS FROM actions ANTI JOIN credited USING (kind, id)
            WHERE time::DATE NOT IN (FROM excluded)
                AND (CASE kind WHEN 'booking' THEN id WHEN 'cancellation' THEN cancels END
                IN (FROM cancelled)) IS NOT TRUE ORDER BY ALL""")
        orphaned, cancelled = engine.row(
            "SELECT count(*), (SELECT count(*) FROM cancelled) FROM orphans"
        )
        for table in config.logs.action_tables:
            require_joins(engine, store, config.recipe, table, [m.partition for m in merges])
        if orphaned:
            file = engine.scratch / "orphans.parquet"
            engine.db.execute(f"COPY orphans TO {literal(file)}")
            name = name_of(keys, credited_keys, excluded)
            store.create(layout.ORPHANS(day=days[-1], digest=name), file)
    return ActionCounts(repeated, orphaned, cancelled)
