"""Keeps the opening of a run's report true: what is live, why, and what to do.

The gate writes the page before anything is pushed, so each move of the pointer writes that
section again, in the reports that the move concerns.
"""

import logging
from contextlib import suppress
from itertools import islice

from markupsafe import Markup

from rankloop_core.errors import RefusedError, StoreError
from rankloop_core.proto.model_pb2 import Model, Training
from rankloop_core.records import read_record
from rankloop_core.records.models import read_model
from rankloop_core.records.pointer import Move, Pointer, read_pointer
from rankloop_core.records.pointer_log import read_moves
from rankloop_core.records.verdict import Verdict, verdicts_latest_first
from rankloop_core.store import Store
from rankloop_deploy.outcome import what_became_of, what_to_do
from rankloop_validation.reports import live_section

log = logging.getLogger(__name__)


def refresh_reports(store: Store, pointer: Pointer, moves: int = 1) -> None:
    """After the pointer's last moves: the latest run's report, and those of the models they moved.

    The moves stand, so a report that cannot be written is no failure.
    """
    try:
        made = list(islice(read_moves(store, pointer), moves + 1))  # and what was live before
        tried = (move.experiment.release for move in made if move.experiment)
        keys = {each.verdict_key for each in (*(move.live for move in made), *tried) if each}
        verdicts = [read_record(store, key, Verdict) for key in sorted(keys)]
        for verdict in {*verdicts, next(verdicts_latest_first(store), None)}:
            refresh_report(store, verdict)
    except StoreError as error:
        log.warning("The runs' reports may not tell of this move. %s", error)


def refresh_report(store: Store, verdict: Verdict | None) -> None:
    """That of one verdict, if it has a report."""
    if verdict:
        refreshed(store, verdict.report_key, verdict)


def refreshed(store: Store, key: str, verdict: Verdict | None) -> bool:
    """False if there is no such page."""
    while stored := store.read(key):
        page = live_section.replaced(stored.data.decode(), opening(store, verdict)).encode()
        if page == stored.data or store.swap(key, page, stored.tag):
            return True
    return False


def opening(store: Store, verdict: Verdict | None) -> Markup:
    """A run has no verdict if its checks failed."""
    pointer = read_pointer(store)
    moves = read_moves(store, pointer, verdict.judged_at) if verdict else ()
    advice = what_to_do(verdict, pointer)
    return live_section.section(
        pointer,
        training_of(store, pointer.live_version),
        _last_change(store, pointer),
        verdict,
        what_became_of(verdict, pointer, moves),
        advice.text,
        advice.command,
    )


def training_of(store: Store, version: str | None) -> Training | None:
    """None also for a model that is pruned or damaged, which is no reason to have no report."""
    with suppress(RefusedError):
        return Model.FromString(read_model(store, version)[1]).training if version else None
    return None


def _last_change(store: Store, pointer: Pointer) -> Move | None:
    """The move that made the live model live, or a recent one that left none."""
    moves = read_moves(store, pointer) if pointer.live else reversed(pointer.recent)
    return next((move for move in moves if move.previous != pointer.live_version), None)
