"""What one logged text means: a key, a number, or a list's items.

This is the only place in Python that knows how values are spelt. The Java library's ValueReader
does the same for hosts, and both are tested against the cases in tests/values.json.
"""

import math
import re
import struct
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from typing import Literal

DecimalMark = Literal[".", ","] | None

ITEM_SEPARATORS = r'[,;|\[\]{}"\\\x02]'
"""A list's text is cut at these, so that JSON, PostgreSQL's and Hive's arrays and "a|b" agree."""

SIGNS = "[-+\u2212$€£¥ \u00a0\u202f]*"
TWO_MEANINGS = rf"^{SIGNS}[1-9][0-9]{{0,2}}[.,][0-9]{{3}}{SIGNS}$"
"""A number such as "1,234", which is about one or about a thousand."""

ROUNDED_ID = r"^-?[0-9](\.[0-9]+[eE]\+?|(,[0-9]+)?[eE]\+)[0-9]+$"
"""A key that is still in scientific notation has lost digits, so it may stand for many ids."""

UNREADABLE = math.inf
"""What `number` gives for a text that is no number. No usable value is infinite."""

# How Hive, Snowflake, SQL clients, Spark, pandas, NumPy and spreadsheets write a missing value.
# "NA" and "None" are missing among numbers only, since they can be a country or a category.
_MISSING = ("", "\\N", "\\\\N", "NULL", "null", "NaN", "nan", "<NA>", "NaT", "#N/A")
_MISSING_NUMBER = re.compile(r"(?ai)nan|null|none|na")
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1"), True)
_FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0"), False)

_BLANKS = " \t\r\n\u00a0\u202f\ufeff"
# Python's bytes, and the formula by which a spreadsheet is made to keep leading zeros.
_WRAPPED = re.compile(r"""b'([^'\\]*)'|="([^"]*)\"""")
_UUID = re.compile(r"(?ai)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# One trailing zero after other digits stays, since version 2.10 is not version 2.1.
_PADDED = re.compile(r"(-?[0-9]+)(?:\.0*|(\.[0-9]*[1-9])00+)")
# As Java, Python and NumPy print a float. A spreadsheet's "1.23457E+11" has lost digits, as has any
# float from 1e15 on, and "1e5" may be a hexadecimal id.
_SCIENTIFIC = re.compile(
    r"-?[0-9](\.[0-9]{1,20}E-?(1[0-4]|[0-9])|(\.[0-9]{1,20})?e[+-](1[0-4]|0[0-9]))|0E-[0-9]{1,2}"
)

_DECIMAL = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_SYMBOLS = str.maketrans({"\u2212": "-"} | dict.fromkeys("$€£¥\u00a0\u202f"))
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}(([,'\u2019][0-9]{3})+(\.[0-9]+)?|( [0-9]{3})+\.[0-9]+)"),
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}((\.[0-9]{3})+(,[0-9]+)?|( [0-9]{3})+,[0-9]+)"),
}
# No price has three decimals, so these go against the mark that they would be read with.
_CONTRARY = {
    ".": re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}[^0-9]?€"),
    ",": re.compile(r"[$£¥] *[0-9]+,[0-9]{3}"),
}

