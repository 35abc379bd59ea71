"""What each search's guest had clicked and skipped, and the features that follow from it.

What a host logged always stands, because it is what serving saw. The rest is worked out from
clicks that came strictly before the search, and from vectors fitted on earlier days.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.arrays import Flags, Ints
from rankloop_core.config.columns import column_for
from rankloop_core.config.recipe import Recipe
from rankloop_core.config.signals import AFFINITY, HISTORY_COLUMNS, SKIP_AFFINITY
from rankloop_core.partitions import load_partitions, own_columns, search_sizes
from rankloop_core.proto import signals_pb2 as pb
from rankloop_core.records.runs import Partition
from rankloop_core.sql import Engine, identifier, open_engine
from rankloop_core.store import Store
from rankloop_core.values.columns import Values, coded, decoded
from rankloop_model.signals.affinity import affinity
from rankloop_model.signals.clicks import click_columns
from rankloop_model.signals.similarity import listings_in, similarities


@dataclass(frozen=True)
class Recalled:
    """What is worked out for some rows."""

    histories: dict[str, pa.Array]
    """HISTORY_COLUMNS."""
    features: dict[str, pa.Array]
    """The affinities and the similarities, whatever was logged for them."""
    whole: Flags
    """Whether the logs show how each listing came into the row's history."""


def recall(
    store: Store, sources: Sequence[Partition], recipe: Recipe, signals: pb.Signals, values: Values
) -> Recalled:
    """From the clicks in `sources`, which must be at least one. A logged history stands."""

    whole, features = np.ones(values.length, bool), {}
    with open_engine() as engine:
        guests = coded(values.logged("_rl_guest")).dictionary
        earlier = partial(_earlier_columns, guests=guests, recipe=recipe, signals=signals)
        load_partitions(engine, store, sources, recipe, earlier)
        engine.db.register("logged", own_columns(values, nth=np.arange(values.length)))
        _create_histories(engine, signals.history, recipe.signals.history.click_delay_minutes)
        histories = {
            name: unless_logged(values, decoded(values.trimmed(name)), derived)
            for name, derived in _histories(engine).items()
        }
        values = values.with_columns(histories)
        wanted = {AFFINITY: signals.affinities, SKIP_AFFINITY: signals.skip_affinities}
        for listed, (prefix, names) in zip(HISTORY_COLUMNS, wanted.items(), strict=True):
            if names:
                seen, history = _as_seen(engine, values, listed, names)
                whole &= ~np.isin(history, seen.filter(pc.field("nth").is_null())["history"])
                for name in names:
                    own = seen[AFFINITY + name].combine_chunks(), seen["history"].to_numpy()
                    lists = False if name in signals.listing else name in signals.lists or None
                    offered = _keys(values, name, signals)
                    features[prefix + name] = affinity(offered, history, *own, lists=lists)
    features |= similarities(values, signals.vectors if signals.HasField("vectors") else None)
    return Recalled(histories, features, whole)


def _earlier_columns(
    rows: Values, guests: pa.Array, recipe: Recipe, signals: pb.Signals
) -> dict[str, object]:
    """Values can be long, and only those of these guests' pages with a click are ever needed."""
    columns, sizes = click_columns(rows, recipe), search_sizes(rows)
    search = np.repeat(np.arange(len(sizes)), sizes)
    unclicked = np.bincount(search, np.asarray(columns["clicked"]))[search] == 0
    theirs = np.asarray(pc.is_in(decoded(rows.logged("_rl_guest")), guests))
    kept = pa.array(np.arange(rows.length), mask=unclicked | ~theirs)
    compared = dict.fromkeys([*signals.affinities, *signals.skip_affinities])
    return columns | {AFFINITY + n: coded(_keys(rows, n, signals).take(kept)) for n in compared}


def _keys(rows: Values, name: str, signals: pb.Signals) -> pa.Array:
    """In no order, which spares sorting them."""
    if name in signals.listing:
        return rows.logged("_rl_listing")
    return rows.logged(name) if column_for(name, rows.columns) in rows.keyed else rows.keys(name)


def _as_seen(
    engine: Engine, values: Values, listed: str, columns: Sequence[str]
) -> tuple[pa.Table, Ints]:
    """Each listing of each `history` with its values, and each row's history.

    The values are those on the page of the last click that was on or below the listing, the guest's
    `nth`. A logged history can hold a click that has no time, and is presumed to come later.
    """
    listings, text = listings_in(values, listed)
    search = coded(values.logged("_rl_search")).indices.to_numpy().astype(np.int64)
    _, first, history = np.unique(search << 32 | text, return_index=True, return_inverse=True)
    own = own_columns(values.take(first), history=np.arange(len(first)), text=text[first])
    engine.db.register("histories", own)
    engine.db.register("listings", listings.rename_columns(["text", "listing"]))
    selected = ", ".join(identifier(AFFINITY + name) for name in columns)
    last = "(SELECT guest, listing, {} AS time, max(nth) AS nth FROM passed GROUP BY ALL)".format
    return engine.table(f"""
        SELECT history, nth, {selected} FROM (
            SELECT history, whose AS guest, which AS listing, coalesce(known.nth, early.nth) AS nth
            FROM (SELECT history, _rl_guest AS whose, _rl_time AS now, listing AS which
                FROM histories JOIN listings USING (text))
            ASOF LEFT JOIN {last("time")} AS known
                ON whose = known.guest AND which = known.listing AND now > known.time
            ASOF LEFT JOIN {last("born")} AS early
                ON whose = early.guest AND which = early.listing AND now >= early.time)
        LEFT JOIN (SELECT guest, nth, page FROM clicks) USING (guest, nth)
        LEFT JOIN (SELECT *, _rl_listing AS listing FROM seen) USING (guest, page, listing)
        """), history


