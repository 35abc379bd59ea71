"""Deletes old models, snapshots and reports, and the derived data that no kept run uses.

Logs go only if `retention.log_days` says so. Run records, verdicts and decisions never do.
"""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import groupby, islice
from posixpath import dirname

from rankloop_core.config import Config
from rankloop_core.config.operations import RetentionSettings
from rankloop_core.log_names import day_in_name
from rankloop_core.records import Value, read_record
from rankloop_core.records.datasets import Dataset, dataset_key
from rankloop_core.records.models import ModelManifest
from rankloop_core.records.pointer import Pointer, Release, read_pointer
from rankloop_core.records.pointer_log import rollback_targets
from rankloop_core.records.prices import price_keys
from rankloop_core.records.runs import Run, current_run_id, run_days
from rankloop_core.records.signals import read_rates
from rankloop_core.records.usage import Inventory, Usage
from rankloop_core.store import Entry, Store, layout
from rankloop_core.wording import counted, sized
from rankloop_deploy.registry import mark_pruning
from rankloop_ingest.logs.merge import Merge
from rankloop_ingest.sources.stored_rows import sweep
from rankloop_model.signals.periods import signal_keys
from rankloop_tasks.privacy.derived import delete_files
from rankloop_tasks.privacy.expiry import expire, first_day_needed
from rankloop_tasks.privacy.keeping_out import keep_out
from rankloop_tasks.stages.train import Trained
from rankloop_validation.checks.inputs.checked_days import remembered_profiles
from rankloop_validation.checks.inputs.profiles import profile_key
from rankloop_validation.gate.exposure import exposure_key

_BY_AGE = (*layout.DERIVED, layout.QUARANTINE, layout.REPORT, layout.CHECKS_SECTION,
           layout.HOST_REPORT)  # fmt: skip

_READING_TIME = timedelta(1)
"""Rows that the catalog does not name may be those of an `extract` that has not finished."""

_DAYS_WITHOUT_LOGS = 14
"""How many of a run's last days may have none, and so no derived file."""


class Pruned(Value):
    """What was deleted, and what is left."""

    models: tuple[str, ...]
    files: int
    bytes: int
    store: Usage
    logs_needed_from: date | None = None
    """Set if the runs read further back than `retention.log_days`."""

    def __str__(self) -> str:
        deleted = f"{counted(len(self.models), 'model')} and {counted(self.files, 'file')}"
        lines = [f"Deleted {deleted} ({sized(self.bytes)}).", str(self.store)]
        if first := self.logs_needed_from:
            why = "no run has read any yet" if first == date.min else f"runs read back to {first}"
            lines.append(f"Logs are kept for longer than retention.log_days, since {why}.")
        return "\n".join(lines)


def prune(store: Store, config: Config, now: datetime) -> Pruned:
    """Keeps what was written or run in the last `retention.days` days, and all that it needs."""
    days, needed = config.retention.log_days, None
    wanted = now.date() - timedelta(days) if days else date.min
    # Listing is slow, so it comes first: a run that starts meanwhile is still seen.
    stored = Inventory.take(store, now, expiring=wanted)
    keep_out(store, config, also=stored.listed)
    deleted = _delete_unused(store, config.retention, now, stored.files)
    models = {_version(entry) for entry in deleted if entry.key.startswith(layout.MODEL.folder())}
    if days:
        first = first_day_needed(store, config)
        needed = first if first < wanted else None
        if first > date.min:
            deleted += expire(store, config, min(first, wanted), stored.entries)
    settled = (entry for entry in stored.entries if days or entry.modified < now - _READING_TIME)
    gone = {entry.key: entry.size for entry in deleted + sweep(store, config, settled)}
    return Pruned(
        models=tuple(sorted(models)),
        files=len(gone),
        bytes=sum(gone.values()),
        store=stored.record(store, now, gone),
        logs_needed_from=needed,
    )


def _delete_unused(
    store: Store, settings: RetentionSettings, now: datetime, stored: list[Entry]
) -> list[Entry]:
    cutoff = now - timedelta(settings.days)
    versioned, derived = _of_kinds(stored, *layout.VERSIONED), _of_kinds(stored, *_BY_AGE)
    runs = _kept_runs(store, settings, cutoff, derived)
    candidates = {read_record(store, run.key("train"), Trained) for run in runs}
    in_use = {trained.candidate for trained in candidates if trained} | {run.parent for run in runs}
    in_use |= {_version(entry) for entry in versioned if entry.modified >= cutoff}
    unused = set(map(_version, versioned)) - in_use

    to_delete = mark_pruning(
        store, lambda pointer: unused - _needed(store, pointer, settings)
    ).pruning
    used = set(_keys_of(runs)).union(*map(signal_keys, runs))
    used.update(price_keys(store), remembered_profiles(store), _pages(runs, derived))
    used.update(_rate_tables(store, runs, derived))
    used |= {entry.key for entry in derived if entry.modified >= cutoff}
    # Without the last host's report, a fleet that is lost would look like none at all.
    hosts = sorted(_of_kinds(derived, layout.HOST_REPORT), key=lambda entry: entry.modified)
    used.update(entry.key for entry in hosts[-1:])
    # Files are named by their content, so a new manifest can name an old one.
    used |= {key for manifest in used for key in _named_by(store, manifest)}
    files = [entry for entry in versioned if _version(entry) in to_delete]
    files += [entry for entry in derived if entry.key not in used]
    delete_files(store, files)
    mark_pruning(store, lambda pointer: set(pointer.pruning) - set(to_delete))
    return files


