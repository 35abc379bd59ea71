"""Counts a day's rows into its profile, with no loop over rows or searches."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pandas.util import hash_array

from rankloop_core.rows import Categories, Columns, Numbers
from rankloop_validation.checks.leaks import count_leaks
from rankloop_validation.checks.profile import (
    EXTREME_POINTS,
    Flags,
    Floats,
    Places,
    Profile,
    sketch,
)

STRAY_FACTOR = 1.7
"""Two nights' total is twice the price; a listing's own price seldom moves so far in a day."""

_MAX_MARKETS = 96
_MAX_NAMES = 200
_SAMPLE = 4_096
_SAMPLE_A_MARKET = 64
_LARGEST = 1e30


@dataclass(frozen=True)
class Impressions:
    """One entry a row. A search's rows lie together, and searches are in order of time."""

    day: date
    logged: list[str]
    search: NDArray[np.integer]
    """Numbered from 0."""
    hour: NDArray[np.integer]
    listing: Categories
    booked: Flags
    market: Categories | None = None
    price: Numbers | None = None


@dataclass(frozen=True)
class _Segment:
    rows: Places | slice
    search: NDArray[np.integer]
    listing: NDArray[np.int32]

    @cached_property
    def starts(self) -> Places:
        return np.flatnonzero(np.diff(self.search, prepend=-1))

    def by_search(self, values: NDArray[np.generic]) -> Floats:
        return np.add.reduceat(values[self.rows], self.starts, dtype=np.float64)


