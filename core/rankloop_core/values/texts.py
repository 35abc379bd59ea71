"""Applies `Spelling` to arrays of texts. Arrow reads the plain ones, so few meet a Python loop."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankloop_core.values.spelling import ROUNDED_ID, Spelling

# Texts that Spelling would leave as they are, or read as Arrow does, so that they need no loop.
_PLAIN_KEY = r"^[!-~]([ -~]*[!-~])?$"
_RESPELT_KEY = r"""^((?i:true|false)$|-0$|-?[0-9]+[.,]|-?[0-9][eE]|b'|="|[0-9a-fA-F]{8}-.*[A-F])"""
_PLAIN_NUMBER = {
    ".": r"^-?\d{1,20}(\.\d+)?$",
    ",": r"^-?\d{1,20}(,\d+)?$",
    None: r"^-?\d{1,20}(\.(\d\d?|\d{4,}))?$",
}


@dataclass(frozen=True)
class TextReader:
    """`mark` is the decimal mark of the texts' file, or None if that is not known."""

    spelling: Spelling

    def keys(self, texts: pa.Array, mark: str | None) -> pa.Array:
        """`Spelling.key` of each."""
        rest = ~self._plain(texts, _PLAIN_KEY) | _matching(texts, _RESPELT_KEY)
        keys = [self.spelling.key(text or "", mark) for text in texts.filter(rest).to_pylist()]
        return pc.replace_with_mask(texts, rest, pa.array(keys, pa.string()))

    def numbers(self, texts: pa.Array, mark: str | None) -> pa.Array:
        """`Spelling.number` of each, with null for a missing value."""
        plain, numbers = self._plain(texts, _PLAIN_NUMBER[mark]), np.empty(len(texts))
        pointed = texts.filter(plain)
        pointed = pc.replace_substring(pointed, ",", ".") if mark == "," else pointed
        numbers[plain] = pointed.cast(pa.float64()).to_numpy()
        if self.spelling.sentinels:
            plain[plain] = ~np.isin(numbers[plain].astype(np.float32), self.spelling.sentinels)
        rest = texts.filter(~plain).to_pylist()
        numbers[~plain] = [self.spelling.number(text or "", mark) for text in rest]
        return pa.array(numbers, from_pandas=True)

    def _plain(self, texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
        plain = _matching(texts, pattern)
        if missing := _those_like(pattern, self.spelling.missing):
            plain &= ~pc.is_in(texts, missing).to_numpy(zero_copy_only=False)
        return plain


def has_lost_digits(ids: pa.DictionaryArray) -> NDArray[np.bool_]:
    """For each row, whether its key is a rounded float, which may stand for many ids."""
    rounded = np.append(_matching(ids.dictionary, ROUNDED_ID), False)
    return np.asarray(rounded[ids.indices.fill_null(-1)])


@lru_cache
def _those_like(pattern: str, spellings: frozenset[str]) -> pa.Array:
    texts = pa.array(spellings, pa.string())
    return texts.filter(_matching(texts, pattern))


def _matching(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    found = pc.match_substring_regex(texts, pattern)
    return np.array(found.fill_null(False) if found.null_count else found, bool)
