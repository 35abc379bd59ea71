"""Runs the real `extract` and checks on the sample, in a scratch store and without a report."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rankloop_core.config import config_of
from rankloop_core.config.columns import column_key
from rankloop_core.errors import RefusedError
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import open_store
from rankloop_ingest.guesses.features import Chosen
from rankloop_ingest.guesses.sample import Sample
from rankloop_tasks.scoring import java_ranker
from rankloop_tasks.stages.extract import prepare
from rankloop_validation.checks.inputs.series import load_series
from rankloop_validation.checks.suite.validation import validate


def try_checks(
    sample: Sample, roles: Mapping[str, str], chosen: Chosen, settings: Mapping[str, Any], day: date
) -> tuple[dict[str, str], list[str]]:
    """The features that fail, each with its first failure, and the other failures."""
    features = {column.name: column for column in chosen.columns}
    logged = sample.columns(settings["logs"]["null"])
    columns = {column.name: column.texts for column in logged if column.name in roles.values()}
    columns |= {column.name: column.texts for column in chosen.categorical}
    # As numbers, since the sample's files need not agree on a decimal mark.
    for column in (*chosen.numeric, *chosen.location.values()):
        columns[column.name] = pa.array(column.numbers, mask=~np.isfinite(column.numbers))
    columns[roles["time"]] = sample.rows["_rl_time"]
    with scratch_folder() as scratch, _quiet_ingest():
        file = scratch / "sample.parquet"
        pq.write_table(pa.table(columns), file, store_schema=False)
        own = {"store": str(scratch / "store"), "logs": {"path": str(file), "columns": dict(roles)}}
        config = config_of({**settings, **own}, scratch, "The config for these logs")
        store = open_store(config.store)
        try:
            series, _ = load_series(store, prepare(store, config, day).run, (), java_ranker)
            failures = validate(series).failures
        except RefusedError as refusal:
            return {}, [refusal.fields.get("cause", str(refusal))]
    by_key = {column_key(name): name for name in features}
    failed: dict[str, str] = {}
    others = []
    for failure in failures:
        if name := by_key.get(column_key(failure.feature or "")):
            failed.setdefault(name, f"it would fail the checks: {failure.cause}")
        elif sample.share_of_files == 1:  # else the files that were not read look like lost days
            others.append(failure.message)
    return failed, others


@contextmanager
def _quiet_ingest() -> Iterator[None]:
    """Its messages would name the scratch file, which the user has never seen."""
    logger = logging.getLogger("rankloop_ingest")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
