"""Which moves of the pointer are allowed. Pure functions: the registry does the reading."""

from datetime import date

from rankloop_core.errors import RefusedError
from rankloop_core.records.pointer import ENGINE, FORMULA, Pointer, Release
from rankloop_core.records.verdict import Verdict


def release_of(verdict: Verdict) -> Release:
    """What the pointer would hold if the verdict's candidate went live."""
    assert verdict.candidate
    assert verdict.sha256
    return Release(
        version=verdict.candidate,
        sha256=verdict.sha256,
        day=verdict.day,
        run=verdict.run,
        verdict_key=verdict.key,
        is_reference=verdict.beats_reference,
    )


def why_never(pointer: Pointer, candidate: str) -> str | None:
    """What keeps this candidate from becoming live on any day."""
    if candidate in pointer.rolled_back:
        return f"{candidate} was rolled back or withdrawn, and does not return by itself."
    return None


def why_superseded(pointer: Pointer, day: date) -> str | None:
    """Why a rerun or backfill of this day trains, judges and pushes nothing."""
    if pointer.live and pointer.is_newer_than(day):
        return (
            f"The live model is from {pointer.live.day}, which is later than {day}. "
            "A run of an older day only repairs its data."
        )
    return None


def why_not_push(pointer: Pointer, candidate: str, day: date) -> str | None:
    """What keeps a candidate from becoming live, whatever its verdict."""
    if candidate == pointer.live_version:
        return f"{candidate} is already live."
    if for_good := why_never(pointer, candidate) or why_superseded(pointer, day):
        return for_good
    running = pointer.experiment
    if running and (running.automatic or running.challenger.version == candidate):
        return why_not_now(pointer)
    if for_now := why_not_now(pointer):
        return f'{for_now} After that, run or clear "push" for {day}, or wait for the next run.'
    return None


def why_not_offered(pointer: Pointer, candidate: str, day: date) -> str | None:
    """The same, but for another candidate's canary, which the rollout may end."""
    on_trial = pointer.experiment and pointer.experiment.challenger.version == candidate
    return why_not_push(pointer if on_trial else without_canary(pointer), candidate, day)


def why_not_now(pointer: Pointer) -> str | None:
    """What keeps any model from becoming live or a challenger."""
    if running := pointer.experiment:
        return (
            f"An experiment with {running.challenger.version} is running, and others wait for "
            'its end. "rankloop experiment report" shows it.'
        )
    if pause := pointer.paused:
        return (
            f"Promotion is paused since {pause.by} rolled back on {pause.at:%Y-%m-%d} "
            f'({pause.reason}). Run "rankloop resume" once the cause is fixed.'
        )
    return None


def without_canary(pointer: Pointer) -> Pointer:
    """As a person's move sees it. One canary follows another, so none may stand in the way."""
    running = pointer.experiment
    return (
        pointer.model_copy(update={"experiment": None})
        if running and running.automatic
        else pointer
    )


def rollback_plan(pointer: Pointer, to: str | None) -> tuple[Release | None, tuple[str, ...]]:
    """The model to go back to, or None for the engine or formula, and what is rolled back."""
    challenger = pointer.experiment.release if pointer.experiment else None
    withdrawn = {challenger.version} if challenger else set()
    # /search ranks with a formula or not at all, so a snapshot without one may mean an outage.
    has_base = pointer.has_formula or pointer.snapshot is None
    can_go_back = pointer.live and (pointer.rollback_targets or has_base)
    stays = to is None if pointer.live else to in (None, ENGINE, pointer.base)
    if pointer.experiment and stays and not can_go_back:
        return pointer.live, tuple(withdrawn)
    if pointer.live is None:
        raise RefusedError("No model is live, so there is nothing to roll back.")
    if to == pointer.live.version:
        raise RefusedError(f"{to} is already live.")
    releases = pointer.releases
    choices = [r for r in reversed(releases) if r.version == to] if to else pointer.rollback_targets
    if not (choices or to in (ENGINE, pointer.base) or (to is None and has_base)):
        raise RefusedError(
            f'{to} was never live. "rankloop status" lists the versions that were.'
            if to
            else f"No model before {pointer.live.version} is left that was never rolled back, and "
            f'/search has no formula to rank with. Name a version, or "{ENGINE}" if you use /rank.'
        )
    target = choices[0] if choices else None
    passed = releases[releases.index(target) + 1 if target else 0 : releases.index(pointer.live)]
    versions = {release.version for release in (*passed, pointer.live) if release != target}
    return target, tuple(sorted(versions | withdrawn))


def serves_formula(pointer: Pointer) -> bool:
    """Whether any guest gets the formula, as the only ranker or as an experiment's arm."""
    challenger = pointer.experiment.challenger.version if pointer.experiment else None
    return pointer.has_formula and (pointer.live is None or challenger == FORMULA)
