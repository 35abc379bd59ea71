import numpy as np
import pytest

from benchmarks.rollout.__main__ import summary
from benchmarks.rollout.candidates import FLAWS, INSIGHT, Ranker
from benchmarks.rollout.injected import offer
from benchmarks.rollout.loop import Plan, run_loop
from benchmarks.rollout.traffic import Drafts, Traffic
from rankloop_core.config import load_config
from rankloop_sandbox.shop.simulation import Shop, write_config
from rankloop_sandbox.shop.worlds import WORLDS


def test_drafts_are_competitive_pairs_in_a_coins_order():
    live = np.arange(20)[None]
    challenger = np.array([[0, 50, 1, *range(2, 19)]])

    pages, votes = Drafts.of(live, challenger).tossed(np.zeros(400, int), np.random.default_rng(0))

    assert {tuple(page[:4]) for page in pages} == {(0, 1, 50, 2), (0, 50, 1, 2)}
    assert (votes == (pages == 50) * 1 - (pages == 1)).all()
    assert np.mean(pages[:, 1] == 50) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    ("term", "change", "settings", "promoted"),
    [
        (INSIGHT, 0.1, "", True),
        (FLAWS["unshown"], -0.1, "", False),
        # The logs find no fault with it, so only the canary stops it.
        (FLAWS["unshown"], -0.1, "[rollout]\nshares = []", True),
    ],
)
def test_an_injected_model_is_worth_what_is_asked_and_meets_the_gate_and_the_canary(
    tmp_path, term, change, settings, promoted
):
    shop, random = Shop(WORLDS["private_knowledge"], seed=0), np.random.default_rng(0)
    population = shop.searches(0, 300)
    live = Ranker(population, np.tile(-np.log1p(np.arange(200.0)) / 2, (300, 1)))
    candidate = live.changed(term(live, random), change)
    config = load_config(write_config(tmp_path, settings))

    outcome = offer(candidate, live, Traffic(shop, population, random), config)

    assert population.gain(candidate.pages) == pytest.approx(change, abs=0.002)
    assert outcome[:2] == ("promote", promoted)


@pytest.mark.slow
def test_a_shops_loop_starts_a_canary_and_its_figures_are_summed_up():
    trees = '[model]\nkind = "gbdt"\n'
    loop = run_loop(Plan("weak_engine", seed=0, days=5, searches=150, settings=trees))

    gains = [{"gain": 0.1, "randomised_gain": possible} for possible in (0.2, 0.4, -0.1)]
    figures = summary([loop.model_copy(update=each) for each in gains], [])

    assert loop.moves == ["day 4: start"]
    assert figures["worst_day_loss"] == -min(loop.daily_gains) < 0.03
    assert figures["gain_share"] == 0.25  # the worst of those that have a gain to be had