_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([/']))")
_CALL = re.compile(r"(?s)(?:array|c|List|WrappedArray|ArraySeq|(?=\(['\"0-9]))\((.*)\)")
_NUMPY_SCALAR = re.compile(r"np\.[a-z0-9_]{1,12}\(('[^']*'|\"[^\"]*\"|[^()]*)\)")
_NUMPY_NUMBERS = re.compile(r"\[[-+.0-9e \n]*\]")
_BETWEEN_ITEMS = re.compile(rf"{ITEM_SEPARATORS}|'[ \n]+'")


class Spelling:
    """The reader of values for one config, whose `logs.null` adds spellings of "missing".

    `mark` is the decimal mark of the file that a text is from, or None if that is not known.
    """

    def __init__(self, null: Iterable[str] = ()) -> None:
        self.missing = frozenset((*_MISSING, *map(_bare, null)))
        self.sentinels = [_float32(float(t)) for t in self.missing if _DECIMAL.fullmatch(t)]
        """The numbers that mean "missing", such as -999, however they are written."""

    def key(self, text: str, mark: str | None = ".") -> str | None:
        """The one spelling of an id or a category, or None for a missing value.

        >>> [Spelling().key(text) for text in (" 7.0", "007", "TRUE", "1.5E7", "Loft", "\\\\N")]
        ['7', '007', 'true', '15000000', 'Loft', None]
        """
        text = _bare(text)
        commas = mark == "," and re.fullmatch("-?[0-9]+,[0-9]+", text)
        key = _canonical(text.replace(",", ".") if commas else text)
        return None if text in self.missing or key in self.missing else key

    def number(self, text: str, mark: str | None = ".") -> float:
        """NaN for a missing value, and UNREADABLE for what is not surely one number.

        >>> [Spelling(["-999"]).number(text) for text in ("$1,234.50", "yes", "-999.0", "1,5")]
        [1234.5, 1.0, nan, inf]
        """
        text = _bare(text)
        if text in self.missing or _MISSING_NUMBER.fullmatch(text):
            return math.nan
        number = _decimal(text, mark)
        if number is None:
            word = re.sub(r"^([01]),0$", r"\1", text)
            number = UNREADABLE if (truth := flag(word)) is None else float(truth)
        return math.nan if _float32(number) in self.sentinels else number

    def items(self, text: str) -> list[str] | None:
        """The keys of a list's items, or None for a missing list.

        >>> [Spelling().items(text) for text in ('["Wifi", 7.0]', "['Wifi' '7']", "{Wifi,7}", "[]")]
        [['Wifi', '7'], ['Wifi', '7'], ['Wifi', '7'], []]
        """
        return None if (text := _bare(text)) in self.missing else list(_items(text))


@lru_cache(maxsize=16_384)  # each day shows the same listings again
def _items(text: str) -> tuple[str, ...]:
    if "\\" in text:
        text = _ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), text)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if call := _CALL.fullmatch(text):
        text = call[1].partition(" dtype=")[0].rstrip(", \n")
    text = _NUMPY_SCALAR.sub(r"\1", text)
    pieces = text[1:-1].split() if _NUMPY_NUMBERS.fullmatch(text) else None
    return tuple(filter(None, map(item_key, pieces or _BETWEEN_ITEMS.split(text))))


@lru_cache(maxsize=65_536)
def item_key(text: str) -> str:
    """The key of one item of a list, as the list has it or as a feature names it."""
    return _canonical(text.strip(_BLANKS + "'"))


def id_key(text: str) -> str:
    """The key of an id that is known to be there, so that no spelling means "missing"."""
    return _canonical(_bare(text))


def flag(key: str) -> bool | None:
    """What a key says if it is taken as a flag, or None if it is none."""
    return _FLAGS.get(key.lower()) if key.isascii() else None


def _bare(text: str) -> str:
    text = text.strip(_BLANKS)
    wrapped = _WRAPPED.fullmatch(text)
    return (wrapped[1] or wrapped[2] or "").strip(_BLANKS) if wrapped else text


def _canonical(text: str) -> str:
    if not text.isascii():  # macOS writes "é" as "e" and an accent; web pages have no-break spaces
        return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")
    if text.lower() in ("true", "false") or _UUID.fullmatch(text):
        return text.lower()
    if _SCIENTIFIC.fullmatch(text):
        text = f"{Decimal(text).normalize():f}"
    elif padded := _PADDED.fullmatch(text):
        text = padded[1] + (padded[2] or "")
    return "0" if text == "-0" else text


def _decimal(text: str, mark: str | None) -> float | None:
    if _CONTRARY[mark or "."].fullmatch(text) or (not mark and re.match(TWO_MEANINGS, text)):
        return None
    bare = text.translate(_SYMBOLS).strip(" ")
    for each in mark or ".,":
        digits = re.sub(f"[^-0-9{each}]", "", bare) if _GROUPED[each].fullmatch(bare) else bare
        if _DECIMAL.fullmatch(digits := digits.replace(each, ".")):
            return float(digits) if math.isfinite(float(digits)) else None
    return None


def _float32(number: float) -> float:
    return float(struct.unpack("f", struct.pack("f", number))[0]) if abs(number) < 3e38 else number
