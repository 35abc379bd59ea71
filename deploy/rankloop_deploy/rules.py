"""Which moves of the pointer are allowed. Pure functions: the registry does the reading."""

from datetime import date

from rankloop_core.records.pointer import FORMULA, Pointer, Release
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


def serves_formula(pointer: Pointer) -> bool:
    """Whether any guest gets the formula, as the only ranker or as an experiment's arm."""
    challenger = pointer.experiment.challenger.version if pointer.experiment else None
    return pointer.has_formula and (pointer.live is None or challenger == FORMULA)
