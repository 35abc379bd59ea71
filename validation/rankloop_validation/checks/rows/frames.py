"""A day's rows as pandas frames, under a suite's names and in the types that it would expect."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from rankloop_core.config.columns import column_key
from rankloop_core.values.columns import Values, decoded
from rankloop_validation.checks.rows.saved import Wish

Kind = Wish | Literal["number"]

_TIMES = {"time": pa.timestamp("ns"), "utc": pa.timestamp("ns", "UTC"), "date": pa.date32()}
_EXACT = 2**53
"""Larger whole numbers are ids, which a float would round."""


@dataclass(frozen=True)
class DayRows:
    chunks: Sequence[Values]
    """Each reads a column only when it is asked for."""
    header: Sequence[str]
    time_format: str | None

    def __len__(self) -> int:
        return sum(chunk.length for chunk in self.chunks)

    def has(self, name: str) -> bool:
        return any(chunk.has(name) for chunk in self.chunks)

    def frames(self, wishes: dict[str, Wish | None]) -> Iterator[pd.DataFrame]:
        """One for each chunk, with only these columns."""
        kinds = {name: self._kind(name, wish) for name, wish in wishes.items()}
        for chunk in self.chunks:
            columns = {name: self._column(chunk, name, kind) for name, kind in kinds.items()}
            yield pd.DataFrame(columns, index=pd.RangeIndex(chunk.length))

    def header_frame(self, names: Sequence[str]) -> pd.DataFrame:
        """No rows. The logs' order and case are not kept, so these names lend theirs."""
        known = {column_key(name): name for name in names if column_key(name) in self.header}
        return pd.DataFrame(columns=[*known.values(), *(n for n in self.header if n not in known)])

    def _kind(self, name: str, wish: Wish | None) -> Kind:
        """What most values are, in the first chunk that has any."""
        if wish and wish in ("text", *_TIMES):
            return wish
        for chunk in self.chunks:
            if pa.types.is_timestamp(chunk.logged(name).type):
                return "time"
            numbers = chunk.numbers(name)
            if filled := np.count_nonzero(~np.isnan(numbers)):
                finite = np.abs(numbers[np.isfinite(numbers)])
                if len(finite) > filled / 2:
                    return wish or ("number" if np.median(finite) < _EXACT else "text")
                times = chunk.times(name, self.time_format)
                return "time" if len(times) - times.null_count > filled / 2 else "text"
        return wish or "number"

    def _column(self, chunk: Values, name: str, kind: Kind) -> pd.Series:
        """A value of another kind than the rest is missing, as it is to the model."""
        if kind in _TIMES:
            times = decoded(chunk.times(name, self.time_format))
            return times.cast(_TIMES[kind], safe=False).to_pandas()
        if kind == "text":
            texts = chunk.trimmed(name)
            names = np.array([*texts.dictionary.to_pylist(), None], object)
            return pd.Series(names[texts.indices.fill_null(-1).to_numpy()], dtype=object)
        numbers = chunk.finite(name)
        if kind == "flag" and np.isin(numbers, (0, 1)).all():
            return pd.Series(numbers.astype(bool))
        is_whole = kind != "float" and ((numbers % 1 == 0) & (np.abs(numbers) < _EXACT)).all()
        return pd.Series(numbers.astype(np.int64) if is_whole else numbers)
