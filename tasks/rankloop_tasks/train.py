"""Stage 4: train a candidate on the training days, unless these inputs have one already."""

import hashlib
from collections.abc import Sequence
from datetime import date

from rankloop_core.config.model import ModelSettings
from rankloop_core.datasets import Dataset, dataset_key
from rankloop_core.errors import RefusedError
from rankloop_core.models import ModelManifest, curves_key, manifest_key, model_key, read_model
from rankloop_core.naming import name_of, sha256_of
from rankloop_core.pointer import read_pointer
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.records import Record, read_record, write_record
from rankloop_core.runs import Run
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import Store
from rankloop_model.blocks import DatasetFiles
from rankloop_model.curves import curves
from rankloop_model.runtime import choose_devices
from rankloop_tasks.check import require_passed
from rankloop_tasks.frozen_run import overtaken
from rankloop_tasks.signals.files import candidate_signals

MIN_SEARCHES = 20

# Part of every model's name. Raise it when the same inputs would now train a different model.
_TRAINER = 2


class Trained(Record):
    day: date
    candidate: str | None = None
    reason: str | None = None
    """Why there is no candidate."""
    device: str | None = None
    searches: int = 0
    epochs: int = 0
    validation_ndcg: float | None = None

    def __str__(self) -> str:
        if self.candidate is None:
            return f"No candidate. {self.reason}"
        learnt = f"Candidate {self.candidate}: {self.searches:,} searches"
        if self.validation_ndcg is None:
            return f"{learnt}, and nothing to learn."
        return (
            f"{learnt}, {self.epochs} epochs on {self.device}, "
            f"validation NDCG {self.validation_ndcg:.4f}."
        )


def train(store: Store, run: Run) -> Trained:
    if reason := overtaken(run, read_pointer(store)):
        return Trained(day=run.day, reason=reason)
    require_passed(store, run)
    datasets = _training_datasets(store, run)
    if reason := _too_short(run, datasets):
        return write_record(store, run.key("train"), Trained(day=run.day, reason=reason))

    version = _version(store, run, datasets)
    if read_record(store, manifest_key(version), ModelManifest) is None:
        _train_and_store(store, run, datasets, version)
    training = Model.FromString(read_model(store, version)[1]).training
    trained = Trained(
        day=run.day,
        candidate=version,
        device=training.device,
        searches=training.searches,
        epochs=len(training.validation_ndcg),
        validation_ndcg=max(training.validation_ndcg, default=None),
    )
    return write_record(store, run.key("train"), trained)


def fit(store: Store, run: Run, settings: ModelSettings) -> Model:
    """A model with these settings from the run's training days. Nothing is stored."""
    datasets = _training_datasets(store, run)
    if reason := _too_short(run, datasets):
        raise RefusedError(reason)
    changes = {"recipe": run.recipe.model_copy(update={"model": settings}), "parent": None}
    changed = run.model_copy(update=changes)
    return _fit(store, changed, datasets, _version(store, changed, datasets))


def _version(store: Store, run: Run, datasets: Sequence[Dataset]) -> str:
    recipe = run.recipe
    model = recipe.model.model_dump(exclude={"require_gpu"})
    formula = recipe.formula if recipe.model.kind == "formula" else None
    settings = model, formula, recipe.features, recipe.logs.null, recipe.logs.format
    inherited = run.parent, hashlib.sha256(candidate_signals(store, run)).hexdigest()
    return name_of(_TRAINER, [dataset.digest for dataset in datasets], settings, inherited)


def _too_short(run: Run, datasets: Sequence[Dataset]) -> str | None:
    searches = sum(dataset.useful_searches for dataset in datasets)
    if searches >= MIN_SEARCHES:
        return None
    return (
        f"The history is too short: the training days, {run.window.train[0]} to "
        f"{run.window.train[-1]}, have {searches} searches to learn from, and training needs "
        f"{MIN_SEARCHES}. Wait for more logs, or shorten the [window]'s holdout and wait."
    )


def _training_datasets(store: Store, run: Run) -> list[Dataset]:
    datasets = []
    for partition in run.partitions_on(run.window.train):
        dataset = read_record(store, dataset_key(partition, run.recipe), Dataset)
        if dataset is None:
            raise RefusedError(f'There is no dataset for {partition.day}. Run or clear "build".')
        datasets.append(dataset)
    return datasets


def _fit(store: Store, run: Run, datasets: Sequence[Dataset], version: str) -> Model:
    devices = choose_devices(run.recipe.model.require_gpu)
    from rankloop_model.training import train_model  # imports Keras, which takes seconds

    parent = Model.FromString(read_model(store, run.parent)[1]) if run.parent else None
    with scratch_folder() as scratch:
        days = []
        for dataset in datasets:
            files = [store.fetch(key, scratch) for key in (dataset.blocks_key, dataset.static_key)]
            if name_of(*map(sha256_of, files)) != dataset.digest:
                raise RefusedError(
                    f"The dataset of {dataset.day} is damaged. Delete the folder that holds "
                    f'{store.address(dataset.blocks_key)}, then clear "build".'
                )
            days.append(DatasetFiles(dataset, *files))
        model = train_model(days, run.recipe, devices, scratch, parent)
    model.version, model.signals = version, candidate_signals(store, run)
    return model


def _train_and_store(store: Store, run: Run, datasets: Sequence[Dataset], version: str) -> None:
    model = _fit(store, run, datasets, version)
    store.create(model_key(version), model.SerializeToString())
    store.create(curves_key(version), curves(model.training))
    parent = model.training.parent
    inherited = sorted(read_model(store, parent)[0].learnt_days) if parent else []
    with scratch_folder() as scratch:
        # Of the stored file, not of ours: another worker may have finished first.
        sha256 = sha256_of(store.fetch(model_key(version), scratch))
    manifest = ModelManifest(
        version=version,
        sha256=sha256,
        day=run.day,
        run=run.id,
        last_training_day=max([datasets[-1].day, *inherited]),
        datasets=tuple(dataset.blocks_key for dataset in datasets),
        inherited_days=tuple(inherited),
    )
    write_record(store, manifest_key(version), manifest)
