"""`status` and on-call's decisions, on a store that real runs have made."""

import shutil
from pathlib import Path

import pytest

import rankloop
from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.records import pointer_log
from rankloop_core.records.decisions import Exclusions
from rankloop_core.records.failures import DECISION, record_failure
from tests.support.experiments import challenged, log_guests
from tests.support.site import march
from tests.tasks.test_check import dearer_in


@pytest.fixture
def project(released_site):
    released_site.configure(airflow={"scheduled": False, "watch": {"max_age_days": 100_000}})
    return rankloop.open(released_site.config_file)


def test_verdicts_stay_when_their_days_are_backfilled_after_an_exclusion(project):
    before = project.verdicts()
    project.exclude(march(2), "an outage")
    for day in (3, 4):
        project.stages.extract(march(day))
    assert [run.id for run in project.runs()] != [verdict.run for verdict in before]

    seen = project.status().seen
    assert project.verdicts() == list(seen.verdicts[::-1]) == before
    assert seen.live_verdict == before[-1]


def test_a_red_run_is_the_first_thing_said_until_its_repair_is_made(project, released_site):
    assert str(project.status()).startswith("All is well, as of 20")
    record_failure(project.store, DECISION, None, "A run's own decision ends this.")
    released_site.log(5, dearer_in("Kyoto"))
    with pytest.raises(RefusedError):
        project.run(march(5))
    headline, cause, *_ = str(project.status()).splitlines()
    assert headline.startswith("Not well: 1 fault, as of")
    assert cause.startswith('  Fault: The run of 2026-03-05 failed at "check"')

    (alarm,) = project.status().health.alarms
    accept, exclude = alarm.repairs
    assert project.store.read(alarm.report_key)
    assert exclude.options == {"day": "2026-03-05"}
    with pytest.raises(UsageError, match=r'no market "KY"\. Did you mean "Kyoto"'):
        project.accept(reason="a festival", **accept.options | {"market": "KY"})
    project.accept(reason="a festival", by="ada", **accept.options)
    project.stages.check(march(5))
    shown = str(project.status())
    assert shown.startswith("All is well")
    assert "price in market Kyoto since 2026-03-05 is accepted. ada decided so" in shown


def test_a_second_responder_is_told_of_the_first(project):
    first = project.exclude(march(2), "an outage", by="ada")
    assert project.exclude(march(2), "bad prices", by="grace") == first
    assert Exclusions.read(project.store).entries == (first,)

    project.rollback("odd results", by="ada")
    project.resume("fixed", by="ada")
    assert "ada resumed promotion: fixed." in project.resume("mine", by="grace").after_a_move


@pytest.mark.parametrize("slip", ["2062-03-02", "2025-03-02"])
def test_a_day_that_is_years_away_is_refused_with_the_likely_one(project, slip):
    with pytest.raises(UsageError, match="Did you mean 2026-03-02"):
        project.exclude(slip, "an outage")
    with pytest.raises(UsageError, match="Did you mean 2026-03-02"):
        project.accept("price", slip, "a festival")


def test_an_old_day_can_be_excluded_once_a_run_has_met_its_file(project, released_site):
    assert project.exclude(march(-20), "an outage, so it has no rows").excluded
    with pytest.raises(UsageError, match=r"2025-11-21\. They are from 2026-03-01 to 2026-03-04"):
        project.exclude(march(-99), "a backfill is to come")
    released_site.log(-99).write_text("<html>Gateway timeout</html>\n")
    with pytest.raises(RefusedError, match="has no header"):
        project.stages.extract(march(-99))
    assert project.exclude(march(-99), "the export failed").excluded


def test_a_model_that_was_pruned_is_marked(project, released_site):
    old = released_site.releases[0].version
    shutil.rmtree(project.store.address(f"models/{old}"))
    assert f"{old}  by test  (pruned)" in str(project.status())
    assert project.status().pruned == (old,)
    assert project.status().health.state == "ok"

    shutil.rmtree(project.store.address(f"models/{released_site.pointer.live_version}"))
    (alarm,) = project.status().health.alarms
    assert "is gone from the store" in alarm.cause


def test_the_json_has_the_whole_pointer_log_unless_only_the_recent_moves_are_asked_for(
    project, released_site, monkeypatch
):
    monkeypatch.setattr(pointer_log, "RECENT_MOVES", 1)
    project.rollback("odd results")
    for options, moves in [((), 3), (("--recent",), 1)]:
        shown = released_site.json("status", *options)
        assert (len(shown["history"]), shown["moves"]) == (moves, 3)


def test_a_missing_store_is_not_said_to_lack_a_model(project):
    shutil.rmtree(project.store.address())
    for shown in (str(project.status()), project.resume("fixed").after_a_move):
        assert "The store cannot be read" in shown
        assert "No model" not in shown
    with pytest.raises(RefusedError, match="check the store's mount"):
        project.rollback("odd results")


def test_a_winning_challenger_whose_file_is_damaged_is_a_fault_until_it_is_stopped(released_site):
    site = challenged(released_site)
    log_guests(site, {"live": (500, 150, 100, 0), "challenger": (500, 300, 100, 0)})
    project, version = rankloop.open(site.config_file), site.pointer.experiment.challenger.version
    Path(project.store.address(f"models/{version}/model.pb")).write_bytes(b"cut")
    with pytest.raises(RefusedError):
        project.experiment.decide()
    first = project.status().health.alarms[0]
    assert first.cause.startswith("The rollout's decision failed")
    assert "rankloop experiment stop" in first.next_step

    project.experiment.stop()
    project.experiment.decide()
    assert "decision failed" not in str(project.status())
