"""How well a listing's category, or the items of its list, match those that the guest clicked."""

import re
from itertools import chain

import numpy as np
import pyarrow as pa

from rankloop_core.arrays import Ints
from rankloop_core.values.columns import coded, decoded
from rankloop_core.values.spelling import Spelling

_LIST = re.compile(r"^[\[{]|\|")
_ROWS_A_PASS = 100_000


def affinity(
    offered: pa.Array,
    history: Ints,
    clicked: pa.Array,
    clicked_in: Ints,
    *,
    lists: bool | None = None,
) -> pa.Array:
    """The share of the clicked listings that have an item, averaged over the candidate's items.

    A category is a list of one item. Row i has the key `offered[i]` and the history `history[i]`.
    Click j was on a listing with the key `clicked[j]`, and belongs to the history `clicked_in[j]`.
    Unless `lists` says whether the keys are lists, each one's spelling does.

    >>> offered, clicked = pa.array(["a", "a|b", "c", None]), pa.array(["a|b", "a"])
    >>> affinity(offered, np.zeros(4, int), clicked, np.zeros(2, int)).to_pylist()
    [1.0, 0.75, 0.0, None]
    """
    from scipy.sparse import csr_array  # slow to import, and most models need none of it

    own = coded(offered)
    keys = coded(pa.concat_arrays([own.dictionary, decoded(clicked)]))
    codes, sizes = _item_codes(keys.dictionary.to_pylist(), lists)
    has = csr_array(
        (np.ones(len(codes), np.int32), codes, np.append(0, np.cumsum(sizes))),
        (len(sizes), codes.max(initial=0) + 1),
    )
    missing = len(sizes) - 1
    row_key = own.indices.fill_null(missing).to_numpy()
    click_key = keys.indices.fill_null(missing).to_numpy()[len(own.dictionary) :]

    histories = history.max(initial=0) + 1
    ones = np.ones(len(click_key), np.int32)
    clicks = csr_array((ones, (clicked_in, click_key)), (histories, len(sizes)))
    shared = np.zeros(len(history))
    for first in range(0, len(history), _ROWS_A_PASS):
        part = slice(first, first + _ROWS_A_PASS)
        used, place = np.unique(history[part], return_inverse=True)
        tastes, items = (clicks[used] @ has).sorted_indices(), has[row_key[part]].tocoo()
        if items.nnz:
            shared[part] = np.bincount(items.row, tastes[place[items.row], items.col], len(place))
    most = (clicks @ (sizes > 0))[history] * sizes[row_key]
    return pa.array((shared / np.maximum(most, 1)).astype(np.float32), mask=most == 0)


def _item_codes(keys: list[str], lists: bool | None) -> tuple[Ints, Ints]:
    """The keys' items, key after key, and how many each has. One more key, the last, has none."""
    spelling = Spelling()
    listed = (_LIST.search(key) if lists is None else lists for key in keys)
    items = [
        set(spelling.items(key) or ()) if is_list else {key}
        for key, is_list in zip(keys, listed, strict=True)
    ]
    codes = pa.array(chain.from_iterable(items), pa.string()).dictionary_encode().indices
    return np.asarray(codes, np.int64), np.array([*map(len, items), 0])
