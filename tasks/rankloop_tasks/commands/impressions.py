"""A day's partitions as one table, for a notebook."""

from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq

from rankloop_core.config import Config
from rankloop_core.errors import RefusedError
from rankloop_core.records.runs import Partition, Run, runs_latest_first
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import Store, layout
from rankloop_core.values.columns import COMMA
from rankloop_tasks.stages.extract import prepare


def impressions(store: Store, config: Config, day: date) -> pa.Table:
    """From the latest run that read the day, as it knows of the most bookings.

    If there is none, or its data has been pruned, the logs are read. That starts no run.
    """
    run = next((run for run in runs_latest_first(store) if _logged_on(run, day)), None)
    stored = {entry.key for entry in store.entries(layout.PARTITION.folder(day=day))}
    if run is None or any(part.key not in stored for part in _logged_on(run, day)):
        run = prepare(store, config, run.day if run else day).run
    if not (parts := _logged_on(run, day)):
        raise RefusedError(f"The logs have no impressions on {day}, or that day is excluded.")
    derived = run.partitions_on([day])
    if derived and all(part.key in stored for part in derived):
        parts = derived  # with the features from behaviour, once `history` has added them
    with scratch_folder() as scratch:
        tables = [pq.ParquetFile(store.fetch(part.key, scratch)).read() for part in parts]
    rows = pa.concat_tables(tables, promote_options="permissive")
    return rows.select([name for name in rows.column_names if name != COMMA])


def _logged_on(run: Run, day: date) -> list[Partition]:
    return [part for part in run.logged or run.partitions if part.day == day and part.rows]
