"""What a report says became of its candidate, and what it advises."""

import re

from rankloop_core.records.pointer import read_pointer
from rankloop_deploy import experiments
from rankloop_deploy.registry import (
    resume,
    rollback,
)
from tests.support.registry import Candidate, release


def test_a_candidate_that_passed_the_gate_is_called_live_only_while_it_is(folder):
    release(folder, 1)
    second, third, fourth = (Candidate(folder, day).judge() for day in (2, 3, 4))
    assert second.outcome == "Nothing has been pushed yet."
    assert second.advice == "rankloop push --day 2026-03-02"
    second.push()
    assert second.outcome == "Its candidate is the live model."
    rollback(folder, "why", "ann")
    assert re.match("Its candidate is not live now.*02 live.*ann rolled back", second.outcome)
    assert re.match('Nothing was pushed.*paused.*resume.*"push" for 2026-03-03', third.outcome)
    assert third.advice.startswith("rankloop resume")

    resume(folder, "fixed", "test")
    third.push(after_gate=True)
    assert third.outcome.startswith("Its candidate is on trial.")
    assert fourth.outcome.startswith("Nothing was pushed. An experiment with 03 is running")
    assert third.advice == fourth.advice == "rankloop experiment report"
    experiments.stop(folder, read_pointer(folder).experiment, False, False, "why", "test")
    assert (third.outcome.endswith("from its experiment."), third.advice) == (True, "")


def test_an_override_is_offered_only_where_it_would_work(folder):
    release(folder, 1, 3)
    older, held = (Candidate(folder, day).judge("hold") for day in (2, 4))
    broken = Candidate(folder, 5).judge("reject", guards=())
    assert (older.advice, broken.advice) == ("", "")
    assert held.advice == "rankloop override --day 2026-03-04 --reason ..."
    assert held.outcome == "Nothing was pushed, because the gate says hold."
    held.override()
    assert held.advice.startswith("rankloop rollback --from 04")
