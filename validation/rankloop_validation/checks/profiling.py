"""Counts a day's rows into its profile, with no loop over rows or searches."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray
from pandas.util import hash_array

from rankloop_core.rows import Categories, Columns, Numbers
from rankloop_validation.checks.page_counts import count_leaks, count_orders
from rankloop_validation.checks.profile import EXTREME_POINTS, Profile, sample_size
from rankloop_validation.checks.statistics.sketches import (
    Flags,
    Floats,
    Places,
    ratio,
    sketch,
    sketch_in_place,
)

STRAY_FACTOR = 1.7
"""Two nights' total is twice the price; a listing's own price seldom moves so far in a day."""

_MAX_MARKETS = 96
_MAX_NAMES = 200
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
    """A *run* is consecutive rows of one search and market. Rows are reduced to runs only once."""

    rows: Places | slice
    size: int
    runs: Places
    starts: Places
    """Where in `runs` each search starts."""

    def by_search(self, how: np.ufunc, of_runs: Floats) -> Floats:
        return np.asarray(how.reduceat(of_runs[..., self.runs], self.starts, axis=-1))


def profile_rows(shown: Impressions, batches: Iterable[Columns]) -> Profile:
    """The features come some at a time, so that a large day need not be in memory whole."""
    markets, members = _markets(shown.market)
    runs, segments = _segments(shown, members)
    ids, homes, chosen = _one_row_each(shown.listing, members)
    place = np.arange(len(homes)) - np.searchsorted(homes, homes)
    sampled = place < sample_size(len(members))
    features: list[str] = []
    names: dict[str, dict[str, float]] = {}
    parts = []
    for columns in batches:
        features += columns
        values = np.empty((len(columns), len(shown.search)), np.float32)
        for at, (name, column) in enumerate(columns.items()):
            if isinstance(column, Categories):
                values[at], names[name] = _as_numbers(column)
            else:
                np.clip(column, -_LARGEST, _LARGEST, out=values[at])
        categorical = np.array([name in names for name in columns])
        singled_out = count_leaks(values, categorical, shown.search, shown.booked)
        pages = *singled_out, count_orders(values, shown.search)
        once = values.take(chosen, axis=1)
        listed = sketch_listings(once, homes, len(members))
        parts.append((*_spread(values, members, runs, segments), *pages, listed, once[:, sampled]))
    present, sketches, extremes, *others = map(np.concatenate, zip(*parts, strict=True))
    limits, steps, leaks, lower_leaks, orders, listed, sample_values = others
    of_runs = np.add.reduceat(shown.booked, runs, dtype=float)
    booked = [segment.by_search(np.add, of_runs) for segment in segments]
    return Profile(
        day=shown.day,
        logged=shown.logged,
        features=features,
        markets=markets,
        names=names,
        rows=np.array([segment.size for segment in segments], float),
        searches=np.array([len(segment.starts) for segment in segments], float),
        listings=np.array([_distinct(shown.listing.codes[own.rows]) for own in segments], float),
        hours=np.bincount(shown.hour[runs[segments[0].starts]], minlength=24).astype(float),
        bookings=np.array([(b.sum(), (b > 0).sum(), (b > 1).sum()) for b in booked]),
        strays=_strays(shown, runs, segments),
        present=present.swapaxes(0, 1).astype(float),
        sketches=sketches.swapaxes(0, 1),
        listed=listed.swapaxes(0, 1),
        extremes=extremes.swapaxes(0, 1),
        limits=limits,
        steps=steps,
        leaks=leaks,
        lower_leaks=lower_leaks,
        orders=orders,
        sample_ids=ids[sampled],
        sample_segments=homes[sampled],
        sample_values=sample_values,
    )


def _as_numbers(column: Categories) -> tuple[Numbers, dict[str, float]]:
    """Each row's number, and those of the commonest categories."""
    numbers = (_hashes(column) >> 40).astype(np.float32)  # 24 bits, which a float32 holds exactly
    commonest = np.argsort(-_counts(column))[:_MAX_NAMES]
    names = {column.names[at]: float(numbers[at]) for at in commonest}
    return np.append(numbers, np.float32("nan"))[column.codes], names


def _hashes(column: Categories) -> NDArray[np.uint64]:
    return np.asarray(hash_array(np.array(column.names, object), categorize=False))


