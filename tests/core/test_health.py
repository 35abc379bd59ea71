import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest

from rankloop_core.errors import RankloopError, RefusedError, UsageError
from rankloop_core.health.alarms import health_of
from rankloop_core.health.overview import Limits, read_overview
from rankloop_core.records.erasures import Erasure, Erasures
from rankloop_core.records.failures import attempt, read_failures
from rankloop_core.records.hosts import Fleet, read_fleet
from rankloop_core.records.pointer import EMPTY_POINTER
from rankloop_core.records.readings import Readings
from rankloop_core.store import open_store
from tests.support.overviews import host, overview, with_canary
from tests.support.site import march
from tests.support.verdicts import verdict

FLEET = {"hosts": ["aa", "aa"]}


def raised(seen, severity="critical", min_hosts=2):
    limited = seen.model_copy(update={"limits": Limits(watch={"min_hosts": min_hosts})})
    return [alarm.cause for alarm in health_of(limited).alarms if alarm.severity == severity]


@pytest.mark.parametrize(
    "state",
    [
        {"live_day": 13},
        {"action": "resume", "hours_ago": 500},
        {"verdicts": ["hold", "hold", "promote", "hold"]},
    ],
    ids=str,
)
def test_a_loop_within_its_limits_is_well(state):
    assert (
        str(health_of(overview(**FLEET | state))) == "All is well, as of 2026-03-20 at 12:00 UTC."
    )


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"hosts": ["aa", "old"], "hours_ago": 0.2}, "1 of 2 hosts do not serve aa"),
        ({"action": "rollback", "hours_ago": 71}, "Promotion is paused. On 2026-03-17"),
        ({"lost": 1}, "1 host lost: lost0, last heard on 2026-03-20 at 11:00 UTC."),
        ({"live_day": 18, "verdicts": ["promote"]}, "The gate said promote for 2026-03-19, but"),
    ],
    ids=str,
)
def test_what_may_pass_by_itself_is_a_warning_and_no_fault(state, cause):
    seen = overview(**FLEET | state)
    (only,) = raised(seen, "warning")
    assert (only[: len(cause)], raised(seen), health_of(seen).state) == (cause, [], "warning")


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"live_day": 12}, "The live model is too old: aa is from 2026-03-12, 8 days ago"),
        ({"hosts": ["aa"]}, "Too few hosts report: 1 of at least 2."),
        ({"hosts": ["aa", "old"]}, "Hosts disagree. 1 of 2 hosts do not serve aa: text1 has old"),
        ({"hosts": ["old", None]}, "Hosts disagree. 2 of 2 hosts"),
        ({"action": "rollback", "hours_ago": 72}, "Promotion has been paused for 3 days"),
        ({"verdicts": ["hold", "reject", "hold"]}, "Promotion has been held for 3 days"),
    ],
    ids=str,
)
def test_each_fault_raises_its_own_alarm_and_no_other(state, cause):
    (only,) = raised(overview(**FLEET | state))
    assert only.startswith(cause)


def test_having_no_host_is_a_fault_only_if_there_were_some():
    assert raised(overview(), min_hosts=0) == []
    assert raised(with_canary(overview()), min_hosts=0) == ["No host reports."]
    (only,) = raised(overview(lost=2), min_hosts=0)
    assert only.startswith("No host reports. 2 hosts lost: lost0")


def test_having_no_live_model_is_a_fault():
    seen = overview(verdicts=["reject"]).model_copy(update={"pointer": EMPTY_POINTER})
    assert raised(seen, min_hosts=0) == ["No model is live."]


@pytest.mark.parametrize(
    ("runs", "candidate", "state"),
    [(0, None, "warning"), (29, None, "warning"), (30, None, "critical"), (1, "bb", "critical")],
)
def test_a_new_site_may_wait_a_month_for_enough_logs(runs, candidate, state):
    held = [verdict(19 - n, "hold", candidate=candidate) for n in range(runs)]
    seen = overview().model_copy(update={"pointer": EMPTY_POINTER, "verdicts": tuple(held)})
    assert health_of(seen).state == state


def test_all_is_not_well_while_the_arms_sizes_do_not_fit_their_shares():
    seen, unfair = with_canary(overview(**FLEET)), {"sample_ratio_ok": False}
    assert health_of(seen).state == "ok"
    readings = Readings(
        experiment=seen.readings.experiment.model_copy(update=unfair),
        holdback=(seen.readings.lift.model_copy(update=unfair),),
    )
    holdback, experiment = raised(seen.model_copy(update={"readings": readings}), "warning")
    assert holdback.startswith("The holdback's size does not fit")
    assert experiment.startswith("The experiment has a fault. The arms' sizes do not fit")


def test_a_host_that_serves_the_live_model_but_loses_its_events_raises_an_alarm():
    fleet = Fleet(reporting=(host("a", "aa"), host("b", "aa", "cannot ship events")))
    (cause,) = raised(overview().model_copy(update={"fleet": fleet}))
    assert "b (cannot ship events)" in cause


def test_an_old_model_and_holds_are_no_alarm_while_candidates_are_tried_on_guests():
    held = overview(**FLEET, live_day=1, verdicts=["hold"] * 5)
    assert raised(with_canary(held)) == []
    assert len(raised(with_canary(held, guests=0))) == 2
    (alarm,) = raised(with_canary(overview(**FLEET, live_day=1, verdicts=["reject"] * 5)))
    assert alarm.startswith("Promotion has been held for 5 days")


