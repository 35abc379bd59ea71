"""Deletes old models and snapshots, and the derived data that no kept run uses.

Extracted logs, quarantined rows, run records and verdicts are never deleted.
"""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

from rankloop_core.config.operations import RetentionSettings
from rankloop_core.records import Value, read_record
from rankloop_core.records.datasets import Dataset, dataset_key
from rankloop_core.records.pointer import Pointer, read_pointer
from rankloop_core.records.prices import price_keys
from rankloop_core.records.runs import Run, current_run_id
from rankloop_core.records.signals import read_rates
from rankloop_core.store import Entry, Store, layout
from rankloop_deploy.registry import mark_pruning
from rankloop_ingest.logs.merge import Merge
from rankloop_model.signals.periods import signal_keys
from rankloop_tasks.stages.train import Trained
from rankloop_validation.checks.inputs.checked_days import remembered_profiles
from rankloop_validation.checks.inputs.profiles import profile_key
from rankloop_validation.gate.exposure import exposure_key


class Pruned(Value):
    """What was deleted."""

    models: tuple[str, ...]
    files: int
    bytes: int

    def __str__(self) -> str:
        megabytes = self.bytes / 1e6
        return f"Deleted {len(self.models)} models and {self.files:,} files ({megabytes:,.1f} MB)."


def prune(store: Store, settings: RetentionSettings, now: datetime) -> Pruned:
    """Keeps whatever was written or run in the last `settings.days` days, and all that it needs."""
    cutoff = now - timedelta(settings.days)
    # Listing is slow, so it comes first: a run that starts meanwhile is still seen.
    versioned, derived = _entries(store, *layout.VERSIONED), _entries(store, *layout.DERIVED)
    runs = _kept_runs(store, settings, cutoff)
    candidates = {read_record(store, run.key("train"), Trained) for run in runs}
    in_use = {trained.candidate for trained in candidates if trained} | {run.parent for run in runs}
    in_use |= {_version(entry) for entry in versioned if entry.modified >= cutoff}
    unused = set(map(_version, versioned)) - in_use

    to_delete = mark_pruning(store, lambda pointer: unused - _needed(pointer, settings)).pruning
    used = {key for run in runs for key in (*_keys_of(run), *signal_keys(run))}
    used.update(price_keys(store), remembered_profiles(store))
    used.update(_rate_tables(store, runs, derived))
    used |= {entry.key for entry in derived if entry.modified >= cutoff}
    # Files are named by their content, so a new manifest can name an old one.
    used |= {key for manifest in used for key in _named_by(store, manifest)}
    files = [entry for entry in versioned if _version(entry) in to_delete]
    files += [entry for entry in derived if entry.key not in used]
    # Manifests first: were this killed, what is left must not look finished.
    for entry in sorted(files, key=lambda entry: not entry.key.endswith(".json")):
        store.delete(entry.key)
    mark_pruning(store, lambda pointer: set(pointer.pruning) - set(to_delete))
    models = {_version(entry) for entry in files if entry.key.startswith(layout.MODEL.folder())}
    return Pruned(
        models=tuple(sorted(models)), files=len(files), bytes=sum(entry.size for entry in files)
    )


def _rate_tables(store: Store, runs: list[Run], derived: list[Entry]) -> Iterator[str]:
    """Those that hosts use, and those that the logs of the last run's window can name."""
    current = read_rates(store).tables
    yield from (layout.RATE_TABLE(day=table.day, version=table.version) for table in current)
    first = max(runs, key=lambda run: run.day).window.days[0] if runs else date.max
    for entry in derived:
        if (fields := layout.RATE_TABLE.parse(entry.key)) and fields["day"] >= str(first):
            yield entry.key


def _needed(pointer: Pointer, settings: RetentionSettings) -> set[str]:
    """The gate reads the reference's file, but not its data."""
    reference = {pointer.reference.version} if pointer.reference else set()
    return _protected(pointer, settings) | reference


def _protected(pointer: Pointer, settings: RetentionSettings) -> set[str]:
    targets = pointer.rollback_targets[: settings.rollback_targets]
    challenger = pointer.experiment.challenger if pointer.experiment else None
    in_use = pointer.live, challenger, pointer.snapshot, *targets
    return {*settings.pinned, *(each.version for each in in_use if each)}


def _kept_runs(store: Store, settings: RetentionSettings, cutoff: datetime) -> list[Run]:
    records = _entries(store, layout.RUN)
    latest_day = max((_field(entry, "day") for entry in records), default=None)
    keys = {e.key for e in records if e.modified >= cutoff or _field(e, "day") == latest_day}
    # A rerun of an old day may reuse every file, and write nothing but this record.
    for entry in _entries(store, layout.CURRENT_RUN):
        if entry.modified >= cutoff:
            day = date.fromisoformat(_field(entry, "day"))
            keys.add(layout.RUN(day=day, run=current_run_id(store, day)))
    pointer = read_pointer(store)
    protected = _protected(pointer, settings)
    on_trial = pointer.experiment.release if pointer.experiment else None
    releases = filter(None, (*pointer.releases, on_trial))
    keys |= {layout.RUN(day=r.day, run=r.run) for r in releases if r.version in protected}
    return [run for key in sorted(keys) if (run := read_record(store, key, Run))]


def _entries(store: Store, *kinds: layout.Key) -> list[Entry]:
    """Only what the stages name, in case the store shares its folder with other things."""
    found = (
        entry for folder in {kind.folder() for kind in kinds} for entry in store.entries(folder)
    )
    return [entry for entry in found if any(kind.parse(entry.key) for kind in kinds)]


def _keys_of(run: Run) -> Iterator[str]:
    for partition in run.partitions:
        yield from (partition.key, partition.merge_key, exposure_key(partition))
        yield from (profile_key(partition, run.recipe), dataset_key(partition, run.recipe))


def _named_by(store: Store, key: str) -> Iterator[str]:
    if layout.DATASET.parse(key) and (dataset := read_record(store, key, Dataset)):
        yield from (dataset.blocks_key, dataset.static_key)
    if layout.MERGE.parse(key) and (merge := read_record(store, key, Merge)):
        yield from filter(None, (merge.partition.key, merge.credited_key))


def _version(entry: Entry) -> str:
    return _field(entry, "version")


def _field(entry: Entry, name: str) -> str:
    parsed = (kind.parse(entry.key) for kind in (*layout.VERSIONED, layout.RUN, layout.CURRENT_RUN))
    return next(filter(None, parsed))[name]
