"""The pointer log: every move that was ever made, in a chain of pieces behind the pointer.

    pointer: moves 26 to 45 --> piece: 21 to 40 --> piece: 1 to 20

A piece never changes, and is stored before the pointer that names it. So one compare-and-swap still
makes a move and logs it, and a writer that is killed leaves at most a piece that the next one
needs anyway. Readers go from the latest move back, and fetch a piece only when they reach it.
"""

from collections.abc import Iterator
from datetime import datetime
from itertools import dropwhile

from rankloop_core.errors import StoreError
from rankloop_core.naming import name_of
from rankloop_core.records import Record, read_record
from rankloop_core.records.pointer import ENGINE, FORMULA, Archive, Move, Pointer, Release
from rankloop_core.store import Store, layout

RECENT_MOVES = 20
"""How many moves the pointer keeps, and how many fill a piece."""


class Piece(Record):
    earlier: Archive
    moves: tuple[Move, ...]


def archived(store: Store, pointer: Pointer) -> Pointer:
    """The pointer with its recent moves only. Any that it gives up are stored first."""
    archive, first = pointer.archive, pointer.moves - len(pointer.recent)
    while pointer.moves - archive.moves > RECENT_MOVES:
        piece = Piece(earlier=archive, moves=pointer.recent[archive.moves - first :][:RECENT_MOVES])
        last = archive.moves + RECENT_MOVES
        key = layout.POINTER_LOG(last=f"{last:06}", digest=name_of(piece))
        store.create(key, piece.to_bytes())
        archive = Archive(moves=last, key=key)
    return pointer.model_copy(update={"archive": archive, "recent": pointer.recent[-RECENT_MOVES:]})


def read_moves(store: Store, pointer: Pointer, since: datetime | None = None) -> Iterator[Move]:
    """The log, latest first. With `since`, it ends with the piece that reaches back to then."""
    moves, archive, unread = pointer.recent, pointer.archive, pointer.moves
    while moves:
        yield from reversed(moves)
        unread -= len(moves)
        if not unread or (since and moves[0].at < since):
            return
        piece = _read_piece(store, archive)
        moves, archive = piece.moves[: unread - piece.earlier.moves], piece.earlier


def read_releases(store: Store, pointer: Pointer) -> Iterator[Release]:
    """Every model that was ever promoted, latest first."""
    moves = read_moves(store, pointer)
    return (move.live for move in moves if move.action == "promote" and move.live)


def rollback_targets(store: Store, pointer: Pointer) -> Iterator[Release]:
    """The models before the live one that are not marked as rolled back, latest first."""
    releases = read_releases(store, pointer) if pointer.live else ()
    unfit = {*pointer.rolled_back, pointer.live_version}
    earlier = dropwhile(lambda release: release != pointer.live, releases)
    return (release for release in earlier if release.version not in unfit)


def is_pruned(store: Store, pointer: Pointer, version: str) -> bool:
    """Whether the file of a version in the log is gone or going, so that it cannot be put back."""
    if version in (ENGINE, FORMULA):
        return False
    return version in pointer.pruning or not store.read(layout.MODEL_MANIFEST(version=version))


def _read_piece(store: Store, archive: Archive) -> Piece:
    if piece := read_record(store, archive.key, Piece):
        return piece
    place = store.address(archive.key)
    raise StoreError(
        f"{place} is gone, and it holds older moves of the pointer log. Restore it from a backup.",
        code="damaged_record",
        place=place,
        field="the document",
    )
