import hashlib
import json
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from pydantic_core import to_jsonable_python

from rankloop_core.config.operations import ExperimentSettings, RolloutPolicy
from rankloop_core.errors import RefusedError, StoreError
from rankloop_core.records import pointer_log, read_record, write_record
from rankloop_core.records.models import ModelManifest
from rankloop_core.records.pointer import Snapshot, read_pointer
from rankloop_core.records.pointer_log import read_moves
from rankloop_core.records.readings import Readings
from rankloop_core.records.runs import Run
from rankloop_core.records.verdict import Coverage, Guard, Verdict
from rankloop_core.store import layout, open_store
from rankloop_deploy import experiments
from rankloop_deploy.outcome import what_became_of, what_to_do
from rankloop_deploy.registry import (
    NotJudgedError,
    mark_pruning,
    override,
    resume,
    roll_out,
    rollback,
    serve_snapshot,
)
from tests.support.faults import FaultyStore, Killed
from tests.support.site import march


class Candidate:
    """A stored model of a day's run. The registry never looks inside the file."""

    def __init__(self, store, day):
        self.store, self.version = store, f"{day:02}"
        self.run = Run.model_construct(id="r", day=march(day))
        self.sha256 = hashlib.sha256(self.version.encode()).hexdigest()
        store.create(layout.MODEL(version=self.version), self.version.encode())
        facts = {"day": march(day), "run": "r", "sha256": self.sha256}
        manifest = ModelManifest(
            version=self.version, last_training_day=march(0), datasets=(), **facts
        )
        write_record(store, layout.MODEL_MANIFEST(version=self.version), manifest)
        self._facts = facts | {"candidate": self.version, "judged_at": datetime.now(UTC)}

    def judge(self, outcome="promote", **found):
        found.setdefault("guards", [Guard(name="finite scores", outcome="passed", finding="")])
        against = read_pointer(self.store).live_version
        verdict = Verdict(
            verdict=outcome, reasons=("because",), against=against, **self._facts | found
        )
        self.verdict = write_record(self.store, verdict.key, verdict)
        return self

    def push(self, **policy):
        offered = self.run, self.version
        step = roll_out(self.store, Readings(), RolloutPolicy(**policy), "test", offered)[1]
        return step.reason if step.action == "wait" else None

    @property
    def outcome(self):
        pointer = read_pointer(self.store)
        return what_became_of(self.verdict, pointer, read_moves(self.store, pointer))

    @property
    def advice(self):
        return what_to_do(self.verdict, read_pointer(self.store)).command

    def override(self, **options):
        return override(self.store, self.run, self.version, "meant", "me", **options)


@pytest.fixture
def folder(tmp_path):
    return open_store(str(tmp_path))


def release(store, *days):
    for day in days:
        assert Candidate(store, day).judge().push() is None


def log_of(store):
    return list(read_moves(store, read_pointer(store)))[::-1]


def as_first_released(folder):
    """Rewrites the pointer as version 0.1.0 had it, with the whole log inside."""
    file, history = folder / layout.POINTER(), log_of(open_store(str(folder)))
    stored = json.loads(file.read_text())
    kept = {name: stored[name] for name in ("format", "revision", "live", "snapshot")}
    file.write_text(json.dumps(kept | {"history": to_jsonable_python(history)}))
    shutil.rmtree(folder / layout.POINTER_LOG.folder(), ignore_errors=True)
    return file


def live(store):
    return read_pointer(store).live_version


def test_the_pointer_log_leads_from_each_move_to_its_author_reason_and_verdict(store):
    release(store, 1, 2)
    rollback(store, "odd results", "night shift")
    history = read_pointer(store).recent
    assert [(m.action, m.previous, m.live.version, m.by, m.reason) for m in history] == [
        ("promote", None, "01", "test", "because"),
        ("promote", "01", "02", "test", "because"),
        ("rollback", "02", "01", "night shift", "odd results"),
    ]
    assert read_record(store, history[1].live.verdict_key, Verdict).against == "01"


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


def test_a_person_need_not_wait_for_a_canary(folder):
    hosted = Coverage(share=0.5, searches=100)
    assert Candidate(folder, 1).judge("hold", coverage=hosted).push() is None
    assert (live(folder), read_pointer(folder).holdback) == (None, None)
    pointer = Candidate(folder, 2).judge("hold", coverage=hosted).override()
    assert (pointer.live_version, pointer.experiment) == ("02", None)
    Candidate(folder, 3).judge(coverage=hosted).push()
    pointer = experiments.start(folder, "engine", None, ExperimentSettings(), "try", "test")
    assert (str(pointer.experiment), pointer.holdback.share) == (
        "engine against 02, served to 50% of guests",
        0.05,
    )


def test_going_back_several_models_rolls_back_those_in_between(folder):
    release(folder, 1, 2, 3)
    assert rollback(folder, "why", "test", to="01").rolled_back == ("02", "03")
    resume(folder, "fixed", "test")
    assert "was rolled back" in Candidate(folder, 2).judge().push()
    with pytest.raises(RefusedError, match="04 was never live"):
        rollback(folder, "why", "test", to=Candidate(folder, 4).version)


def reference(store):
    return read_pointer(store).reference.version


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


def test_in_a_registry_from_before_the_reference_it_is_the_live_model(folder, tmp_path):
    release(folder, 1, 2)
    file = as_first_released(tmp_path)
    file.write_text(re.sub(r',\s*"is_reference": \w+', "", file.read_text()))
    release(folder, 3)
    assert reference(folder) == "02"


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


