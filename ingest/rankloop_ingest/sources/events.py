"""Turns events (events.proto) into impressions and guests' actions.

    source    as from any table: a row for each result shown, and one for each unusable line
    actions   clicks, views, bookings and cancellations, which become labels when a day is merged

What an event says of itself is in columns named "event.*". The request's and the listing's values
keep their own names.
"""

import json
from collections.abc import Collection
from typing import Any

from rankloop_core.config.columns import UNSHOWN
from rankloop_core.proto.events_pb2 import Event
from rankloop_core.sql import Engine, identifier, literal
from rankloop_core.values.times import time_sql
from rankloop_ingest.tables.cells import without_dropped
from rankloop_ingest.tables.files import CUT_OFF, Plain, not_a_table, reading
from rankloop_ingest.tables.json_columns import ObjectColumns, commonest_keys
from rankloop_ingest.tables.json_records import load_lines

# A caller that puts ids into names must not stop the loop, so the rarest names are let go.
_MAX_NAMES = 1_000
_MAX_IGNORED = 20

_KINDS = [field.name for field in Event.DESCRIPTOR.oneofs_by_name["kind"].fields]

LOST_BOOKING, LOST_CLICK = "a booking is lost: ", "a click is lost: "
"""How `_rl_problem` begins for an unusable line that would have been a label."""

_OF_A_SEARCH = ("randomised", "snapshot", "experiment", "arm", "holdback", "candidates")

_OF_A_RESULT = {
    "event.search": "id",
    "event.time": '"at"::VARCHAR',
    "event.guest": "guest",
    **{f"event.{name}": name for name in _OF_A_SEARCH},
    **{
        f"event.{name}": f"result.{name}"
        for name in ("listing", "position", "model", "score", "team")
    },
    "event.fallback": "fallback",
    "event.propensity": "result.propensity::VARCHAR",
    UNSHOWN: "unshown",
}


def _structure(field: Any) -> object:
    """A field descriptor's type for DuckDB's json_transform. What becomes a column stays text."""
    message = field.message_type
    if message is None or message.full_name == "google.protobuf.Timestamp":
        return "DOUBLE" if field.type == field.TYPE_DOUBLE else "VARCHAR"
    if message.GetOptions().map_entry:
        return "JSON"
    fields = {inner.name: _structure(inner) for inner in message.fields}
    return [fields] if field.is_repeated else fields


_STRUCTURE = literal(json.dumps({f.name: _structure(f) for f in Event.DESCRIPTOR.fields}))

_ACTION_COLUMNS = """kind, id, "at" AS time, nullif(trim(guest, ' '), '') AS guest,
    nullif(trim(coalesce(click.search, "view".search, booking.search), ' '), '') AS search,
    trim(coalesce(click.listing, "view".listing, booking.listing), ' ') AS listing,
    "view".seconds, nullif(lower(trim(click.action)), '') AS action, booking.price,
    cancellation.booking AS cancels"""

NO_ACTIONS = f"""(SELECT {_ACTION_COLUMNS} FROM (SELECT '' AS kind, NULL::TIMESTAMP AS "at",
    unnest(json_transform('{{}}', {_STRUCTURE}))) LIMIT 0)"""
"""A relation with the columns of `actions`, and no rows."""


RECORD = """NULL::JSON AS event, NULL::VARCHAR AS broken, NULL::VARCHAR AS fault,
    NULL::VARCHAR AS ignored, NULL::VARCHAR AS role, NULL::VARCHAR AS subject, NULL::JSON AS said"""
"""What a format makes of a line, besides its `_rl_row`. It gives those columns that it needs.

    event     the line in our format; without it, `broken` has the start of the line
    fault     why it cannot be used, if the format knows
    ignored   the name of an action that counts as nothing
    said      the values that it gives to the listing, guest or search (`role`) called `subject`
"""


def load_json_lines(engine: Engine, file: Plain) -> None:
    """Create `lines`."""
    if file.format != "json" and b'{"' not in file.tail() and file.tail().strip():
        raise not_a_table(f"{file.name} is not JSON, so it holds no events.")
    with reading(file):
        # A server that crashes leaves half a line, and nothing after it is lost. So only
        # compression tells a file that is cut off.
        load_lines(engine, file)


def load_events(engine: Engine, records: str, cut: bool, drop: Collection[str] = ()) -> list[str]:
    """Create `source` and `actions` from a query of RECORDs, and return the columns of `source`."""
    _parse(engine, records)
    if cut:
        engine.db.execute(f"""INSERT INTO events BY NAME SELECT
            coalesce(max(_rl_row), 0) + 1 AS _rl_row, {literal(CUT_OFF)} AS problem FROM events""")
    request = _commonest(engine, "events", "search.request")
    facts = ", ".join(f"search.{name}" for name in (*_OF_A_SEARCH, "fallback"))
    engine.db.execute(f"""CREATE TABLE results AS
        SELECT _rl_row, id, "at", guest, {facts}, shared, unnest(search.results) AS result,
            generate_subscripts(search.results, 1) AS place
        FROM (SELECT *, {request.texts} AS shared FROM events WHERE problem IS NULL)""")
    own = _commonest(engine, "results", 'result."values"')
    columns = _value_columns(request, own) | _OF_A_RESULT
    kept = without_dropped(["event.listing", "event.score", *own.places], drop)
    _pack_unshown(engine, request, own, {key: columns[key] for key in kept if key in columns})
    selected = ", ".join(f"{value} AS {identifier(key)}" for key, value in columns.items())
    # An unusable line counts against the day of the usable one above it.
    engine.db.execute(f"""CREATE VIEW source AS SELECT *, false AS _rl_comma FROM (
        SELECT _rl_row, {selected} FROM (
            SELECT *, {own.texts} AS own FROM results LEFT JOIN packed USING (_rl_row, place))
        UNION ALL BY NAME
        SELECT _rl_row, problem AS _rl_problem, coalesce(last("at" IGNORE NULLS)
            OVER (ORDER BY _rl_row), min("at") OVER ())::VARCHAR AS "event.time"
        FROM events QUALIFY problem IS NOT NULL)""")
    return list(columns)


