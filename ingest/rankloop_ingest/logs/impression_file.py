"""Reads one file of impressions or events whole, for scoring."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np

from rankloop_core.config import Config
from rankloop_core.config.columns import EVENT_ROLES
from rankloop_core.sql import Engine, literal
from rankloop_core.store import Store
from rankloop_ingest.logs.impressions import first_hand, logged_columns
from rankloop_ingest.logs.listing_join import DESCRIBED, described_by, with_versions
from rankloop_ingest.sources.catalog import read_catalog
from rankloop_ingest.sources.events import descriptions
from rankloop_ingest.sources.formats import load_any_events
from rankloop_ingest.sources.formats.result_lists import load_results
from rankloop_ingest.sources.listing_files import Versions, update_listings, versions_by
from rankloop_ingest.tables.header import require_columns
from rankloop_ingest.tables.reader import load_plain
from rankloop_ingest.tables.strict import WholeFile, require_file, whole_source, with_rows
from rankloop_ingest.tables.unpack import unpack


def load_impressions(
    engine: Engine,
    store: Store,
    config: Config,
    path: Path,
    features: Sequence[str],
    null: Sequence[str],
    flat: bool = False,
) -> WholeFile:
    """The file's rows, with the listings' values if the file lacks some of the features.

    A `flat` file has a row for each result, as a partition does, whatever the logs' format is.
    """
    logs = config.logs
    ids = [logs.columns.search, logs.columns.listing]
    require_file(path)
    plain = unpack(path, path.name, engine.scratch, logs.encoding)
    described = {}
    if flat:
        joined = logs.listings or (logs.is_events and logs.format != "events")
        load_plain(engine, plain, ids if joined else [*ids, *features], logs)
    elif logs.is_events:
        load_any_events(engine, plain, logs)
        described = descriptions(engine, logs.drop)
    else:
        load_results(engine, plain, logs, ids if logs.listings else [*ids, *features])
    file = with_rows(whole_source(engine, path.name, null))
    if not flat and file.values.has(position := EVENT_ROLES["position"]):
        order = np.lexsort((file.values.numbers(position), file.values.logged("_rl_row")))
        file = replace(file, values=first_hand(file.values.take(order), logs.columns.search))
    if logs.format == "events" or (all(map(file.values.has, features)) and not described):
        return file

    require_columns(path.name, [logs.columns.time], logged_columns(file.values))
    file.ids(logs.columns.listing)
    times = file.values.times(logs.columns.time, logs.time_format)
    file.require(times.is_valid(), logs.columns.time, "a time, to find the listing's values")
    fetched = list(_versions(engine, store, config, described))
    values = with_versions(engine, fetched, file.values.with_columns({"_rl_time": times}), logs)
    require_columns(f"{path.name}, with the table of listings,", features, logged_columns(values))
    return replace(file, values=values)


def _versions(
    engine: Engine, store: Store, config: Config, described: Mapping[str, str]
) -> Iterator[tuple[Versions, list[Path]]]:
    """All that the store has, and the descriptions in the file itself."""
    if table := versions_by(update_listings(store, config), date.max):
        yield table, [store.fetch(key, engine.scratch) for key in table.keys]
    catalog = read_catalog(store, config, [date.max])
    for role in DESCRIBED:
        stored = described_by(catalog, role) if role != "search" else ()
        paths = [store.fetch(file.key, engine.scratch) for file in stored]
        if role in described:
            paths.append(engine.scratch / f"{role}.parquet")
            engine.db.execute(f"COPY ({described[role]}) TO {literal(paths[-1])}")
        if paths:
            yield Versions((), "", role, partial=True), paths