def test_starting_an_experiment_twice_starts_it_once(folder):
    release(folder, 1)
    first, second = (
        experiments.start(folder, "engine", None, ExperimentSettings(), "try", by) for by in "ab"
    )
    assert first == second


@pytest.fixture
def short_pieces(monkeypatch):
    monkeypatch.setattr(pointer_log, "RECENT_MOVES", 3)


def test_the_pointer_keeps_its_size_and_the_log_loses_no_move(folder, short_pieces):
    sizes = []
    for day in range(1, 12):
        release(folder, day)
        assert [int(move.version) for move in log_of(folder)] == list(range(1, day + 1))
        sizes.append(len(folder.read(layout.POINTER()).data))
    assert max(sizes[3:]) < 1.02 * min(sizes[3:])
    assert reference(folder) == "01"
    assert rollback(folder, "why", "test", to="02").rolled_back == tuple(
        f"{day:02}" for day in range(3, 12)
    )


def test_old_moves_still_count_and_the_usual_moves_do_not_read_them(folder, short_pieces):
    release(folder, 1, 2)
    rollback(folder, "why", "test", request="a")
    resume(folder, "fixed", "test")
    release(folder, *range(3, 9))
    assert rollback(folder, "why", "test", request="a").live_version == "08"
    assert "was rolled back" in Candidate(folder, 2).judge().push()

    for piece in folder.entries(layout.POINTER_LOG.folder()):
        folder.delete(piece.key)
    release(folder, 9)
    assert rollback(folder, "why", "test").live_version == "08"
    with pytest.raises(StoreError, match="holds older moves"):
        log_of(folder)


@pytest.mark.parametrize("lands", [False, True])
@pytest.mark.parametrize("write", [1, 2, 3, 4])
def test_a_pointer_with_its_whole_log_inside_migrates_under_a_kill_at_any_write(
    folder, tmp_path, short_pieces, write, lands
):
    release(folder, 1, 2)
    rollback(folder, "why", "test")
    resume(folder, "fixed", "test")
    release(folder, *range(3, 9))
    before = log_of(folder)
    as_first_released(tmp_path)
    with pytest.raises(Killed):
        rollback(FaultyStore(folder, write, Killed(), lands), "why", "test", request="a")
    assert log_of(folder)[:10] == before
    pointer = rollback(folder, "why", "test", request="a")
    assert log_of(folder) == [*before, pointer.recent[-1]]
    assert (pointer.reference.version, pointer.rolled_back) == ("01", ("02", "08"))
    assert (len(pointer.recent), len(folder.entries(layout.POINTER_LOG.folder()))) == (3, 3)


def test_a_request_is_carried_out_once(folder):
    release(folder, 1, 2, 3)
    for _ in range(2):
        assert rollback(folder, "why", "test", request="a").live_version == "02"
    resume(folder, "fixed", "test", request="b")
    rollback(folder, "again", "test", request="c")
    assert resume(folder, "fixed", "test", request="b").paused


@pytest.mark.parametrize("reply", [False, StoreError("reply lost")], ids=["412", "error"])
def test_a_write_whose_reply_is_lost_is_a_success_with_one_entry(store, monkeypatch, reply):
    monkeypatch.setattr(pointer_log, "RECENT_MOVES", 1)
    release(store, 1)
    candidate, swap = Candidate(store, 2).judge(), store.swap

    def swap_and_lose_the_reply(*arguments):
        swap(*arguments)
        if reply:
            raise reply
        return False

    monkeypatch.setattr(store, "swap", swap_and_lose_the_reply)
    assert candidate.push() is None
    assert rollback(store, "why", "test").live_version == "01"
    assert [move.action for move in log_of(store)] == [
        "promote",
        "promote",
        "rollback",
    ]


def race(store, seed):
    """Eight pushes and a rollback at once. Returns the versions whose push reported success."""
    release(store, 1, 2)

    def push(candidate):
        while True:
            with suppress(NotJudgedError):
                return candidate.version if candidate.judge().push() is None else None

    jobs = [lambda day=day: push(Candidate(store, day)) for day in range(3, 11)]
    jobs.append(lambda: rollback(store, "racing", "test") and None)
    random.Random(seed).shuffle(jobs)
    with ThreadPoolExecutor(len(jobs)) as pool:
        return set(pool.map(lambda job: job(), jobs)) - {None}


@pytest.mark.parametrize(("kind", "rounds"), [("folder", 100), ("s3", 10)])
@pytest.mark.slow
def test_racing_pushes_and_a_rollback_keep_a_gated_model_and_the_whole_pointer_log(
    request, tmp_path, kind, rounds, short_pieces
):
    root = request.getfixturevalue("s3_location") if kind == "s3" else tmp_path
    for seed in range(rounds):
        store = open_store(f"{root}/{seed}")
        pushed = race(store, seed)
        pointer = read_pointer(store)
        *promotions, last = log_of(store)
        assert (last.action, pointer.live) == ("rollback", promotions[-2].live)
        assert [move.live.version for move in promotions] == ["01", "02", *sorted(pushed)]
        assert pointer.revision == pointer.moves
        for before, move in pairwise(promotions):
            verdict = read_record(store, move.live.verdict_key, Verdict)
            assert (verdict.verdict, verdict.against) == ("promote", before.live.version)
