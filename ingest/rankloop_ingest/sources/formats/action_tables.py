"""A table of clicks or of bookings as our events, so that one piece of code joins them all."""

import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.config.columns import column_key
from rankloop_core.config.tables import ActionTable
from rankloop_core.errors import RefusedError
from rankloop_core.sql import Engine, identifier
from rankloop_core.values.columns import COMMA, Values, decoded
from rankloop_core.values.texts import has_lost_digits
from rankloop_ingest.tables.files import CUT_OFF, Plain, cut_off, notation_set_by
from rankloop_ingest.tables.reader import load_plain

_ROLES = ("time", "listing", "search", "guest", "id", "price", "cancelled")
_CANCELLED = r"(?i)^\W*(cancel|refunded|void)"


def records(engine: Engine, file: Plain, table: ActionTable) -> str:
    """A query of RECORDs. No other column of the file is kept, since orders hold personal data."""
    names = {role: name for role in _ROLES if (name := getattr(table, role, None))}
    with notation_set_by(f"logs.{table.kind}s."):
        load_plain(engine, file, list(dict.fromkeys(names.values())), table)
    wanted = ["_rl_row", "_rl_problem", COMMA, *map(column_key, names.values())]
    rows = engine.table(f"SELECT {', '.join(map(identifier, dict.fromkeys(wanted)))} FROM source")
    engine.db.execute("DROP VIEW source; DROP TABLE cells")
    if CUT_OFF in rows["_rl_problem"].unique().to_pylist():
        raise cut_off(file.name)
    acted = _typed(Values.of(rows, table.null), table)
    # However few they are, since a small site's orders would else be lost day after day.
    if len(acted) and not acted["fault"].null_count:
        raise RefusedError(f"No row of {file.name} can be used: {acted['fault'][0]}.")
    engine.db.register("acted", acted)
    # The id begins with the table's name, by which a table that never joins is found out.
    identity = f"""'{table.kind}s:' || md5(CASE WHEN id IS NULL
        THEN json_array(search, guest, listing, time) ELSE json_array(id, listing) END)"""
    return f"""
        WITH named AS (SELECT *, {identity} AS own FROM acted)
        SELECT _rl_row, fault, json_object('id', own, 'time', time, 'guest', guest, '{table.kind}',
            {{'search': search, 'listing': listing, 'price': price}}) AS event FROM named
        UNION ALL
        SELECT _rl_row, NULL, json_object('id', own, 'time', greatest(time, cancelled),
            'cancellation', {{'booking': own}})
        FROM named WHERE cancelled IS NOT NULL AND fault IS NULL"""


def _typed(values: Values, table: ActionTable) -> pa.Table:
    ids = {role: values.keys(getattr(table, role)) for role in ("id", "search", "guest", "listing")}
    time = _times(values, table.time, table)
    price, cancelled = (getattr(table, role, None) for role in ("price", "cancelled"))
    faults = [
        values.logged("_rl_problem"),
        _where(time.is_null(), f"{table.time} is not a time (see logs.{table.kind}s.time_format)"),
        _where(ids["listing"].is_null(), f"{table.listing} is missing"),
        *(
            _where(has_lost_digits(ids[role]), f"{name} has lost digits (export ids as text)")
            for role in ("listing", "search", "guest")
            if (name := getattr(table, role))
        ),
    ]
    return pa.table(
        {role: decoded(keys) for role, keys in ids.items()}
        | {
            "_rl_row": values.logged("_rl_row"),
            "time": time,
            "price": pa.array(values.finite(price), from_pandas=True),
            "cancelled": _cancelled(values, cancelled, time, table),
            "fault": pc.coalesce(*faults),
        }
    )


def _times(values: Values, name: str | None, table: ActionTable) -> pa.Array:
    """A date without a clock counts as the end of that day, and so follows the day's searches."""
    times = values.times(name, table.time_format)
    at_midnight = pc.equal(times, pc.floor_temporal(times, unit="day"))
    clocked = pc.match_substring_regex(values.logged(name), r":|\d{9}")
    # Many exporters write a date as its midnight. A single row may really be of that moment.
    all_dates = at_midnight.true_count > 1 and not at_midnight.false_count
    bare = pc.and_(at_midnight, pc.or_(pc.invert(clocked), all_dates))
    return pc.if_else(bare, pc.add(times, pa.scalar(86_399, pa.duration("s"))), times)


def _cancelled(values: Values, name: str | None, booked: pa.Array, table: ActionTable) -> pa.Array:
    """When each booking was cancelled. A flag or a status does not say, so it holds at once."""
    status = pc.match_substring_regex(values.logged(name), _CANCELLED).fill_null(False)
    flagged = pc.or_(status, pa.array(values.finite(name) == 1))
    return pc.coalesce(_times(values, name, table), pc.if_else(flagged, booked, None))


def _where(faulty: object, fault: str) -> pa.Array:
    return pc.if_else(faulty, fault, None)
