"""What a shard's rows say in their roles, and which copy of each impression its partition keeps."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankloop_core.arrays import Flags, Floats
from rankloop_core.config.columns import ACTIONS
from rankloop_core.config.metric import BOOKED, CLICKED
from rankloop_core.config.recipe import Recipe
from rankloop_core.values.columns import Values, coded, decoded
from rankloop_ingest.logs.column_types import typed
from rankloop_ingest.sources.formats.ubi import SEEN

Places = NDArray[np.intp]


@dataclass(frozen=True)
class Impressions:
    """Numbers are NaN where they are missing, and infinite where unreadable."""

    text: Values
    values: Values
    """The same, typed."""
    search: pa.DictionaryArray
    listing: pa.DictionaryArray
    time: NDArray[np.datetime64]
    start: NDArray[np.datetime64]
    """The time of the search's first row."""
    booked: Floats
    """A flag, or a quantity."""
    clicked: Floats
    randomised: Floats
    position: Floats
    further: dict[str, Flags]
    """The further events of `metric.grades`, from the lowest."""

    @classmethod
    def read(cls, text: Values, recipe: Recipe) -> "Impressions":
        """Type the logged text, and read each role's column."""
        values, roles = typed(text, recipe), recipe.logs.columns
        search, listing = values.keys(roles.search), values.keys(roles.listing)
        time = values.logged("_rl_time").to_numpy(zero_copy_only=False)
        names = roles.booked, roles.clicked, roles.of("randomised"), roles.of("position")
        booked, clicked, randomised, position = map(values.numbers, names)
        further = {
            name: (values.finite(name) > 0) | (values.finite(f"{ACTIONS}[{name}]") > 0)
            for name in recipe.metric.further_events
        }
        start = search_starts(search, time)
        return cls(
            text,
            values,
            search,
            listing,
            time,
            start,
            booked,
            clicked,
            randomised,
            position,
            further,
        )

    @property
    def grade(self) -> NDArray[np.uint8]:
        steps = [
            *enumerate([self.clicked > 0, *self.further.values()], CLICKED),
            (BOOKED, self.booked > 0),
        ]
        return np.asarray(np.max([np.uint8(step) * reached for step, reached in steps], axis=0))

    @property
    def pair(self) -> NDArray[np.int64]:
        return pair_codes(self.search, self.listing)


def pair_codes(search: pa.DictionaryArray, listing: pa.DictionaryArray) -> NDArray[np.int64]:
    """A number for each impression: a search and a listing."""
    return codes(search) * (len(listing.dictionary) + 1) + codes(listing)


def codes(keys: pa.DictionaryArray) -> NDArray[np.int64]:
    """A missing key comes after all others."""
    return np.asarray(keys.indices.fill_null(len(keys.dictionary)), np.int64)


def logged_columns(values: Values) -> list[str]:
    return sorted(name for name in values.columns if not name.startswith("_rl_"))


def search_starts(
    search: pa.DictionaryArray, time: NDArray[np.datetime64]
) -> NDArray[np.datetime64]:
    """For each row, the time of its search's first row."""
    never = np.iinfo(np.int64).max
    starts = np.full(len(search.dictionary) + 1, never)
    np.minimum.at(starts, codes(search), np.where(np.isnat(time), never, time.view(np.int64)))
    return starts[codes(search)].view(time.dtype)


def from_hosts(values: Values) -> NDArray[np.bool_]:
    """Whether a host logged the row. Only hosts state how many candidates a search had."""
    return np.asarray(values.logged("event.candidates").is_valid())


def first_hand(values: Values, search: str) -> Values:
    """Of a search that was logged in several ways, the rows of the way that knows most.

    That is a host's log, and then the site's own. Impressions that UBI saw in a browser come last.
    """
    if not (values.has("event.candidates") or values.has(SEEN)):
        return values
    searches = codes(values.keys(search))
    way = from_hosts(values).astype(np.int8) + np.asarray(values.logged(SEEN).is_null())
    best = np.zeros(searches.max(initial=0) + 1, np.int8)
    np.maximum.at(best, searches, way)
    kept = (way == best[searches]) | np.asarray(values.logged("_rl_problem").is_valid())
    values = values if kept.all() else values.take(np.flatnonzero(kept))
    return replace(values, columns={n: c for n, c in values.columns.items() if n != SEEN})


def as_shown(found: Impressions, usable: Places) -> Places:
    """Where hosts logged different pages under one id, the rows of the one that the guest saw.

    That is the caller's own order if it reported a fallback, and else the answer to the last try.
    """
    hosted = usable[from_hosts(found.values)[usable]]
    search = codes(found.search)
    position = np.nan_to_num(found.position[hosted]).astype(np.int64)
    slot = search[hosted] * (position.max(initial=0) + 1) + position
    repeated = np.isin(slot, repeats(slot))
    places, slot = hosted[repeated], slot[repeated]
    fell_back = found.values.take(places).numbers("event.fallback") == 1
    order = np.lexsort([-found.time[places].view(np.int64), ~fell_back, slot])
    places, fell_back, best = places[order], fell_back[order], first_of_run(slot[order])

    listing, time = codes(found.listing)[places], found.time[places]
    differs = (listing != listing[best]) | (fell_back != fell_back[best])
    superseded = (time != time[best]) | (fell_back != fell_back[best])
    unseen = places[superseded & np.isin(search[places], search[places[differs]])]
    return usable[~np.isin(usable, unseen)]


def without_copies(found: Impressions, usable: Places) -> tuple[Places, int]:
    """Of an impression's copies the newest file's stays, then the highest grade's.

    Also returns how many of the others differed from it.
    """
    pairs = found.pair[usable]
    repeated = np.isin(pairs, repeats(pairs))
    if not repeated.any():
        return usable, 0

    places = usable[repeated]
    copies = found.values.take(places)
    content = [_value_order(copies.logged(name)) for name in logged_columns(copies)]
    newest = -copies.logged("_rl_age").to_numpy()
    best_first = [pairs[repeated], newest, BOOKED - found.grade[places]]
    order = np.lexsort([*best_first, found.time[places], *content][::-1])
    first = first_of_run(pairs[repeated][order])
    differs = np.any([each[order] != each[order[first]] for each in content], axis=0)
    kept = places[order[np.unique(first)]]
    return np.concatenate([usable[~repeated], kept]), int(differs.sum())


def repeats(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """The numbers that occur more than once."""
    ordered = np.sort(numbers)
    return np.asarray(ordered[1:][ordered[1:] == ordered[:-1]])


def first_of_run(ordered: NDArray[np.int64]) -> Places:
    """For each value, the place of the first that equals it."""
    begins = np.diff(ordered, prepend=-1) != 0
    return np.maximum.accumulate(np.arange(len(ordered)) * begins)


def _value_order(column: pa.Array) -> NDArray[np.int32]:
    """Numbers that compare as the values do, so that the order of files breaks no tie."""
    values = coded(decoded(column))
    return np.asarray(pc.rank(values.dictionary).take(values.indices).fill_null(0), np.int32)
