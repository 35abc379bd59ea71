"""Metarank's events as ours.

ranking       a search. Its fields describe the search, and an item's `relevancy` is its score
interaction   a click or a booking, by its type
item, user    describe a listing or a guest from that time on
"""

import json
from collections.abc import Mapping

from rankloop_core.sql import literal
from rankloop_ingest.sources.formats.interactions import broken_sql, kind_sql

_FIELDS = [{"name": "VARCHAR", "value": "JSON"}]
_TEXTS = ("event", "id", "timestamp", "user", "session", "item", "ranking", "type")
_STRUCTURE = dict.fromkeys(_TEXTS, "VARCHAR") | {
    "fields": _FIELDS,
    "items": [{"id": "VARCHAR", "relevancy": "VARCHAR", "fields": _FIELDS}],
}


def records(actions: Mapping[str, str]) -> str:
    """A query of RECORDs over `lines`."""
    head = """'time', e.timestamp, 'guest', coalesce(nullif(e.user, ''), e.session)"""
    # Many sites give every item the same relevancy, which ordered nothing.
    scored = "list_unique(list_transform(e.items, lambda each: each.relevancy)) > 1"
    results = f"""list_transform(e.items, lambda each, place: {{
        'listing': each.id, 'position': place, 'values': {_object("each.fields")},
        'score': CASE WHEN {scored} THEN each.relevancy END}})"""
    return f"""
        SELECT _rl_row, {broken_sql("type", actions)} AS broken,
            CASE WHEN e.event = 'ranking' THEN
                    json_object('id', e.id, {head}, 'search', {{'results': {results}}})
                WHEN e.event = 'interaction' THEN json_object(
                    'id', nullif(e.id, '') || '/' || coalesce(e.item, ''), {head},
                    coalesce(kind, 'click'), {{'search': e.ranking, 'listing': e.item,
                        'action': e.type, 'price': {_object("e.fields")} ->> 'price'}})
                WHEN whole THEN json_object('id', e.event, {head})
            END AS event,
            CASE WHEN e.event = 'interaction' AND kind IS NULL THEN e.type END AS ignored,
            CASE e.event WHEN 'ranking' THEN 'search' WHEN 'item' THEN 'listing'
                WHEN 'user' THEN 'guest' END AS role,
            CASE e.event WHEN 'ranking' THEN e.id WHEN 'item' THEN e.item
                WHEN 'user' THEN e.user END AS subject,
            CASE WHEN role IS NOT NULL THEN {_object("e.fields")} END AS said,
            CASE WHEN e.event = 'interaction'
                    THEN CASE WHEN e.type IS NULL THEN 'the interaction has no type' END
                WHEN whole AND role IS NULL
                    THEN 'the event is none of Metarank''s: item, user, ranking, interaction'
                WHEN e.event IN ('item', 'user') AND subject IS NULL
                    THEN 'the event names no ' || e.event
                WHEN e.event = 'ranking' AND e.items IS NULL THEN 'the ranking has no items'
            END AS fault
        FROM (SELECT *, {kind_sql("e.type", actions)} AS kind FROM (
            SELECT rowid + 1 AS _rl_row, json IS NOT NULL AS whole, broken,
                json_transform(json, {literal(json.dumps(_STRUCTURE))}) AS e FROM lines))"""


def _object(fields: str) -> str:
    """SQL for a list of names and values as one JSON object."""
    pair = "to_json(field.name) || ':' || coalesce(field.value, 'null')"
    pairs = f"array_to_string(list_transform({fields}, lambda field: {pair}), ',')"
    return f"('{{' || coalesce({pairs}, '') || '}}')::JSON"
