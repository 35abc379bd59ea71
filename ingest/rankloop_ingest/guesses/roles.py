"""Tells which column plays which role. Its values must fit the role, and its name then decides."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rankloop_core.config.columns import column_key
from rankloop_core.errors import UsageError
from rankloop_ingest.guesses.column import Codes, Column
from rankloop_ingest.sources.formats.result_lists import BRACKETED

Ask = Callable[[str, str, Sequence[str]], str]
"""Takes a question, the option that answers it, and the likely answers."""

# Words that say nothing of the role, as in "is_booked" and "price_usd".
_FILLER = {"id", "uuid", "guid", "key", "no", "nr", "num", "number", "code", "hash", "ref", "pk",
           "is", "was", "has", "did", "flag", "bool", "ind", "at", "on", "utc", "ms", "usd", "eur",
           "gbp"}  # fmt: skip
_OF_GUESTS = "guest user customer visitor member shopper buyer client account person uid"
_OF_RESULTS = (
    "results result hits hit shown impressions ranking items item listings listing products "
    "product skus docs documents candidates ids"
)
_MAX_QUANTITY = 20


@dataclass(frozen=True)
class Role:
    meaning: str
    words: str
    """The likeliest first."""
    fits: Callable[[Column, Codes], bool]
    required: bool = False
    exact: bool = False
    """Whether a name must be one of the words, and not just have one."""
    self_evident: bool = False
    """Whether the only column that fits is taken, whatever its name."""


def _groups_rows(column: Column, _: Codes) -> bool:
    sizeable = 2 < column.distinct <= len(column.codes) / 1.5
    return sizeable and is_id(column) and len(column.codes) / column.distinct <= 5_000


def is_id(column: Column, _: Codes | None = None) -> bool:
    is_measure = column.is_time or not (column.is_whole or column.wordy)
    return column.filled > 0.9 and not is_measure and column.matching(" ") < 0.2


def _tells_rows_apart(column: Column, search: Codes) -> bool:
    return column.kinds_a_group(search) * len(np.unique(search)) > 0.8 * len(search)


def _is_position(column: Column, search: Codes) -> bool:
    """Under a role's name, positions may start again on each page."""
    if not (column.filled > 0.9 and column.is_whole):
        return False
    rank = _rank(column, ROLES["position"])
    paged = rank and rank[0] == 0 and column.kinds_a_group(search) >= 2
    if not (paged or _tells_rows_apart(column, search)):
        return False
    low, high = np.quantile(column.numbers[np.isfinite(column.numbers)], [0, 0.99])
    return bool(low in (0, 1) and high <= 2 * np.bincount(search).max())


def _counts_to(column: Column, highest: int) -> bool:
    """Whether its values are whole numbers from 0, and some are 1. A flag counts to 1."""
    fitting = np.isin(np.nan_to_num(column.numbers), range(highest + 1))
    return bool(fitting.mean() > 0.99 and (column.numbers == 1).any())


def _is_outcome(column: Column, search: Codes, most: float) -> bool:
    """A flag or a quantity that is above 0 in at most so many rows of a search."""
    if not _counts_to(column, _MAX_QUANTITY):
        return False
    true = search[np.isfinite(column.numbers) & (column.numbers > 0)]
    return len(true) <= most * len(np.unique(true)) and len(true) < 0.6 * len(search)


def _of_search(column: Column, search: Codes) -> bool:
    return column.distinct > 0 and column.kinds_a_group(search) < 1.2


def _is_search_time(column: Column, search: Codes) -> bool:
    timelike = column.is_time or (column.is_epoch and _of_search(column, search))
    return timelike and column.filled > 0.9


ROLES = {
    "search": Role(
        "the id of the search, which its results share",
        "search srch qid request req query serp ranking impression",
        _groups_rows,
        required=True,
    ),
    "time": Role(
        "the time of the search",
        "timestamp time datetime ts searched shown search event served logged created date dt day",
        _is_search_time,
        required=True,
        self_evident=True,
    ),
    "position": Role(
        "the place at which the listing was shown",
        "position pos rank slot index idx order place",
        _is_position,
        self_evident=True,
    ),
    "listing": Role(
        "the id of the listing that was shown",
        "listing item product prop property hotel home sku offer doc document article ad job "
        "restaurant vendor experience room result candidate results hits items listings products",
        lambda column, search: is_id(column) and _tells_rows_apart(column, search),
        required=True,
    ),
    "booked": Role(
        "whether the listing was booked or bought",
        "booked booking book purchased purchase bought ordered order converted conversion "
        "reserved reservation sold sale applied hired label",
        lambda column, search: _is_outcome(column, search, most=2),
        required=True,
    ),
    "clicked": Role(
        "whether the listing was clicked",
        "clicked click clicks tapped tap opened",
        lambda column, search: _is_outcome(column, search, most=np.inf),
    ),
    "randomised": Role(
        "true where results were shown in random order",
        "randomised randomized random shuffled shuffle",
        lambda column, search: _counts_to(column, 1) and _of_search(column, search),
    ),
    "guest": Role(
        "who searched",
        _OF_GUESTS,
        lambda column, search: _of_search(column, search) and column.distinct > 20,
        exact=True,
    ),
    "market": Role(
        "the geography by which checks and the gate slice the data",
        "market city metro region country destination state",
        lambda column, search: (
            1 < column.distinct <= 500
            and column.filled > 0.9
            and column.kinds_a_group(search) < 2
            and not set(column.words) & set(_OF_GUESTS.split())
        ),
    ),
    "price": Role(
        "the price that was shown",
        "price fare cost",
        lambda column, search: column.filled > 0.5 and column.wordy < 0.5 and column.distinct > 5,
    ),
}


