"""Other formats of logs. Each of events or of actions is a mapping onto our own events."""

from rankloop_core.config.logs import LogLayout
from rankloop_core.config.tables import ActionTable
from rankloop_core.sql import Engine
from rankloop_ingest.sources.events import load_events, load_json_lines
from rankloop_ingest.sources.formats import action_tables, metarank, ubi
from rankloop_ingest.tables.files import Plain

Layout = LogLayout | ActionTable

_MAPPINGS = {
    "events": lambda _: "SELECT rowid + 1 AS _rl_row, json AS event, broken FROM lines",
    "metarank": metarank.records,
    "ubi": ubi.records,
}


def load_any_events(engine: Engine, file: Plain, table: Layout) -> list[str]:
    """`load_events`, for a file of events in any format, or of clicks or bookings."""
    if isinstance(table, ActionTable):
        return load_events(engine, action_tables.records(engine, file, table), cut=False)
    load_json_lines(engine, file)
    return load_events(engine, _MAPPINGS[table.format](table.actions), file.cut, table.drop)
