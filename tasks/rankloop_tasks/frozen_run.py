"""A run's record: how `extract` freezes it, and how later stages find it."""

import logging
from collections.abc import Mapping, Sequence
from datetime import date

from rankloop_core.config import Config
from rankloop_core.config.extension import code_of
from rankloop_core.config.operations import RetentionSettings
from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import RefusedError
from rankloop_core.naming import name_of
from rankloop_core.records import read_record
from rankloop_core.records.decisions import excluded_days
from rankloop_core.records.models import ModelManifest
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.pointer_log import read_releases
from rankloop_core.records.runs import Partition, Run, Suite, current_run, start_run
from rankloop_core.store import Store, layout
from rankloop_core.window import Window
from rankloop_model.signals.periods import with_derived_features

log = logging.getLogger(__name__)


def run_record(
    store: Store,
    recipe: Recipe,
    day: date,
    partitions: Sequence[Partition],
    excluded: Sequence[date],
    sources: Mapping[str, str],
    tables: Mapping[str, str],
    suites: Sequence[Suite],
    rollback_targets: int,
) -> Run:
    """Gathers what a run depends on. The same inputs give the same id, so reruns are idempotent."""
    recipe = recipe.with_engine_inputs({name for part in partitions for name in part.columns})
    content = [(part.day, part.digest) for part in partitions]
    parent = _parent(store, recipe, day) if recipe.model.warm_start else None
    derived, logged = with_derived_features(day, recipe, partitions)
    code = code_of(recipe)
    unusual = {rollback_targets} - {
        RetentionSettings().rollback_targets
    }  # stored ids stay the same
    return Run(
        id=name_of(day, recipe, content, excluded, parent, *code.values(), *suites, *unusual),
        day=day,
        recipe=recipe,
        partitions=derived,
        logged=logged,
        excluded=tuple(excluded),
        sources=dict(sources),
        tables=dict(tables),
        parent=parent,
        code=code,
        suites=tuple(suites),
        rollback_targets=rollback_targets,
    )


def _parent(store: Store, recipe: Recipe, day: date) -> str | None:
    """The last model of an earlier day that was not rolled back, so a rerun has the same one.

    One that has learnt an excluded day or a day of the holdout would pass that on.
    """
    pointer = read_pointer(store)
    fit = (r for r in read_releases(store, pointer) if r.version not in pointer.rolled_back)
    parent = next((release for release in fit if release.day < day), None)
    if parent is None:
        return None
    manifest = read_record(store, layout.MODEL_MANIFEST(version=parent.version), ModelManifest)
    if manifest is None or excluded_days(store) & manifest.learnt_days:
        return None
    unseen = manifest.last_training_day < Window.ending(day, recipe.window).holdout[0]
    return manifest.version if unseen else None


def frozen_run(store: Store, config: Config, day: date) -> Run:
    """The day's run as `extract` froze it, whatever the config and the logs have become since."""
    run = current_run(store, day)
    if run is None:
        raise RefusedError(f'There is no run for {day} yet. Run or clear "extract" first.')
    recipe = config.with_window(run.recipe.window).recipe.with_goal(run.recipe.logs.goal)
    if run.recipe != recipe.with_engine_inputs(run.recipe.model.engine_inputs or ()):
        log.warning(
            'The config has changed since "extract" ran for %s, and this run keeps the old one. '
            'Clear "extract" to use the new one.',
            day,
        )
    return _less_excluded_days(store, run)


def _less_excluded_days(store: Store, run: Run) -> Run:
    """A day that was excluded after `extract` gives a new run, so no stage goes on with it."""
    logged = run.logged or run.partitions
    used = {*run.window.days, *(partition.day for partition in logged)}
    new = sorted(excluded_days(store) & used - set(run.excluded))
    if not new:
        return run
    days = ", ".join(map(str, new))
    log.warning('This run starts again from "check", without the excluded %s.', days)
    kept = [partition for partition in logged if partition.day not in new]
    excluded = sorted([*run.excluded, *new])
    again = run_record(
        store,
        run.recipe,
        run.day,
        kept,
        excluded,
        run.sources,
        run.tables,
        run.suites,
        run.rollback_targets,
    )
    return start_run(store, again)
