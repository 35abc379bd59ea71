"""The run record: what `extract` freezes for the five stages after it."""

import re
from collections.abc import Callable, Collection, Iterator
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import Field, WrapValidator

from rankloop_core.config.extension import Extension
from rankloop_core.config.operations import RetentionSettings
from rankloop_core.config.recipe import Recipe
from rankloop_core.config.stored import despite_todays_rules
from rankloop_core.errors import RefusedError
from rankloop_core.records import R, Record, Value, read_record, update_record, write_record
from rankloop_core.store import Store, layout
from rankloop_core.values.spelling import DecimalMark
from rankloop_core.window import Window

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class Partition(Value):
    """One day's clean impressions, or one shard of them if the day is large."""

    format: Literal[1, 2] = 1
    """Of the Parquet file, which `rankloop_core.partitions` describes."""
    day: date
    digest: str
    """Of the content, so the same rows have the same name however they were filed."""
    rows: int
    searches: int
    duplicates: int
    conflicts: int
    """Those duplicates whose values differed from the row that was kept."""
    quarantined: int
    columns: tuple[str, ...]
    keyed: tuple[str, ...] = ()
    """Those of the columns that hold ids or categories, each in its one spelling."""
    decimal_mark: DecimalMark = None
    """Of its logs. None if they differ in it, or do not show it."""
    merge_key: str
    """The manifest of the merge that made it."""

    @property
    def key(self) -> str:
        return layout.PARTITION(day=self.day, digest=self.digest)


class Suite(Value):
    """A file of `checks.suites`, as it was when the run began."""

    name: str
    content: str


class Run(Record):
    """One day's inputs and settings. Its id is a digest of them, so a rerun is idempotent."""

    id: str
    day: date
    recipe: Annotated[Recipe, WrapValidator(despite_todays_rules(Recipe))]
    partitions: tuple[Partition, ...]
    excluded: tuple[date, ...]
    sources: dict[str, str]
    """The SHA-256 of each log file behind the partitions. A hosts' folder has one digest."""
    tables: dict[str, str] = Field(default_factory=dict)
    """The version that first gave them, of each Delta, Iceberg or PostgreSQL table."""
    logged: tuple[Partition, ...] = ()
    """With features from behaviour: what `partitions` are derived from, earlier days too."""
    parent: str | None = None
    """The model whose weights a warm start begins from."""
    code: dict[str, str] = Field(default_factory=dict)
    """The digest of each extension in the recipe."""
    suites: tuple[Suite, ...] = ()
    rollback_targets: int = RetentionSettings().rollback_targets
    """For so many earlier models, rate tables are published too."""

    @property
    def window(self) -> Window:
        return Window.ending(self.day, self.recipe.window)

    def partitions_on(self, days: Collection[date]) -> list[Partition]:
        """Those of these days that have any rows."""
        return [part for part in self.partitions if part.day in days and part.rows]

    def load(self, extension: Extension) -> Callable[..., Any]:
        """A function or class that the recipe names, unless its code has changed since."""
        if extension.digest() != self.code.get(extension):
            raise RefusedError(
                f'The code of "{extension}" is not what "extract" saw for the run of {self.day}. '
                'Install the same version wherever stages run, or clear "extract" to use this one.',
                code="extension_changed",
                extension=str(extension),
            )
        return extension.load()

    def key(self, name: str) -> str:
        """Where a stage keeps its result for this run."""
        return layout.STAGE_RESULT(day=self.day, run=self.id, name=name)


class CurrentRun(Record):
    """Which of a day's runs its later stages read. It is rewritten whenever that run starts."""

    id: str


def current_run_id(store: Store, day: date) -> str | None:
    current = read_record(store, layout.CURRENT_RUN(day=day), CurrentRun)
    return current.id if current else None


def current_run(store: Store, day: date) -> Run | None:
    """The run that the day's last `extract` froze, or None if there was none."""
    run_id = current_run_id(store, day)
    return read_record(store, layout.RUN(day=day, run=run_id), Run) if run_id else None


def run_days(store: Store) -> list[date]:
    """The days that have a run, latest first. It takes one shallow listing."""
    names = store.children(layout.RUN.folder())[0]
    return [date.fromisoformat(name) for name in reversed(names) if _DAY.fullmatch(name)]


def runs_latest_first(store: Store) -> Iterator[Run]:
    """Each day's current run."""
    return filter(None, (current_run(store, day) for day in run_days(store)))


def latest_run(store: Store) -> Run:
    """The last that has any logs, since a run can be started for any day."""
    for run in runs_latest_first(store):
        if run.partitions_on(run.window.days):
            return run
    raise RefusedError('The store has no run with logs. Run "rankloop run" first.')


def start_run(store: Store, run: Run) -> Run:
    """Store the record, then make it the one that the day's later stages read."""
    run = write_record(store, layout.RUN(day=run.day, run=run.id), run)
    renew_run(store, run.day)
    key = layout.CURRENT_RUN(day=run.day)
    update_record(store, key, lambda _: CurrentRun(id=run.id), CurrentRun(id=""))
    return run


def renew_run(store: Store, day: date) -> None:
    """Tell `prune` that the day's run is under way, though it may reuse only old files.

    The record is written again as it is, so only its time of modification changes.
    """
    if stored := store.read(key := layout.CURRENT_RUN(day=day)):
        store.swap(key, stored.data, stored.tag)  # a write that beats this one renews it as well


def result_of(stage: str, store: Store, run: Run, kind: type[R], name: str | None = None) -> R:
    """An earlier stage's result, which is stored under the stage's name unless `name` is given."""
    result = read_record(store, run.key(name or stage), kind)
    if result is None:  # marking its task a success stores none
        raise RefusedError(
            f'"{stage}" has not finished for the run of {run.day}. Run or clear "{stage}" first.'
        )
    return result
