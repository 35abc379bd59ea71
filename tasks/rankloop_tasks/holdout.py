"""Reads a run's partitions for the gate, and has the Java scorer score them as logged."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from rankloop_core.proto.model_pb2 import Model
from rankloop_core.runs import Partition, Run
from rankloop_core.store import Store
from rankloop_deploy.batch import java_scorer
from rankloop_tasks.partitions import open_partition
from rankloop_tasks.progress import tracked
from rankloop_tasks.scoring import score_relation
from rankloop_tasks.tables.engine import Engine
from rankloop_tasks.tables.feature_rows import search_numbers
from rankloop_validation.gate.evidence import Labels, Picks, Positives, joined


@dataclass(frozen=True)
class Scored:
    positives: Positives
    finite: bool
    varies: bool
    """Whether the candidate told any two results of a search apart."""


def score_holdout(
    store: Store, run: Run, partitions: Sequence[Partition], candidate: bytes, live: bytes | None
) -> Scored:
    """Each model is scored on its own features. Without a live model, all results tie."""
    parts, finite, varies = [], True, False
    with ExitStack() as stack:
        scorers = [
            (Model.FromString(file), stack.enter_context(java_scorer(file)))
            for file in filter(None, (candidate, live))
        ]
        for partition in tracked(partitions, "Scoring the holdout"):
            with open_partition(store, partition, run.recipe) as (engine, values):
                labels = _labels(engine, partition, "true")
                ours, *theirs = (
                    score_relation(engine, values, "impressions", model, scorer)
                    for model, scorer in scorers
                )
            parts.append(Positives.of(labels, ours, theirs[0] if theirs else np.zeros_like(ours)))
            finite &= bool(np.isfinite(ours).all())
            varies |= bool(np.diff(ours)[np.diff(labels.search) == 0].any())
    return Scored(joined(parts), finite, varies)


def randomised_picks(store: Store, run: Run, partitions: Sequence[Partition]) -> Picks:
    parts = []
    for partition in partitions:
        with open_partition(store, partition, run.recipe) as (engine, _):
            parts.append(Picks.of(_labels(engine, partition, "_rl_randomised")))
    return joined(parts)


def _labels(engine: Engine, partition: Partition, condition: str) -> Labels:
    table = engine.db.sql(f"""
        SELECT _rl_search, _rl_grade, coalesce(_rl_rank, 0) AS rank, md5_number_lower(
            coalesce('guest ' || _rl_guest, '{partition.day} ' || _rl_search)) AS unit
        FROM impressions WHERE {condition}""").to_arrow_table()
    search = search_numbers(table["_rl_search"])
    # A search is one unit even if its rows disagree about the guest.
    unit = table["unit"].to_numpy()[np.searchsorted(search, search)]
    rank = table["rank"].to_numpy().astype(np.int64)
    return Labels(search.astype(np.int64), unit, table["_rl_grade"].to_numpy(), rank)
