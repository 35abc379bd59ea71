"""The whole decision on simulated searches, for candidates with one known fault each."""

from dataclasses import replace

import numpy as np
import pytest

from rankloop_core.config.gate import GateSettings
from rankloop_core.records.verdict import Comparison
from rankloop_sandbox.marketplace import RESULTS, Marketplace
from rankloop_sandbox.truth import ranked_by
from rankloop_validation.gate.case import AgainstReference, Holdout, Pages, Ranking, Timing
from rankloop_validation.gate.evidence import Labels, Positives
from rankloop_validation.gate.guards import price_guard, reference_guard
from rankloop_validation.gate.holds import HoldoutDays
from rankloop_validation.gate.judge import judge
from rankloop_validation.gate.propensities import Propensities
from rankloop_validation.gate.slices import SliceKeys, measure_slices
from tests.support.site import march

SEARCHES = 4_000
TRUE_CURVE = Propensities.power_laws("config", 0.8)
NOISE = np.random.default_rng(0).normal(size=(2, SEARCHES * RESULTS))


def logged():
    searches = Marketplace(randomised_share=0).searches(march(1), SEARCHES)
    shown = ranked_by(searches, searches.appeals.ravel() + NOISE[0], np.random.default_rng(1))
    columns = {name: shown.table[name].to_numpy() for name in shown.table.column_names}
    return columns, shown.appeals.ravel()


LOGS, APPEAL = logged()
LIVE, SEARCH = LOGS["score"], np.arange(SEARCHES * RESULTS) // RESULTS
BETTER = LIVE + APPEAL
GRADES = np.where(LOGS["booked"], 5, LOGS["clicked"])
LABELS = Labels(SEARCH, SEARCH.astype(np.uint64), GRADES, LOGS["position"], GRADES == 5)
NEW_LISTING, NEW_GUEST = LOGS["reviews"] == 0, SEARCH % 10 == 0


def holdout_of(candidate, reference=None, live=LIVE):
    def against(scores):
        ours, theirs = (Ranking.of(SEARCH, each, LOGS["price"]) for each in (candidate, scores))
        return Positives.of(LABELS, ours.discount, theirs.discount), Pages.of(LABELS, ours, theirs)

    positives, pages = against(live)
    slice_keys = (
        column[GRADES > 0] for column in (LOGS["city"].astype(str), NEW_LISTING, NEW_GUEST)
    )
    return Holdout(
        days=HoldoutDays(2, 2),
        positives=positives,
        slice_keys=SliceKeys(*slice_keys),
        pages=pages,
        against_reference=None if reference is None else AgainstReference(*against(reference)),
    )


def judged(holdout, propensities=TRUE_CURVE, **settings):
    return judge(holdout, propensities, GateSettings(**settings), "the live model")


def failed(decision):
    return [guard.name for guard in decision.guards if guard.outcome == "failed"]


def test_a_sound_candidate_passes_every_guard_and_becomes_the_reference():
    decision = judged(replace(holdout_of(BETTER, LIVE), timing=Timing(3, 3)))
    assert (decision.verdict, decision.beats_reference) == ("promote", True)
    assert [guard.outcome for guard in decision.guards] == ["passed"] * 7


def test_plain_ndcg_never_replaces_the_reference():
    decision = judged(
        holdout_of(LIVE, reference=NOISE[1]), Propensities.power_laws("no positions", 0)
    )
    assert (decision.against_reference.low > 0, decision.beats_reference) == (True, False)


@pytest.mark.parametrize(
    ("name", "candidate"),
    [
        ("market Oaxaca", np.where(LOGS["city"] == "Oaxaca", NOISE[1], BETTER)),
        ("new guests", np.where(NEW_GUEST, NOISE[1], BETTER)),
        ("new listings", BETTER - 10 * NEW_LISTING),
    ],
)
def test_a_candidate_that_is_better_on_the_whole_is_rejected_for_the_slice_it_hurts(
    name, candidate
):
    decision = judged(holdout_of(candidate))
    assert decision.evidence.weighted.low > 0
    assert (decision.verdict, [s.name for s in decision.slices if s.failed]) == ("reject", [name])
    assert name in decision.reasons[0]


