"""One column of a sample, and the facts about it that `init` decides by."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankloop_core.arrays import Floats
from rankloop_core.values.columns import Values

Codes = NDArray[np.int64]

_DATE = r"(?i)^(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][a-z]+[- ]\d{4}|[a-z]+ \d\d?, \d{4})([ T]|$)"
_SINCE_1970 = r"^(1\d{9}(\d{3}){0,3}(\.\d+)?|20\d\d[01]\d[0-3]\d([0-2]\d)?)$"
_TIME_WORDS = {"time", "timestamp", "ts", "date", "datetime", "dt", "day", "at", "epoch", "when"}


def words_of(name: str) -> tuple[str, ...]:
    """However they are joined: searchID, search_id, Search Id."""
    return tuple(map(str.lower, re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)))


@dataclass(frozen=True)
class Column:
    name: str
    """As the file spells it, since that is what callers will send to a host."""
    values: Values

    @cached_property
    def words(self) -> tuple[str, ...]:
        return words_of(self.name)

    @cached_property
    def texts(self) -> pa.DictionaryArray:
        return self.values.trimmed(self.name)

    @cached_property
    def codes(self) -> Codes:
        """-1 for a missing value."""
        return np.asarray(self.texts.indices.fill_null(-1), np.int64)

    @cached_property
    def numbers(self) -> Floats:
        """NaN for a missing value, and infinite for other text."""
        return self.values.numbers(self.name)

    @property
    def distinct(self) -> int:
        return len(self.texts.dictionary)

    @property
    def filled(self) -> float:
        return float(np.mean(self.codes >= 0))

    @property
    def wordy(self) -> float:
        """The share of its values that are not numbers."""
        return float(np.isinf(self.numbers).sum() / max(np.sum(self.codes >= 0), 1))

    @property
    def is_whole(self) -> bool:
        return self.wordy < 0.01 and not (self.numbers[np.isfinite(self.numbers)] % 1).any()

    @property
    def is_id_list(self) -> bool:
        """Such as "3,17", which is no decimal among lists such as "3,17,5"."""
        longer = self.matching(r"^(\d+,)+(\d\d?|\d{4,})(,\d+)+$|^(\d+,){2,}(\d\d?|\d{4,})$")
        return longer > 0.01 or (self.words[-1:] == ("ids",) and self.matching(",") > 0)

    @property
    def is_time(self) -> bool:
        named = bool(_TIME_WORDS & set(self.words))
        return self.matching(_DATE) > 0.9 or (named and self.is_epoch)

    @property
    def is_epoch(self) -> bool:
        """Whether it could count seconds since 1970. So could an id."""
        return self.matching(_SINCE_1970) > 0.9

    def matching(self, pattern: str) -> float:
        """The share of its values in which the pattern is found."""
        found = pc.match_substring_regex(self.texts.dictionary, pattern).take(self.texts.indices)
        return float(pc.mean(found).as_py() or 0)

    def kinds_a_group(self, groups: Codes) -> float:
        """How many distinct values a group of rows has, on average."""
        pairs = np.unique(groups * (self.distinct + 1) + self.codes + 1)
        return len(pairs) / len(np.unique(groups))
