"""Gives each impression its listing's values as they were when the search began, never later.

Where events describe searches and guests apart from their results, those are joined likewise.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.config.columns import EVENT_ROLES, column_key
from rankloop_core.config.logs import LogLayout
from rankloop_core.sql import Engine, identifier
from rankloop_core.store import Store
from rankloop_core.values.columns import COMMA, Values, coded, decoded
from rankloop_ingest.logs.ids import with_keys
from rankloop_ingest.logs.impressions import from_hosts, search_starts
from rankloop_ingest.sources.catalog import Catalog
from rankloop_ingest.sources.listing_checkpoints import Checkpoints, create_versions
from rankloop_ingest.sources.listing_files import VersionFile, Versions, versions_by

DESCRIBED = ("listing", "search", "guest")
"""Where two give a value of one name, the earlier counts."""


def described_by(catalog: Catalog, role: str) -> list[VersionFile]:
    """What events say of listings, searches or guests, in their log files' order of precedence."""
    pieces = (p for _, f in catalog.by_precedence for p in f.source.descriptions.get(role, ()))
    days = {piece.key: piece.day for piece in pieces}
    return [VersionFile(key=key, days={day: key}) for key, day in days.items()]


def event_versions(store: Store, catalog: Catalog) -> Callable[[date], Iterator[Versions | None]]:
    """For a day, what events say of its searches, and of their listings and guests.

    Guests' values have no checkpoints, which would outlast their erasure and their expiry.
    """
    listings, searches, guests = (described_by(catalog, role) for role in DESCRIBED)
    checkpoints = Checkpoints(store, listings, partial=True)

    def on(day: date) -> Iterator[Versions | None]:
        yield checkpoints.versions_on(day)
        recent = [file for file in searches if min(file.days) >= day - timedelta(1)]
        yield versions_by(recent, day, "search", partial=True)
        yield versions_by(guests, day, "guest", partial=True)

    return on


def with_versions(
    engine: Engine,
    fetched: Sequence[tuple[Versions, Sequence[Path]]],
    values: Values,
    logs: LogLayout,
) -> Values:
    """The impressions, which have their `_rl_time`, with the values that they lack themselves.

    A host's rows get none: a model must learn from no more than a host is given.
    """
    if not fetched:
        return values
    time = values.logged("_rl_time").to_numpy(zero_copy_only=False)
    starts = search_starts(values.keys(logs.columns.search), time)
    start = pa.array(starts, mask=np.isnat(time) | from_hosts(values))
    dropped, joined = set(map(column_key, logs.drop)), set[str]()
    for versions, paths in fetched:
        ids = values.keys(logs.columns.of(versions.role))
        added, commas = _values_at(engine, paths, ids, start, versions.partial)
        if versions.role == "guest":  # a guest's age is not a listing's
            added = {f"user.{n}" if n in joined else n: column for n, column in added.items()}
        joined |= set(added)
        values = _filled(values, {n: c for n, c in added.items() if n not in dropped}, commas)
    return values


def _filled(values: Values, added: dict[str, pa.Array], commas: pa.Array) -> Values:
    """A table's own column counts whole. An event has no columns, so its gaps are filled."""
    new = {name: column for name, column in added.items() if name not in values.columns}
    marks = dict.fromkeys(new, commas)
    for name in added.keys() - new.keys() if values.has(EVENT_ROLES["search"]) else ():
        own = decoded(values.logged(name))
        new[name] = pc.coalesce(own, decoded(added[name]))
        marks[name] = pc.if_else(
            own.is_valid(), values.commas.get(name, values.logged(COMMA)), commas
        )
    return replace(values.with_columns(new), commas={**values.commas, **marks})


def _values_at(
    engine: Engine, paths: Sequence[Path], ids: pa.Array, times: pa.Array, partial: bool
) -> tuple[dict[str, pa.Array], pa.Array]:
    """Each id's columns at each time, and whether their file has decimal commas."""
    create_versions(engine, paths)
    asked = {"listing": ids, "time": times, "place": np.arange(len(ids))}
    engine.db.register("asked", pa.table(asked))
    wanted = f"""(FROM {with_keys(engine, "versions", "_rl_listing")}
        WHERE _rl_listing IN (SELECT listing FROM asked))"""
    chosen = engine.table(f"""SELECT _rl_version FROM asked ASOF LEFT JOIN (
            SELECT _rl_listing, _rl_since, max(_rl_version) AS _rl_version
            FROM {wanted} GROUP BY ALL
        ) ON listing = _rl_listing AND time >= _rl_since ORDER BY place""")
    engine.db.register("chosen", chosen)
    names = [name for name in engine.columns("versions") if not name.startswith("_rl_")]
    so_far = "OVER (PARTITION BY _rl_listing ORDER BY _rl_since, _rl_version)"
    value = f"last({{0}} IGNORE NULLS) {so_far} AS {{0}}" if partial else "{0}"
    selected = ", ".join(["_rl_version", COMMA, *map(value.format, map(identifier, names))])
    used = engine.table(f"""FROM (SELECT {selected} FROM {wanted if partial else "versions"})
        SEMI JOIN chosen USING (_rl_version)""")
    places = pc.index_in(chosen[0].combine_chunks(), used[0].combine_chunks())
    commas = used[COMMA].combine_chunks().take(places)
    return {name: coded(used[name]).take(places) for name in names}, commas
