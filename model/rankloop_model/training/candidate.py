"""A run's candidate model: what it is made from, its version, and training it from the store."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rankloop_core.config.extension import Extension
from rankloop_core.config.section import settings_in
from rankloop_core.naming import name_of
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.records import write_file, write_record
from rankloop_core.records.datasets import Dataset, decimal_marks
from rankloop_core.records.models import ModelManifest, read_model
from rankloop_core.records.runs import Run
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import Store, layout
from rankloop_model.data.local_disk import LocalDisk
from rankloop_model.data.stored_day import StoredDay
from rankloop_model.export.learning_curves import tensorboard_events
from rankloop_model.training.runtime import choose_devices

# Part of every model's version. Raise it when the same inputs would now train a different model.
TRAINER_VERSION = 8


@dataclass(frozen=True)
class Candidate:
    """All that a model is made from."""

    run: Run
    datasets: Sequence[Dataset]
    signals: bytes

    @cached_property
    def version(self) -> str:
        """A hash of the inputs, which makes training idempotent: a version is trained once."""
        recipe = self.run.recipe
        model = recipe.model.model_dump(exclude={"require_gpu", "relative"})
        formula = recipe.formula if recipe.model.kind == "formula" else None
        settings = (
            model,
            formula,
            recipe.metric,
            recipe.features,
            recipe.logs.null,
            recipe.logs.format,
        )
        inherited = self.run.parent, hashlib.sha256(self.signals).hexdigest()
        code = [self.run.code[each] for each in settings_in(recipe.model, Extension)]
        digests = [each.digest for each in self.datasets]
        marks = decimal_marks(self.datasets)
        return name_of(TRAINER_VERSION, digests, marks, settings, inherited, code)


def train_candidate(store: Store, candidate: Candidate) -> Model:
    """Trains on the stored datasets, from any parent. Nothing is stored."""
    run = candidate.run
    devices = choose_devices(run.recipe.model.require_gpu, run.recipe.model.batch_searches)
    from rankloop_model.training.train import train_model  # imports Keras, which takes seconds

    for extension in settings_in(run.recipe.model, Extension):
        run.load(extension)
    parent = Model.FromString(read_model(store, run.parent)[1]) if run.parent else None
    with scratch_folder() as scratch:
        disk = LocalDisk(scratch)
        days = [StoredDay(store, dataset, disk) for dataset in candidate.datasets]
        model = train_model(days, run.recipe, devices, scratch, parent)
    model.version, model.signals = candidate.version, candidate.signals
    return model


def store_candidate(store: Store, candidate: Candidate, model: Model) -> None:
    """Writes the model file, its learning curves and, last, the manifest that makes it exist."""
    version, parent = model.version, model.training.parent
    sha256 = write_file(store, layout.MODEL(version=version), model.SerializeToString())
    store.create(layout.CURVES(version=version), tensorboard_events(model.training))
    inherited = sorted(read_model(store, parent)[0].learnt_days) if parent else []
    manifest = ModelManifest(
        version=version,
        sha256=sha256,
        day=candidate.run.day,
        run=candidate.run.id,
        last_training_day=max([candidate.datasets[-1].day, *inherited]),
        datasets=tuple(dataset.blocks_key for dataset in candidate.datasets),
        inherited_days=tuple(inherited),
    )
    write_record(store, layout.MODEL_MANIFEST(version=version), manifest)
