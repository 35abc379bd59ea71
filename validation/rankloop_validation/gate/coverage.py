"""How much of the candidate's pages the logs can speak for.

The gate compares two orders of the results that were shown. A host picks its page from many more
candidates, and there a model may bring up some that no guest has seen. A search that explores logs
those too, so the pages that the candidate and the baseline would have shown can be worked out.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.arrays import Flags, Floats, Ints
from rankloop_core.config.columns import UNSHOWN, column_for
from rankloop_core.partitions import search_sizes
from rankloop_core.records.verdict import Coverage
from rankloop_core.values.columns import LazyColumns, Values, decoded

MAX_SEARCHES = 300
"""Each has up to 256 unshown candidates to parse and to score."""

_CANDIDATES, _PROPENSITY = "event.candidates", "event.propensity"


@dataclass(frozen=True)
class Choices:
    """The candidates of some searches that explored, a row a candidate."""

    opens_search: Flags
    page_size: Ints
    count: Floats
    """How many it stands for: more than 1 if only a sample of the unshown ones was logged."""
    on_page: Flags
    """Exploration shows any one candidate too rarely to judge it, so that result is not counted."""
    candidate: Floats
    baseline: Floats


def logged_by_hosts(values: Values) -> bool:
    return bool(np.any(values.finite(_CANDIDATES) > 0))


def coverage_of(choices: Choices, eta: float) -> Coverage:
    """The comparison is blind to a result that was not logged, and is on one page but not both.

    The share is 1 less the attention that such results get, on whichever page they get more. So it
    is 1 for a candidate that ranks as the baseline does, whatever ranked the logs.
    """
    if not len(choices.count):
        return Coverage(share=None, searches=0)
    ours, theirs = (_attention(choices, s, eta) for s in (choices.candidate, choices.baseline))
    blind = max(
        np.sum(one, where=~choices.on_page & (other == 0)) / one.sum()
        for one, other in ((ours, theirs), (theirs, ours))
    )
    return Coverage(share=1 - blind, searches=int(choices.opens_search.sum()))


def _attention(choices: Choices, scores: Floats, eta: float) -> Floats:
    """The propensities of the places that each row takes on the page. Ties favour the unshown."""
    search = np.cumsum(choices.opens_search) - 1
    order = np.lexsort((choices.on_page, -scores, search))
    count, size = choices.count[order], choices.page_size
    ends = np.cumsum(count)
    ends -= (ends - count)[choices.opens_search][search]
    places = np.arange(size.max() + 1)
    total = np.cumsum(np.append(0, places[1:] ** -float(eta)))
    first, last = (np.interp(np.minimum(at, size), places, total) for at in (ends - count, ends))
    return np.asarray((last - first).round(9)[np.argsort(order)])


def read_choices(
    values: Values,
    most: int,
    features: list[str],
    score: Callable[[Values], tuple[Floats, Floats]],
) -> Choices:
    """Of at most so many searches. `score` gives the candidate's and the baseline's scores.

    None are read if the unshown candidates lack one of the `features` in which results differ.
    """
    texts = values.logged(UNSHOWN)
    sizes = search_sizes(values)
    searches = np.repeat(np.arange(len(sizes)), sizes)
    exploring, first = np.unique(searches[np.asarray(texts.is_valid())], return_index=True)
    chosen = np.arange(0, len(exploring), max(1, -(-len(exploring) // most)))
    unshown = [_table(text) for text in decoded(texts.drop_null().take(first[chosen])).to_pylist()]
    shown = values.take(np.flatnonzero(np.isin(searches, exploring[chosen])))
    logged = {name for table in unshown for name in table.column_names}
    if not unshown or any(_varies(shown, f) for f in features if not column_for(f, logged)):
        return Choices(*(np.empty(0, kind) for kind in (bool, int, float, bool, float, float)))

    sizes, more = sizes[exploring[chosen]], np.array([len(table) for table in unshown])
    ends = np.cumsum(sizes)
    beyond = (shown.finite(_CANDIDATES) - shown.finite("event.position"))[ends - 1]
    source = np.append(np.arange(shown.length), np.repeat(ends - 1, more))
    order = np.argsort(source, kind="stable")
    rows = _with_unshown(shown, pa.concat_tables(unshown, promote_options="default"), source)
    search = np.repeat(np.arange(len(sizes)), sizes + more)
    was_shown = order < shown.length
    return Choices(
        np.diff(search, prepend=-1) > 0,
        sizes[search].astype(np.int64),
        np.where(was_shown, 1, np.fmax(beyond / more, 1)[search]),
        was_shown & np.isnan(shown.finite(_PROPENSITY))[source[order]],
        *score(rows.take(order)),
    )


def _table(text: str) -> pa.Table:
    packed = json.loads(text)
    columns = [pa.array(column, pa.string()) for column in zip(*packed["rows"], strict=True)]
    return pa.table(columns, packed["columns"])


def _varies(values: Values, name: str) -> bool:
    """Whether some search's results differ in it, so that it is not the request's."""
    codes = pc.fill_null(values.logged(name).dictionary_encode().indices, -1).to_numpy()
    sizes = search_sizes(values)
    return bool(np.any(codes != np.repeat(codes[np.cumsum(sizes) - 1], sizes)))


def _with_unshown(shown: Values, unshown: pa.Table, source: Ints) -> Values:
    """The shown rows and then the others, which take the request's values from row `source`."""
    own = unshown.column_names

    def read(name: str) -> pa.Array:
        logged = "event.listing" if name == "_rl_listing" else name
        if logged not in own:
            return shown.logged(name).take(source)
        text = decoded(shown.logged(name)).cast(pa.string())
        return pa.concat_arrays([text, *unshown[logged].chunks])

    # A list's items were typed for the shown rows only, so they are read from the list again.
    names = [n for n in shown.columns if column_for(n, own) in (None, n)]
    keyed = [name for name in shown.keyed if name not in own]
    return Values(LazyColumns(names, read), len(source), shown.null, keyed)