def _pages(runs: list[Run], stored: list[Entry]) -> Iterator[str]:
    kinds = layout.REPORT, layout.CHECKS_SECTION
    folders = tuple(kind.folder(day=run.day, run=run.id) for run in runs for kind in kinds)
    return (entry.key for entry in stored if entry.key.startswith(folders))


def _rate_tables(store: Store, runs: list[Run], derived: list[Entry]) -> Iterator[str]:
    """Those that hosts use, and those that the logs of the last run's window can name."""
    current = read_rates(store).tables
    yield from (layout.RATE_TABLE(day=table.day, version=table.version) for table in current)
    first = max(runs, key=lambda run: run.day).window.days[0] if runs else date.max
    for entry in derived:
        if (fields := layout.RATE_TABLE.parse(entry.key)) and fields["day"] >= str(first):
            yield entry.key


def _needed(store: Store, pointer: Pointer, settings: RetentionSettings) -> set[str]:
    """The gate reads the reference's file, but not its data."""
    reference = {pointer.reference.version} if pointer.reference else set()
    return _protected(pointer, _releases(store, pointer, settings), settings) | reference


def _releases(store: Store, pointer: Pointer, settings: RetentionSettings) -> list[Release]:
    """Those that are live or on trial, and those that a rollback may return to."""
    targets = islice(rollback_targets(store, pointer), settings.rollback_targets)
    on_trial = pointer.experiment.release if pointer.experiment else None
    return list(filter(None, (pointer.live, on_trial, *targets)))


def _protected(pointer: Pointer, releases: list[Release], settings: RetentionSettings) -> set[str]:
    challenger = pointer.experiment.challenger if pointer.experiment else None
    in_use = challenger, pointer.snapshot, *releases
    return {*settings.pinned, *(each.version for each in in_use if each)}


def _kept_runs(
    store: Store, settings: RetentionSettings, cutoff: datetime, derived: list[Entry]
) -> list[Run]:
    keys = set(_recent_runs(store, cutoff, derived))
    pointer = read_pointer(store)
    releases = _releases(store, pointer, settings)
    manifests = (
        read_record(store, layout.MODEL_MANIFEST(version=version), ModelManifest)
        for version in _protected(pointer, releases, settings)
    )
    keys |= {layout.RUN(day=each.day, run=each.run) for each in (*releases, *manifests) if each}
    return [run for key in sorted(keys) if (run := read_record(store, key, Run))]


def _recent_runs(store: Store, cutoff: datetime, derived: list[Entry]) -> Iterator[str]:
    """The keys of the latest day's, and of those that were started since the cutoff.

    Only the days that still have derived files are searched. Other runs have none to keep.
    """
    filed = {day_in_name(folder) for folder in {dirname(entry.key) for entry in derived}}
    for age, day in enumerate(run_days(store)):
        if age and filed.isdisjoint(day - timedelta(back) for back in range(_DAYS_WITHOUT_LOGS)):
            continue
        for entry in store.entries(layout.RUN.folder(day=day)):
            if layout.RUN.parse(entry.key) and (entry.modified >= cutoff or not age):
                yield entry.key
            # A rerun of an old day may reuse every file, and write nothing but this record.
            elif layout.CURRENT_RUN.parse(entry.key) and entry.modified >= cutoff:
                yield layout.RUN(day=day, run=current_run_id(store, day))


def _of_kinds(stored: list[Entry], *kinds: layout.Key) -> list[Entry]:
    """Only what the stages name, in case the store shares its folder with other things."""
    return [entry for entry in stored if any(kind.parse(entry.key) for kind in kinds)]


def _keys_of(runs: list[Run]) -> Iterator[str]:
    for recipe, alike in groupby(runs, lambda run: run.recipe):
        for partition in {each for run in alike for each in run.partitions}:  # most are shared
            yield from (partition.key, partition.merge_key, exposure_key(partition))
            yield from (profile_key(partition, recipe), dataset_key(partition, recipe))


def _named_by(store: Store, key: str) -> Iterator[str]:
    if layout.DATASET.parse(key) and (dataset := read_record(store, key, Dataset)):
        yield from (dataset.blocks_key, dataset.static_key)
    if layout.MERGE.parse(key) and (merge := read_record(store, key, Merge)):
        yield from filter(None, (merge.partition.key, merge.credited_key, merge.quarantine_key))


def _version(entry: Entry) -> str:
    return next(filter(None, (kind.parse(entry.key) for kind in layout.VERSIONED)))["version"]
