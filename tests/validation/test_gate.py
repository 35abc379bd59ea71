import numpy as np
import pytest

from rankloop_core.config.gate import GateSettings
from rankloop_core.ndcg import discounts
from rankloop_core.records.verdict import Comparison, Evidence
from rankloop_sandbox.guests import ETA
from rankloop_sandbox.marketplace import RESULTS, Marketplace
from rankloop_validation.gate.bias_from_shuffled import fit_position_bias
from rankloop_validation.gate.bootstrap import Bootstrap
from rankloop_validation.gate.evidence import Labels, Positives, ShuffledPositives
from rankloop_validation.gate.measure import measure
from rankloop_validation.gate.non_inferiority import non_inferiority_test, position_bias_caveat
from rankloop_validation.gate.propensities import estimate_propensities
from tests.support.site import march


def labels_of(grades, units=None):
    """Searches of equal length, each in its logged order."""
    searches, results = np.shape(grades)
    search = np.repeat(np.arange(searches), results)
    unit = (search if units is None else np.asarray(units)[search]).astype(np.uint64)
    rank = np.tile(np.arange(1, results + 1), searches)
    return Labels(search, unit, np.ravel(grades), rank, np.ravel(grades) == 5)


def positives_of(labels, *scores):
    return Positives.of(labels, *(discounts(labels.search, each) for each in scores))


def biased_clicks(random, appeal, eta):
    return random.random(appeal.shape) < appeal * np.arange(1, appeal.shape[1] + 1) ** -eta


def measured(positives, shuffled=None, eta=None, searches=20_000):
    return measure(positives, estimate_propensities(True, eta, shuffled), searches)


def test_the_worked_example_of_inverse_propensity_scoring():
    labels = labels_of([[5, 0, 0], [0, 0, 5]])
    positives = positives_of(labels, np.array([2, 3, 1, 2, 1, 3]), -labels.rank)
    evidence = measured(positives, eta=1, searches=3)
    assert evidence.weighted.change == pytest.approx(0.4524, abs=5e-5)
    assert evidence.plain.change == pytest.approx(0.0873, abs=5e-5)
    assert (evidence.searches, evidence.skipped, evidence.eta_source) == (2, 1, "config")


def test_the_fitted_position_bias_is_the_sandboxs_true_one():
    day = Marketplace(randomised_share=1).day(march(1), 10_000)
    curve = fit_position_bias(
        ShuffledPositives.of(labels_of(day["clicked"].to_numpy().reshape(-1, RESULTS)))
    )
    assert curve.eta == pytest.approx(ETA, abs=0.03)


def test_short_lists_do_not_pass_for_a_steep_curve():
    random = np.random.default_rng(0)
    results = random.choice([2, 40], 20_000)
    shuffled = ShuffledPositives(
        np.arange(20_000, dtype=np.uint64), random.integers(1, results + 1), results < 0, results
    )
    assert fit_position_bias(shuffled).eta == pytest.approx(0, abs=0.03)


def test_a_few_guests_many_clicks_fit_no_curve():
    shuffled = ShuffledPositives(
        np.arange(800, dtype=np.uint64) % 5,
        np.arange(800) % 24 + 1,
        np.zeros(800, bool),
        np.full(800, 24),
    )
    assert fit_position_bias(shuffled) is None


def test_a_better_ranker_loses_on_plain_ndcg_and_wins_on_weighted():
    random = np.random.default_rng(0)
    appeal = random.uniform(0.02, 0.4, (20_000, 24))
    live, better = (appeal + random.normal(0, noise, appeal.shape) for noise in (0.2, 0.12))
    order = np.argsort(-live, axis=1)
    appeal, live, better = (np.take_along_axis(v, order, axis=1) for v in (appeal, live, better))
    positives = positives_of(
        labels_of(biased_clicks(random, appeal, 0.8)), better.ravel(), live.ravel()
    )
    at_random = labels_of(biased_clicks(random, random.permuted(appeal, axis=1), 0.8))

    evidence = measured(positives, ShuffledPositives.of(at_random))
    assert evidence.plain.high < 0 < evidence.weighted.change
    assert non_inferiority_test(evidence, 0.005, "the live model").verdict == "promote"

    blind = non_inferiority_test(measured(positives), 0.005, "the live model")
    assert (blind.verdict, blind.searches_needed) == ("hold", None)
    assert "more searches would not decide" in blind.reasons[0]
    assert "randomised" in position_bias_caveat(measured(positives))[0]


@pytest.mark.slow
def test_the_bounds_of_equal_rankers_miss_zero_about_one_time_in_twenty_each():
    random = np.random.default_rng(0)
    misses = np.zeros(2)
    for _ in range(200):
        labels = labels_of(random.random((150, 8)) < 0.2)
        change = Bootstrap(positives_of(labels, *random.random((2, 1200))), None).compare(
            [0.5, 0, 0]
        )
        misses += change.low > 0, change.high < 0
    assert ((misses >= 3) & (misses <= 19)).all()


def test_a_guests_repeated_searches_do_not_narrow_the_bounds():
    random = np.random.default_rng(0)
    grades, scores = random.random((300, 8)) < 0.2, random.random((2, 300, 8))

    def width(copies, by_guest):
        units = np.tile(np.arange(300), copies) if by_guest else None
        labels = labels_of(np.tile(grades, (copies, 1)), units)
        positives = positives_of(labels, *(np.tile(each.ravel(), copies) for each in scores))
        change = Bootstrap(positives, None).compare([0, 0, 0])
        return change.high - change.low

    assert width(25, by_guest=True) == pytest.approx(width(1, by_guest=True))
    assert width(25, by_guest=False) == pytest.approx(width(1, by_guest=True) / 5, rel=0.15)


def test_the_error_of_the_position_bias_widens_the_bounds():
    random = np.random.default_rng(0)
    labels = labels_of(biased_clicks(random, np.full((5000, 24), 0.2), 0.8))
    positives = positives_of(labels, random.random(len(labels.rank)), -labels.rank)
    shuffled = ShuffledPositives.of(labels_of(biased_clicks(random, np.full((100, 24), 0.2), 0.8)))
    fitted = measured(positives, shuffled)
    given = Bootstrap(positives, None).compare(fitted.curve)
    assert fitted.weighted.change == pytest.approx(given.change)
    assert fitted.weighted.high - fitted.weighted.low > 2 * (given.high - given.low)


def decision(low, change, high, first=False):
    both = Comparison(candidate=0.5, baseline=0.5, change=change, low=low, high=high)
    facts = {"searches": 1000, "skipped": 0, "units": 1000, "eta": 1, "eta_source": "config"}
    baseline = "the logged order" if first else "the live model"
    margin = GateSettings(margin=0.01).margin_against(baseline)
    return non_inferiority_test(Evidence(weighted=both, plain=both, **facts), margin, baseline)


@pytest.mark.parametrize(
    ("low", "high", "first", "expected"),
    [
        (-0.009, 0.02, False, "promote"),
        (-0.009, -0.001, False, "promote"),
        (-0.011, -0.001, False, "reject"),
        (-0.011, 0.001, False, "hold"),
        (-0.001, 0.3, True, "hold"),
        (0.001, 0.3, True, "promote"),
    ],
)
def test_the_verdict_follows_from_the_bounds(low, high, first, expected):
    assert decision(low, (low + high) / 2, high, first).verdict == expected


def test_a_hold_asks_for_the_searches_that_would_halve_its_bound():
    assert decision(-0.02, 0, 0.02).searches_needed == 3000
