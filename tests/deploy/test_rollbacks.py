"""Where a rollback leads, and that one incident takes one."""

from datetime import UTC, datetime

import pytest

from rankloop_core.errors import RefusedError
from rankloop_core.records.pointer import Snapshot, read_pointer
from rankloop_deploy.registry import (
    mark_pruning,
    resume,
    rollback,
    serve_snapshot,
)
from tests.support.registry import Candidate, release


def test_a_model_that_is_being_pruned_cannot_become_live(folder):
    release(folder, 1, 2)
    mark_pruning(folder, lambda _: ["01"])
    with pytest.raises(RefusedError, match="being pruned"):
        rollback(folder, "why", "test")


def test_rollbacks_pass_over_models_that_were_rolled_back(folder):
    release(folder, 1, 2, 3)
    assert rollback(folder, "why", "test").live_version == "02"
    assert "paused" in Candidate(folder, 4).judge().push()
    resume(folder, "fixed", "test")
    release(folder, 4)
    assert rollback(folder, "why", "test").live_version == "02"
    assert rollback(folder, "why", "test", from_="02").live_version == "01"
    assert rollback(folder, "why", "test", from_="01").recent[-1].version == "engine"
    resume(folder, "fixed", "test")
    with pytest.raises(RefusedError, match="No model is live"):
        rollback(folder, "why", "test")


def test_a_rollback_leaves_search_without_a_ranker_only_if_the_engine_is_named(folder):
    release(folder, 1)
    serve_snapshot(folder, Snapshot(version="s", sha256="", listings=1, formula=None), b"")
    with pytest.raises(RefusedError, match="no formula to rank with"):
        rollback(folder, "why", "test")
    assert rollback(folder, "why", "test", to="engine").rolled_back == ("01",)


def test_going_back_several_models_rolls_back_those_in_between(folder):
    release(folder, 1, 2, 3)
    assert rollback(folder, "why", "test", to="01").rolled_back == ("02", "03")
    resume(folder, "fixed", "test")
    assert "was rolled back" in Candidate(folder, 2).judge().push()
    with pytest.raises(RefusedError, match="04 was never live"):
        rollback(folder, "why", "test", to=Candidate(folder, 4).version)


@pytest.mark.parametrize("named", [{}, {"from_": "03"}, {"to": "02"}])
def test_a_second_responder_is_told_of_the_first_and_changes_nothing(folder, named):
    release(folder, 1, 2, 3)
    first = rollback(folder, "odd results", "ann")
    with pytest.raises(RefusedError, match=r"ann rolled back to model 02: odd results.*--from 02"):
        rollback(folder, "odd too", "bob", **named)
    assert read_pointer(folder) == first


def test_a_model_that_is_put_back_loses_its_mark_and_marks_no_other(folder):
    release(folder, 1, 2, 3)
    rollback(folder, "why", "test", to="engine")
    assert rollback(folder, "sound", "test", to="01").rolled_back == ("02", "03")
    assert rollback(folder, "sound too", "test", to="02").rolled_back == ("03",)
    assert rollback(folder, "no", "test", from_="02").live_version == "01"


def test_a_request_that_is_run_later_does_not_hit_what_came_after_it(folder):
    release(folder, 1, 2)
    asked_at = datetime.now(UTC)
    release(folder, 3)
    with pytest.raises(RefusedError, match=r"older than this move.*made model 03 live"):
        rollback(folder, "why", "test", asked_at=asked_at)
    with pytest.raises(RefusedError, match="02 is not the live model"):
        rollback(folder, "why", "test", from_="02")
    rollback(folder, "why", "test", asked_at=datetime.now(UTC))
    with pytest.raises(RefusedError, match=r"older than this move.*rolled back"):
        resume(folder, "fixed", "test", asked_at=asked_at)


def test_a_request_is_carried_out_once(folder):
    release(folder, 1, 2, 3)
    for _ in range(2):
        assert rollback(folder, "why", "test", request="a").live_version == "02"
    resume(folder, "fixed", "test", request="b")
    rollback(folder, "again", "test", request="c")
    assert resume(folder, "fixed", "test", request="b").paused
