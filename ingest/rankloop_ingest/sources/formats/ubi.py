"""The queries and events of User Behavior Insights (UBI) as our events.

    a query         a search, if it lists its hits. Its text and attributes describe the search
    an impression   one result of a search. Its `object_detail` describes the listing
    other events    a click or a booking, by their `action_name`

Documents may be bare, in a bulk file, or under `_source` as OpenSearch returns them.
"""

import json
from collections.abc import Mapping

from rankloop_core.sql import literal
from rankloop_ingest.sources.formats.interactions import broken_sql, kind_sql

SEEN = "ubi.seen"
"""Marks a row that an impression gave. It is used only if its query lists no hits."""

_TEXTS = ("action_name", "query_id", "client_id", "user_id", "timestamp", "user_query",
          "application")  # fmt: skip
_STRUCTURE = dict.fromkeys(_TEXTS, "VARCHAR") | {
    "query_response_hit_ids": ["VARCHAR"],
    "query_attributes": "JSON",
    "event_attributes": {
        "object": {"object_id": "VARCHAR", "object_detail": "JSON"},
        "position": {"ordinal": "VARCHAR"},
    },
}


def records(actions: Mapping[str, str]) -> str:
    """A query of RECORDs over `lines`."""
    # Queries have no user_id, so only client_id follows a guest from a search to a booking.
    head = "'time', e.timestamp, 'guest', coalesce(nullif(e.client_id, ''), e.user_id)"
    asked = "'user_query', e.user_query, 'application', e.application"
    hits = """list_transform(e.query_response_hit_ids,
        lambda hit, place: {'listing': hit, 'position': place})"""
    seen = (
        "[{'listing': object, 'position': e.event_attributes.position.ordinal, 'values': detail}]"
    )
    identity = "md5(json_array(e.action_name, e.query_id, e.client_id, object, e.timestamp))"
    return f"""
        SELECT _rl_row, {broken_sql("action_name", actions)} AS broken,
            CASE WHEN is_query THEN
                    json_object('id', e.query_id, {head}, 'search', {{'results': {hits}}})
                WHEN is_impression THEN json_object('id', e.query_id, {head}, 'search',
                    {{'request': json_object({asked}, '{SEEN}', true), 'results': {seen}}})
                WHEN kind IS NOT NULL THEN json_object('id', {identity}, {head}, kind,
                    {{'search': e.query_id, 'listing': object, 'action': e.action_name,
                        'price': detail ->> 'price'}})
            END AS event,
            -- Guests also click on buttons, and see what no query brought.
            CASE WHEN NOT is_impression AND (kind IS NULL OR kind = 'click' AND object IS NULL)
                THEN e.action_name END AS ignored,
            CASE WHEN is_query THEN 'search' WHEN is_impression THEN 'listing' END AS role,
            CASE WHEN is_query THEN e.query_id WHEN is_impression THEN object END AS subject,
            CASE WHEN is_query THEN json_merge_patch(
                    coalesce({_if_object("e.query_attributes")}, '{{}}'), json_object({asked}))
                WHEN is_impression THEN detail END AS said,
            CASE WHEN whole AND NOT is_query AND e.action_name IS NULL
                THEN 'the line is neither a query nor an event of UBI' END AS fault
        FROM (
            SELECT *, {kind_sql("e.action_name", actions)} AS kind,
                nullif(e.event_attributes.object.object_id, '') AS object,
                {_if_object("e.event_attributes.object.object_detail")} AS detail,
                e.action_name IS NULL AND coalesce(e.query_id, e.user_query) IS NOT NULL
                    AS is_query,
                (lower(trim(e.action_name)) = 'impression' AND e.query_id <> ''
                    AND object IS NOT NULL) IS TRUE AS is_impression
            FROM (
                SELECT rowid + 1 AS _rl_row, json IS NOT NULL AS whole, broken,
                    json_transform(coalesce(json -> '_source', json),
                        {literal(json.dumps(_STRUCTURE))}) AS e
                FROM lines
                WHERE coalesce(json_keys(json), []) NOT IN (['index'], ['create'])))
        -- A page that is drawn anew reports the last page's result, and then its own, in one place.
        QUALIFY NOT is_impression OR e.event_attributes.position.ordinal IS NULL OR _rl_row = max(
            _rl_row) OVER (PARTITION BY is_impression, e.query_id, e.timestamp,
                e.event_attributes.position.ordinal)"""


def _if_object(value: str) -> str:
    return f"CASE WHEN json_type({value}) = 'OBJECT' THEN {value} END"