def _counts(column: Categories) -> Places:
    return np.bincount(column.codes + np.intp(1), minlength=len(column.names) + 1)[1:]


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


def _segments(shown: Impressions, members: list[Places]) -> tuple[Places, list[_Segment]]:
    """The row at which each run starts, and the site followed by each market."""
    begins = np.append(True, shown.search[1:] != shown.search[:-1])
    if shown.market:
        begins[1:] |= shown.market.codes[1:] != shown.market.codes[:-1]
    runs, segments = np.flatnonzero(begins), []
    every: list[Places | slice] = [slice(None), *members]
    for rows in every:
        own = (
            np.arange(len(runs))
            if isinstance(rows, slice)
            else runs.searchsorted(rows[begins[rows]])
        )
        starts = np.flatnonzero(np.diff(shown.search[runs[own]], prepend=-1))
        segments.append(_Segment(rows, len(begins[rows]), own, starts))
    return runs, segments


def _one_row_each(
    listing: Categories, members: list[Places]
) -> tuple[NDArray[np.uint64], Places, Places]:
    """Listings by segment and hash: their hashes, segments, and a row from any time of the day."""
    segment = np.zeros(len(listing.codes), np.int16)
    for at, rows in enumerate(members, 1):
        segment[rows] = at
    rows = np.random.default_rng(0).permutation(len(segment))
    row_of = np.full(len(listing.names), -1)
    row_of[listing.codes[rows]] = rows
    ids, rows = _hashes(listing)[row_of >= 0], row_of[row_of >= 0]
    order = np.lexsort((ids, segment[rows]))
    return ids[order], segment[rows[order]].astype(np.intp), rows[order]


def sketch_listings(once: Floats, homes: Places, markets: int) -> Floats:
    """`listed`, with the features first, from a value and a segment for each listing."""
    nothing = np.full_like(once[:, :1], np.nan)  # a market may be home to no listing
    padded = np.append(once, nothing, axis=1)
    own = (padded[:, np.append(homes == at, True)] for at in range(1, markets + 1))
    return np.stack([sketch(once), *map(sketch, own)], axis=1)


def _spread(
    values: Floats, members: list[Places], runs: Places, segments: list[_Segment]
) -> tuple[Floats, ...]:
    """`present`, `sketches`, `extremes`, `limits` and `steps`, each with the features first.

    It leaves each feature's values sorted.
    """
    lowest, highest = (end.reduceat(values, runs, axis=1) for end in (np.fmin, np.fmax))
    of_markets = [sketch_in_place(values.take(rows, axis=1)) for rows in members]
    sketches, present = zip(sketch_in_place(values), *of_markets, strict=True)
    ends = ((own.by_search(np.fmin, lowest), own.by_search(np.fmax, highest)) for own in segments)
    extremes = [sketch(np.stack(both, axis=1), EXTREME_POINTS) for both in ends]
    limits = np.stack([np.fmin.reduce(lowest, axis=1), np.fmax.reduce(highest, axis=1)], axis=1)
    steps = (np.abs(np.diff(lowest)) > 0).sum(axis=1) + (highest > lowest).sum(axis=1)
    return *(np.stack(each, axis=1) for each in (present, sketches, extremes)), limits, steps


def _strays(shown: Impressions, runs: Places, segments: list[_Segment]) -> Floats:
    """Without a price, they count nothing."""
    price = np.zeros(len(shown.search)) if shown.price is None else shown.price
    priced, listing = price > 0, shown.listing.codes.astype(np.intp)
    logs = np.log(np.where(priced, np.minimum(price, _LARGEST), 1))
    count, total = (np.bincount(listing, own).astype(float) for own in (priced, logs))
    # Above this, a row is STRAY_FACTOR times the geometric mean of its listing's other rows.
    limit = np.where(count > 1, ratio(total + (count - 1) * np.log(STRAY_FACTOR), count), np.nan)
    limit = limit.astype(np.float32)[listing]
    compared, stray = priced & ~np.isnan(limit), priced & (logs > limit)
    of_runs = np.stack([np.add.reduceat(a, runs, dtype=np.float32) for a in (compared, stray)])
    strays = []
    for segment in segments:
        among, found = segment.by_search(np.add, of_runs)
        listings = _distinct(listing[segment.rows][stray[segment.rows]]) if found.any() else 0
        strays.append((among.sum(), found.sum(), min(np.count_nonzero(found), listings)))
    return np.array(strays, float)