def test_a_gain_of_clicks_does_not_hide_a_loss_of_bookings():
    decision = judged(holdout_of(LIVE + 2 * (GRADES == 1) - 0.3 * (GRADES == 5)))
    assert decision.evidence.weighted.low > 0
    assert (decision.verdict, failed(decision)) == ("reject", ["bookings"])


def test_a_slice_is_weighted_by_inverse_propensity_too():
    # Half the guests gain 0.3 at rank 1, and half lose 0.1 at rank 4: 1.4 against 1.5 at eta 1.
    unit, nobody = np.arange(60, dtype=np.uint64), np.zeros(60, bool)
    ranks, ours, theirs = (np.tile(pair, 30) for pair in ([1, 4], [0.6, 0.2], [0.3, 0.3]))
    positives = Positives(unit, ranks, ~nobody, ~nobody, ours, theirs)
    keys = SliceKeys(np.full(60, "X"), nobody, nobody)
    [market] = measure_slices(positives, keys, Propensities.power_laws("config", 1), GateSettings())
    assert market.change == pytest.approx(1.4 / 1.5 - 1)


@pytest.mark.parametrize(("guests", "verdict"), [(29, "hold"), (30, "promote")])
def test_many_searches_of_fewer_than_thirty_guests_decide_nothing(guests, verdict):
    holdout = holdout_of(BETTER)
    positives = replace(holdout.positives, unit=holdout.positives.unit % guests)
    decision = judged(replace(holdout, positives=positives))
    assert (decision.verdict, decision.servable) == (verdict, True)


def test_many_slices_at_their_margin_raise_an_alarm_no_more_often_than_one():
    random, count = np.random.default_rng(0), 4_000
    unit, nobody = np.arange(count, dtype=np.uint64), np.zeros(count, bool)
    slice_keys, alarms, uncorrected = SliceKeys((unit % 40).astype(str), nobody, nobody), 0, 0
    for _ in range(60):
        shares = random.uniform(0.2, 1, (2, count)) * [[0.98], [1]]
        positives = Positives(unit, np.ones(count, int), ~nobody, ~nobody, *shares)
        slices = measure_slices(positives, slice_keys, TRUE_CURVE, GateSettings())
        alarms += any(one.failed for one in slices)
        uncorrected += any(one.high < -one.margin for one in slices)
    assert alarms <= 7
    assert uncorrected >= 45


def test_a_candidate_that_keeps_its_ndcg_with_much_cheaper_results_is_rejected():
    holdout = holdout_of(LIVE - 0.9 * np.log(LOGS["price"]), live=LIVE + 0.05 * APPEAL)
    decision = judged(holdout, margin=0.05)
    assert (decision.verdict, failed(decision)) == ("reject", ["price"])
    assert (
        "cheaper than those of the live model. The limit is 15%: gate.price" in decision.reasons[0]
    )


def test_the_price_guard_states_the_limit_that_applied_and_why():
    [price] = (g for g in judged(holdout_of(BETTER), price_shift=0.125).guards if g.name == "price")
    assert price.finding.endswith(
        "The limit is 25%: twice gate.price_shift (12.5%), because it is shown to rank better."
    )


def test_small_moves_of_price_cannot_add_up_unless_they_beat_the_reference():
    cheap = LIVE - 0.9 * np.log(LOGS["price"])
    drifted = judged(holdout_of(cheap, reference=LIVE, live=cheap), margin=0.5, price_shift=0.05)
    assert (drifted.verdict, failed(drifted)) == ("reject", ["price"])
    assert (
        "cheaper than those of the reference model. The limit is 10%: twice" in drifted.reasons[0]
    )
    earned = judged(holdout_of(cheap, reference=NOISE[1], live=cheap), price_shift=0.05)
    assert (earned.verdict, earned.beats_reference) == ("promote", True)


@pytest.mark.parametrize(
    ("factor", "better", "outcome"),
    [
        (0.87, False, "passed"),
        (0.8, False, "failed"),
        (1.2, False, "failed"),
        (0.8, True, "passed"),
        (0.6, True, "failed"),
        (np.nan, False, "skipped"),
    ],
)
def test_top_prices_may_move_twice_as_far_for_a_candidate_shown_better(factor, better, outcome):
    search = np.arange(400) // 4
    prices = np.tile([100, 100, 100, 100 * factor**3], 100) if factor > 0 else np.full(400, factor)
    ours, theirs = (Ranking.of(search, np.arange(400) * way, prices) for way in (1, -1))
    pages = Pages.of(
        Labels(search, search.astype(np.uint64), search * 0, search * 0, search < 0), ours, theirs
    )
    assert (
        price_guard(pages, 0.15, "the live model", "better" if better else None).outcome == outcome
    )


