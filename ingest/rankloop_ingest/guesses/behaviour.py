"""Proposes the rates and affinities that the logs have enough repeats to support."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankloop_core.config.columns import EVENT_ROLES, column_key, list_item
from rankloop_core.config.signals import AFFINITY, SKIP_AFFINITY
from rankloop_ingest.guesses.column import Codes, Column
from rankloop_ingest.guesses.features import Chosen, Impressions, is_static
from rankloop_ingest.guesses.roles import named
from rankloop_ingest.guesses.sample import Sample

_QUERY_WORDS = {"query", "keyword", "keywords", "term", "terms", "q"}
_DAY = 86_400
_RATE_DAYS = 28
# A key's first events are in a table two days later, and a model needs some days with tables.
_RATE_AGE, _MIN_DAYS = 2 * _DAY, 7
_MIN_EVENTS = 200
_MIN_REPEATS = 0.1
_MAX_AFFINITIES = 6


@dataclass(frozen=True)
class Behaviour:
    """The rows of a sample, and which of them were preceded by what."""

    rows: Impressions
    seconds: Codes
    share: float
    """Of the logs' searches that are in the sample. A repeat is that much rarer in it."""

    def often_follow(
        self, key: Codes, earlier: NDArray[np.bool_], gap: int, least: float = _MIN_REPEATS
    ) -> bool:
        """Whether many rows come over `gap` seconds after one of the `earlier` with their key."""
        known = key >= 0
        key = np.unique(key, return_inverse=True)[1]
        first = np.full(key.max() + 1, np.inf)
        np.minimum.at(first, key[earlier & known], self.seconds[earlier & known])
        return bool(np.mean(self.seconds > first[key] + gap) >= least * self.share)


def propose(
    sample: Sample,
    roles: Mapping[str, str],
    columns: Sequence[Column],
    chosen: Chosen,
    rows: Impressions,
) -> tuple[list[dict[str, Any]], list[str]]:
    """The tables of `features.rates`, and the names to add to `features.numeric`."""
    seconds = sample.rows["_rl_time"].to_numpy().astype("datetime64[s]").astype(np.int64)
    seen = Behaviour(rows, seconds, sample.share_of_searches * sample.share_of_files)
    listing = "listing_id" if roles["listing"] == EVENT_ROLES["listing"] else roles["listing"]
    usable = [column for column in columns if column.name not in chosen.personal]
    rates = _rates(seen, roles, listing, usable) if np.ptp(seconds) >= _MIN_DAYS * _DAY else []
    if "guest" not in roles or "clicked" not in roles:
        return rates, []
    guest = named(sample.columns(), roles["guest"], "--guest").codes
    # A click that has no time counts only a day after its search.
    gap = 0 if roles["clicked"] == EVENT_ROLES["clicked"] else _DAY
    if rows.engaged.sum() < _MIN_EVENTS or not seen.often_follow(guest, rows.engaged, gap):
        return rates, []
    compared = [column.name for column in _tastes(usable, chosen, rows)]
    if seen.often_follow(_pairs(guest, rows.listing), rows.engaged, gap, least=0.001):
        compared.append(listing)
    prefixes = (AFFINITY, SKIP_AFFINITY) if "position" in roles else (AFFINITY,)
    return rates, [prefix + column_key(name) for prefix in prefixes for name in compared]


def _rates(
    seen: Behaviour, roles: Mapping[str, str], listing: str, columns: Sequence[Column]
) -> list[dict[str, Any]]:
    rows, keys = seen.rows, {"": ([listing], seen.rows.listing)}
    for column in columns:
        is_query = _QUERY_WORDS & set(column.words[-1:]) and column.wordy > 0.5
        if is_query and column.kinds_a_group(rows.search) == 1:
            keys.setdefault("query_", ([column.name, listing], _pairs(column.codes, rows.listing)))
    events = {"click": ("clicked", rows.engaged), "booking": ("booked", rows.booked)}
    return [
        {"name": f"{prefix}{event}_rate", "event": event, "by": by, "days": _RATE_DAYS}
        for prefix, (by, key) in keys.items()
        for event, (role, happened) in events.items()
        if role in roles and happened.sum() >= _MIN_EVENTS
        if seen.often_follow(key, happened, _RATE_AGE)
    ]


def _tastes(columns: Sequence[Column], chosen: Chosen, rows: Impressions) -> list[Column]:
    """Categories and lists that describe a listing, are shared by several, and vary on a page."""
    lists = {item[0] for column in chosen.numeric if (item := list_item(column.name))}
    features = lists | {column.name for column in chosen.categorical}
    listings, found = len(np.unique(rows.listing)), []
    for column in columns:
        is_list = column.name in lists or column.matching(r"^\[[^{]*\]$") > 0.9
        too_varied = "too many" in chosen.left_out.get(column.name, "")
        if column.name in features or too_varied:
            shared = is_list or column.distinct < 0.8 * listings
            if shared and column.kinds_a_group(rows.search) > 1.2 and is_static(column, rows):
                found.append(column)
    return sorted(found, key=lambda column: -column.filled)[:_MAX_AFFINITIES]


def _pairs(first: Codes, second: Codes) -> Codes:
    return np.where(first >= 0, first * (second.max() + 1) + second, -1)
