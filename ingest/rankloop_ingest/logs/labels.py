"""How guests' actions become a day's labels."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.config.columns import (
    ACTIONS,
    BOOKED_AT,
    CLICKED_AT,
    EVENT_ROLES,
    Columns,
    column_key,
)
from rankloop_core.sql import Engine, literal
from rankloop_core.store import Store
from rankloop_core.values.columns import Values, decoded
from rankloop_ingest.logs.actions import CLICKS, Outcomes, load_actions
from rankloop_ingest.logs.impressions import pair_codes

_TIMES = {"booked": BOOKED_AT, "clicked": CLICKED_AT}


def labels(
    engine: Engine, store: Store, outcomes: Outcomes, rows: Values, roles: Columns
) -> dict[str, pa.Array]:
    """Create `credits`, and return the columns that say what guests did with each row."""
    credited = _credit(engine, store, outcomes, rows, roles)
    columns = {"event.view_seconds": credited["seconds"]}
    if credited[ACTIONS].null_count < rows.length:
        columns[ACTIONS] = credited[ACTIONS]
    for role, time in _TIMES.items():
        if name := getattr(roles, role):
            own = rows.has(name) and name != EVENT_ROLES[role]
            label = credited[role]
            columns[column_key(name)] = _with_own(label, rows, name, roles) if own else label
            # A table's own flags have no time, so a column of none would say that nothing happened.
            if not own or credited[time].null_count < rows.length:
                columns[time] = credited[time]
    return columns


def _credit(
    engine: Engine, store: Store, outcomes: Outcomes, rows: Values, roles: Columns
) -> pa.Table:
    """An action counts for the search that it names. A booking also counts for each of the guest's
    searches that showed the listing within the waiting period before it, or earlier that day.
    """
    load_actions(engine, store, outcomes.keys)
    engine.db.register("cancelled", pa.table({"id": pa.array(outcomes.cancelled, pa.string())}))
    ids = {role: rows.keys(roles.of(role)) for role in ("search", "listing", "guest")}
    when = {"_rl_time": rows.logged("_rl_time"), "place": np.arange(rows.length)}
    engine.db.register("shown", pa.table(ids | when))
    engine.db.execute(f"""CREATE TABLE credits AS
        SELECT kind, id, search, listing, seconds, action, time
        FROM actions SEMI JOIN shown USING (search, listing)
        UNION
        SELECT kind, id, shown.search, listing, seconds, action, time
        FROM actions JOIN shown USING (guest, listing)
        WHERE kind = 'booking' AND time >= _rl_time AND (time::DATE = _rl_time::DATE
            OR time <= _rl_time + INTERVAL {outcomes.wait_days} DAY)""")
    return engine.table(f"""
        SELECT stands IS TRUE AS booked, first_click IS NOT NULL AS clicked, seconds,
            first_click AS "{CLICKED_AT}", first_booking AS "{BOOKED_AT}",
            to_json(named)::VARCHAR AS "{ACTIONS}"
        FROM shown LEFT JOIN (
            SELECT search, listing, max(seconds) AS seconds,
                list_sort(list(DISTINCT action) FILTER (action IS NOT NULL)) AS named,
                bool_or(kind = 'booking' AND id NOT IN (FROM cancelled)) AS stands,
                min(time) FILTER (kind IN {CLICKS}) AS first_click,
                min(time) FILTER (kind = 'booking') AS first_booking
            FROM credits GROUP BY search, listing) USING (search, listing)
        ORDER BY place""")


def _with_own(credited: pa.ChunkedArray, rows: Values, name: str, roles: Columns) -> pa.Array:
    """A table's own label, where no action says more. A host's row takes that of its copy there."""
    pairs = pair_codes(rows.keys(roles.search), rows.keys(roles.listing))
    copied = np.isin(pairs, pairs[rows.finite(name) > 0])
    from_events = rows.logged(EVENT_ROLES["search"]).is_valid()
    own = pc.if_else(from_events, pa.array(copied).cast(pa.string()), decoded(rows.logged(name)))
    return pc.if_else(credited, "true", own)


def write_credited(engine: Engine) -> Path:
    """The actions that found their search, from which `extract` tells the orphans."""
    file = engine.scratch / "credited.parquet"
    engine.db.execute(
        f"COPY (SELECT DISTINCT kind, id FROM credits ORDER BY ALL) TO {literal(file)}"
    )
    return file
