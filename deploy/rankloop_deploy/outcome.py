"""What became of a judged candidate. Only the pointer log knows: a verdict deploys nothing."""

from rankloop_core.records.pointer import Move, Pointer
from rankloop_core.records.verdict import Verdict
from rankloop_deploy.rules import why_not_push, without_canary

_DEEDS = {
    "promote": "made the candidate live",
    "override": "overrode the gate's {overrode} and made the candidate live",
    "start": "made the candidate an experiment's challenger",
    "withdraw": "withdrew the candidate from its experiment",
    "rollback": "rolled back {way} the candidate",
}


def what_became_of(verdict: Verdict, pointer: Pointer) -> str:
    """In words, as of this pointer."""
    candidate = verdict.candidate
    if candidate is None:
        return "Nothing was pushed."
    moves = [
        move
        for move in pointer.history
        if candidate in move.rolled_back or (move.version == candidate and move.label in _DEEDS)
    ]
    if moves:
        return " ".join([*(_told(move, candidate) for move in moves), _now(candidate, pointer)])
    if verdict.verdict != "promote" and not verdict.may_be_tried:
        return "Nothing was pushed."
    if why_not := why_not_push(pointer, candidate, verdict.day):
        return f"Nothing was pushed. {why_not}"
    return 'Nothing has been pushed yet. That is left to "push", which may wait for an approval.'


def can_override(verdict: Verdict, pointer: Pointer) -> bool:
    """Whether `rankloop override` would make the verdict's candidate live."""
    return (
        verdict.candidate is not None
        and verdict.verdict != "promote"
        and verdict.servable
        and verdict.against == pointer.baseline
        and why_not_push(without_canary(pointer), verdict.candidate, verdict.day) is None
    )


def _told(move: Move, candidate: str) -> str:
    way = "from" if candidate in move.rolled_back else "to"
    deed = _DEEDS[move.label].format(overrode=move.overrode, way=way)
    return f"On {move.at:%Y-%m-%d}, {move.by} {deed}."


def _now(candidate: str, pointer: Pointer) -> str:
    if candidate == pointer.live_version:
        return "It is live."
    if pointer.experiment and pointer.experiment.challenger.version == candidate:
        return "It is not live, and the experiment is running."
    return "It is not live now."
