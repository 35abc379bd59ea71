"""Reads a table of searches, and gives a row to each result if a search is one row with a list.

The list holds ids, or objects whose fields become columns such as "results.price". Any other list
that is as long holds a value for each result, and one of the results' ids marks those results.
"""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.config.columns import EVENT_ROLES, column_key
from rankloop_core.config.logs import LogLayout
from rankloop_core.sql import Engine, identifier, literal
from rankloop_ingest.tables.cells import MAX_FIELDS
from rankloop_ingest.tables.files import Plain
from rankloop_ingest.tables.header import require_columns
from rankloop_ingest.tables.json_columns import ObjectColumns, commonest_keys
from rankloop_ingest.tables.reader import load_plain

# JSON's and Python's lists, and PostgreSQL's. A UUID in braces is none.
BRACKETED = r"(?s)^\s*(\[.*\]|\{([^:]*,[^:]*|[^-:]*)\})\s*$"
_CHOSEN = re.compile(
    r"(click|tap|book|order|purchas|bought)[a-z]*(_(id|sku|item|listing|product)s?)*"
)
"""A column so named may hold a bare id, or none, where others must have brackets."""
_MOST = 0.9


def may_be_lists(listings: pa.Array) -> bool:
    return bool(pc.any(pc.match_substring_regex(listings[:1000], BRACKETED)).as_py())


def load_results(
    engine: Engine, file: Plain, logs: LogLayout, needed: Sequence[str] | None = None
) -> list[str]:
    """Create `source` with a row for each result, and return its columns."""
    needed = logs.required if needed is None else needed
    listing = column_key(logs.columns.listing)
    parent = column_key(logs.results or listing.rpartition(".")[0] or listing)
    inner = [n for n in needed if column_key(n).startswith(f"{parent}.") and n != logs.columns.time]
    outer = [name for name in (*needed, logs.results) if name and name not in inner]
    columns = load_plain(engine, file, list(dict.fromkeys(outer)), logs)
    results = listing if listing in columns and not logs.results else parent
    if logs.results or (results in columns and _bracketed(engine, [results])):
        columns = explode(engine, columns, results)
    if inner and engine.rows("FROM source WHERE _rl_problem IS NULL LIMIT 1"):
        require_columns(file.name, needed, columns)
    return columns


def explode(engine: Engine, columns: Sequence[str], results: str) -> list[str]:
    """Replace `source` with one that has a row for each of `results`, and its position."""
    bracketed = _bracketed(engine, [name for name in columns if name != results])
    others = [name for name in columns if name in bracketed or _CHOSEN.fullmatch(name)]
    others = [name for name in others if name != results]
    lists = ", ".join(f"{_items(name)} AS _rl_list{at}" for at, name in enumerate(others))
    engine.db.execute(f"""CREATE TABLE searches AS
            SELECT *, {_items(results)} AS _rl_results, {lists} FROM source;
        CREATE VIEW exploded AS
            SELECT *, unnest(_rl_results) AS _rl_result,
                generate_subscripts(_rl_results, 1) AS _rl_place
            FROM searches WHERE _rl_problem IS NULL;
        CREATE VIEW objects AS SELECT _rl_result AS json FROM exploded WHERE {_IS_OBJECT}""")
    fields = ObjectColumns(
        f"CASE WHEN {_IS_OBJECT} THEN _rl_result END",
        commonest_keys(engine, "objects", "json", MAX_FIELDS),
    )
    values = {name: identifier(name) for name in columns if name != results}
    values |= {f"{results}.{key}": fields.text(key, "_rl_fields") for key in fields.places}
    values |= {} if fields.places else {results: "_rl_result"}
    for at, name in enumerate(others):
        items = f"_rl_list{at}"
        aligned, among_results = _likeness(engine, items)
        if aligned and name in bracketed:
            values[name] = f"CASE WHEN len({items}) = len(_rl_results) THEN {items}[_rl_place] END"
        elif among_results and not fields.places:
            values[name] = f"list_contains({items}, _rl_result)::VARCHAR"
    values[EVENT_ROLES["position"]] = "_rl_place::VARCHAR"
    selected = ", ".join(f"{value} AS {identifier(name)}" for name, value in values.items())
    engine.db.execute(f"""CREATE OR REPLACE VIEW source AS
        SELECT _rl_row, _rl_problem, _rl_comma, {selected}
        FROM (SELECT *, {fields.texts} AS _rl_fields FROM exploded)
        UNION ALL BY NAME
        SELECT _rl_row, _rl_problem, _rl_comma FROM searches WHERE _rl_problem IS NOT NULL""")
    return list(values)


_IS_OBJECT = "starts_with(_rl_result, '{') AND json_valid(_rl_result)"


def _bracketed(engine: Engine, names: Sequence[str]) -> list[str]:
    """Those of the columns in which most values are lists."""
    matched = (f"avg(regexp_matches(nullif({identifier(name)}, ''), {literal(BRACKETED)})::INT)"
               for name in names)  # fmt: skip
    shares = engine.row(f"SELECT {', '.join(matched)} FROM source") if names else ()
    return [name for name, share in zip(names, shares, strict=True) if (share or 0) >= _MOST]


def _items(name: str) -> str:
    """SQL for the column's list, as texts."""
    text = identifier(name)
    pieces = rf"""regexp_split_to_array(nullif(trim({text}, '[]{{}} '), ''), '[,;|]|''\s+''')"""
    return f"""CASE WHEN starts_with(ltrim({text}), '[') AND json_valid({text})
        THEN json_extract_string({text}, '$[*]')
        ELSE coalesce(list_transform({pieces}, lambda item: trim(item, ' "''')), []) END"""


def _likeness(engine: Engine, items: str) -> tuple[bool, bool]:
    """Whether another list is mostly as long as the results, and whether it is mostly of them."""
    aligned, subset = engine.row(f"""SELECT avg((len({items}) = len(_rl_results))::INT),
            avg(list_has_all(_rl_results, {items})::INT) FILTER (len({items}) > 0)
        FROM searches WHERE _rl_problem IS NULL AND len(_rl_results) > 0""")
    return (aligned or 0) >= _MOST, subset is None or subset >= _MOST
