"""JSON objects as text columns: one for each key, and for each key of a nested object."""

from collections.abc import Iterator, Sequence

from rankloop_core.config.columns import column_key
from rankloop_core.errors import RefusedError
from rankloop_core.sql import Engine, literal
from rankloop_ingest.tables.cells import MAX_DEPTH, MAX_FIELDS, create_cells, create_no_cells
from rankloop_ingest.tables.files import CUT_OFF, MAX_COLUMNS, Plain, not_a_table
from rankloop_ingest.tables.json_records import load_lines

KeyPath = tuple[str, ...]


def load_json(engine: Engine, file: Plain, needed: Sequence[str]) -> list[str]:
    """Fill `cells` and `broken`, and return the columns."""
    cut = load_lines(engine, file) or file.cut
    engine.db.execute("""INSERT INTO broken
        SELECT rowid + 1, 'the line is not a JSON object' FROM lines WHERE json IS NULL""")
    if cut:
        engine.db.execute(f"""DELETE FROM broken WHERE _rl_row = (SELECT count(*) FROM lines);
            INSERT INTO broken SELECT count(json) + 1, {literal(CUT_OFF)} FROM lines""")
    _refuse_a_table_in_one_object(engine, file.name, needed)
    objects = ObjectColumns("json", list(_leaves(engine, (), MAX_COLUMNS + 1)))
    if not objects.places:
        if not cut and engine.rows("FROM broken LIMIT 1"):
            raise RefusedError(f"{file.name} has no whole JSON object in UTF-8. Fix the file.")
        return create_no_cells(engine, file.name, needed)
    values = [objects.text(key, "texts") for key in objects.places]
    create_cells(engine, file.name, values, f"(SELECT {objects.texts} AS texts FROM lines)")
    engine.db.execute("DROP TABLE lines")
    return list(objects.names.values())


class ObjectColumns:
    """SQL for the values at these paths in a column of JSON objects, each by its `column_key`."""

    def __init__(self, column: str, paths: Sequence[KeyPath]) -> None:
        self._column = column
        self._pointers = [_pointer(path) for path in paths]
        self.places: dict[str, list[int]] = {}
        for at, path in enumerate(paths):
            self.places.setdefault(column_key(".".join(path)), []).append(at)
        self.names = {key: ".".join(paths[places[0]]) for key, places in self.places.items()}

    @property
    def texts(self) -> str:
        """A list of all the values. It parses each object once, however many keys there are."""
        if not self._pointers:
            return "[]::VARCHAR[]"
        return f"json_extract_string({self._column}, [{', '.join(self._pointers)}])"

    def text(self, key: str, texts: str) -> str:
        """One key's value, out of the column `texts`."""
        return f"coalesce({', '.join(f'{texts}[{at + 1}]' for at in self.places[key])})"

    def has(self, key: str) -> str:
        """Whether the object has the key, even with the value null."""
        found = (f"json_exists({self._column}, {self._pointers[at]})" for at in self.places[key])
        return f"({' OR '.join(found)})"


def commonest_keys(
    engine: Engine, relation: str, column: str, most: int, within: KeyPath = ()
) -> list[KeyPath]:
    """Of the objects in the column, or of those nested in them at the path `within`."""
    found = f"(SELECT unnest(json_keys({column}, {_pointer(within)})) AS key FROM {relation})"
    commonest = f"""SELECT key FROM {found} WHERE NOT contains(key, chr(0)) -- SQL cannot spell it
        GROUP BY key ORDER BY count(*) DESC, key LIMIT {most}"""
    return [(*within, key) for (key,) in sorted(engine.rows(commonest))]


def _leaves(engine: Engine, within: KeyPath, most: int) -> Iterator[KeyPath]:
    """The paths of the columns. A key that has objects and other values too stays one column."""
    paths = commonest_keys(engine, "lines", "json", most, within)
    if within and not 0 < len(paths) < most:
        yield within
        return
    kinds = f"json_type(json, [{', '.join(map(_pointer, paths))}])"
    # Only a line with a second brace can have a nested object, so a flat file is not parsed again.
    found = f"""SELECT unnest(range({len(paths)})) AS place, unnest({kinds}) AS kind FROM lines
        WHERE (SELECT bool_or(len(string_split(json, '{{')) > 2) FROM lines)"""
    groups = f"""SELECT place FROM ({found}) WHERE kind <> 'NULL'
        GROUP BY place HAVING bool_and(kind = 'OBJECT')"""
    nested = {at for (at,) in engine.rows(groups)} if paths and len(within) < MAX_DEPTH else set()
    for at, path in enumerate(paths):
        yield from _leaves(engine, path, MAX_FIELDS + 1) if at in nested else [path]


def _refuse_a_table_in_one_object(engine: Engine, name: str, needed: Sequence[str]) -> None:
    """pandas writes an object of columns by default, and APIs wrap their rows in one."""
    values = "SELECT key, type IN ('OBJECT', 'ARRAY') FROM lines, json_each(json)"
    if engine.row("SELECT count(*) FROM lines")[0] != 1:
        return
    is_nested = {column_key(key): nested for key, nested in engine.rows(values)}
    plain = [key for key in map(column_key, needed) if "." in key or is_nested.get(key) is False]
    if needed and not plain and any(is_nested.values()):
        raise not_a_table(
            f"{name} is one JSON object around the whole table. Write an object for each row, as "
            'pandas does with orient="records".'
        )


def _pointer(path: KeyPath) -> str:
    """A JSON Pointer (RFC 6901), as an SQL literal."""
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path))
