"""Tells which columns are features, of which kind, and why the others are not."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rankloop_core.config.columns import MAX_FEATURES, column_key
from rankloop_core.values.spelling import Spelling
from rankloop_ingest.guesses.column import Codes, Column

_CODE_WORDS = {"id", "code", "type", "category", "kind", "zip", "zipcode", "postcode", "country",
               "region", "market", "city", "channel", "segment"}  # fmt: skip
_PERSONAL_WORDS = {"email", "mail", "phone", "ip", "passport", "password", "token", "iban"}
_RANKER_WORDS = {"score", "rank", "ranking", "relevance", "prediction", "pred"}
_EARNED_WORDS = {"review", "rating", "rated", "sale", "sold", "order", "booking", "booked",
                 "purchase", "reservation", "revenue", "click", "view", "impression", "ctr", "cvr",
                 "conversion", "popularity", "popular", "bestseller", "trending", "like",
                 "favorite", "favourite", "wishlist", "cart", "stock", "inventory", "available",
                 "availability", "occupancy"}  # fmt: skip
_FIXED_PHRASE = re.compile(
    r"\b(stars? rating|(sea|ocean|city) view|sales? price|(min|max)\w* order)"
)
_MIN_SEARCHES = 10
_SEARCHES_A_CATEGORY = 20
_MAX_ITEMS = 20


@dataclass(frozen=True)
class Impressions:
    """The sample's rows in their roles, in order of time and search."""

    search: Codes
    listing: Codes
    booked: NDArray[np.bool_]
    """On a site with clicks alone, clicked."""
    engaged: NDArray[np.bool_]
    """Clicked or booked."""
    position: NDArray[np.float64] | None

    @classmethod
    def of(cls, roles: Mapping[str, Column]) -> "Impressions":
        booked = roles["booked" if "booked" in roles else "clicked"].numbers > 0
        engaged = booked | (roles["clicked"].numbers > 0) if "clicked" in roles else booked
        search = np.cumsum(np.diff(roles["search"].codes, prepend=-2) != 0) - 1
        position = roles["position"].numbers if "position" in roles else None
        return cls(search, roles["listing"].codes, booked, engaged, position)

    @cached_property
    def by_listing(self) -> NDArray[np.intp]:
        """The order that brings each listing's rows together."""
        return np.argsort(self.listing, kind="stable")


@dataclass
class Chosen:
    numeric: list[Column] = field(default_factory=list)
    categorical: list[Column] = field(default_factory=list)
    location: dict[str, Column] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    personal: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[Column]:
        return [*self.numeric, *self.categorical, *self.location.values()]

    def leave_out(self, reasons: Mapping[str, str]) -> None:
        """Drop these features, each for its reason. A location goes with any of its columns."""
        self.left_out.update(reasons)
        self.numeric = [column for column in self.numeric if column.name not in reasons]
        self.categorical = [column for column in self.categorical if column.name not in reasons]
        if any(column.name in reasons for column in self.location.values()):
            for column in self.location.values():
                self.left_out.setdefault(column.name, "another coordinate is left out")
            self.location = {}


def choose_features(columns: Sequence[Column], rows: Impressions, market: str | None) -> Chosen:
    """Sort the columns that play no role into features, and those left out with their reasons."""
    chosen = Chosen(location=_location(columns, rows))
    placed = {column.name for column in chosen.location.values()}
    for column in (column for column in columns if column.name not in placed):
        if _is_personal(column):
            chosen.personal.append(column.name)
        elif reason := _is_of_no_use(column, rows) or _comes_after_ranking(column, rows):
            chosen.left_out[column.name] = reason
        elif column.wordy <= 0.001 and not _is_code(column) and column.name != market:
            chosen.numeric.append(column)
        elif items := list(_items(column)):
            chosen.numeric += items
        elif reason := _is_no_category(column, rows):
            chosen.left_out[column.name] = reason
        else:
            chosen.categorical.append(column)
    beyond = chosen.columns[: max(len(chosen.columns) - MAX_FEATURES, 0)]
    chosen.leave_out({column.name: f"the limit is {MAX_FEATURES:,} features" for column in beyond})
    return chosen


def changed_by_guests(columns: Sequence[Column], undated: Container[str]) -> dict[str, str]:
    """Why not to take those of today's values that have counted the logs' own labels since.

    Only names can tell: in the logs, a count of past bookings looks like any other sign of quality.
    """
    why = (
        "it has today's value, which later clicks or bookings may have changed; see --listings-time"
    )
    return {
        column.name: why
        for column in columns
        if column_key(column.name) in undated
        and _EARNED_WORDS & {word.removesuffix("s") for word in column.words}
        and not _FIXED_PHRASE.search(" ".join(column.words))
    }


def ranker_score(columns: Sequence[Column], rows: Impressions) -> Column | None:
    """The score that ordered the page falls all the way down it, except where it was shuffled."""
    for column in columns if rows.position is not None else ():
        if "score" in column.words and not column.wordy:
            steps = _down_the_page(column.numbers, rows)
            if len(steps) and np.mean(steps < 0) > 0.8:
                return column
    return None


def is_static(column: Column, rows: Impressions) -> bool:
    """Whether it rarely changes from one showing of a listing to the next, though it could."""
    order = rows.by_listing
    again = np.diff(rows.listing[order]) == 0
    codes = np.unique(column.numbers, return_inverse=True)[1] if not column.wordy else column.codes
    changes = np.diff(codes[order]) != 0
    if min(again.sum(), (~again).sum()) < _MIN_SEARCHES:
        return False
    return bool(changes[again].mean() < min(0.05, changes[~again].mean() / 10))