def descriptions(engine: Engine, drop: Collection[str]) -> dict[str, str]:
    """For each role that the events describe, a query for its versions, each with its `_rl_day`."""
    queries = {}
    for (role,) in engine.rows("SELECT DISTINCT role FROM descriptions ORDER BY 1"):
        own = f"(FROM descriptions WHERE role = {literal(role)})"
        said = _commonest(engine, own, "said")
        names = without_dropped(filter(_is_free, said.places), drop)
        values = ", ".join(f"{said.text(key, 'texts')} AS {identifier(key)}" for key in names)
        # A search has one set of values, even if a browser's clock puts its results before it.
        since = "'1970-01-01'::TIMESTAMP" if role == "search" else "time"
        # A search that found nothing has no other row by which `erase` could tell whose it is.
        whose = "guest AS _rl_guest," if role == "search" else ""
        if names:
            queries[role] = f"""SELECT _rl_row, subject AS _rl_listing, {since} AS _rl_since,
                    false AS _rl_comma, time::DATE AS _rl_day, {whose} {values}
                FROM (SELECT *, {said.texts} AS texts FROM {own} QUALIFY said IS DISTINCT FROM
                    lag(said) OVER (PARTITION BY subject ORDER BY time, _rl_row))
                ORDER BY _rl_row"""
    return queries


def _parse(engine: Engine, records: str) -> None:
    time = time_sql("time", None)
    kinds = ", ".join(
        f"CASE WHEN {identifier(kind)} IS NOT NULL THEN '{kind}' END" for kind in _KINDS
    )
    shown = rf"""regexp_extract(broken, '"({"|".join(_KINDS)})"\s*:', 1)"""
    lost = f"""WHEN 'booking' THEN '{LOST_BOOKING}' WHEN 'click' THEN '{LOST_CLICK}'
        WHEN 'view' THEN '{LOST_CLICK}'"""
    engine.db.execute(f"""
        CREATE TABLE records AS
        FROM (SELECT 0::BIGINT AS _rl_row, {RECORD} LIMIT 0) UNION ALL BY NAME FROM ({records});
        DROP TABLE IF EXISTS lines;
        CREATE TABLE ignored AS SELECT left(ignored, 60), count(*) FROM records
        WHERE ignored IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {_MAX_IGNORED};

        CREATE TABLE events AS SELECT *, CASE kind {lost} ELSE '' END || CASE
            WHEN fault IS NOT NULL THEN fault
            WHEN NOT whole THEN 'the line is not a JSON object, or is cut off'
            WHEN coalesce(format, '1') NOT IN ('0', '1') THEN 'the event has a newer format'
            WHEN coalesce(id, '') = '' THEN 'the event has no id'
            WHEN "at" IS NULL THEN 'the event has no readable time'
            WHEN kind IS NULL AND role IS NULL THEN 'the event is none of {", ".join(_KINDS)}'
            WHEN kind IN ('click', 'view', 'booking')
                AND coalesce(click.listing, "view".listing, booking.listing, '') = ''
                THEN 'the event names no listing'
            END AS problem
        FROM (SELECT *, {time} AS "at", coalesce({kinds}, nullif({shown}, '')) AS kind FROM (
            SELECT * EXCLUDE (event, ignored), event IS NOT NULL AS whole,
                unnest(json_transform(event, {_STRUCTURE})) FROM records WHERE ignored IS NULL));
        DROP TABLE records;

        CREATE VIEW descriptions AS SELECT _rl_row, role, subject, guest, "at" AS time, said
        FROM events WHERE problem IS NULL AND subject IS NOT NULL AND said <> '{{}}';

        CREATE VIEW actions AS
        SELECT _rl_row, {_ACTION_COLUMNS}
        FROM events WHERE problem IS NULL AND kind <> 'search'""")


def _pack_unshown(
    engine: Engine, request: ObjectColumns, own: ObjectColumns, columns: dict[str, str]
) -> None:
    """Create `packed`: for each search that has unshown candidates, the text of UNSHOWN."""
    engine.db.execute(f"""CREATE TABLE packed AS
        SELECT _rl_row, 1 AS place, json_object(
            'columns', [{", ".join(map(literal, columns))}],
            'rows', list([{", ".join(columns.values())}] ORDER BY number))::VARCHAR AS unshown
        FROM (SELECT *, {own.texts} AS own FROM (
            SELECT _rl_row, {request.texts} AS shared, unnest(search.unshown) AS result,
                generate_subscripts(search.unshown, 1) AS number
            FROM events WHERE problem IS NULL AND len(search.unshown) > 0))
        GROUP BY _rl_row""")


def _commonest(engine: Engine, relation: str, column: str) -> ObjectColumns:
    return ObjectColumns(column, commonest_keys(engine, relation, column, _MAX_NAMES))


def _value_columns(request: ObjectColumns, own: ObjectColumns) -> dict[str, str]:
    """Where both have a name, the listing's value counts, as it did when the search was scored."""
    columns = {key: request.text(key, "shared") for key in request.places}
    for key in own.places:
        value = own.text(key, "own")
        if key in columns:
            value = f"CASE WHEN {own.has(key)} THEN {value} ELSE {columns[key]} END"
        columns[key] = value
    return {key: v for key, v in columns.items() if _is_free(key)}


def _is_free(key: str) -> bool:
    return bool(key) and not key.startswith(("event.", "_rl_"))
