"""The only writer of the pointer. Each move is decided again if another lands first."""

import uuid
from collections.abc import Callable, Collection
from datetime import UTC, datetime

from rankloop_core.errors import RefusedError
from rankloop_core.models import read_model
from rankloop_core.pointer import EMPTY_POINTER, POINTER_KEY, Move, Pointer, Release
from rankloop_core.records import read_record, update_record
from rankloop_core.runs import Run
from rankloop_core.store import Store
from rankloop_core.verdict import Verdict, verdict_key
from rankloop_deploy.rules import rollback_plan, why_not_push


class NotJudgedError(RefusedError):
    """The candidate has no verdict against the model that is live now."""


def promote(store: Store, run: Run, candidate: str, by: str) -> tuple[Pointer, str | None]:
    """Make the candidate live if its stored verdict allows. Also returns why not, if not."""
    refusal = None

    def decide(pointer: Pointer, move_id: str) -> Move | None:
        nonlocal refusal
        if refusal := why_not_push(pointer, candidate, run.day):
            return None
        key = verdict_key(run.day, run.id, pointer.live_version)
        verdict = read_record(store, key, Verdict)
        if verdict is None or verdict.candidate != candidate:
            raise NotJudgedError(
                f"{candidate} has no verdict against {pointer.live_version or 'random order'}, "
                'so it is not pushed. Run or clear "gate".'
            )
        if verdict.verdict != "promote":
            refusal = str(verdict)
            return None
        assert verdict.sha256
        release = Release(
            version=candidate, sha256=verdict.sha256, day=run.day, run=run.id, verdict_key=key
        )
        _require_whole(store, pointer, release)
        return Move(
            id=move_id,
            action="promote",
            live=release,
            previous=pointer.live_version,
            by=by,
            at=datetime.now(UTC),
            reason=" ".join(verdict.reasons),
        )

    return _move(store, decide, None), refusal


def rollback(
    store: Store, reason: str, by: str, to: str | None = None, request: str | None = None
) -> Pointer:
    """Go back, and pause promotion. A `request` that was carried out before does nothing."""

    def decide(pointer: Pointer, move_id: str) -> Move:
        target, rolled_back = rollback_plan(pointer, to)
        _require_whole(store, pointer, target)
        return Move(
            id=move_id,
            action="rollback",
            live=target,
            previous=pointer.live_version,
            rolled_back=rolled_back,
            by=by,
            at=datetime.now(UTC),
            reason=reason,
        )

    return _move(store, decide, request and f"rollback:{request}")


def resume(store: Store, reason: str, by: str, request: str | None = None) -> Pointer:
    def decide(pointer: Pointer, move_id: str) -> Move | None:
        if pointer.paused is None:
            return None
        live = pointer.paused.live
        now = datetime.now(UTC)
        return Move(
            id=move_id,
            action="resume",
            live=live,
            previous=live.version,
            by=by,
            at=now,
            reason=reason,
        )

    return _move(store, decide, request and f"resume:{request}")


def mark_pruning(store: Store, choose: Callable[[Pointer], Collection[str]]) -> Pointer:
    """Announce which versions are about to be deleted, so that no racing move can pick one."""

    def change(old: Pointer) -> Pointer:
        doomed = tuple(sorted(choose(old)))
        if doomed == old.pruning:
            return old
        return old.model_copy(update={"revision": old.revision + 1, "pruning": doomed})

    return update_record(store, POINTER_KEY, change, EMPTY_POINTER)


def _move(
    store: Store, decide: Callable[[Pointer, str], Move | None], request: str | None
) -> Pointer:
    move_id = request or uuid.uuid4().hex

    def change(old: Pointer) -> Pointer:
        if any(move.id == move_id for move in old.history):
            return old
        if (move := decide(old, move_id)) is None:
            return old
        return Pointer(
            revision=old.revision + 1,
            live=move.live,
            history=(*old.history, move),
            pruning=old.pruning,
        )

    return update_record(store, POINTER_KEY, change, EMPTY_POINTER)


def _require_whole(store: Store, pointer: Pointer, release: Release) -> None:
    if release.version in pointer.pruning:
        raise RefusedError(f"{release.version} is being pruned, so it cannot become live.")
    manifest, _ = read_model(store, release.version)
    if manifest.sha256 != release.sha256:
        raise RefusedError(
            f"The file of {release.version} is not the one that the gate judged, so it cannot "
            "become live. The next day's run will train and judge a new candidate."
        )