@pytest.mark.parametrize(
    ("candidate", "guard"),
    [
        (np.where(SEARCH == 7, np.nan, BETTER), "finite scores"),
        (np.where(SEARCH == 7, np.inf, BETTER), "finite scores"),
        (SEARCH * 1.0, "constant scores"),
        (np.where(SEARCH % 3, BETTER, 0), "constant scores"),
    ],
)
def test_broken_scores_are_rejected_whatever_the_margin(candidate, guard):
    decision = judged(holdout_of(candidate), margin=0.9, price_shift=9)
    assert (decision.verdict, failed(decision)) == ("reject", [guard])
    assert decision.servable == (guard == "constant scores")


@pytest.mark.parametrize(
    ("ours", "theirs", "slow"), [(40, 1, False), (90, 50, False), (60, 20, True)]
)
def test_a_candidate_is_too_slow_only_beyond_both_the_floor_and_the_ratio(ours, theirs, slow):
    decision = judged(replace(holdout_of(BETTER), timing=Timing(ours, theirs)))
    assert failed(decision) == ["scoring time"] * slow


def test_a_candidate_as_good_as_a_live_model_that_has_declined_is_stopped_by_the_reference():
    decision = judged(holdout_of(LIVE, reference=BETTER))
    assert (decision.verdict, failed(decision)) == ("reject", ["reference"])
    assert not decision.beats_reference


@pytest.mark.parametrize(
    ("low", "high", "outcome"),
    [
        (-0.009, -0.004, "passed"),
        (-0.007, -0.006, "failed"),
        (-0.011, -0.001, "failed"),
        (-0.011, 0.001, "undecided"),
    ],
)
def test_the_reference_guard_follows_from_the_bounds(low, high, outcome):
    change = Comparison(candidate=1, baseline=1, change=(low + high) / 2, low=low, high=high)
    assert reference_guard(change, 0.005).outcome == outcome


def test_a_loss_against_the_reference_that_is_neither_shown_nor_ruled_out_is_a_hold():
    holdout = holdout_of(LIVE, reference=LIVE + 0.02 * NOISE[1])
    decision = judged(holdout, margin=1e-5)
    assert (decision.verdict, "reference" in decision.reasons[0]) == ("hold", True)
    assert judged(holdout, margin=decision.support.margin).verdict == "promote"


def test_a_small_site_is_told_a_margin_and_a_holdout_at_which_equal_candidates_mostly_pass():
    random, curve = np.random.default_rng(0), Propensities.power_laws("config", 0)

    def equal_candidate(days, **settings):
        search = np.repeat(np.arange(50 * days), 4)
        labels = Labels(
            search,
            search.astype(np.uint64),
            np.tile([5, 0, 0, 0], 50 * days),
            search * 0,
            search >= 0,
        )
        ours, theirs = (
            Ranking.of(search, s, search * 0.0) for s in random.random((2, len(search)))
        )
        nobody = np.zeros(50 * days, bool)
        holdout = Holdout(
            HoldoutDays(days, days),
            Positives.of(labels, ours.discount, theirs.discount),
            SliceKeys(np.full(50 * days, ""), nobody, nobody),
            Pages.of(labels, ours, theirs),
        )
        return judged(holdout, curve, **settings)

    held = next(
        d for d in (equal_candidate(2, margin=0.05) for _ in range(9)) if d.verdict == "hold"
    )
    margin, days = held.support.margin, held.support.holdout_days
    assert f"gate.margin = {margin}" in held.reasons[1]
    assert f"window.holdout_days = {days}" in held.reasons[1]
    for advised in ({"days": 2, "margin": margin}, {"days": days, "margin": 0.05}):
        assert 52 <= sum(equal_candidate(**advised).verdict == "promote" for _ in range(80)) <= 75
