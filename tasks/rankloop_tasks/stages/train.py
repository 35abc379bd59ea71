"""Stage 4: train a candidate on the training days, unless these inputs have one already."""

from collections.abc import Sequence
from datetime import date

from rankloop_core.config.model import ModelSettings
from rankloop_core.errors import RefusedError
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.records import Record, read_record, write_record
from rankloop_core.records.datasets import Dataset, training_datasets
from rankloop_core.records.models import ModelManifest, read_model
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.runs import Run
from rankloop_core.store import Store, layout
from rankloop_deploy.rules import why_superseded
from rankloop_model.signals.stored import candidate_signals
from rankloop_model.training.candidate import Candidate, store_candidate, train_candidate
from rankloop_tasks.stages.check import require_passed
from rankloop_tasks.stages.rates import rates
from rankloop_validation.gate.holds import too_few_logs_to_train

MIN_SEARCHES = 20


class Trained(Record):
    """The stage's result, which the gate reads."""

    day: date
    candidate: str | None = None
    reason: str | None = None
    """Why there is no candidate."""
    kind: str | None = None
    device: str | None = None
    searches: int = 0
    epochs: int = 0
    """For the kind "gbdt", the trees that were kept."""
    validation_ndcg: float | None = None

    def __str__(self) -> str:
        if self.candidate is None:
            return f"No candidate. {self.reason}"
        name = f"Candidate {self.candidate}" + (f" ({self.kind})" if self.kind else "")
        if self.validation_ndcg is None:
            return f"{name}: {self.searches:,} searches, and nothing to learn."
        rounds = f"{self.epochs} trees" if self.kind == "gbdt" else f"{self.epochs} epochs"
        device = "CPU" if self.kind == "gbdt" else self.device
        return (
            f"{name}: {self.searches:,} searches, {rounds} on {device}, "
            f"validation NDCG {self.validation_ndcg:.4f}."
        )


def train(store: Store, run: Run) -> Trained:
    """Idempotent: a rerun finds the model of its inputs in the store, and trains nothing."""
    if reason := why_superseded(read_pointer(store), run.day):
        return Trained(day=run.day, reason=reason)
    require_passed(store, run)
    # A script may leave that stage out, and so does the DAG once only older models have rates.
    if not store.read(run.key("rates")):
        rates(store, run)
    datasets = training_datasets(store, run)
    if reason := _too_short(run, datasets):
        return write_record(store, run.key("train"), Trained(day=run.day, reason=reason))

    candidate = Candidate(run, datasets, candidate_signals(store, run))
    if read_record(store, layout.MODEL_MANIFEST(version=candidate.version), ModelManifest) is None:
        store_candidate(store, candidate, train_candidate(store, candidate))
    training = Model.FromString(read_model(store, candidate.version)[1]).training
    curve = training.validation_ndcg
    trained = Trained(
        day=run.day,
        candidate=candidate.version,
        kind=training.kind,
        device=training.device,
        searches=training.searches,
        epochs=training.best_epoch if training.kind == "gbdt" else len(curve),
        validation_ndcg=curve[training.best_epoch - 1] if curve else None,
    )
    return write_record(store, run.key("train"), trained)


def fit(store: Store, run: Run, settings: ModelSettings) -> Model:
    """A model with these settings from the run's training days. Nothing is stored."""
    datasets = training_datasets(store, run)
    if reason := _too_short(run, datasets):
        raise RefusedError(reason)
    changes = {"recipe": run.recipe.model_copy(update={"model": settings}), "parent": None}
    changed = run.model_copy(update=changes)
    return train_candidate(store, Candidate(changed, datasets, candidate_signals(store, changed)))


def _too_short(run: Run, datasets: Sequence[Dataset]) -> str | None:
    searches = sum(dataset.useful_searches for dataset in datasets)
    if searches >= MIN_SEARCHES:
        return None
    logged = [partition.day for partition in run.partitions_on(run.window.days)]
    return too_few_logs_to_train(run.window, logged, searches, MIN_SEARCHES)
