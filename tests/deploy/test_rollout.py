"""The rollout's state machine, with readings made by the real statistics from made-up guests."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rankloop_core.config.operations import ExperimentSettings, RolloutPolicy, RolloutSettings
from rankloop_core.records.pointer import EMPTY_POINTER
from rankloop_core.records.readings import Effects, Readings
from rankloop_core.records.verdict import Coverage
from rankloop_deploy.rollout import next_step, with_holdback
from rankloop_deploy.steps import Step, after
from rankloop_validation.experiments.result import loses_to_holdback, summarise, summarise_holdback
from rankloop_validation.experiments.sequential import relative
from tests.support import verdicts
from tests.support.experiments import guests_of, voters
from tests.support.verdicts import NOW

POLICY = RolloutPolicy()

verdict = partial(verdicts.verdict, coverage=0.6)


def step_of(pointer, offered=None, guests=None, policy=POLICY, now=NOW):
    report = guests and summarise(pointer.experiment, guests, True, policy.margin)
    return next_step(pointer, Readings(experiment=report), offered, policy, now)


def moved(pointer, step):
    return after(pointer, step, str(pointer.moves), "test", NOW)


def offered(pointer, *judged):
    for each in judged:
        pointer = moved(pointer, step_of(pointer, each))
    return pointer


LIVE = offered(EMPTY_POINTER, verdict(1, coverage=None))
CANARY = offered(LIVE, verdict(2))


@pytest.mark.parametrize(
    ("pointer", "judged", "action"),
    [
        (EMPTY_POINTER, verdict(2, coverage=None), "promote"),
        (EMPTY_POINTER, verdict(2, "hold", coverage=None), "wait"),
        (EMPTY_POINTER, verdict(2, coverage=1, low=0.2), "start"),
        (EMPTY_POINTER, verdict(2, "hold"), "start"),
        (EMPTY_POINTER, verdict(2, "reject"), "wait"),
        (LIVE, verdict(2, coverage=0.999), "promote"),
        (LIVE, verdict(2, coverage=0.95), "start"),
        (LIVE, verdict(2, coverage=0.95, low=0.05), "promote"),
        (LIVE, verdict(2, coverage=1, low=0.05, bookings_low=-0.03), "start"),
        (LIVE, verdict(2, "hold", coverage=1), "start"),
        (LIVE, verdict(2, "reject", coverage=1), "wait"),
        (
            LIVE,
            verdict(2).model_copy(update={"coverage": Coverage(share=None, searches=0)}),
            "start",
        ),
        (LIVE, verdict(2, "hold", guards=()), "wait"),
        (LIVE, verdict(0), "wait"),
        (CANARY, verdict(3, coverage=1), "wait"),
    ],
)
def test_a_candidate_goes_only_as_far_as_its_evidence(pointer, judged, action):
    assert step_of(pointer, judged).action == action


def test_a_canary_starts_interleaved_on_the_smallest_share():
    trial = CANARY.experiment
    assert (trial.kind, trial.share, trial.control, CANARY.live_version) == (
        "interleave",
        0.05,
        "01",
        "01",
    )
    assert offered(EMPTY_POINTER, verdict(2)).experiment.control == "engine"


def test_without_shares_the_gate_alone_decides_and_after_gate_tries_only_what_passed():
    alone = RolloutPolicy(shares=())
    always = RolloutPolicy.of(RolloutSettings(), ExperimentSettings(after_gate=True))
    actions = [
        step_of(LIVE, verdict(2, outcome, coverage=share), policy=policy).action
        for policy, share in ((alone, 0.5), (always, 1))
        for outcome in ("promote", "hold")
    ]
    assert actions == ["promote", "wait", "start", "wait"]
    trial = step_of(LIVE, verdict(2), policy=always).experiment
    assert (trial.kind, trial.share) == ("ab", 0.5)


@pytest.mark.parametrize(
    ("clicks", "bookings", "days", "action", "share"),
    [
        ((9, 8), (1, 0), 1, "wait", 0.05),
        ((60, 40), (5, 5), 1, "widen", 0.25),
        ((300, 200), (25, 20), 2, "widen", 0.8),
        ((30, 45), (3, 3), 1, "wait", 0.05),
        ((5, 95), (0, 4), 1, "withdraw", None),
        ((1000, 1000), (50, 150), 3, "withdraw", None),
        ((1000, 1000), (300, 200), 3, "promote", None),
        # Clicks never promote, and do not withdraw a challenger that books more.
        ((9000, 5000), (100, 100), 3, "widen", 0.8),
        ((5000, 9000), (300, 200), 3, "promote", None),
    ],
)
def test_a_canary_widens_on_evidence_and_is_withdrawn_on_harm(
    clicks, bookings, days, action, share
):
    guests = voters(clicks, bookings, days)
    step = step_of(CANARY, guests=guests)
    pointer = moved(CANARY, step)
    assert (step.action, pointer.experiment and pointer.experiment.share) == (action, share)
    assert pointer.live_version == ("02" if action == "promote" else "01")
    assert ("02" in pointer.rolled_back) == (action == "withdraw")
    if pointer.experiment:
        assert pointer.experiment.salt == CANARY.experiment.salt
        assert step_of(pointer, guests=guests).action == "wait"


@pytest.mark.parametrize(
    ("clicks", "action"), [((300, 200), "promote"), ((2200, 2500), "withdraw")]
)
def test_on_a_site_without_bookings_clicks_decide(clicks, action):
    guests = replace(voters(clicks, (0, 0), 3), goal="click")
    assert step_of(CANARY, guests=guests).action == action


def test_a_canary_narrows_again_when_it_falls_behind():
    wide = moved(CANARY, step_of(CANARY, guests=voters((300, 200), (25, 20), 2)))
    step = step_of(wide, guests=voters((900, 1000), (75, 100), 3))
    assert (step.action, step.experiment.share) == ("narrow", 0.05)


def test_an_undecided_canary_gives_way_to_a_later_candidate_or_to_time():
    def action(days, judged=None, now=NOW):
        return step_of(CANARY, judged, voters((495, 505), (48, 52), days), now=now).action

    assert action(3, verdict(3)) == "withdraw"
    assert "withdraw" not in (action(2, verdict(3)), action(3, verdict(3, "reject")), action(27))
    assert action(28) == action(1, now=NOW + timedelta(28)) == "withdraw"


def test_a_canary_that_is_ahead_gives_way_early_only_to_one_that_is_shown_to_be_better():
    ahead = voters((510, 490), (51, 49), 3)
    assert step_of(CANARY, verdict(3, low=0.02), ahead).action != "withdraw"
    assert step_of(CANARY, verdict(3, low=0.2), ahead).action == "withdraw"


def test_the_gates_bound_lets_a_canary_widen_until_it_falls_behind():
    covered = offered(LIVE, verdict(2, coverage=0.9))
    wide = moved(covered, step_of(covered, guests=voters((9, 8), (1, 0), 1)))
    assert wide.experiment.share == 0.25
    assert step_of(wide, guests=voters((90, 110), (10, 10), 2)).action == "narrow"


def test_a_persons_experiment_is_left_alone():
    by_hand = CANARY.experiment.model_copy(update={"automatic": False})
    pointer = CANARY.model_copy(update={"experiment": by_hand})
    assert step_of(pointer, verdict(3), voters((5, 95), (0, 40), 30)).action == "wait"


def held_back(pointer, booking_rate):
    """A tenth of the 1,000 guests on the engine book."""
    held = with_holdback(pointer, 0.05)
    others = np.arange(20_000) >= 1000
    bookings = np.arange(20_000) % 100 < np.where(others, 100 * booking_rate, 10)
    guests = guests_of(challenger=others, bookings=bookings)
    return held, Readings(holdback=(summarise_holdback(held.holdback, guests),))


def test_a_live_model_that_is_shown_to_lose_gives_way_to_the_engine_and_the_loop_goes_on():
    assert next_step(*held_back(CANARY, 0.09), None, POLICY, NOW).action == "wait"
    pointer, readings = held_back(CANARY, 0.05)
    step = next_step(pointer, readings, None, POLICY, NOW)
    assert "loses to the engine: bookings -50.0%" in step.reason
    pointer = moved(pointer, step)
    assert (pointer.live, pointer.experiment, pointer.holdback) == (None, None, None)
    assert (pointer.rolled_back, pointer.paused) == (("01", "02"), None)
    assert next_step(pointer, readings, verdict(3), POLICY, NOW).action == "start"


@pytest.mark.parametrize(
    ("bookings", "clicks", "loses"),
    [(-3.3, 0, False), (-3.3, -3.3, True), (-4, 0, True), (-2, -3.3, False), (-2, -7, True)],
)
def test_sliding_days_need_more_proof_of_a_loss_unless_clicks_show_it_too(bookings, clicks, loses):
    """In standard errors. The 95% sequences reach 3.0 and 3.2 of them, and the 99.5% one 3.8."""
    effects = Effects(
        bookings=relative(bookings * 0.06, 0.06**2, 0.2),
        clicks=relative(clicks * 0.03, 0.03**2, 0.2),
    )
    assert loses_to_holdback(effects) == loses


def test_the_holdback_keeps_its_guests_from_model_to_model_and_not_from_share_to_share():
    pointer, _ = held_back(LIVE, 0.1)
    later = offered(pointer, verdict(2, coverage=1))
    assert (later.live_version, with_holdback(later, 0.05).holdback) == ("02", pointer.holdback)
    assert with_holdback(later, 0.1).holdback.id != pointer.holdback.id
    assert with_holdback(later, 0).holdback is with_holdback(EMPTY_POINTER, 0.05).holdback is None


def test_a_model_that_comes_back_is_not_blamed_for_the_one_that_was_rolled_back():
    pointer, readings = held_back(offered(LIVE, verdict(2, coverage=1)), 0.05)
    pointer = moved(pointer, Step("rollback", "why", release=LIVE.live, rolled_back=("02",)))
    assert pointer.holdback.share == 0.05
    assert next_step(pointer, readings, None, POLICY, NOW).action == "wait"


def test_the_holdbacks_rollback_does_not_end_a_persons_pause():
    pointer, readings = held_back(moved(LIVE, Step("rollback", "why", release=LIVE.live)), 0.05)
    pointer = moved(pointer, next_step(pointer, readings, None, POLICY, NOW))
    assert (pointer.live, pointer.paused.reason) == (None, "why")
    assert step_of(pointer, verdict(3)).action == "wait"
    assert step_of(moved(pointer, Step("resume", "fixed")), verdict(3)).action == "start"


votes = st.tuples(st.integers(0, 400), st.integers(0, 400))
days = st.tuples(
    st.sampled_from(["promote", "hold", "reject"]),
    st.sampled_from([0.5, 0.9]),
    votes,
    votes,
    st.booleans(),
)


@given(st.lists(days, max_size=12))
@settings(max_examples=40, derandomize=True, deadline=None)
def test_whatever_happens_only_a_model_that_was_tried_and_not_rejected_goes_live(story):
    pointer, rejected = EMPTY_POINTER, set()
    for day, (outcome, coverage, clicks, bookings, pause) in enumerate(story, start=1):
        rejected |= {f"{day:02}"} if outcome == "reject" else set()
        before, guests = pointer, pointer.experiment and voters(clicks, bookings, 3)
        pointer = moved(
            pointer, step := step_of(pointer, verdict(day, outcome, coverage=coverage), guests)
        )
        assert not before.paused or step.action == "wait"
        if step.action == "promote":
            assert before.experiment.challenger.version == pointer.live_version
            assert bookings[0] > bookings[1]
        served = {
            pointer.live_version,
            pointer.experiment and pointer.experiment.challenger.version,
        }
        assert not served & (rejected | set(pointer.rolled_back))
        if pause:
            pointer = moved(pointer, Step("rollback", "why", release=pointer.live))