def _location(columns: Sequence[Column], rows: Impressions) -> dict[str, Column]:
    """The listing's coordinates differ within a search; the map's centre does not."""
    found: dict[str, Column] = {}
    axes = ("latitude", {"lat"}, 90), ("longitude", {"lon", "lng", "long"}, 180)
    for axis, short, limit in axes:
        for column in columns:
            named = {axis, *short} & set(column.words) and column.distinct > 2
            if named and not column.is_whole and np.nanmax(np.abs(column.numbers)) <= limit:
                if column.kinds_a_group(rows.search) > 1.2:
                    found.setdefault(axis, column)
                elif {"map", "centre", "center"} & set(column.words):
                    found.setdefault(f"centre_{axis}", column)
    point = {axis: found[axis] for axis, _, _ in axes if axis in found}
    return found if len(found) == 4 else point if len(point) == 2 else {}


def _is_personal(column: Column) -> bool:
    named = bool(_PERSONAL_WORDS & set(column.words)) and column.distinct > 50
    return named or column.matching(r"^[^@ ]+@[^@ ]+\.\w+$") > 0.5


def _is_of_no_use(column: Column, rows: Impressions) -> str | None:
    searches = len(np.unique(rows.search[column.codes >= 0]))
    if not column.distinct:
        return "it has no value"
    if column.distinct == 1 and column.filled == 1:
        return "it has the same value in every row"
    if searches < min(_MIN_SEARCHES, rows.search.max() / 2):
        return f"only {searches} searches have a value"
    if column.is_time:
        return "it is a date, which a model cannot carry forward; log a number such as days ahead"
    return None


def _comes_after_ranking(column: Column, rows: Impressions) -> str | None:
    """Such as an order's value or a visit's length, and the old ranker's own output."""
    usual = np.bincount(column.codes + 1).argmax() - 1
    unusual = column.codes != usual
    goal = "clicked" if (rows.booked == rows.engaged).all() else "booked"
    for outcome, done in ((rows.booked, goal), (rows.engaged, "clicked")):
        if unusual.sum() >= _MIN_SEARCHES and outcome[unusual].mean() > max(0.9, outcome.mean()):
            return f"it gives the label away: it is set only where the listing was {done}"
    hits = unusual[rows.booked]
    if len(hits) >= 3 * _MIN_SEARCHES and hits.mean() > 0.98 and unusual.mean() < 0.3:
        return f"it gives the label away: {unusual.mean():.0%} of rows have it, and all {goal} ones"
    if rows.position is None or column.wordy:
        return None
    steps, moves = _down_the_page(column.numbers, rows), _down_the_page(rows.position, rows)
    if len(steps) and np.mean(steps == moves) > 0.9:
        return "it is the position again"
    one_way = len(steps) and max(np.mean(steps < 0), np.mean(steps > 0)) > 0.8
    if one_way and _RANKER_WORDS & set(column.words):
        return "the page was ordered by it, so it is the old ranker's output"
    return None


def _down_the_page(numbers: NDArray[np.float64], rows: Impressions) -> NDArray[np.float64]:
    """The differences between neighbours."""
    order = np.lexsort((np.asarray(rows.position), rows.search))
    return np.asarray(np.diff(numbers[order])[np.diff(rows.search[order]) == 0])


def _is_code(column: Column) -> bool:
    """Numbers that name things, and measure nothing."""
    named = bool(column.words) and column.words[-1] in _CODE_WORDS
    return column.is_id_list or (column.is_whole and (named or column.matching(r"^0\d+$") > 0))


def _is_no_category(column: Column, rows: Impressions) -> str | None:
    if 0.001 < column.wordy < 0.5 and column.distinct > 30 and not _CODE_WORDS & set(column.words):
        example = column.texts[int(np.isinf(column.numbers).argmax())].as_py()[:40]
        return (
            f"it is mostly numbers, but {column.wordy:.1%} are like {example!r}; see logs.null and "
            "logs.decimal_mark"
        )
    if column.distinct > max(50, (rows.search.max() + 1) / _SEARCHES_A_CATEGORY):
        return f"it has {column.distinct:,} values, too many to learn from so few searches"
    return None


def _items(column: Column) -> Iterator[Column]:
    """If it holds lists: the items that best divide the rows, each as a feature of its own."""
    bracketed = column.matching(r"^(\[.*\]|\{[^:]*\})$") > 0.9 and not column.matching(r"^\[\s*\{")
    listed = bracketed or column.is_id_list
    if not listed and (column.matching("[,;|]") < 0.3 or column.wordy < 0.5):
        return
    rows = np.bincount(column.codes + 1)[1:] / np.sum(column.codes >= 0)
    shares = Counter[str]()
    for text, share in zip(column.texts.dictionary.to_pylist(), rows, strict=True):
        shares.update(dict.fromkeys(Spelling().items(text) or (), share))
    # Lists combine few items in many ways. "Paris, France" does not.
    if listed or column.distinct > len(shares):
        telling = sorted(shares, key=lambda item: (abs(shares[item] - 0.5), item))
        alike = {column_key(item): item for item in telling if 0.02 < shares[item] < 0.98}
        for item in sorted(list(alike.values())[:_MAX_ITEMS]):
            yield Column(f"{column.name}[{item}]", column.values)
