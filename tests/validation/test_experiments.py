import numpy as np
import pytest
from scipy import stats

from rankloop_core.records.pointer import Challenger, Experiment
from rankloop_validation.experiments import sequential
from rankloop_validation.experiments.result import summarise
from tests.support.experiments import guests_of


def test_the_variance_of_a_lift_is_the_delta_methods():
    random = np.random.default_rng(0)
    live, challenger = random.poisson(0.2, 5000), random.poisson(0.25, 3000)
    found = sequential.lift(live, challenger)
    assert found.change == pytest.approx(challenger.mean() / live.mean() - 1)
    expected = sum((stats.sem(arm, ddof=0) / arm.mean()) ** 2 for arm in (live, challenger))
    assert found.variance == pytest.approx(expected)
    assert found.winner == "challenger"


def test_equal_arms_read_every_day_rarely_have_a_winner_where_a_fixed_interval_often_does():
    random = np.random.default_rng(0)
    ours = fixed = 0
    for _ in range(400):
        arms = random.poisson(0.3, (2, 14 * 400))
        looks = [sequential.lift(*arms[:, : day * 400]) for day in range(1, 15)]
        ours += any(look.winner for look in looks)
        fixed += any(abs(np.log1p(look.change)) > 1.96 * look.variance**0.5 for look in looks)
    assert ours <= 0.05 * 400 < 0.15 * 400 < fixed


def test_interleaving_read_every_day_rules_out_a_true_loss_of_the_margin_once_in_a_hundred():
    random, passed = np.random.default_rng(0), 0
    for _ in range(3000):
        won = np.cumsum(random.poisson([[49.5, 50.5]] * 14), axis=0)  # 2 * -1 / 100 is -2%
        votes = (np.repeat([1.0, -1.0], each) for each in won)
        passed += any(sequential.interleaved_lift(v, abs(v)).low > -0.02 for v in votes)
    assert 0 < passed <= 30


def test_too_few_bookings_give_no_interval():
    assert sequential.lift([1] * 29 + [0] * 900, [1] * 300) is None
    assert sequential.preference([1] * 29 + [0] * 900) is None


def test_a_preference_counts_only_guests_who_had_one():
    found = sequential.preference([1] * 400 + [-1] * 600 + [0] * 5000)
    assert (found.change, found.winner) == (pytest.approx(-0.1), "live")


@pytest.mark.parametrize(("challenger", "fair"), [(10_100, True), (9_000, False)])
def test_lost_guests_fail_the_sample_ratio_check(challenger, fair):
    assert (sequential.excess(90_000, challenger, share=0.1) is None) == fair


def test_after_the_days_it_asks_for_the_same_change_has_a_winner():
    def after(days):
        return sequential.lift(
            np.repeat([1, 0], [300 * days, 700 * days]), np.repeat([1, 0], [315 * days, 685 * days])
        )

    more = sequential.days_needed(after(2).variance, days=2, effect=after(2).effect)
    assert after(2 + more).winner == "challenger"
    assert after(2 + more - 1).winner is None


def told(control, challenger, running=True):
    """Each arm is its guests, and how many of them book. The formula challenges a model."""
    formula = Challenger(version="formula", sha256=None)
    experiment = Experiment.model_construct(
        kind="ab", share=0.5, challenger=formula, against="ab12"
    )
    arm = np.repeat([False, True], [control[0], challenger[0]])
    booked = np.concatenate([np.arange(guests) < n for guests, n in (control, challenger)]) * 1.0
    guests = guests_of(challenger=arm, bookings=booked, priced=booked, prices=booked * 100)
    return str(summarise(experiment, guests, running=running, margin=0.02))


def test_a_report_says_which_arm_is_compared_with_which_and_gives_the_other_way_round_too():
    report = told(control=(10_000, 2_500), challenger=(10_000, 2_000))
    assert "Bookings per guest, the formula against model ab12: -20.0%" in report
    assert "The same result as model ab12 against the formula: +25.0%" in report
    assert report.endswith("The winner is model ab12.")


def test_a_report_promises_no_more_days_after_the_end_and_no_small_difference_if_logs_are_lost():
    assert told((500, 100), (500, 101)).endswith("more days.")
    assert told((500, 100), (500, 101), running=False).endswith("It ended without a winner.")
    assert told((10_000, 2_500), (5_000, 500)).endswith("So there is no winner.")