def profile_rows(shown: Impressions, batches: Iterable[Columns]) -> Profile:
    """The features come some at a time, so that a large day need not be in memory whole."""
    markets, members = _markets(shown.market)
    every: list[Places | slice] = [slice(None), *members]
    segments = [_Segment(rows, shown.search[rows], shown.listing.codes[rows]) for rows in every]
    ids, homes, picked = _one_row_each(shown.listing, members)
    place = np.arange(len(homes)) - np.searchsorted(homes, homes)
    sampled = place < max(_SAMPLE // max(len(members), 1), _SAMPLE_A_MARKET)
    features: list[str] = []
    names: dict[str, dict[str, float]] = {}
    parts = []
    for columns in batches:
        features += columns
        values = np.empty((len(columns), len(shown.search)), np.float32)
        for at, (name, column) in enumerate(columns.items()):
            values[at] = as_numbers(column)
            if isinstance(column, Categories):
                names[name] = _commonest(column)
        categorical = np.array([name in names for name in columns])
        leaks = count_leaks(values, categorical, shown.search, shown.booked)
        once = values.take(picked, axis=1)
        listed = _listed(once, homes, len(members))
        parts.append((*_spread(values, segments), leaks, listed, once[:, sampled]))
    present, sketches, extremes, *others = map(np.concatenate, zip(*parts, strict=True))
    limits, steps, leaks, listed, sample_values = others
    prices, strays = _prices(shown, segments)
    booked = [segment.by_search(shown.booked) for segment in segments]
    return Profile(
        day=shown.day,
        logged=shown.logged,
        features=features,
        markets=markets,
        names=names,
        rows=np.array([len(segment.search) for segment in segments], float),
        searches=np.array([len(segment.starts) for segment in segments], float),
        listings=np.array([_distinct(segment.listing) for segment in segments], float),
        hours=np.bincount(shown.hour[segments[0].starts], minlength=24).astype(float),
        bookings=np.array([(b.sum(), (b > 0).sum(), (b > 1).sum()) for b in booked]),
        prices=prices,
        strays=strays,
        present=present.swapaxes(0, 1),
        sketches=sketches.swapaxes(0, 1),
        listed=listed.swapaxes(0, 1),
        extremes=extremes.swapaxes(0, 1),
        limits=limits,
        steps=steps,
        leaks=leaks,
        sample_ids=ids[sampled],
        sample_segments=homes[sampled],
        sample_values=sample_values,
    )


def as_numbers(column: Numbers | Categories) -> Numbers:
    if isinstance(column, Categories):
        return np.append(_numbers_of(column), np.float32("nan"))[column.codes]
    return np.clip(column, -_LARGEST, _LARGEST)


def _hashes(column: Categories) -> NDArray[np.uint64]:
    return np.asarray(hash_array(np.array(column.names, object), categorize=False))


def _numbers_of(column: Categories) -> Numbers:
    return (_hashes(column) >> 40).astype(np.float32)  # 24 bits, which a float32 holds exactly


def _counts(column: Categories) -> Places:
    return np.bincount(column.codes + 1, minlength=len(column.names) + 1)[1:]


def _commonest(column: Categories) -> dict[str, float]:
    numbers, commonest = _numbers_of(column), np.argsort(-_counts(column))[:_MAX_NAMES]
    return {column.names[at]: float(numbers[at]) for at in commonest}


def _distinct(codes: NDArray[np.integer]) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def _markets(market: Categories | None) -> tuple[list[str], list[Places]]:
    """The largest markets, and the rows of each."""
    if market is None:
        return [], []
    counts = _counts(market)
    largest = [at for at in np.argsort(-counts, kind="stable")[:_MAX_MARKETS] if counts[at]]
    members = [np.flatnonzero(market.codes == at) for at in largest]
    return [market.names[at] for at in largest], members


def _one_row_each(
    listing: Categories, members: list[Places]
) -> tuple[NDArray[np.uint64], Places, Places]:
    """Listings by segment and hash: their hashes, segments, and a row from any time of the day."""
    segment = np.zeros(len(listing.codes), np.intp)
    for at, rows in enumerate(members, 1):
        segment[rows] = at
    rows = np.random.default_rng(0).permutation(len(segment))
    row_of = np.full(len(listing.names), -1)
    row_of[listing.codes[rows]] = rows
    ids, rows = _hashes(listing)[row_of >= 0], row_of[row_of >= 0]
    order = np.lexsort((ids, segment[rows]))
    return ids[order], segment[rows[order]], rows[order]


def _listed(once: Floats, homes: Places, markets: int) -> Floats:
    padded = np.append(
        once, np.full_like(once[:, :1], np.nan), axis=1
    )  # a market may be home to none
    own = (padded[:, np.append(homes == at, True)] for at in range(1, markets + 1))
    return np.stack([sketch(once), *map(sketch, own)], axis=1)


def _spread(values: Floats, segments: list[_Segment]) -> tuple[Floats, ...]:
    """`present`, `sketches`, `extremes`, `limits` and `steps`, each with the features first."""
    present, sketches, ends = [], [], []
    for segment in segments:
        own = values if isinstance(segment.rows, slice) else values.take(segment.rows, axis=1)
        present.append(np.count_nonzero(own == own, axis=1).astype(float))
        sketches.append(sketch(own))
        lowest, highest = (end.reduceat(own, segment.starts, axis=1) for end in (np.fmin, np.fmax))
        ends.append(np.stack([lowest, highest], axis=1))
    extremes = [sketch(each, EXTREME_POINTS) for each in ends]
    limits = np.stack([np.fmin.reduce(ends[0][:, 0], 1), np.fmax.reduce(ends[0][:, 1], 1)], 1)
    steps = np.count_nonzero(np.abs(np.diff(values)) > 0, axis=1).astype(float)
    return *(np.stack(each, axis=1) for each in (present, sketches, extremes)), limits, steps


def _prices(shown: Impressions, segments: list[_Segment]) -> tuple[Floats, Floats]:
    """`prices` and `strays`. Without a price, they count nothing."""
    price = np.zeros(len(shown.search)) if shown.price is None else as_numbers(shown.price)
    priced, listing = price > 0, shown.listing.codes
    logs = np.log(np.where(priced, price, 1))
    others = np.bincount(listing, priced)[listing] - 1
    their_mean = (np.bincount(listing, logs)[listing] - logs) / np.maximum(others, 1)
    compared = priced & (others > 0)
    stray = compared & (logs - their_mean > np.log(STRAY_FACTOR))
    sketches, strays = [], []
    for segment in segments:
        count = segment.by_search(priced)
        sketches.append(sketch(np.exp(segment.by_search(logs) / np.where(count, count, np.nan))))
        own = stray[segment.rows]
        cases = min(_distinct(segment.search[own]), _distinct(segment.listing[own]))
        strays.append((compared[segment.rows].sum(), own.sum(), cases))
    return np.array(sketches, np.float32), np.array(strays, float)
