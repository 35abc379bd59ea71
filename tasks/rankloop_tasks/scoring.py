"""Opens a model file for scoring, with the Java scorer that hosts use."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from rankloop_core.proto.model_pb2 import Model
from rankloop_core.rankers import OpenRanker, Ranker
from rankloop_core.records.runs import Run
from rankloop_core.rows import Scorer
from rankloop_core.store import Store
from rankloop_core.values.columns import Values
from rankloop_deploy.batch import java_scorer
from rankloop_model.signals.lookups import Lookups
from rankloop_model.signals.similarity import with_own_similarity


def rankers_of(store: Store, run: Run) -> OpenRanker:
    """Opens rankers that look their own rates and affinities up in this run's logs."""
    return partial(java_ranker, lookups=Lookups(store, run))


@contextmanager
def java_ranker(file: bytes, lookups: Lookups | None = None) -> Iterator[Ranker]:
    """The model in this file, scored by a JVM that lives as long as the block."""
    with java_scorer(file) as scorer:
        yield ranker_of(Model.FromString(file), scorer, lookups)


def ranker_of(model: Model, scorer: Scorer, lookups: Lookups | None = None) -> Ranker:
    """It works out the model's own features, as a host does. Without `lookups`, only co-view's."""

    def as_served(values: Values) -> Values:
        values = with_own_similarity(values, model)
        return lookups.as_served(values, model) if lookups else values

    return Ranker(model, scorer, as_served)
