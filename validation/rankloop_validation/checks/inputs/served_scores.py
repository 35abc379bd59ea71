"""Scores a partition's logged rows again, each with the model that served it."""

import numpy as np

from rankloop_core.config.columns import column_for
from rankloop_core.naming import name_of
from rankloop_core.partitions import open_partition, own_columns
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.proto.snapshot_pb2 import Snapshot
from rankloop_core.rankers import OpenRanker, feature_names
from rankloop_core.records import Record, read_record, write_record
from rankloop_core.records.models import read_model
from rankloop_core.records.pointer import ENGINE, FORMULA
from rankloop_core.records.runs import Partition, Run
from rankloop_core.sql import query
from rankloop_core.store import Store, layout
from rankloop_core.values.columns import Values
from rankloop_validation.checks.inputs.profiles import MODEL
from rankloop_validation.checks.rules.serving_skew import compare_scores

_SEARCHES = 2_000
_MAX_MODELS = 8
_SNAPSHOT = "event.snapshot"


class Rescored(Record):
    rows: int = 0
    differing: int = 0
    largest: float = 0
    skipped: tuple[str, ...] = ()
    """Why some models' scores cannot be recomputed."""


def rescore(store: Store, run: Run, partition: Partition, open_ranker: OpenRanker) -> Rescored:
    """The partition's part of about 2,000 searches of its day, the same however the day is cut.

    Nothing if the logs name no model and score.
    """
    recipe, score = run.recipe, run.recipe.logs.columns.score
    if not (score and column_for(score, partition.columns) and MODEL in partition.columns):
        return Rescored()
    every = -(-sum(shard.searches for shard in run.partitions_on([partition.day])) // _SEARCHES)
    name = name_of("scores", partition.digest, score, every)
    key = layout.SERVED_SCORES(day=partition.day, digest=name)
    if stored := read_record(store, key, Rescored):
        return stored

    served, again, skipped = [np.empty(0)], [np.empty(0, np.float32)], set()
    with open_partition(store, partition, recipe) as stored_rows:
        values = stored_rows.values
        for file, rows in _rows_by_model(store, values, score, every).items():
            if reason := _obstacle(file, values):
                skipped.add(reason)
                continue
            own = values.take(np.sort(rows))
            served.append(own.numbers(score))
            with open_ranker(file) as ranker:
                again.append(ranker.scores(own))
    count, differing, largest = compare_scores(np.concatenate(served), np.concatenate(again))
    found = Rescored(
        rows=count, differing=differing, largest=largest, skipped=tuple(sorted(skipped))
    )
    return write_record(store, key, found)


def _rows_by_model(store: Store, values: Values, score: str, every: int) -> dict[bytes, list[int]]:
    """The rows of one search in `every`, under the file of the model that served each."""
    logged = own_columns(
        values,
        place=np.arange(values.length),
        score=values.numbers(score),
        model=values.trimmed(MODEL),
        snapshot=values.trimmed(_SNAPSHOT),
    )
    rankers = f"""
        SELECT model, CASE WHEN model = '{FORMULA}' THEN snapshot END AS of, list(place) AS places
        FROM logged WHERE md5_number_lower(_rl_search) % {every} = 0
            AND score IS NOT NULL AND model <> '{ENGINE}'
        GROUP BY ALL ORDER BY count(*) DESC, 1, 2 LIMIT {_MAX_MODELS}"""
    by_file: dict[bytes, list[int]] = {}
    for each in query(rankers, logged=logged).to_pylist():
        by_file.setdefault(_model_file(store, each["model"], each["of"]), []).extend(each["places"])
    return by_file


def _model_file(store: Store, version: str, snapshot: str | None) -> bytes:
    """Empty if the store does not have it. The names come from logs, and may be anything."""
    name = snapshot if version == FORMULA else version
    if not (name and len(name) <= 64 and name.isascii() and name.isalnum()):
        return b""
    if version == FORMULA:
        stored = store.read(layout.SNAPSHOT(version=name))
        return Snapshot.FromString(stored.data).formula if stored else b""
    has_it = store.read(layout.MODEL_MANIFEST(version=version))
    return read_model(store, version)[1] if has_it else b""


def _obstacle(file: bytes, values: Values) -> str | None:
    if not file:
        return "their model is not in the store"
    model = Model.FromString(file)
    if model.HasField("variety") or any(feature.relative for feature in model.numeric):
        return "they depend on candidates that were not shown"
    numeric, categorical = feature_names(model)
    if lacking := [name for name in numeric + categorical if not values.has(name)]:
        return f"their model reads {lacking[0]}, which the logs do not have"
    return None
