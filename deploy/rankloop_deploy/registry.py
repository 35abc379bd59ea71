"""What may be done to what hosts serve: roll out, override, roll back, resume, publish."""

from collections.abc import Callable, Collection
from datetime import UTC, datetime

from rankloop_core.config.operations import RolloutPolicy
from rankloop_core.errors import RankloopError, RefusedError
from rankloop_core.records import read_record, update_record
from rankloop_core.records.pointer import Pointer, Snapshot
from rankloop_core.records.pointer_log import read_moves, read_releases
from rankloop_core.records.prices import CurrentPrices, PriceVerdict
from rankloop_core.records.readings import Readings
from rankloop_core.records.runs import Run
from rankloop_core.records.signals import CurrentRates
from rankloop_core.records.verdict import Verdict, verdict_key
from rankloop_core.store import Store, layout
from rankloop_deploy.moves import make_move, update_pointer
from rankloop_deploy.rollbacks import refuse_repeat, refuse_stale, rollback_plan
from rankloop_deploy.rollout import next_step, with_holdback
from rankloop_deploy.rules import (
    release_of,
    serves_formula,
    why_not_offered,
    why_not_push,
    without_canary,
)
from rankloop_deploy.steps import Step


class NotJudgedError(RefusedError):
    """The candidate has no verdict against the model that is live now."""


def roll_out(
    store: Store,
    readings: Readings,
    policy: RolloutPolicy,
    by: str,
    offered: tuple[Run, str] | None = None,
) -> tuple[Pointer, Step]:
    """Take the rollout's next step, and go on while that may clear the way for a candidate.

    `offered` is a run and its candidate. Returns the last step too.
    """
    step, verdict = Step("wait", ""), None

    def decide(pointer: Pointer) -> Step:
        nonlocal step, verdict
        if offered and (why_not := why_not_offered(pointer, offered[1], offered[0].day)):
            step = Step("wait", why_not)
        else:
            verdict = _verdict_on(store, *offered, pointer) if offered else None
            releases = read_releases(store, pointer)
            step = next_step(pointer, readings, verdict, policy, datetime.now(UTC), releases)
        return step

    while True:
        pointer = make_move(store, by, decide)
        if step.action == "wait" or not offered or step.takes(offered[1]):
            break
    if readings.hosted or (verdict and verdict.coverage):
        pointer = update_pointer(store, lambda old: with_holdback(old, policy.holdback))
    return pointer, step


def override(
    store: Store, run: Run, candidate: str, reason: str, by: str, as_reference: bool = False
) -> Pointer:
    """Make a judged candidate live against its verdict. Every other rule still holds."""

    def decide(pointer: Pointer) -> Step | None:
        if candidate == pointer.live_version:
            return None
        if refusal := why_not_push(without_canary(pointer), candidate, run.day):
            raise RefusedError(refusal)
        verdict = _verdict_on(store, run, candidate, pointer)
        if verdict.verdict == "promote":
            raise RefusedError(f'{candidate} passed the gate, and needs no override. Run "push".')
        if not verdict.servable:
            raise RefusedError(
                f"{candidate} is not known to give finite scores, so it cannot be served. {verdict}"
            )
        release = release_of(verdict)
        live = release.model_copy(update={"is_reference": as_reference or release.is_reference})
        return Step("promote", reason, release=live, overrode=verdict.verdict)

    return make_move(store, by, decide)


def _verdict_on(store: Store, run: Run, candidate: str, pointer: Pointer) -> Verdict:
    verdict = read_record(store, verdict_key(run.day, run.id, pointer.baseline), Verdict)
    if verdict is None or verdict.candidate != candidate or verdict.sha256 is None:
        raise NotJudgedError(
            f"{candidate} has no verdict against {pointer.baseline or 'the baseline'}, "
            'so it is not pushed. Run or clear "gate".'
        )
    return verdict


def rollback(
    store: Store,
    reason: str,
    by: str,
    to: str | None = None,
    request: str | None = None,
    from_: str | None = None,
    asked_at: datetime | None = None,
) -> Pointer:
    """Go back, end any experiment, and pause promotion. `from_` is the model that is to go."""

    def decide(pointer: Pointer) -> Step:
        refuse_repeat(pointer, from_, to)
        if asked_at:
            refuse_stale(read_moves(store, pointer, asked_at), asked_at)
        target, rolled_back = rollback_plan(pointer, read_releases(store, pointer), to)
        return Step("rollback", reason, release=target, rolled_back=rolled_back)

    return make_move(store, by, decide, request and f"rollback:{request}", asked_at)


def resume(
    store: Store, reason: str, by: str, request: str | None = None, asked_at: datetime | None = None
) -> Pointer:
    """End the pause that a rollback began. Without one, it does nothing."""

    def decide(pointer: Pointer) -> Step | None:
        if not pointer.paused:
            return None
        if asked_at:
            refuse_stale([pointer.paused], asked_at)
        return Step("resume", reason)

    return make_move(store, by, decide, request and f"resume:{request}", asked_at)


def serve_snapshot(store: Store, snapshot: Snapshot, file: bytes) -> Pointer:
    """Store the file, then point hosts at it."""

    def change(pointer: Pointer) -> Pointer:
        if snapshot.version in pointer.pruning:
            raise RankloopError(f"An old copy of {snapshot.version} is being pruned. Try again.")
        if snapshot.formula is None and serves_formula(pointer):
            raise RefusedError(
                "Hosts rank with the formula, and this snapshot has none. Put [formula] back."
            )
        store.create(layout.SNAPSHOT(version=snapshot.version), file)
        return pointer.model_copy(update={"snapshot": snapshot})

    return update_pointer(store, change)


def serve_prices(store: Store, verdict: PriceVerdict) -> bool:
    """Point hosts at the table if it passed, unless theirs is later. True if they now use it."""

    def change(old: CurrentPrices) -> CurrentPrices:
        if verdict.reasons or (old.day and old.day > verdict.day):
            return old
        return CurrentPrices(day=verdict.day, version=verdict.version, sha256=verdict.sha256)

    current = update_record(store, layout.CURRENT_PRICES(), change, CurrentPrices())
    return current.version == verdict.version


def serve_rates(store: Store, rates: CurrentRates) -> bool:
    """Point hosts at these tables, unless theirs are of a later run. True if they now use them."""

    def change(old: CurrentRates) -> CurrentRates:
        return old if old.day and rates.day and old.day > rates.day else rates

    return update_record(store, layout.CURRENT_RATES(), change, CurrentRates()) == rates


def mark_pruning(store: Store, choose: Callable[[Pointer], Collection[str]]) -> Pointer:
    """Announce which versions are about to be deleted, so that no racing move can pick one."""
    return update_pointer(
        store, lambda old: old.model_copy(update={"pruning": tuple(sorted(choose(old)))})
    )
