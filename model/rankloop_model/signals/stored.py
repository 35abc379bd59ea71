"""Listing vectors in the store, and the part of a model or a snapshot that tells of signals."""

from datetime import date
from typing import Any

from rankloop_core.config.recipe import Recipe
from rankloop_core.config.signals import (
    AFFINITY,
    SKIP_AFFINITY,
    affinity_columns,
    id_names,
    list_columns,
    personal_features,
)
from rankloop_core.errors import RefusedError
from rankloop_core.proto import signals_pb2 as pb
from rankloop_core.records import Record, read_record, read_verified
from rankloop_core.records.runs import Run
from rankloop_core.store import Store
from rankloop_model.signals.periods import SIGNALS_FORMAT, Period, periods_of
from rankloop_model.signals.rate_tables import rates_of

_LATER_FORMAT = 2


class VectorsManifest(Record):
    version: str
    first_day: date
    """Of the days on which they are used."""
    last_fitting_day: date | None = None
    clicks: int = 0
    listings: int = 0
    accuracy: float | None = None
    fault: str | None = None
    """Why they failed their check. Such vectors are not stored."""
    sha256: str | None = None

    def __str__(self) -> str:
        if self.fault:
            return f"No co-view vectors for the days from {self.first_day}. {self.fault}"
        return (
            f"Co-view vectors {self.version} of {self.listings:,} listings, from {self.clicks:,} "
            f"clicks up to {self.last_fitting_day}; accuracy {self.accuracy:.1%}."
        )


def read_vectors(store: Store, period: Period) -> pb.Vectors | None:
    """None if they failed their check."""
    manifest = read_record(store, period.manifest_key, VectorsManifest)
    if manifest is None:
        raise RefusedError(
            f'The co-view vectors for {period.first_day} are not fitted yet. Run or clear "coview".'
        )
    if manifest.fault:
        return None
    advice = 'Delete the folder that holds it, then clear "coview".'
    return pb.Vectors.FromString(read_verified(store, period.vectors_key, manifest.sha256, advice))


def signals_of(recipe: Recipe) -> pb.Signals | None:
    """Without vectors and rates. None if no feature comes from guests' clicks."""
    if not personal_features(recipe.features):
        return None
    history = recipe.signals.history
    return pb.Signals(
        format=SIGNALS_FORMAT,
        history=pb.HistoryBounds(clicks=history.clicks, skips=history.skips, days=history.days),
        affinities=affinity_columns(recipe.features, AFFINITY),
        skip_affinities=affinity_columns(recipe.features, SKIP_AFFINITY),
        lists=list_columns(recipe.features),
        **_ids(recipe),
    )


def candidate_signals(store: Store, run: Run) -> bytes:
    """For `Model.signals`: with the newest vectors that passed, and know nothing of the holdout."""
    signals, rates = signals_of(run.recipe) or pb.Signals(**_ids(run.recipe)), rates_of(run.recipe)
    if rates or signals.skip_affinities:
        signals.MergeFrom(pb.Signals(format=_LATER_FORMAT, rates=rates))
    if not signals.format:
        return b""
    early = [period for period in periods_of(run) if period.first_day <= run.window.holdout[0]]
    for period in reversed(early):
        if vectors := read_vectors(store, period):
            signals.vectors.CopyFrom(vectors)
            break
    return signals.SerializeToString()


def _ids(recipe: Recipe) -> dict[str, Any]:
    return {role: id_names(role, recipe.logs) for role in ("listing", "guest")}
