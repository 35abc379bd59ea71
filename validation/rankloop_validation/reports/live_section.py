"""The one part of a run's report that changes after the gate: what is live, why, and what to do."""

import re

from markupsafe import Markup

from rankloop_core.proto.model_pb2 import Training
from rankloop_core.records.pointer import Move, Pointer
from rankloop_core.records.verdict import Verdict
from rankloop_validation.reports.pages import render

_SECTION = re.compile(r'<section id="live">.*?</section>', re.DOTALL)


def section(
    pointer: Pointer,
    training: Training | None,
    cause: Move | None,
    verdict: Verdict | None,
    outcome: str,
    advice: str,
    command: str,
) -> Markup:
    """`training` is the live model's, and `cause` the move that made it live.

    It is dated by what it tells of and not by the clock, so a rerun gives the same bytes.
    """
    times = [move.at for move in pointer.recent[-1:]] + ([verdict.judged_at] if verdict else [])
    return render(
        "live.html",
        pointer=pointer,
        training=training,
        cause=cause,
        reason=_reason(cause) if cause else "",
        outcome=outcome,
        advice=advice,
        command=command,
        as_of=max(times, default=None),
    )


def replaced(page: str, section: Markup) -> str:
    """The page with this section in place of its old one."""
    return _SECTION.sub(lambda _: section, page, count=1)


def _reason(move: Move) -> str:
    """The gate's begins with the measure and the conclusion. Its caveats are in that run's page."""
    if move.label == "promote" and not move.experiment:
        return " ".join(re.split(r"(?<=\.) (?=[A-Z])", move.reason)[:2])
    return move.reason
