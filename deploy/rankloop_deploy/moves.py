"""How the pointer is written: a move is decided again whenever another lands first."""

import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import islice

from rankloop_core.errors import RefusedError
from rankloop_core.records import update_record
from rankloop_core.records.models import read_model
from rankloop_core.records.pointer import EMPTY_POINTER, Pointer
from rankloop_core.records.pointer_log import archived, read_moves
from rankloop_core.store import Store, layout
from rankloop_deploy.steps import Step, after


def make_move(
    store: Store,
    by: str,
    decide: Callable[[Pointer], Step | None],
    request: str | None = None,
    asked_at: datetime | None = None,
) -> Pointer:
    """`request` is an idempotency key: a move with this id in the pointer log is not made again.

    It is sought only as far back as `asked_at`, so that a rollback needs no old piece of the log.
    """
    move_id = request or uuid.uuid4().hex
    # A key of our own can only be among the moves that land after the first look at the pointer.
    settled = 0 if request else None

    def change(old: Pointer) -> Pointer:
        nonlocal settled
        settled = old.moves if settled is None else settled
        made = islice(read_moves(store, old, asked_at), max(old.moves - settled, 0))
        if any(move.id == move_id for move in made) or not (step := decide(old)):
            return old
        if (served := step.serves) and served.sha256:
            _require_whole(store, old, served.version, served.sha256)
        return after(old, step, move_id, by, datetime.now(UTC))

    return update_pointer(store, change)


def update_pointer(store: Store, change: Callable[[Pointer], Pointer]) -> Pointer:
    """Apply the change by compare-and-swap. No change means no write."""

    def revised(old: Pointer) -> Pointer:
        new = change(old)
        if new == old:
            return old
        return archived(store, new).model_copy(update={"revision": old.revision + 1})

    return update_record(store, layout.POINTER(), revised, EMPTY_POINTER)


def _require_whole(store: Store, pointer: Pointer, version: str, sha256: str) -> None:
    """Refuse a model whose stored file is not the one with this digest, or is about to go."""
    if version in pointer.pruning:
        raise RefusedError(f"{version} is being pruned, so it cannot be served.")
    if read_model(store, version)[0].sha256 != sha256:
        raise RefusedError(
            f"The file of {version} is not the one that the gate judged, so it cannot be served. "
            "The next day's run will train and judge a new candidate."
        )
