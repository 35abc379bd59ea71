"""Where a rollback leads, and when one is not what its sender meant. Pure functions."""

from collections.abc import Iterable
from datetime import datetime

from rankloop_core.errors import RefusedError
from rankloop_core.records.pointer import ENGINE, FORMULA, Move, Pointer, Release


def refuse_repeat(pointer: Pointer, from_: str | None, to: str | None) -> None:
    """Two people who answer one incident must not go back two models.

    A rollback pauses promotion, so the pause stands for the incident. During it, a rollback has to
    name the model that goes or the one that comes.
    """
    live, last = pointer.live_version, pointer.recent[-1] if pointer.recent else None
    first = last if last and last.action == "rollback" else None
    is_stale = from_ not in (None, live)
    is_done = (to or ENGINE) in (ENGINE, FORMULA) if live is None else to == live
    if first and (is_stale or is_done or not (from_ or to)):
        further = f' To go back from {live} too, add "--from {live}".' if live else ""
        message = f"Nothing was changed, because there has been a rollback already. {first}"
        raise RefusedError(message + further, code="already_rolled_back", **_facts(first))
    if is_stale:
        raise RefusedError(
            f"Nothing was changed, because {from_} is not the live model. "
            f"Hosts rank with {live or f'the {pointer.base}'}.",
            code="not_live",
            live=live,
        )


def refuse_stale(moves: Iterable[Move], asked_at: datetime) -> None:
    """A request that waited in a queue, or is run again later, must not hit what came after it."""
    for move in moves:
        if move.at > asked_at and move.action in ("promote", "rollback"):
            raise RefusedError(
                f"Nothing was changed, because the request is older than this move. {move} "
                "Ask again if it still applies.",
                code="stale_request",
                **_facts(move),
            )


def rollback_plan(
    pointer: Pointer, releases: Iterable[Release], to: str | None
) -> tuple[Release | None, tuple[str, ...]]:
    """The model to go back to, or None for the engine or formula, and what is rolled back.

    `releases` come latest first, and are read no further than the target.
    """
    challenger = pointer.experiment.release if pointer.experiment else None
    withdrawn = (challenger.version,) if challenger else ()
    to_base = to in (ENGINE, pointer.base)
    if pointer.live is None and (to is None or to_base):
        if pointer.experiment:
            return None, withdrawn
        lost = "" if pointer.revision else " If one should be, check the store's mount or bucket."
        raise RefusedError(f"No model is live, so there is nothing to roll back.{lost}")
    if to and to == pointer.live_version:
        raise RefusedError(f"{to} is already live.")

    # Putting a later model back passes nothing on the way, so it marks nothing.
    passed: set[str] = set()
    for release in releases:
        is_fit = passed and release.version not in (*pointer.rolled_back, pointer.live_version)
        if release.version == to if to else is_fit:
            return release, tuple(sorted({*passed, *withdrawn} - {release.version}))
        if passed or release == pointer.live:
            passed.add(release.version)

    # /search ranks with a formula or not at all, so a snapshot without one may mean an outage.
    has_base = pointer.has_formula or pointer.snapshot is None
    if pointer.live and (to_base or (to is None and has_base)):
        return None, tuple(sorted({pointer.live.version, *passed, *withdrawn}))
    if to:
        raise RefusedError(f'{to} was never live. "rankloop status" lists the versions that were.')
    if pointer.experiment:
        return pointer.live, withdrawn
    raise RefusedError(
        f"No model before {pointer.live_version} is left that was never rolled back, and "
        f'/search has no formula to rank with. Name a version, or "{ENGINE}" if you use /rank.'
    )


def _facts(move: Move) -> dict[str, str | None]:
    live = move.live.version if move.live else None
    return {"by": move.by, "at": move.at.isoformat(), "reason": move.reason, "live": live}
