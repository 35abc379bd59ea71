"""Merges the profiles of a day's shards into the profile that the whole day would have.

Shards hold whole searches, but may differ in size and in what they hold, and share listings. So
counts are added, sketches are weighted by what they stand for, and listings are counted once.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rankloop_validation.checks.profile import Profile, sample_size
from rankloop_validation.checks.profiling import sketch_listings
from rankloop_validation.checks.statistics.sketches import Floats, Places, mixture, ratio

_NO_CUTOFF = np.iinfo(np.uint64).max


def merged(shards: Sequence[Profile]) -> Profile:
    """The shards are of one day, and were profiled with the same settings."""
    first = shards[0]
    if len(shards) == 1:
        return first
    markets = list(dict.fromkeys(market for shard in shards for market in shard.markets))
    places = [np.array([0, *(1 + markets.index(name) for name in s.markets)]) for s in shards]

    def stacked(field: str) -> Floats:
        """(shards, segments, ...), with 0 for a market that a shard lacks."""
        like = getattr(first, field)
        table = np.zeros((len(shards), 1 + len(markets), *like.shape[1:]), like.dtype)
        for own, shard, segments in zip(table, shards, places, strict=True):
            own[segments] = getattr(shard, field)
        return table

    rows, searches, listings, present = map(stacked, ("rows", "searches", "listings", "present"))
    filled = ratio(present, rows[..., None])
    ids, homes, values, cutoffs = _samples(shards, places, len(markets))
    distinct = listings.sum(axis=0) * _distinct_shares(ids, homes, cutoffs)
    once = np.unique(ids, return_index=True)[1]
    once = once[ids[once] <= cutoffs[homes[once]]]
    if (cutoffs == _NO_CUTOFF).all():  # every listing is in the sample
        listed = sketch_listings(values[:, once], homes[once], len(markets)).swapaxes(0, 1)
    else:
        listed = mixture(stacked("listed"), listings[..., None] * filled)
    lowest, highest = np.stack([shard.limits for shard in shards]).transpose(2, 0, 1)
    return Profile(
        day=first.day,
        logged=list(dict.fromkeys(name for shard in shards for name in shard.logged)),
        features=first.features,
        markets=markets,
        names={f: {k: v for s in shards for k, v in s.names[f].items()} for f in first.names},
        rows=rows.sum(axis=0),
        searches=searches.sum(axis=0),
        listings=distinct,
        hours=np.sum([shard.hours for shard in shards], axis=0),
        bookings=stacked("bookings").sum(axis=0),
        strays=stacked("strays").sum(axis=0),
        present=present.sum(axis=0),
        sketches=mixture(stacked("sketches"), present),
        listed=listed,
        extremes=mixture(stacked("extremes"), (searches[..., None] * filled)[..., None]),
        limits=np.stack([np.fmin.reduce(lowest), np.fmax.reduce(highest)], axis=1),
        steps=np.max([shard.steps for shard in shards], axis=0),  # each shard spans the day
        leaks=np.sum([shard.leaks for shard in shards], axis=0),
        lower_leaks=np.sum([shard.lower_leaks for shard in shards], axis=0),
        orders=np.sum([shard.orders for shard in shards], axis=0),
        sample_ids=ids[once],
        sample_segments=homes[once],
        sample_values=values[:, once],
    )


def _samples(
    shards: Sequence[Profile], places: Sequence[Places], markets: int
) -> tuple[NDArray[np.uint64], Places, Floats, NDArray[np.uint64]]:
    """All the sampled rows, and for each segment the hash up to which no shard left any out.

    The rows are shuffled so that a listing's first is from a shard in proportion to its size.
    """
    cutoffs = np.full(1 + markets, _NO_CUTOFF, np.uint64)
    homes = [own[shard.sample_segments] for shard, own in zip(shards, places, strict=True)]
    for shard, own in zip(shards, homes, strict=True):
        for segment in np.flatnonzero(np.bincount(own) >= sample_size(len(shard.markets))):
            cutoffs[segment] = min(cutoffs[segment], shard.sample_ids[own == segment].max())
    sizes = np.repeat([shard.rows[0] for shard in shards], [len(own) for own in homes])
    order = np.argsort(np.random.default_rng(0).exponential(1 / sizes))
    ids = np.concatenate([shard.sample_ids for shard in shards])
    values = np.hstack([shard.sample_values for shard in shards])
    return ids[order], np.concatenate(homes)[order], values[:, order], cutoffs


def _distinct_shares(ids: NDArray[np.uint64], homes: Places, cutoffs: NDArray[np.uint64]) -> Floats:
    """For each segment, the day's listings over the sum of its shards'.

    The hashes below a cutoff are a random sample of the listings, and the same one in each shard.
    """
    site = ids[ids <= cutoffs.min()]
    markets = (ids[(homes == at) & (ids <= cutoffs[at])] for at in range(1, len(cutoffs)))
    samples = (own if len(own) else site for own in (site, *markets))
    return np.array([len(np.unique(own)) / len(own) for own in samples])
