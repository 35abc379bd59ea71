"""Smoothed click and booking rates: fitting a table to counts, and looking rows up in it.

A key's events are Poisson, with the mean `rate * exposure`. Its exposure is its impressions, each
weighted by its position, as in the position-based click model. Rates have a gamma prior, whose
mean is the group's rate and whose strength is fitted by the method of moments (empirical Bayes).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rankloop_core.arrays import Floats, Ints
from rankloop_core.config.columns import EVENT_ROLES
from rankloop_core.config.signals import KEY_ROLES
from rankloop_core.proto import signals_pb2 as pb
from rankloop_core.rows import Numbers
from rankloop_core.sql import query
from rankloop_core.values.columns import Values, coded

Hashes = NDArray[np.uint64]
"""Of keys, as signals.proto defines them. 0 is a missing key."""

TABLE_FORMAT = 1

_IDS = {EVENT_ROLES[role]: f"_rl_{role}" for role in KEY_ROLES}
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = 5
# How many events the prior of a rate may be worth, and how many that of a position's weight is.
_PRIOR_EVENTS = 0.5, 50
_POSITION_EVENTS = 2


@dataclass(frozen=True)
class Counts:
    """One entry for each key, group and band of positions, in the order of the keys."""

    key: Hashes
    group: Hashes
    band: Ints
    impressions: Floats
    events: Floats


def hashes(values: Values, columns: Sequence[str]) -> Hashes:
    """Of each row's values in these columns."""
    combined, whole = np.zeros(values.length, np.uint64), np.ones(values.length, bool)
    for name in columns:
        keys = coded(values.logged(_IDS[name]) if name in _IDS else values.keys(name))
        distinct = pa.table({"text": keys.dictionary.cast(pa.string())})
        digests = query("SELECT md5_number_lower(text) FROM keys", keys=distinct)[0].to_numpy()
        place = keys.indices.fill_null(-1).to_numpy()
        combined = combined * _MIXER + np.append(digests, np.uint64(0))[place]
        whole &= place >= 0
    return np.where(whole, combined, np.uint64(0))


def bands(ranks: Floats) -> Ints:
    """Positions that share a weight. They are wider further down, where events are few.

    >>> bands(np.array([1, 2, 3, 9, 10, 100, np.nan])).tolist()
    [0, 3, 5, 10, 10, 20, 0]
    """
    return np.asarray(np.rint(3 * np.log2(np.nan_to_num(ranks, nan=1))), np.int64)


def fit_table(counts: Counts, max_keys: int) -> pb.RateTable:
    """Beyond `max_keys`, the keys with the fewest impressions are left out."""
    if not counts.events.any():
        return pb.RateTable(format=TABLE_FORMAT)
    starts = np.append(True, counts.key[1:] != counts.key[:-1])
    keys, key = counts.key[starts], np.cumsum(starts) - 1
    prior = counts.events.sum() / counts.impressions.sum()
    weighted = _weighted_impressions(counts, key, prior)
    events, exposure = _sums(key, counts.events), _sums(key, weighted)
    kept = _commonest(keys, _sums(key, counts.impressions), max_keys)

    groups, group = np.unique(counts.group, return_inverse=True)
    of_groups = _sums(group, counts.events), _sums(group, weighted)
    priors = _shrunk(*of_groups, prior)
    common = _commonest(groups, _sums(group, counts.impressions), max_keys)
    expected = _sums(key, weighted * priors[group])
    return pb.RateTable(
        format=TABLE_FORMAT,
        keys=keys[kept].astype("<u8").tobytes(),
        counts=np.column_stack([events[kept], exposure[kept]]).astype("<f4").tobytes(),
        groups=groups[common].astype("<u8").tobytes(),
        priors=priors[common].astype("<f4").tobytes(),
        prior=prior,
        strength=_prior_events(events[kept], expected[kept]) / prior,
    )


def look_up(table: pb.RateTable, keys: Hashes, groups: Hashes) -> tuple[Numbers, Numbers]:
    """Each row's smoothed rate, and its key's count of events."""
    if not table.prior:
        return np.full(len(keys), np.nan, np.float32), np.full(len(keys), np.nan, np.float32)
    events, exposure = _found(keys, table.keys, table.counts, [0, 0]).T
    [prior] = _found(groups, table.groups, table.priors, [table.prior]).T
    rate = (events + table.strength * prior) / (exposure + table.strength)
    return rate.astype(np.float32), events.astype(np.float32)


def _weighted_impressions(counts: Counts, key: Ints, prior: float) -> Floats:
    """Weights and rates are fitted in turn, since better listings are also shown higher."""
    events, of_bands = _sums(key, counts.events), _sums(counts.band, counts.events)
    rates = np.full(len(events), prior)
    for _ in range(_ROUNDS):
        expected = _sums(counts.band, counts.impressions * rates[key])
        weights = (of_bands + _POSITION_EVENTS) / (expected + _POSITION_EVENTS)
        weighted = counts.impressions * weights[counts.band]
        weighted *= counts.impressions.sum() / weighted.sum()
        rates = _shrunk(events, _sums(key, weighted), prior)
    return weighted


def _shrunk(events: Floats, exposure: Floats, prior: float) -> Floats:
    worth = _prior_events(events, prior * exposure)
    return (events + worth) / (exposure + worth / prior)


def _prior_events(events: Floats, expected: Floats) -> float:
    """The gamma prior's shape. It is large if keys differ by little more than chance would give."""
    excess = np.sum((events - expected) ** 2 - events)
    shape = np.sum(expected**2) / excess if excess > 0 else np.inf
    return float(np.clip(shape, *_PRIOR_EVENTS))


def _commonest(keys: Hashes, impressions: Floats, limit: int) -> Ints:
    places = np.flatnonzero(keys)
    if len(places) <= limit:
        return places
    return np.sort(places[np.argsort(-impressions[places], kind="stable")[:limit]])


def _found(wanted: Hashes, keys: bytes, numbers: bytes, default: list[float]) -> Floats:
    known, found = np.frombuffer(keys, "<u8"), np.full((len(wanted), len(default)), default, float)
    if len(known):
        place = np.searchsorted(known, wanted).clip(max=len(known) - 1)
        hit = known[place] == wanted
        found[hit] = np.frombuffer(numbers, "<f4").reshape(len(known), -1)[place[hit]]
    return found


def _sums(place: Ints, numbers: Floats) -> Floats:
    return np.asarray(np.bincount(place, numbers), np.float64)
