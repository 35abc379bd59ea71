"""CSV and its kin through DuckDB: cells as text, the lines that broke, and the decimal mark."""

from pathlib import Path

from rankloop_core.config.logs import Notation
from rankloop_core.errors import RefusedError
from rankloop_tasks.tables.engine import Engine, literal
from rankloop_tasks.tables.files import MAX_LINE_BYTES, compression_of, limit_columns
from rankloop_tasks.tables.header import Header

_ROWS_SEARCHED = 10_000

# Numbers that can be read only one way, if {0} is the decimal mark and {1} groups thousands.
_TELLING = (
    r"[-$€£¥ ]*(0{0}\d+|\d+{0}(\d\d?|\d{{4,}})|\d{{4,}}{0}\d+|\d{{1,3}}([{1} ]\d{{3}})+{0}\d+)"
    r"[$€£¥ \x{{a0}}]*"
)


def cells_of(path: Path, name: str, header: Header) -> str:
    """A relation with the columns c0, c1 and so on."""
    limit_columns(name, len(header.names))
    cells = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(header.names)))
    return f"""read_csv({literal(path)}, auto_detect = false, header = true,
        skip = {header.lines_above}, delim = {literal(header.separator)}, quote = '"', escape = '"',
        columns = {{{cells}}}, store_rejects = true, encoding = {literal(header.encoding)},
        max_line_size = {MAX_LINE_BYTES}, buffer_size = {2 * MAX_LINE_BYTES},
        compression = {compression_of(name)}, parallel = {_has_only_short_lines(path, name)},
        hive_partitioning = false)"""


def _has_only_short_lines(path: Path, name: str) -> bool:
    """Reading in parallel, DuckDB can drop a line that is over the limit without reporting it."""
    if name.lower().endswith(".gz"):
        return False
    stretch = MAX_LINE_BYTES // 2
    with path.open("rb") as file:
        for start in range(0, path.stat().st_size - stretch, stretch):
            file.seek(start)
            if not file.readline(stretch).endswith(b"\n"):
                return False
    return True


def collect_broken_lines(engine: Engine, name: str, header: Header) -> None:
    """Fill `broken`, once the cells have been read."""
    if not engine.row("SELECT count(*) FROM reject_errors")[0]:
        return
    for (line,) in engine.rows("""SELECT line FROM reject_errors WHERE error_type = 'UNQUOTED VALUE'
            AND contains(trim(csv_line, chr(10) || chr(13)), chr(10)) ORDER BY line LIMIT 1"""):
        raise RefusedError(
            f"{name} has a quotation mark on line {line} that is never closed, so the rows after "
            "it cannot be told apart. Mend that line."
        )
    engine.db.execute(f"""
        INSERT INTO broken
        SELECT line - {header.lines_above + 1}, CASE min(error_type::VARCHAR)
            WHEN 'INVALID ENCODING' THEN 'the line is not UTF-8 text (see logs.encoding)'
            WHEN 'LINE SIZE OVER MAXIMUM' THEN 'the line is over {MAX_LINE_BYTES >> 20} MiB'
            WHEN 'MISSING COLUMNS' THEN 'the line has fewer cells than the header'
            WHEN 'TOO MANY COLUMNS' THEN 'the line has more cells than the header'
            ELSE 'the line has a misplaced quotation mark' END
        FROM reject_errors WHERE NOT regexp_full_match(csv_line, '[\\s,;|]*') GROUP BY line""")


def has_decimal_commas(engine: Engine, header: Header, notation: Notation) -> bool | None:
    """As the config says, or else as the file's own numbers show. None if neither tells."""
    if notation.decimal_mark:
        return notation.decimal_mark == ","
    if header.separator == ",":
        # Here "3,17" is as likely a list, so it only casts doubt. Any later one is refused.
        start = f"(FROM cells LIMIT {_ROWS_SEARCHED})"
        doubt = _shows(engine, start, header, ",") and not _shows(engine, "cells", header, ".")
        return None if doubt else False
    comma, point = (_shows(engine, "cells", header, mark) for mark in ",.")
    return None if comma == point else comma


def _shows(engine: Engine, cells: str, header: Header, mark: str) -> bool:
    pattern = _TELLING.format(f"[{mark}]", "." if mark == "," else ",")
    found = ", ".join(
        f"CASE WHEN contains(c{at}, '{mark}') THEN c{at} END" for at in range(len(header.names))
    )
    marked = f"SELECT unnest([{found}]) AS cell FROM {cells} WHERE coalesce({found}) IS NOT NULL"
    return bool(engine.rows(f"FROM ({marked}) WHERE regexp_full_match(cell, '{pattern}') LIMIT 1"))
