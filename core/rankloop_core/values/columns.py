"""Reads whole Arrow columns as keys, numbers, lists and times.

Logs repeat themselves, so each distinct text is read once. A column that already has its type, as
in a partition, is taken as it is.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankloop_core.arrays import Floats
from rankloop_core.config.columns import column_for, column_key, list_item
from rankloop_core.config.expressions import time_part
from rankloop_core.rows import Categories, Columns
from rankloop_core.sql import query
from rankloop_core.values.spelling import DecimalMark, Spelling, item_key
from rankloop_core.values.texts import TextReader
from rankloop_core.values.times import blaming_time_format, time_sql

Column: TypeAlias = pa.ChunkedArray | pa.Array

COMMA = "_rl_comma"
"""The column that says whether a row's file has decimal commas. It is null if that is not known."""

_TIME_PARTS: dict[str, Callable[[pa.Array], pa.Array]] = {
    "hour": pc.hour,
    "weekday": lambda times: pc.day_of_week(times, count_from_zero=False),
    "month": pc.month,
    "days": lambda times: times.cast(pa.date32()).cast(pa.int32()),
}
_MARKS: dict[bool | None, DecimalMark] = {False: ".", True: ",", None: None}


class LazyColumns(Mapping[str, Column]):
    """Reads a column each time that it is asked for, so that memory holds only those in use."""

    def __init__(self, names: Iterable[str], read: Callable[[str], Column]) -> None:
        self._names, self._read = dict.fromkeys(names), read

    def __getitem__(self, name: str) -> Column:
        return self._read(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True)
