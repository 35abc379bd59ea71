"""Which moves of the pointer are allowed. Pure functions: the registry does the reading."""

from datetime import date

from rankloop_core.errors import RefusedError
from rankloop_core.pointer import Pointer, Release


def why_not_push(pointer: Pointer, candidate: str, day: date) -> str | None:
    """What keeps a candidate from becoming live, whatever its verdict."""
    if candidate == pointer.live_version:
        return f"{candidate} is already live."
    if candidate in pointer.rolled_back:
        return f"{candidate} was rolled back, and does not return by itself."
    if pointer.live and pointer.is_newer_than(day):
        return f"The live model is from {pointer.live.day}, which is later than {day}."
    if pause := pointer.paused:
        return (
            f"Promotion is paused since {pause.by} rolled back on {pause.at:%Y-%m-%d} "
            f'({pause.reason}). Run "rankloop resume" once the cause is mended.'
        )
    return None


def rollback_plan(pointer: Pointer, to: str | None) -> tuple[Release, tuple[str, ...]]:
    """The model to go back to, and the versions that are rolled back on the way."""
    if pointer.live is None:
        raise RefusedError("No model is live, so there is nothing to roll back.")
    if to == pointer.live.version:
        raise RefusedError(f"{to} is already live.")
    releases = pointer.releases
    choices = [r for r in reversed(releases) if r.version == to] if to else pointer.rollback_targets
    if not choices:
        raise RefusedError(
            f'{to} was never live. "rankloop status" lists the versions that were.'
            if to
            else f"No model before {pointer.live.version} is left that was never rolled back. "
            "To choose one all the same, name its version."
        )
    passed = releases[releases.index(choices[0]) + 1 : releases.index(pointer.live)]
    versions = {release.version for release in (*passed, pointer.live)} - {choices[0].version}
    return choices[0], tuple(sorted(versions))
