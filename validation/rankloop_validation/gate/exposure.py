"""What the gate needs of a day besides its scores. It is stored, so a partition is read once."""

import io
from dataclasses import dataclass
from hashlib import md5

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.arrays import unpacked
from rankloop_core.config.metric import BOOKED
from rankloop_core.naming import name_of
from rankloop_core.partitions import open_partition, search_sizes
from rankloop_core.records.runs import Partition, Run
from rankloop_core.store import Store, layout
from rankloop_core.values.columns import Values, coded, decoded
from rankloop_validation.gate.evidence import Hashes, Labels, ShuffledPositives

_FORMAT = 2


@dataclass(frozen=True)
class Exposure:
    guests: Hashes
    listings: Hashes
    shuffled: ShuffledPositives


def exposure_key(partition: Partition) -> str:
    return layout.PROFILE(day=partition.day, digest=name_of("exposure", _FORMAT, partition.digest))


def exposure_of(store: Store, run: Run, partition: Partition) -> Exposure:
    """Who searched, what was shown, and what was clicked in the searches in random order."""
    if stored := store.read(exposure_key(partition)):
        arrays = unpacked(stored.data)
        return Exposure(arrays.pop("guests"), arrays.pop("listings"), ShuffledPositives(**arrays))
    with open_partition(store, partition, run.recipe) as stored_rows:
        values = stored_rows.values
        at_random = values.take(np.flatnonzero(values.logged("_rl_randomised")))
        shuffled = ShuffledPositives.of(labels_of(at_random, partition))
        guests, listings = (
            np.unique(hashes(values.logged(name).dictionary))
            for name in ("_rl_guest", "_rl_listing")
        )
    file = io.BytesIO()
    np.savez(file, guests=guests, listings=listings, **vars(shuffled))
    store.create(exposure_key(partition), file.getvalue())
    return Exposure(guests, listings, shuffled)


def labels_of(values: Values, partition: Partition) -> Labels:
    """A row's unit of resampling is its guest, or its search if it has none."""
    sizes = search_sizes(values)
    # A search is one unit even if its rows disagree about the guest.
    first = values.take(np.cumsum(sizes) - sizes)
    guest, search = (
        pc.binary_join_element_wise(prefix, decoded(first.logged(name)), " ")
        for prefix, name in (("guest", "_rl_guest"), (str(partition.day), "_rl_search"))
    )
    return Labels(
        np.repeat(np.arange(len(sizes)), sizes),
        np.repeat(hashes(pc.coalesce(guest, search)), sizes),
        values.logged("_rl_grade").to_numpy(),
        values.logged("_rl_rank").fill_null(0).to_numpy().astype(np.int64),
        values.logged("_rl_grade").to_numpy() == BOOKED,
    )


def hashes(ids: pa.Array) -> Hashes:
    """The same in every process and release. A missing id has the hash of the empty one.

    >>> hashes(pa.array(["a", None])).tolist()  # DuckDB's md5_number_lower
    [7000413967451013937, 9098107892288553193]
    """
    distinct = coded(decoded(ids).fill_null(""))
    texts = distinct.dictionary.cast(pa.binary()).to_numpy(zero_copy_only=False)
    digests = b"".join(md5(text, usedforsecurity=False).digest() for text in texts)
    return np.frombuffer(digests, "<u8")[1::2].take(np.asarray(distinct.indices))
