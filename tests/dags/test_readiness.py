from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankloop_core.config.airflow import WaitSettings
from rankloop_core.records.hosts import hosts_behind
from rankloop_core.records.pointer import EMPTY_POINTER, Snapshot
from rankloop_dags.operators.readiness import logs_awaited, why_not_ask
from tests.support.overviews import overview, with_canary
from tests.support.site import march

DAY = date(2026, 3, 29)
END = datetime(2026, 3, 30, tzinfo=UTC)


def awaited(last_write, now):
    """Both are hours after the day's end."""
    written = None if last_write is None else END + timedelta(hours=last_write)
    return logs_awaited(DAY, written, END + timedelta(hours=now), WaitSettings())


@pytest.mark.parametrize(
    ("last_write", "now", "obstacle"),
    [
        (1, 1.25, "A log was still being written at 01:00 UTC"),
        (1, 1.5, None),
        (-22, 0.5, "No log has been written since 2026-03-29 ended"),
        (-0.1, 3, None),
        (-23, 4, "No log has been written since 2026-03-29 ended"),
        (-25, 6, "No log has been written since 2026-03-29 began"),
        (None, 6, "No log has been written since 2026-03-29 began"),
    ],
)
def test_logs_are_ready_once_written_after_the_day_and_quiet(last_write, now, obstacle):
    assert awaited(last_write, now) == obstacle


@given(st.floats(3, 100_000))
def test_a_folder_that_is_always_being_written_is_ready_once_the_day_has_settled(now):
    assert awaited(now, now) is None


@given(st.none() | st.floats(-100_000, 100_000), st.floats(49, 100_000))
def test_a_long_past_day_never_waits(last_write, now):
    assert awaited(last_write, now) is None


def test_after_a_rollback_to_the_formula_a_host_with_a_model_or_with_nothing_is_awaited():
    hosts = overview(hosts=["formula", None, "aa"]).fleet.reporting
    snapshot = Snapshot(version="s", sha256="s", listings=1, formula="f")
    pointer = EMPTY_POINTER.model_copy(update={"snapshot": snapshot})
    assert hosts_behind(pointer, hosts).startswith("2 of 3 hosts do not serve formula")
    assert hosts_behind(EMPTY_POINTER, hosts[1:2]) is None


def test_approval_is_asked_for_weekly_during_a_canary_and_never_during_a_pause():
    assert why_not_ask(overview().pointer, march(20)) is None
    assert "Promotion is paused" in why_not_ask(overview(action="rollback").pointer, march(20))

    pointer = with_canary(overview(live_day=1)).pointer
    canary = pointer.experiment.model_copy(update={"release": pointer.live})
    pointer = pointer.model_copy(update={"experiment": canary})
    assert [day for day in range(1, 20) if not why_not_ask(pointer, march(day))] == [8, 15]
