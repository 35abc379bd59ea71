"""What may become live, by a push, an override or an experiment."""

import pytest

from rankloop_core.config.operations import ExperimentSettings
from rankloop_core.errors import RefusedError
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.verdict import Guard
from rankloop_core.store import layout
from rankloop_deploy import experiments
from rankloop_deploy.registry import (
    NotJudgedError,
    rollback,
)
from tests.support.registry import Candidate, live, reference, release


@pytest.mark.parametrize("outcome", ["hold", "reject"])
def test_only_a_promote_verdict_moves_the_pointer(folder, outcome):
    assert outcome in Candidate(folder, 1).judge(outcome).push()
    assert folder.entries("registry/") == []


def test_a_verdict_against_an_earlier_live_model_does_not_count(folder):
    candidate = Candidate(folder, 2).judge()
    release(folder, 1)
    with pytest.raises(NotJudgedError, match="no verdict against 01"):
        candidate.push()


def test_a_model_from_an_older_day_is_not_pushed_even_with_a_verdict(folder):
    release(folder, 2)
    assert "later than 2026-03-01" in Candidate(folder, 1).judge().push()
    assert live(folder) == "02"


def test_a_file_that_changed_after_its_verdict_is_not_pushed(folder, tmp_path):
    candidate = Candidate(folder, 1).judge()
    (tmp_path / layout.MODEL(version="01")).write_bytes(b"0")
    with pytest.raises(RefusedError, match="damaged"):
        candidate.push()


def test_a_sound_file_that_is_not_the_one_judged_is_not_pushed(folder):
    with pytest.raises(RefusedError, match="not the one that the gate judged"):
        Candidate(folder, 1).judge(sha256="0" * 64).push()


def test_a_verdict_on_another_candidate_of_the_run_does_not_count(folder):
    other = Candidate(folder, 2)
    with pytest.raises(NotJudgedError, match="01 has no verdict"):
        Candidate(folder, 1).judge(candidate=other.version, sha256=other.sha256).push()


def test_a_challenger_needs_a_verdict_against_the_model_that_is_live_now(folder):
    release(folder, 1)
    stale = Candidate(folder, 3).judge()
    release(folder, 2)
    with pytest.raises(RefusedError, match="no verdict against what is live"):
        experiments.start(folder, "03", stale.verdict, ExperimentSettings(), "try", "test")


def test_a_person_need_not_wait_for_a_canary(folder):
    assert Candidate(folder, 1).judge("hold", coverage=0.5).push() is None
    assert (live(folder), read_pointer(folder).holdback) == (None, None)
    pointer = Candidate(folder, 2).judge("hold", coverage=0.5).override()
    assert (pointer.live_version, pointer.experiment) == ("02", None)
    Candidate(folder, 3).judge(coverage=0.5).push()
    pointer = experiments.start(folder, "engine", None, ExperimentSettings(), "try", "test")
    assert (str(pointer.experiment), pointer.holdback.share) == (
        "engine against 02, served to 50% of guests",
        0.05,
    )


def test_the_reference_is_the_first_model_until_one_beats_it_or_it_is_rolled_back(folder):
    release(folder, 1, 2)
    assert reference(folder) == "01"
    Candidate(folder, 3).judge(beats_reference=True).push()
    release(folder, 4)
    assert reference(folder) == "03"
    rollback(folder, "why", "test")
    assert reference(folder) == "03"
    rollback(folder, "why", "test", from_="03")
    assert reference(folder) == "02"
    rollback(folder, "it was sound", "test", to="03")
    assert reference(folder) == "03"


def test_an_override_goes_into_the_pointer_log_once_and_moves_the_reference_only_if_asked(folder):
    release(folder, 1)
    candidate = Candidate(folder, 2).judge("reject")
    candidate.override()
    _, move = candidate.override().recent
    assert (move.label, move.overrode, move.by, move.reason) == (
        "override",
        "reject",
        "me",
        "meant",
    )
    assert (live(folder), reference(folder)) == ("02", "01")
    Candidate(folder, 3).judge("hold").override(as_reference=True)
    assert reference(folder) == "03"
    assert rollback(folder, "why", "test").live_version == "02"


def test_an_override_sets_aside_the_verdict_and_no_other_rule(folder):
    release(folder, 2, 3)
    broken = Guard(name="finite scores", outcome="failed", finding="NaN")
    for candidate, refusal in [
        (Candidate(folder, 1).judge("hold"), "later than"),
        (Candidate(folder, 4), "has no verdict"),
        (Candidate(folder, 5).judge("reject", guards=(broken,)), "cannot be served"),
        (Candidate(folder, 8).judge("hold", guards=()), "not known to give finite scores"),
        (Candidate(folder, 6).judge(), "needs no override"),
    ]:
        with pytest.raises(RefusedError, match=refusal):
            candidate.override()
    rollback(folder, "why", "test")
    with pytest.raises(RefusedError, match="paused"):
        Candidate(folder, 7).judge("hold").override()


def test_starting_an_experiment_twice_starts_it_once(folder):
    release(folder, 1)
    first, second = (
        experiments.start(folder, "engine", None, ExperimentSettings(), "try", by) for by in "ab"
    )
    assert first == second