@pytest.mark.parametrize(
    ("day", "state"), [(18, "ok"), (17, "warning"), (16, "warning"), (15, "critical")]
)
def test_runs_that_have_stopped_without_a_word_are_a_warning_and_then_a_fault(day, state):
    health = health_of(overview().model_copy(update={"verdicts": (verdict(day, "hold"),)}))
    missed = f"No run has come as far as the gate since that of {march(day)}."
    assert (health.state, missed in str(health)) == (state, state != "ok")


@pytest.fixture
def folder(tmp_path):
    store = open_store(str(tmp_path))
    store.create("extracted/anything", b"")
    return store


def end(store, stage, day, error=None):
    with suppress(RankloopError, OSError), attempt(store, stage, day and march(day)):
        if error:
            raise error


RED, CHECKS = RefusedError("red"), RefusedError("red", code="checks_failed")


@pytest.mark.parametrize(
    ("tries", "red"),
    [
        ([("check", 5, RED), ("extract", 6)], {"check": (5, 5)}),
        ([("check", 5, RED), ("check", 6, RED), ("check", 2, RED)], {"check": (5, 6)}),
        ([("check", 5, RED), ("check", 5)], {}),
        ([("check", 5, RED), ("check", 4), ("run", 4)], {"check": (5, 5)}),
        ([("check", 5, RED), ("run", 5)], {}),
        ([("run", 5, UsageError("a bad suite", code="bad_suite"))], {"run": (5, 5)}),
        ([("check", 5, RED), ("extract", 6, OSError())], {"extract": (6, 6)}),
        ([("price", 5, RED), ("train", 5, RED), ("train", 5)], {"price": (5, 5)}),
        ([("run", 5, RED), ("run", 5, CHECKS)], {"check": (5, 5)}),
        ([("run", 5, UsageError("a wrong call")), ("run", 50_000, RED)], {}),
    ],
)
def test_a_stage_is_red_until_it_or_a_whole_run_passes_that_day_or_a_later_one(folder, tries, red):
    for each in tries:
        end(folder, *each)
    stages = read_failures(folder).stages
    assert {name: (each.first_day.day, each.day.day) for name, each in stages.items()} == red


def test_a_green_daily_run_does_not_hide_a_decision_that_failed(folder):
    end(folder, "decide", None, RED)
    end(folder, "run", 5)
    assert "The rollout's decision failed" in str(health_of(read_overview(folder)))
    end(folder, "decide", None)
    assert read_failures(folder).stages == {}


def test_an_erasure_that_has_not_finished_is_a_warning(folder):
    killed = Erasure(reason="ticket 7", by="ada", at=datetime.now(UTC), guests=1)
    folder.create("decisions/erasures.json", Erasures(entries=(killed,)).to_bytes())
    (alarm,) = (each for each in health_of(read_overview(folder)).alarms if each.check == "store")
    assert (alarm.severity, '"ticket 7"' in alarm.next_step) == ("warning", True)


def test_a_failure_is_no_alarm_once_a_later_day_has_been_judged(folder):
    end(folder, "train", 5, RED)
    for day, is_red in ((5, True), (6, False)):
        folder.create((judged := verdict(day, "hold")).key, judged.to_bytes())
        assert ('failed at "train"' in str(health_of(read_overview(folder)))) == is_red


def test_a_failure_does_not_make_a_store_where_a_mount_is_lost(tmp_path):
    end(open_store(str(tmp_path / "unmounted")), "extract", 5, RED)
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_verdict_is_named_and_hides_no_other(folder):
    folder.create((whole := verdict(4, "hold")).key, whole.to_bytes())
    folder.create(verdict(5, "hold").key, b"{")
    seen = read_overview(folder)
    assert seen.verdicts == (whole,)
    assert "2026-03-05/r/verdict-first.json is damaged" in health_of(seen).alarms[0].next_step


def report(store, name, hours_ago):
    at = datetime.now(UTC) - timedelta(hours=hours_ago)
    store.create(key := f"hosts/{name}.json", host(name, "aa", at=at).to_bytes())
    os.utime(Path(store.address(key)), (at.timestamp(),) * 2)


def test_a_lost_host_is_forgotten_after_a_day_unless_none_is_left(folder):
    def names():
        fleet = read_fleet(folder, datetime.now(UTC))
        return [[each.host for each in kind] for kind in (fleet.reporting, fleet.lost)]

    report(folder, "ancient", 200)
    report(folder, "last", 100)
    assert names() == [[], ["last"]]
    report(folder, "crashed", 2)
    report(folder, "new", 0)
    assert names() == [["new"], ["crashed"]]


def test_a_year_old_store_takes_no_more_reads_than_one_of_40_days(folder):
    def calls_after(days):
        for day in days:
            folder.create((judged := verdict(day, "hold")).key, judged.to_bytes())
            report(folder, f"pod-{day}", 24 * (366 - day))
        read_overview(counted := Mock(wraps=folder))
        return len(counted.method_calls)

    assert calls_after(range(1, 41)) == calls_after(range(305, 366, 2))
