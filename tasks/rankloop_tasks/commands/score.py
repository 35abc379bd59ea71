"""Scores a file of impressions, or a data frame, with a stored model."""

import logging
import shutil
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from rankloop_core.config import Config
from rankloop_core.config.columns import ENGINE_INPUTS, RATES
from rankloop_core.disk import writing_to
from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.rankers import Ranker, feature_names, source_columns
from rankloop_core.records.models import read_model
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.runs import Run, latest_run
from rankloop_core.sql import Engine, literal, open_engine
from rankloop_core.store import Store
from rankloop_core.values.columns import LazyColumns, Values
from rankloop_ingest.logs.impression_file import load_impressions
from rankloop_ingest.logs.impressions import codes
from rankloop_model.signals.lookups import Lookups
from rankloop_model.training.runtime import load_tensorflow
from rankloop_tasks.scoring import java_ranker, ranker_of

log = logging.getLogger(__name__)

Runtime = Literal["java", "keras"]


def score(
    store: Store, config: Config, path: Path, version: str | None, runtime: Runtime, out: BinaryIO
) -> None:
    """Write `search,listing,score` for every row of the file, in its order."""
    roles = config.logs.columns
    with open_engine() as engine:
        rows, scores = _scored(engine, store, config, path, version, runtime)
        _write(engine, rows.logged(roles.search), rows.logged(roles.listing), scores, out)


def score_frame(
    store: Store, config: Config, frame: object, version: str | None, runtime: Runtime
) -> NDArray[np.float32]:
    """By way of a Parquet file, so that its values are read just as those of the logs are."""
    rows = _as_arrow(frame)
    if not len(rows):
        return np.empty(0, np.float32)
    with open_engine() as engine:
        path = engine.scratch / "the frame"
        logged = [at for at, name in enumerate(rows.column_names) if not name.startswith("_rl_")]
        # No row may be all empty, since a file's empty rows are passed over.
        pq.write_table(rows.select(logged).append_column("frame.row", [np.arange(len(rows))]), path)
        return _scored(engine, store, config, path, version, runtime, flat=True)[1]


def _as_arrow(frame: Any) -> pa.Table:
    try:
        if not type(frame).__module__.startswith("pandas"):
            return pa.table(frame)
        frame = frame.reset_index(drop=not any(frame.index.names) or _repeats_a_column(frame))
        return pa.table([_column(cells) for _, cells in frame.items()], [*map(str, frame.columns)])
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise UsageError(f"The frame is no table that Arrow can take: {error}.") from None


def _repeats_a_column(frame: Any) -> bool:
    return any(name in frame.columns for name in frame.index.names)


def _column(cells: Any) -> pa.Array:
    """Text, if pandas has numbers and words mixed in it, as `read_csv` leaves dirty data."""
    try:
        return pa.array(cells)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.array(cells.astype("string"))


def _scored(
    engine: Engine,
    store: Store,
    config: Config,
    path: Path,
    version: str | None,
    runtime: Runtime,
    flat: bool = False,
) -> tuple[Values, NDArray[np.float32]]:
    version = version or read_pointer(store).live_version
    if version is None:
        raise RefusedError('No model is live yet. Run "rankloop run", or name one with --model.')
    roles = config.logs.columns
    model = read_model(store, version)[1]
    lookups = Lookups(store, latest_run(store)) if Model.FromString(model).signals else None
    with _ranker(runtime, model, lookups) as ranker:
        null = list(ranker.model.missing_spellings)
        needed = [name for name in source_columns(ranker.model) if name not in ENGINE_INPUTS]
        file = load_impressions(engine, store, config, path, needed, null, flat)
        numeric = feature_names(ranker.model)[0]
        file.require_numbers(numeric, below=np.inf)  # a model clips what is merely huge

        search = codes(file.ids(roles.search))
        order = np.argsort(search, kind="stable")
        scores = np.empty(len(order), np.float32)
        values = file.values.with_columns({"_rl_search": file.ids(roles.search)})
        if lookups:
            values = _for_lookups(values, config, lookups.run)
        scores[order] = ranker.scores(values.take(order))
    return file.values, scores


def _for_lookups(values: Values, config: Config, run: Run) -> Values:
    """With a partition's own columns. A row without a time is scored as on the day after `run`."""
    roles = config.logs.columns
    times = values.times(roles.time, config.logs.time_format)
    times = times.fill_null(datetime.combine(run.day + timedelta(1), time()))
    if (first := pc.min(times).as_py().date()) < run.window.days[0]:
        log.warning(
            "Rows from %s lie before the window of the last run, which starts on %s. Their rates "
            "and affinities know of fewer clicks than hosts did.",
            first,
            run.window.days[0],
        )
    own = {"_rl_listing": values.keys(roles.listing), "_rl_guest": values.keys(roles.guest)}
    kept = [
        name for name in values.columns if not name.startswith(RATES) or name.endswith(".table")
    ]
    values = replace(values, columns=LazyColumns(kept, values.columns.__getitem__))
    return values.with_columns(own | {"_rl_time": times})


def _ranker(
    runtime: Runtime, file: bytes, lookups: Lookups | None
) -> AbstractContextManager[Ranker]:
    if runtime == "java":
        return java_ranker(file, lookups)
    load_tensorflow()
    from rankloop_model.export.reference import keras_scorer  # imports Keras, which takes seconds

    model = Model.FromString(file)
    return nullcontext(ranker_of(model, keras_scorer(model), lookups))


def _write(
    engine: Engine, search: pa.Array, listing: pa.Array, scores: NDArray[np.float32], out: BinaryIO
) -> None:
    engine.db.register("scored", pa.table({"search": search, "listing": listing, "score": scores}))
    result = engine.scratch / "scores.csv"
    engine.db.execute(f"""COPY (SELECT {_as_text("search")} AS search,
        {_as_text("listing")} AS listing, score FROM scored) TO {literal(result)}""")
    with result.open("rb") as written, writing_to("standard output"):
        shutil.copyfileobj(written, out)


def _as_text(cell: str) -> str:
    """An apostrophe goes before an id that a spreadsheet would run as a formula."""
    cell = f"trim({cell}, ' ')"
    formula = rf"regexp_matches({cell}, '^\s*[=@+-]') AND TRY_CAST({cell} AS DOUBLE) IS NULL"
    return f"CASE WHEN {formula} THEN '''' || {cell} ELSE {cell} END"
