"""Loads a CSV, Parquet or JSON Lines file as text columns.

Nothing is typed here, so "007" stays "007" and no guess from a file's first rows can fail later.
The result is the view `source`, with each column under its `column_key`, and:

    _rl_row      the row's number in the file, from 1
    _rl_problem  for a line that could not be split into columns, why; else NULL
    _rl_comma    whether this file writes 1,5 for one and a half
"""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path

import duckdb

from rankloop_core.config.recipe import column_key
from rankloop_core.errors import RefusedError
from rankloop_tasks.tables.engine import Engine, identifier, literal, parquet_files
from rankloop_tasks.tables.header import find_header, require_columns

MAX_LINE_BYTES = 16 * 2**20
MAX_COLUMNS = 5_000

_UNREADABLE = (duckdb.InvalidInputException, duckdb.IOException, OSError, EOFError, zlib.error)


def load_table(engine: Engine, path: Path, name: str, needed: Sequence[str]) -> list[str]:
    """Create the view `source`, and return its columns. `name`'s ending tells the format."""
    # Under a plain name, because DuckDB reads patterns and partitions into a path.
    link = engine.scratch / "input"
    link.symlink_to(path.absolute())
    engine.db.execute("CREATE TABLE broken (_rl_row BIGINT, _rl_problem VARCHAR)")
    try:
        if re.search(r"\.(parquet|pq)$", name, re.IGNORECASE):
            names, comma = _load_parquet(engine, link, name), False
        elif re.search(r"\.(jsonl|ndjson|json)(\.gz)?$", name, re.IGNORECASE):
            names, comma = _load_json_lines(engine, link, name, needed), False
        else:
            names, comma = _load_delimited(engine, link, name, needed)
    except _UNREADABLE as error:
        raise RefusedError(
            f"{name} cannot be read: {_cause(error, link)}. If it is still being written, wait; "
            "else mend it or take it away."
        ) from None
    require_columns(name, needed, names)
    return _create_view(engine, name, names, comma)


def _load_parquet(engine: Engine, path: Path, name: str) -> list[str]:
    relation = parquet_files([path])
    names = engine.columns(relation)
    _create_cells(engine, name, [f"{identifier(column)}::VARCHAR" for column in names], relation)
    return names


def _load_json_lines(engine: Engine, path: Path, name: str, needed: Sequence[str]) -> list[str]:
    engine.db.execute(f"""
        CREATE TABLE lines AS SELECT json FROM read_ndjson_objects({literal(path)},
            ignore_errors = true, compression = {_compression(name)},
            maximum_object_size = {MAX_LINE_BYTES}, hive_partitioning = false);
        INSERT INTO broken SELECT rowid + 1, 'the line is not a JSON object' FROM lines
        WHERE json_type(json) IS DISTINCT FROM 'OBJECT'""")
    keys = engine.rows(f"""SELECT DISTINCT unnest(json_keys(json)) AS key FROM lines
        ORDER BY key LIMIT {MAX_COLUMNS + 1}""")
    if not keys and engine.row("SELECT count(*) FROM broken")[0]:
        raise RefusedError(f"{name} is not JSON Lines: UTF-8 text with one object on each line.")

    spellings: dict[str, list[str]] = {}
    pointers = []
    for at, key in enumerate([key for (key,) in keys] or needed, start=1):
        spellings.setdefault(column_key(key), []).append(f"texts[{at}]")
        pointers.append(literal("/" + key.replace("~", "~0").replace("/", "~1")))
    values = [f"coalesce({', '.join(same)})" for same in spellings.values()]
    texts = f"(SELECT json_extract_string(json, [{', '.join(pointers)}]) AS texts FROM lines)"
    _create_cells(engine, name, values, texts)
    engine.db.execute("DROP TABLE lines")
    return list(spellings)


def _load_delimited(
    engine: Engine, path: Path, name: str, needed: Sequence[str]
) -> tuple[list[str], bool]:
    header = find_header(path, name, needed)
    if header is None:
        _create_cells(engine, name, ["NULL::VARCHAR"] * len(needed), "range(0)")
        return list(needed), False
    require_columns(name, needed, header.names)
    cells = [f"c{at}" for at in range(len(header.names))]
    relation = f"""read_csv({literal(path)}, auto_detect = false, header = true,
        skip = {header.lines_above}, delim = {literal(header.separator)}, quote = '"', escape = '"',
        columns = {{{", ".join(f"{cell}: 'VARCHAR'" for cell in cells)}}}, store_rejects = true,
        max_line_size = {MAX_LINE_BYTES}, buffer_size = {2 * MAX_LINE_BYTES},
        compression = {_compression(name)}, hive_partitioning = false)"""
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


def _has_decimal_commas(engine: Engine) -> bool:
    """True if some number can only have a decimal comma, and none can only have a point."""
    pattern = r"-?(0{0}\d+|\d+{0}(\d\d?|\d{{4,}})|\d{{4,}}{0}\d+)"
    comma, point = (
        any(engine.row(f"SELECT bool_or(regexp_full_match(COLUMNS(*), '{mark}')) FROM cells"))
        for mark in (pattern.format(","), pattern.format(r"\."))
    )
    return comma and not point


def _create_cells(engine: Engine, name: str, values: Sequence[str], relation: str) -> None:
    if len(values) > MAX_COLUMNS:
        raise RefusedError(f"{name} has more than {MAX_COLUMNS:,} columns, which is the limit.")
    cells = ", ".join(f"{value} AS c{at}" for at, value in enumerate(values))
    engine.db.execute(f"CREATE TABLE cells AS SELECT {cells} FROM {relation}")


def _create_view(engine: Engine, name: str, names: Sequence[str], comma: bool) -> list[str]:
    cells: dict[str, str] = {}
    for at, key in enumerate(map(column_key, names)):
        if key in cells or key.startswith("_rl_"):
            raise RefusedError(
                f'{name} has the column "{key}" twice, or it is reserved. Rename it.'
            )
        if key:
            cells[key] = f"c{at}"
    renamed = ", ".join(f"{cell} AS {identifier(key)}" for key, cell in cells.items())
    empty = " AND ".join(f"coalesce(trim({cell}), '') = ''" for cell in cells.values())
    engine.db.execute(f"""
        CREATE VIEW source AS SELECT *, {comma} AS _rl_comma FROM (
            SELECT rowid + 1 AS _rl_row, {renamed} FROM cells WHERE NOT ({empty})
            UNION ALL BY NAME FROM broken)""")
    return list(cells)


def _compression(name: str) -> str:
    return "'gzip'" if name.lower().endswith(".gz") else "'uncompressed'"


def _cause(error: Exception, link: Path) -> str:
    if "state machine reached an invalid state" in str(error):
        return "its lines end in more than one way (CRLF and LF), or its quoting is broken"
    return str(error).splitlines()[0].replace(str(link), "the file").rstrip(".")