class Values:
    """Rows whose columns are asked for by the names that the config gives them.

    A column that is not there has only missing values.

    >>> values = Values.of(pa.table({"id": ["7.0", "007"], "tags": ["a|b", None]}))
    >>> values.keys("ID").to_pylist(), values.numbers("tags[b]").tolist()
    (['7', '007'], [1.0, nan])
    """

    columns: Mapping[str, Column]
    length: int
    null: Sequence[str] = ()
    keyed: Collection[str] = ()
    """The columns that hold keys already."""
    commas: Mapping[str, pa.Array] = field(default_factory=dict)
    """In place of COMMA, for the columns that were joined from another file."""

    @classmethod
    def of(cls, table: pa.Table, null: Sequence[str] = ()) -> "Values":
        return cls(dict(zip(table.column_names, table.columns, strict=True)), len(table), null)

    def with_columns(self, added: Mapping[str, Column], keyed: Sequence[str] = ()) -> "Values":
        """With these columns, in place of any of the same name."""
        names = [*self.columns, *added]
        columns = LazyColumns(names, lambda name: (added if name in added else self.columns)[name])
        return replace(self, columns=columns, keyed=(*self.keyed, *keyed))

    def take(self, rows: NDArray[np.integer]) -> "Values":
        columns = LazyColumns(self.columns, lambda name: self.logged(name).take(rows))
        commas = {name: comma.take(rows) for name, comma in self.commas.items()}
        return replace(self, columns=columns, length=len(rows), commas=commas)

    @property
    def decimal_mark(self) -> DecimalMark:
        """The one that all rows' files have, if there is one."""
        marks = {_MARKS[comma] for comma in self._commas.dictionary.to_pylist()}
        for commas in self.commas.values():
            marks.update(_MARKS[comma] for comma in commas.drop_null().unique().to_pylist())
        return marks.pop() if len(marks) == 1 else None

    def has(self, name: str | None) -> bool:
        return column_for(name, self.columns) is not None

    def logged(self, name: str | None) -> pa.Array:
        """The column as it is. For a list's item, that is the list."""
        column = name if name in self.columns else column_for(name, self.columns)
        found = self.columns[column] if column else pa.nulls(self.length, pa.string())
        return found.combine_chunks() if isinstance(found, pa.ChunkedArray) else found

    def keys(self, name: str | None) -> pa.DictionaryArray:
        """Ids or categories. Their codes are ordered as the keys are."""
        if column_for(name, self.columns) in self.keyed:
            return _sorted(self.logged(name).dictionary_encode())
        return _sorted(self._read(name, self._texts.keys))

    def trimmed(self, name: str | None) -> pa.DictionaryArray:
        """The same as they are spelt, for whoever has yet to tell what the column holds."""

        def unless_missing(texts: pa.Array, mark: str | None) -> pa.Array:
            return pc.if_else(
                self._texts.keys(texts, mark).is_valid(), pc.utf8_trim(texts, " "), None
            )

        return _sorted(self._read(name, unless_missing))

    def numbers(self, name: str | None) -> Floats:
        """NaN for a missing value, and infinite for a text that is no number."""
        numbers = decoded(self.typed_numbers(name))
        return np.asarray(numbers.to_numpy(zero_copy_only=False), np.float64)

    def finite(self, name: str | None) -> Floats:
        """The same, where a text that is no number counts as a missing value."""
        numbers = self.numbers(name)
        return np.where(np.isinf(numbers), np.nan, numbers)

    def typed_numbers(self, name: str | None, time_format: str | None = None) -> pa.Array:
        """The same in Arrow, where a column of text gives a dictionary, which takes no memory."""
        if name and column_key(name) not in self.columns:
            if item := list_item(name):
                return self._has_item(*item)
            if part := time_part(name):
                return _TIME_PARTS[part[1]](self.times(part[0], time_format)).cast(pa.float64())
        logged = self.logged(name)
        kind = logged.type.value_type if pa.types.is_dictionary(logged.type) else logged.type
        return (
            logged if pa.types.is_floating(kind) else self._read(name, self._texts.numbers, logged)
        )

    def lists(self, name: str) -> pa.DictionaryArray:
        """Each list in one spelling, as JSON text."""
        items, codes = self._items(name)
        texts = [None if own is None else json.dumps(own, ensure_ascii=False) for own in items]
        return pa.array(texts, pa.string()).dictionary_encode().take(codes)

    def times(self, name: str | None, time_format: str | None = None) -> pa.Array:
        """In UTC, and null where the text is missing or is no time."""
        logged = self.logged(name)
        if pa.types.is_timestamp(logged.type):
            return logged
        texts = coded(logged)
        found = pa.table({"x": texts.dictionary.cast(pa.string())})
        with blaming_time_format():
            times = query(f"SELECT {time_sql('x', time_format)} FROM found", found=found)[0]
        return times.combine_chunks().take(texts.indices)

    def features(self, numeric: Sequence[str], categorical: Sequence[str]) -> Columns:
        """As models and checks take them."""
        with np.errstate(over="ignore"):  # beyond float32 is infinite, which transforms clip
            columns: dict[str, NDArray[np.float32] | Categories] = {
                name: self.finite(name).astype(np.float32) for name in numeric
            }
        return columns | {name: categories(self.keys(name)) for name in categorical}

    @cached_property
    def _texts(self) -> TextReader:
        return TextReader(Spelling(self.null))

    def _read(
        self,
        name: str | None,
        read: Callable[[pa.Array, str | None], pa.Array],
        logged: pa.Array | None = None,
    ) -> pa.DictionaryArray:
        """Applies `read` to the distinct texts, once for each decimal mark that the rows have."""
        texts = (self.logged(name) if logged is None else logged).dictionary_encode()
        distinct = texts.dictionary.cast(pa.string())
        joined = self.commas.get(column_for(name, self.columns) or "")
        commas = self._commas if joined is None else joined.dictionary_encode("encode")
        marks = [_MARKS[comma] for comma in commas.dictionary.to_pylist()] or ["."]
        codes = texts.indices
        if len(marks) > 1:
            codes = pc.add(codes, pc.multiply(commas.indices, np.int32(len(distinct))))
        found = pa.concat_arrays([read(distinct, mark) for mark in marks])
        return pa.DictionaryArray.from_arrays(codes, found, safe=False)

    @cached_property
    def _commas(self) -> pa.DictionaryArray:
        """Each row's COMMA, or only the first row's if all are the same."""
        commas = self.logged(COMMA) if COMMA in self.columns else pa.array([False])
        is_uniform = len(commas) in (commas.false_count, commas.true_count)
        return (commas[:1] if is_uniform else commas).dictionary_encode("encode")

    def _items(self, name: str) -> tuple[list[list[str] | None], pa.Array]:
        texts = coded(self.logged(name))
        distinct = texts.dictionary.cast(pa.string()).to_pylist()
        return [self._texts.spelling.items(text) for text in distinct], texts.indices

    def _has_item(self, column: str, item: str) -> pa.DictionaryArray:
        """A list column is read once, however many of its items are features."""
        if column not in self._lists:
            items, codes = self._items(column)
            holders: dict[str, list[int]] = defaultdict(list)
            for at, own in enumerate(items):
                for key in own or ():
                    holders[key].append(at)
            none = np.array([np.nan if own is None else 0 for own in items], np.float64)
            self._lists[column] = none, holders, codes
        none, holders, codes = self._lists[column]
        has = none.copy()
        has[holders.get(item_key(item), [])] = 1
        return pa.DictionaryArray.from_arrays(codes, pa.array(has, from_pandas=True), safe=False)

    @cached_property
    def _lists(self) -> dict[str, tuple[Floats, dict[str, list[int]], pa.Array]]:
        return {}


def decoded(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def coded(column: Column) -> pa.DictionaryArray:
    """With only the values that occur, in order of first appearance."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if not pa.types.is_dictionary(column.type):
        return column.dictionary_encode()
    used = column.indices.dictionary_encode()
    return pa.DictionaryArray.from_arrays(used.indices, column.dictionary.take(used.dictionary))


def categories(keys: Column) -> Categories:
    texts = coded(keys)
    return Categories(texts.dictionary.to_pylist(), texts.indices.fill_null(-1).to_numpy())


def _sorted(texts: pa.DictionaryArray) -> pa.DictionaryArray:
    """With each text once in the dictionary, in order."""
    distinct = pc.unique(texts.dictionary.drop_null()).sort()
    codes = pc.index_in(texts.dictionary, distinct).take(texts.indices)
    return pa.DictionaryArray.from_arrays(codes, distinct)