def assign_roles(
    columns: Sequence[Column], given: Mapping[str, str], ask: Ask, labelled: bool = False
) -> dict[str, str]:
    """An optional role that is given as "" stays unfilled. Other tables may have `labelled` it."""
    chosen = {role: named(columns, name, f"--{role}") for role, name in given.items() if name}
    search = np.zeros(len(columns[0].codes), np.int64)

    def fitting(role: Role) -> list[Column]:
        taken = {column.name for column in chosen.values()}
        return [c for c in columns if c.name not in taken and role.fits(c, search)]

    for name, role in ROLES.items():
        if name not in chosen and (name not in given or (role.required and name != "booked")):
            own = fitting(role)
            if name == "booked" and not any(suits(column, role) for column in own):
                continue
            if column := choose(role, f"--{name}", own, columns, ask):
                chosen[name] = column
        if name == "search":
            search = chosen[name].codes + 1
    if "booked" not in {*chosen, *given} and not labelled:
        # A site may have clicks alone. But a flag that follows a click may be its booking.
        own, clicked = fitting(ROLES["booked"]), chosen.get("clicked")
        own = [c for c in own if not clicked or (clicked.numbers[c.numbers > 0] > 0).mean() > 0.9]
        if own or not clicked:
            chosen["booked"] = _asked(ROLES["booked"], "--booked", own, columns, ask)
    return {role: chosen[role].name for role in ROLES if role in chosen}


def result_list(columns: Sequence[Column], listing: str | None) -> str | None:
    """The column that lists the results, if each search is one row."""
    searches = [column for column in columns if suits(column, ROLES["search"]) and is_id(column)]
    search = min(searches, key=lambda c: _rank(c, ROLES["search"]) or (), default=None)
    if search and search.distinct < 0.9 * len(search.codes):
        return None
    lists = [column for column in columns if column.matching(rf"{BRACKETED}|[,;|]") > 0.8]
    if listing:
        names = column_key(listing), column_key(listing.rpartition(".")[0])
        return next((column.name for column in lists if column_key(column.name) in names), None)
    role = Role("", _OF_RESULTS, is_id)
    best = min(
        (c for c in lists if suits(c, role)), key=lambda c: _rank(c, role) or (), default=None
    )
    return best.name if best and search else None


def guest_candidates(columns: Sequence[Column], roles: Mapping[str, str]) -> list[Column]:
    """The guest, or else every id that a search's rows share, such as that of a session."""
    if roles.get("guest"):
        return [named(columns, roles["guest"], "--guest")]
    search = named(columns, roles["search"], "--search").codes + 1
    others = [column for column in columns if column.name not in roles.values()]
    likely = [c for c in others if {*_OF_GUESTS.split(), "session", "cookie"} & set(c.words)]
    return [column for column in likely if _of_search(column, search) and column.distinct > 1]


def choose(
    role: Role, option: str, fitting: Sequence[Column], columns: Sequence[Column], ask: Ask
) -> Column | None:
    """The fitting column whose name suits the role best. If none does, a required role is asked."""
    ranks = {column.name: rank for column in fitting if (rank := _rank(column, role))}
    top = min(ranks.values(), default=0)
    best = [column for column in fitting if ranks.get(column.name) == top]
    if not best and role.self_evident and len(fitting) == 1:
        return fitting[0]
    if len(best) == 1 or not role.required:
        return best[0] if best else None
    return _asked(role, option, best or fitting, columns, ask)


def _asked(
    role: Role, option: str, likely: Sequence[Column], columns: Sequence[Column], ask: Ask
) -> Column:
    names = [column.name for column in likely]
    return named(columns, ask(f"Which column is {role.meaning}?", option, names), option)


def named(columns: Sequence[Column], name: str, option: str) -> Column:
    for column in columns:
        if column_key(column.name) == column_key(name):
            return column
    known = ", ".join(column.name for column in columns[:60])
    raise UsageError(f'{option} names "{name}", but the columns are: {known}.')


def suits(column: Column, role: Role) -> bool:
    """Whether its name does."""
    return _rank(column, role) is not None


def _rank(column: Column, role: Role) -> tuple[int, bool, int] | None:
    """Lower is better: the fewest other words, then an id, then the likeliest word."""
    words = role.words.split()
    # "searchid" and "ISBOOKED" are two words too.
    stems = (re.sub(r"^(is|was|has)|id$", "", word) for word in column.words)
    own = [stem if stem in words else word for stem, word in zip(stems, column.words, strict=True)]
    found = [words.index(word) for word in own if word in words]
    others = sum(word not in words and word not in _FILLER for word in own)
    if not found or (role.exact and others):
        return None
    return others, role.required and not column.name.lower().endswith("id"), min(found)
