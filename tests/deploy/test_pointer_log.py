"""The pointer and its log, under age, kills, lost replies and races."""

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

from rankloop_core.errors import StoreError
from rankloop_core.records import pointer_log, read_record
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.verdict import Verdict
from rankloop_core.store import layout, open_store
from rankloop_deploy.registry import (
    NotJudgedError,
    resume,
    rollback,
)
from tests.support.faults import FaultyStore, Killed
from tests.support.registry import Candidate, log_of, reference, release


def as_first_released(folder):
    """Rewrites the pointer as version 0.1.0 had it, with the whole log inside."""
    file, history = folder / layout.POINTER(), log_of(open_store(str(folder)))
    stored = json.loads(file.read_text())
    kept = {name: stored[name] for name in ("format", "revision", "live", "snapshot")}
    file.write_text(json.dumps(kept | {"history": to_jsonable_python(history)}))
    shutil.rmtree(folder / layout.POINTER_LOG.folder(), ignore_errors=True)
    return file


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


def test_in_a_registry_from_before_the_reference_it_is_the_live_model(folder, tmp_path):
    release(folder, 1, 2)
    file = as_first_released(tmp_path)
    file.write_text(re.sub(r',\s*"is_reference": \w+', "", file.read_text()))
    release(folder, 3)
    assert reference(folder) == "02"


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
    as_a_form = {"request": "b", "asked_at": datetime.now(UTC)}
    for _ in range(2):
        assert rollback(folder, "why", "test", **as_a_form).live_version == "08"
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