def unless_logged(values: Values, logged: pa.Array, derived: pa.Array) -> pa.Array:
    """A host logs a missing value on purpose, so a ranker that logs a feature has the last word."""
    stands = np.asarray(logged.is_valid())
    if values.has("event.search"):
        model, snapshot = (
            np.asarray(values.keys(name).indices.fill_null(-1), np.int64)
            for name in ("event.model", "event.snapshot")
        )
        ranker = (model << 32) + snapshot
        stands = np.isin(ranker, ranker[stands])
    return pc.if_else(stands, logged, derived.cast(logged.type))


def _create_histories(engine: Engine, bounds: pb.HistoryBounds, delay_minutes: float) -> None:
    """Create `clicks`, the listings `passed` on the way to each, and each search's two lists.

    A click without a time is known from the latest moment at which it may have come (`time`), and
    ages from the earliest (`born`), so that it counts only while a host would surely have had it.
    """
    presumed = f"_rl_time + to_seconds({60 * delay_minutes})"
    engine.db.execute(f"""
        CREATE VIEW searches AS
        SELECT _rl_search AS search, min(_rl_guest) AS guest, min(_rl_time) AS time
        FROM logged GROUP BY ALL;

        CREATE VIEW seen AS
        SELECT *, _rl_guest AS guest, (_rl_search, _rl_time::DATE) AS page FROM impressions
        WHERE _rl_guest IN (SELECT guest FROM searches);

        CREATE TABLE clicks AS
        SELECT *, row_number() OVER (PARTITION BY guest ORDER BY time, page, rank, listing) AS nth
        FROM (SELECT guest, page, _rl_listing AS listing, _rl_rank AS rank,
                greatest(coalesce(clicked_at, {presumed}), _rl_time) AS time,
                greatest(clicked_at, _rl_time) AS born
            FROM seen WHERE clicked);

        CREATE VIEW passed AS
        SELECT guest, _rl_listing AS listing, time, born, nth
        FROM clicks JOIN (SELECT guest, page, _rl_listing, _rl_rank FROM seen) USING (guest, page)
        WHERE _rl_listing = clicks.listing OR _rl_rank BETWEEN rank - {bounds.skips} AND rank;

        CREATE TABLE recent AS
        SELECT search, guest, page, listing, rank, nth FROM (
            SELECT search, guest, searches.time AS now,
                unnest(range(greatest(nth - {bounds.clicks}, 0) + 1, nth + 1)) AS nth
            FROM searches ASOF JOIN (SELECT guest AS whose, time, max(nth) AS nth FROM clicks
                GROUP BY ALL) AS last ON guest = whose AND searches.time > last.time)
        JOIN clicks USING (guest, nth) WHERE born > now - INTERVAL {bounds.days} DAY;

        CREATE TABLE clicked AS
        SELECT search, list(listing ORDER BY nth DESC) AS ids
        FROM (SELECT search, listing, max(nth) AS nth FROM recent GROUP BY ALL) GROUP BY ALL;

        CREATE TABLE skipped AS
        SELECT search, list(listing ORDER BY newest DESC, listing)[:{bounds.skips}] AS ids FROM (
            SELECT search, _rl_listing AS listing, max((nth, _rl_rank)) AS newest
            FROM recent JOIN (SELECT guest, page, _rl_listing, _rl_rank FROM seen)
                USING (guest, page)
            WHERE _rl_rank BETWEEN rank - {bounds.skips} AND rank - 1 GROUP BY ALL)
        ANTI JOIN recent USING (search, listing) GROUP BY ALL""")


def _histories(engine: Engine) -> Mapping[str, pa.Array]:
    table = engine.table("""
        SELECT coalesce(to_json(clicked.ids)::VARCHAR, '[]'),
            coalesce(to_json(skipped.ids)::VARCHAR, '[]')
        FROM (SELECT _rl_search AS search, nth FROM logged)
        LEFT JOIN clicked USING (search) LEFT JOIN skipped USING (search)
        ORDER BY nth""").combine_chunks()
    return {name: table[at].chunk(0) for at, name in enumerate(HISTORY_COLUMNS)}
