"""Loads a CSV, Parquet or JSON Lines file as text columns.

Nothing is typed here, so "007" stays "007" and no guess from a file's first rows can fail later.
The result is the view `source`, with each column under its `column_key`, and:

    _rl_row      the row's number in the file, from 1
    _rl_problem  for a line that could not be split into columns, why; else NULL
    _rl_comma    whether this file writes 1,5 for one and a half; NULL if it does not show
"""

import re
from collections.abc import Sequence
from pathlib import Path

from rankloop_core.config.columns import column_key
from rankloop_core.errors import RefusedError
from rankloop_tasks.tables.engine import Engine, identifier, literal, parquet_files
from rankloop_tasks.tables.files import (
    MAX_COLUMNS,
    MAX_LINE_BYTES,
    compression_of,
    limit_columns,
    reading,
)
from rankloop_tasks.tables.header import find_header, require_columns
from rankloop_tasks.tables.json_lines import ObjectColumns, load_lines


def load_table(engine: Engine, path: Path, name: str, needed: Sequence[str]) -> list[str]:
    """Create the view `source`, and return its columns. `name`'s ending tells the format."""
    engine.db.execute("CREATE TABLE broken (_rl_row BIGINT, _rl_problem VARCHAR)")
    with reading(engine, path, name) as link:
        comma: bool | None
        if re.search(r"\.(parquet|pq)$", name, re.IGNORECASE):
            names, comma = _load_parquet(engine, link, name), False
        elif re.search(r"\.(jsonl|ndjson|json)(\.gz)?$", name, re.IGNORECASE):
            names, comma = _load_json_lines(engine, link, name, needed), False
        else:
            names, comma = _load_delimited(engine, link, name, needed)
    require_columns(name, needed, names)
    return _create_view(engine, name, names, comma)


def _load_parquet(engine: Engine, path: Path, name: str) -> list[str]:
    relation = parquet_files([path])
    names = engine.columns(relation)
    _create_cells(engine, name, [f"{identifier(column)}::VARCHAR" for column in names], relation)
    return names


def _load_json_lines(engine: Engine, path: Path, name: str, needed: Sequence[str]) -> list[str]:
    load_lines(engine, path, name)
    engine.db.execute("""INSERT INTO broken SELECT rowid + 1, 'the line is not a JSON object'
        FROM lines WHERE json_type(json) IS DISTINCT FROM 'OBJECT'""")
    objects = ObjectColumns(engine, "lines", "json", MAX_COLUMNS + 1)
    if not objects.places:
        if engine.row("SELECT count(*) FROM broken")[0]:
            raise RefusedError(f"{name} is not JSON Lines: UTF-8 text with one object a line.")
        return _no_rows(engine, name, needed)
    values = [objects.text(key, "texts") for key in objects.places]
    _create_cells(engine, name, values, f"(SELECT {objects.texts} AS texts FROM lines)")
    engine.db.execute("DROP TABLE lines")
    return list(objects.places)


def _no_rows(engine: Engine, name: str, needed: Sequence[str]) -> list[str]:
    keys = list(dict.fromkeys(map(column_key, needed)))
    _create_cells(engine, name, ["NULL::VARCHAR"] * len(keys), "range(0)")
    return keys


def _load_delimited(
    engine: Engine, path: Path, name: str, needed: Sequence[str]
) -> tuple[list[str], bool | None]:
    header = find_header(path, name, needed)
    if header is None:
        return _no_rows(engine, name, needed), False
    require_columns(name, needed, header.names)
    cells = [f"c{at}" for at in range(len(header.names))]
    relation = f"""read_csv({literal(path)}, auto_detect = false, header = true,
        skip = {header.lines_above}, delim = {literal(header.separator)}, quote = '"', escape = '"',
        columns = {{{", ".join(f"{cell}: 'VARCHAR'" for cell in cells)}}}, store_rejects = true,
        max_line_size = {MAX_LINE_BYTES}, buffer_size = {2 * MAX_LINE_BYTES},
        compression = {compression_of(name)}, hive_partitioning = false)"""
    _create_cells(engine, name, cells, relation)
    _collect_broken_lines(engine, name, header.lines_above)
    return header.names, header.separator != "," and _has_decimal_commas(engine)


def _collect_broken_lines(engine: Engine, name: str, lines_above: int) -> None:
    for (line,) in engine.rows("""SELECT line FROM reject_errors WHERE error_type = 'UNQUOTED VALUE'
            AND contains(trim(csv_line, chr(10) || chr(13)), chr(10)) ORDER BY line LIMIT 1"""):
        raise RefusedError(
            f"{name} has a quotation mark on line {line} that is never closed, so the rows after "
            "it cannot be told apart. Mend that line."
        )
    engine.db.execute(f"""
        INSERT INTO broken
        SELECT line - {lines_above + 1}, CASE min(error_type::VARCHAR)
            WHEN 'INVALID ENCODING' THEN 'the line is not UTF-8 text'
            WHEN 'LINE SIZE OVER MAXIMUM' THEN 'the line is over {MAX_LINE_BYTES >> 20} MiB'
            WHEN 'MISSING COLUMNS' THEN 'the line has fewer cells than the header'
            WHEN 'TOO MANY COLUMNS' THEN 'the line has more cells than the header'
            ELSE 'the line has a misplaced quotation mark' END
        FROM reject_errors WHERE NOT regexp_full_match(csv_line, '[\\s,;|]*') GROUP BY line""")


def _has_decimal_commas(engine: Engine) -> bool | None:
    """Told by numbers that can be read only one way. None if there are none, or both kinds."""
    pattern = r"-?(0{0}\d+|\d+{0}(\d\d?|\d{{4,}})|\d{{4,}}{0}\d+)"
    comma, point = (
        any(engine.row(f"SELECT bool_or(regexp_full_match(COLUMNS(*), '{mark}')) FROM cells"))
        for mark in (pattern.format(","), pattern.format(r"\."))
    )
    return None if comma == point else comma


def _create_cells(engine: Engine, name: str, values: Sequence[str], relation: str) -> None:
    limit_columns(name, len(values))
    cells = ", ".join(f"{value} AS c{at}" for at, value in enumerate(values))
    engine.db.execute(f"CREATE TABLE cells AS SELECT {cells} FROM {relation}")


def _create_view(engine: Engine, name: str, names: Sequence[str], comma: bool | None) -> list[str]:
    cells: dict[str, str] = {}
    for at, key in enumerate(map(column_key, names)):
        if key in cells or key.startswith("_rl_"):
            raise RefusedError(
                f'{name} has the column "{key}" twice, or it is reserved. Rename it.'
            )
        if key:
            cells[key] = f"c{at}"
    mark = "NULL::BOOLEAN" if comma is None else comma
    renamed = ", ".join(f"{cell} AS {identifier(key)}" for key, cell in cells.items())
    empty = " AND ".join(f"coalesce(trim({cell}), '') = ''" for cell in cells.values())
    engine.db.execute(f"""
        CREATE VIEW source AS SELECT *, {mark} AS _rl_comma FROM (
            SELECT rowid + 1 AS _rl_row, {renamed} FROM cells WHERE NOT ({empty})
            UNION ALL BY NAME FROM broken)""")
    return list(cells)
