"""Gives a sample its labels and its listings' values, by `extract`'s code in a scratch store."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rankloop_core.config import Config, config_of
from rankloop_core.config.columns import BOOKED_AT, EVENT_ROLES, UNSHOWN, column_key
from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.scratch import scratch_folder
from rankloop_core.sql import open_engine
from rankloop_core.store import Store, open_store
from rankloop_core.values.columns import Values, decoded
from rankloop_ingest.guesses.folder import files_by_table
from rankloop_ingest.guesses.sample import Sample, drawn, spread
from rankloop_ingest.logs.actions import outcomes_of_all
from rankloop_ingest.logs.impressions import first_hand
from rankloop_ingest.logs.labels import labels
from rankloop_ingest.logs.listing_join import DESCRIBED, described_by, with_versions
from rankloop_ingest.sources.catalog import Catalog
from rankloop_ingest.sources.catalog_update import read_folders
from rankloop_ingest.sources.feeds import feeds_of
from rankloop_ingest.sources.file_changes import LogFile
from rankloop_ingest.sources.listing_files import update_listings, versions_by
from rankloop_ingest.sources.locations import open_source
from rankloop_ingest.sources.log_file import Source
from rankloop_ingest.sources.pieces import Piece, rows_of

MAX_WAIT_DAYS = 14


@dataclass(frozen=True)
class Scratch:
    """A store that has read some of the logs."""

    store: Store
    config: Config
    catalog: Catalog
    share_of_files: float


@contextmanager
def scratch_store(logs: Mapping[str, Any]) -> Iterator[Scratch]:
    """With a spread of the events, if `logs` are events, and all clicks and bookings."""
    with scratch_folder() as folder, ExitStack() as stack:
        settings = {"name": "init", "store": str(folder / "store"), "features": {"numeric": ["-"]}}
        config = config_of(settings | {"logs": {**logs, "hosts": False}}, folder, "The config")
        store = open_store(config.store)
        (feed, files), *tables = (
            (each, stack.enter_context(open_source(each.table, config.store, days=days)))
            for each in feeds_of(config)
            for days in [() if each.name == "logs" else None]  # a table of logs has been sampled
        )
        # Items, searches and clicks may each have files of their own.
        kinds = files_by_table(files.entries).values() if config.logs.is_events else ()
        chosen = tuple(entry for entries in kinds for entry in spread(entries))
        catalog = read_folders(store, config, [(feed, replace(files, entries=chosen)), *tables])
        for unread in (each for each in catalog.index.unread if each.waiting is None):
            raise RefusedError(unread.reason)
        share = sum(entry.size for entry in chosen) / max(sum(e.size for e in files.entries), 1)
        yield Scratch(store, config, catalog, share)


def events_sample(scratch: Scratch) -> Sample:
    """Whole searches of the events, as yet without labels."""
    pieces = [piece for file in scratch.catalog.files.values() for piece in file.source.pieces]
    if not pieces:
        raise RefusedError(f"The events in {scratch.config.logs.path} hold no search with results.")
    with open_engine() as engine:
        files = rows_of(engine, scratch.store, pieces)
        names = [n for n in engine.columns(files) if not n.startswith("_rl_") and n != UNSHOWN]
        rows, share = drawn(
            engine, files, EVENT_ROLES["search"], sum(p.rows for p in pieces), names
        )
    rows = rows.filter(rows["_rl_problem"].is_null())
    return Sample(rows, names, share, scratch.share_of_files)


def joined(scratch: Scratch, sample: Sample, spelt: Mapping[str, str]) -> Sample:
    """The sample as `extract` will make it. `spelt` has the listings' headings by their keys."""
    store, logs = scratch.store, scratch.config.logs
    values = Values.of(sample.rows, logs.null)
    last = max(sample.rows["_rl_time"].to_numpy()).item().date()
    with open_engine() as engine:
        if logs.is_events or logs.action_tables:
            catalog = scratch.catalog if logs.is_events else _with_sample(scratch, sample)
            outcomes = outcomes_of_all(store, catalog, logs, MAX_WAIT_DAYS)
            values = values.with_columns(labels(engine, store, outcomes, values, logs.columns))
        values = first_hand(values, logs.columns.search)
        table = versions_by(update_listings(store, scratch.config), last)
        if logs.listings and table is None:
            raise UsageError(
                f"Every {logs.listings.time} in {logs.listings.path} is later than the logs' last "
                "search."
            )
        said = {role: described_by(scratch.catalog, role) for role in DESCRIBED}
        of_events = (versions_by(files, last, role, partial=True) for role, files in said.items())
        versions = filter(None, (table, *of_events))
        fetched = [(each, [store.fetch(k, engine.scratch) for k in each.keys]) for each in versions]
        values = with_versions(engine, fetched, values, logs)
    columns = {key: decoded(values.logged(key)) for key in values.columns if key != UNSHOWN}
    columns |= {k: c.cast(pa.string()) for k, c in columns.items() if not k.startswith("_rl_")}
    spelt = {**spelt, **{column_key(name): name for name in sample.names}}
    names = [spelt.get(key, key) for key in columns if not key.startswith("_rl_")]
    names.sort(key=lambda name: sample.names.index(name) if name in sample.names else len(names))
    return replace(sample, rows=pa.table(columns), names=names, commas=values.commas)


def booking_delay(sample: Sample, listing: str) -> int:
    """Within how many days of the last search before them 98% of the joined bookings came."""
    if BOOKED_AT not in sample.rows.column_names:
        return 0
    with open_engine() as engine:
        engine.db.register("sample", sample.rows.rename_columns({column_key(listing): "_rl_id"}))
        (days,) = engine.row(f"""SELECT quantile_disc(days, 0.98) FROM (
            SELECT min("{BOOKED_AT}"::TIMESTAMP::DATE - _rl_time::DATE) AS days FROM sample
            GROUP BY "{BOOKED_AT}", _rl_id)""")
    return min(max(days or 0, 0), MAX_WAIT_DAYS)


def _with_sample(scratch: Scratch, sample: Sample) -> Catalog:
    """The catalog with the sample as its log, so that clicks can find their guests' searches."""
    file = pa.BufferOutputStream()
    pq.write_table(sample.rows, file)
    scratch.store.create(key := "sample.parquet", file.getvalue().to_pybytes())
    days = np.unique(sample.rows["_rl_time"].to_numpy().astype("datetime64[D]")).tolist()
    source = Source(sha256="", pieces=tuple(Piece(day=day, key=key, rows=0) for day in days))
    files = {key: LogFile(receipt="", modified=datetime.now(UTC), source=source)}
    return replace(scratch.catalog, pages={**scratch.catalog.pages, key: files})
