"""Ids in the stored rows of actions and listings, which are text, as keys that SQL can join."""

import uuid

import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.sql import Engine, identifier
from rankloop_core.values.columns import Values


def with_keys(engine: Engine, relation: str, *names: str) -> str:
    """The relation with each of these columns as its key, so that 7.0 joins 7."""
    columns = list(map(identifier, names))
    every = f"SELECT DISTINCT unnest([{', '.join(columns)}]) AS id FROM {relation}"
    texts = engine.table(every).drop_null()
    keys = Values.of(texts).keys("id").dictionary_decode()
    respelt = pa.table({"_rl_text": texts["id"], "_rl_key": keys}).filter(
        pc.or_kleene(pc.not_equal(texts["id"], keys), keys.is_null())
    )
    if not len(respelt):
        return relation
    engine.db.register(table := f"respelt_{uuid.uuid4().hex}", respelt)
    replaced = (
        f"""CASE WHEN {column} IN (SELECT _rl_text FROM {table})
            THEN (SELECT _rl_key FROM {table} WHERE _rl_text = {column}) ELSE {column} END
            AS {column}"""
        for column in columns
    )
    return f"(SELECT * REPLACE ({', '.join(replaced)}) FROM {relation})"
