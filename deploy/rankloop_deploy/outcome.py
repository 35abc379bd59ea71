"""What became of a judged candidate, and what to do next. A verdict alone deploys nothing."""

from collections.abc import Iterable
from typing import NamedTuple

from rankloop_core.records.pointer import Move, Pointer
from rankloop_core.records.verdict import Verdict
from rankloop_deploy.rules import why_not_push, without_canary


class Advice(NamedTuple):
    text: str
    command: str = ""
    """The one that the text leads up to."""


def what_became_of(verdict: Verdict | None, pointer: Pointer, log: Iterable[Move]) -> str:
    """In words, as of this pointer. `log` has the moves since the verdict, latest first."""
    if verdict is None:
        return "The data checks failed, so no model was trained or pushed."
    candidate = verdict.candidate
    if candidate is None:
        return "No model was trained, so nothing was pushed."
    if candidate == pointer.live_version:
        return "Its candidate is the live model."
    if deeds := [f"{move.deed}." for move in log if _concerns(move, candidate)]:
        now = "is on trial" if _is_on_trial(candidate, pointer) else "is not live now"
        return " ".join([f"Its candidate {now}.", *reversed(deeds)])
    if not _may_go_on(verdict):
        return f"Nothing was pushed, because the gate says {verdict.verdict}."
    if why_not := why_not_push(pointer, candidate, verdict.day):
        return f"Nothing was pushed. {why_not}"
    return "Nothing has been pushed yet."


def what_to_do(verdict: Verdict | None, pointer: Pointer) -> Advice:
    """About this run, as of this pointer. A run has no verdict if its checks failed."""
    if verdict is None:
        return Advice(
            'Read the failures below. Fix the logs or the config and clear "extract". Or clear '
            '"check" after you accept a real change, or leave a bad day out:',
            "rankloop exclude --day DAY --reason ...",
        )
    candidate = verdict.candidate
    if pointer.paused:
        return Advice(
            "Promotion is paused. Once the cause of the rollback is fixed, end the pause:",
            "rankloop resume --reason ...",
        )
    if candidate and candidate == pointer.live_version:
        return Advice(
            "Nothing. If it does harm, roll it back:",
            f"rankloop rollback --from {candidate} --reason ...",
        )
    if pointer.is_newer_than(verdict.day):
        return Advice("Nothing. The live model is from a later run.")
    if candidate in pointer.rolled_back:
        return Advice("Nothing. It does not return by itself, and the next run trains another.")
    if (running := pointer.experiment) and (_may_go_on(verdict) or not running.automatic):
        text = (
            "Nothing. The canary widens or is withdrawn by itself. To see its result:"
            if running.automatic
            else "The experiment runs until someone stops it, and pushes wait. To see its result:"
        )
        return Advice(text, "rankloop experiment report")
    if candidate and _may_go_on(verdict):
        return Advice(
            'In Airflow "push" follows, or waits for an approval. To push by hand:',
            f"rankloop push --day {verdict.day}",
        )
    text = (
        "Look below for a change in the logs or the config. The next run tries again."
        if verdict.verdict == "reject"
        else "Wait for the next run, or take the step that the gate names below."
    )
    if not _can_override(verdict, pointer):
        return Advice(text)
    return Advice(
        f"{text} To make the candidate live all the same:",
        f"rankloop override --day {verdict.day} --reason ...",
    )


def _concerns(move: Move, candidate: str) -> bool:
    is_about_it = move.version == candidate and move.action not in ("resume", "widen", "narrow")
    return is_about_it or candidate in move.rolled_back


def _is_on_trial(candidate: str, pointer: Pointer) -> bool:
    return pointer.experiment is not None and pointer.experiment.challenger.version == candidate


def _may_go_on(verdict: Verdict) -> bool:
    return verdict.verdict == "promote" or verdict.may_be_tried


def _can_override(verdict: Verdict, pointer: Pointer) -> bool:
    return (
        verdict.candidate is not None
        and verdict.servable
        and verdict.against == pointer.baseline
        and why_not_push(without_canary(pointer), verdict.candidate, verdict.day) is None
    )
