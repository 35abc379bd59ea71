"""The gate before any model is live, and on hosts' logs. Candidates are formulas."""

import json

import numpy as np
import pytest

from rankloop_core.config.recipe import WindowSettings
from rankloop_core.errors import UsageError
from rankloop_core.records.models import read_model
from rankloop_core.window import Window
from rankloop_tasks.frozen_run import frozen_run
from rankloop_tasks.stages.extract import extract
from rankloop_tasks.stages.gate import gate
from rankloop_validation.gate.baseline import Baseline
from rankloop_validation.gate.coverage import Choices, coverage_of
from tests.support.events import events_layout, search, write_events
from tests.support.logs import plain_layout, row, write
from tests.support.site import march
from tests.tasks.test_gate import with_candidate

pytestmark = pytest.mark.slow

BEST, WEAK = {"worth": 1}, {"worth": 0.3, "noise": 1}
PAGE, CANDIDATES = 5, 20


def shop(site, searches=1_500):
    """The engine knows worth roughly. Returns the candidates, best first by the engine."""
    site.configure(
        features={"numeric": ["worth", "noise"], "categorical": [], "static": []},
        gate={"first_margin": None},
    )
    random = np.random.default_rng(0)
    worth, error, noise = random.normal(size=(3, searches, CANDIDATES))
    worth = np.take_along_axis(worth, np.argsort(-worth - error), 1)
    return worth, noise, random


def clicks(worth, random):
    return random.random(len(worth)) < 1 / (1 + np.exp(3 - 2 * worth)) / (1 + np.arange(len(worth)))


def impression_logs(site, shuffled_share, positions=True):
    worth, noise, random = shop(plain_layout(site))
    roles = {"randomised": "shuffled", "position": "position" if positions else None}
    site.configure(logs={"columns": roles})
    rows = []
    for at in range(len(worth)):
        shuffled = int(random.random() < shuffled_share)
        page = random.permutation(10) if shuffled else np.arange(10)
        rows += [
            row(at, f"l{one}", "2026-03-05 10:00:00", position=place + 1, shuffled=shuffled)
            | {"worth": worth[at, one], "noise": noise[at, one], "clicked": int(clicked)}
            for place, (one, clicked) in enumerate(
                zip(page, clicks(worth[at, page], random), strict=True)
            )
        ]
    write(site, rows)


def hosts_logs(site, searches=1_500, candidates=CANDIDATES):
    """Every second search is shuffled, and every tenth explores."""
    worth, noise, random = shop(events_layout(site, label_wait_days=0), searches)
    lines = []
    for at in range(searches):
        page = random.permutation(PAGE) if at % 2 else np.arange(PAGE)
        results = [
            {"listing": f"l{one}", "model": "engine"}
            | {"values": {"engine_rank": one + 1, "worth": worth[at, one], "noise": noise[at, one]}}
            for one in range(CANDIDATES)
        ]
        logged = {"randomised": bool(at % 2), "candidates": candidates}
        if at % 10 == 0:
            page[-1] = random.integers(PAGE, CANDIDATES)
            results[page[-1]]["propensity"] = 1 / (CANDIDATES - PAGE)
            logged["unshown"] = [each for one, each in enumerate(results) if one not in page]
        logged["results"] = [results[one] | {"position": n + 1} for n, one in enumerate(page)]
        head = {"time": "2026-03-05T10:00:00Z"}
        lines.append(head | {"id": f"s{at}", "search": logged})
        for one in page[clicks(worth[at, page], random)]:
            lines.append(
                head | {"id": f"{at}/{one}", "click": {"search": f"s{at}", "listing": f"l{one}"}}
            )
    write_events(site, map(json.dumps, lines))


def judged(site, formula):
    site.configure(model={"seed": site.config.model.seed + 1})  # another run, with its own verdict
    return gate(site.store, with_candidate(site, 5, formula))


def test_a_model_that_beats_only_the_shuffled_pages_does_not_replace_the_logged_order(site):
    impression_logs(site, shuffled_share=0.8)
    verdict = judged(site, {"worth": 0.5, "noise": 1})
    assert (verdict.baseline, verdict.coverage) == ("the logged order", None)
    assert verdict.verdict != "promote"
    assert verdict.evidence.searches < 300


def test_a_first_model_that_beats_the_logged_order_is_vouched_for_on_those_pages(site):
    impression_logs(site, shuffled_share=0.3)
    verdict = judged(site, BEST)
    assert (verdict.verdict, "It beats the logged order" in verdict.reasons[0]) == ("promote", True)
    assert "about reordering those pages" in verdict.reasons[1]
    assert "/rank" in verdict.reasons[1]


def test_a_hold_names_the_shuffled_searches_that_it_could_not_use(site):
    impression_logs(site, shuffled_share=0.99)
    verdict = judged(site, BEST)
    assert (verdict.verdict, "searches are left out" in verdict.reasons[0]) == ("hold", True)


@pytest.mark.parametrize(("shuffled_share", "positions"), [(0, False), (1, True)])
def test_random_order_is_the_baseline_only_of_logs_without_an_order(
    site, shuffled_share, positions
):
    impression_logs(site, shuffled_share, positions)
    verdict = judged(site, WEAK)
    assert (verdict.verdict, verdict.baseline) == ("promote", "random order")


def test_the_configs_formula_is_the_baseline_only_of_logs_without_an_order(site):
    site.configure(formula={"worth": -1})
    impression_logs(site, shuffled_share=0.3)
    assert judged(site, WEAK).baseline == "the logged order"
    site.configure(logs={"columns": {"position": None}})
    verdict = judged(site, WEAK)
    assert (verdict.verdict, verdict.baseline) == ("promote", "the formula")


def test_the_engines_order_is_the_baseline_on_pages_that_were_shuffled_or_explored(site):
    hosts_logs(site)
    copy = judged(site, {"engine_rank": -1})
    assert (copy.verdict, copy.evidence.weighted.change, copy.coverage.share) == ("hold", 0, 1)
    assert "a canary can decide" in copy.reasons[1]
    assert judged(site, {"worth": -1}).verdict == "reject"


def test_coverage_is_low_for_a_new_choice_of_results_and_whole_for_its_retrain(site, monkeypatch):
    hosts_logs(site)
    first = judged(site, BEST)
    assert (first.verdict, first.coverage.searches) == ("promote", 150)
    assert 0.6 < first.coverage.share < 0.8
    assert f"cover {first.coverage.share:.0%} of its pages" in first.reasons[1]
    live = Baseline("the live model", read_model(site.store, first.candidate)[1])
    monkeypatch.setattr("rankloop_tasks.stages.gate.baseline_of", lambda *_: live)
    assert judged(site, BEST | {"noise": 0.01}).coverage.share > 0.99
    assert judged(site, {"engine_rank": -1}).coverage.share < 0.8


GUARDS = """
    from rankloop_validation.gate.guards import Guard

    def quiet(case):
        rows = case.rows
        assert (rows.groupby("search_number").size() == 5).all()
        engine = rows.engine_rank.astype(float).groupby(rows.search_number).rank()
        assert (rows.baseline_rank == engine).all()
        noise = rows.noise[rows.candidate_rank == 1].mean()
        outcome = "failed" if noise > LIMIT else "passed"
        return Guard(name="noise", outcome=outcome, finding=f"The top has noise {noise:.0f}.")

    def broken(case):
        return 1 / 0

    def unclear(case):
        return False
"""


def test_a_teams_own_guard_rejects_even_without_clicks_and_names_the_run(site, install):
    hosts_logs(site, searches=20)
    site.configure(gate={"guards": ["our_ranking.guards:quiet"]})
    verdicts = []
    for limit in (0.5, 2):
        install(guards=GUARDS.replace("LIMIT", str(limit)))
        verdicts.append(gate(site.store, with_candidate(site, 5, {"noise": 1})))
    assert [each.verdict for each in verdicts] == ["reject", "hold"]
    assert verdicts[0].reasons[0] == "The top has noise 1."
    for name, fault in ("broken", "raised ZeroDivisionError"), ("unclear", "returned bool"):
        site.configure(gate={"guards": [f"our_ranking.guards:{name}"]})
        with pytest.raises(UsageError, match=fault):
            judged(site, BEST)


def test_hosts_that_came_after_the_holdout_try_a_candidate_before_all_guests_get_it(site):
    hosts_logs(site, searches=20, candidates=0)
    site.configure(window={"label_wait_days": 1})
    write_events(site, [search("own", 6)], "later.jsonl")
    assert not gate(site.store, with_candidate(site, 6, BEST)).may_be_tried
    write_events(site, [search("hosted", 6, candidates=CANDIDATES)], "hosts.jsonl")
    verdict = gate(site.store, with_candidate(site, 6, BEST))
    assert (verdict.may_be_tried, verdict.coverage.share) == (True, None)


def test_a_hold_for_too_few_clicks_has_its_coverage(site):
    hosts_logs(site, searches=20)
    verdict = judged(site, BEST)
    assert (verdict.verdict, verdict.evidence, verdict.coverage.searches) == ("hold", None, 2)


@pytest.mark.parametrize(("count", "share"), [(1, 1 - 1 / (11 / 6)), (2, 1 - 1.5 / (11 / 6))])
def test_a_sampled_candidate_takes_as_many_places_as_it_stands_for(count, share):
    last = np.arange(4) == 3
    ours, theirs = np.array([[3, 2, 1, 4], [3, 2, 1, 0]], float)
    choices = Choices(last[::-1], np.full(4, 3), np.where(last, count, 1.0), ~last, ours, theirs)
    assert coverage_of(choices, eta=1).share == pytest.approx(share)


def test_the_window_of_a_young_site_grows_and_is_frozen_in_the_run(site, caplog):
    events_layout(site, train_days=None, holdout_days=None, label_wait_days=None)
    site.configure(logs={"path": None})
    for day in range(1, 11):
        site.store.create(f"events/{day}.jsonl", search(f"s{day}", day).encode())

    def sizes(day):
        extract(site.store, site.config, march(day))
        run = frozen_run(site.store, site.config, march(day))
        return (
            len(run.partitions_on(run.window.train)),
            len(run.window.holdout),
            len(run.window.waiting),
        )

    assert [sizes(day) for day in (3, 4, 10)] == [(0, 1, 2), (3, 1, 0), (7, 2, 1)]
    assert "The config has changed" not in caplog.text
    site.configure(window={"label_wait_days": 7})
    assert sizes(10) == (1, 2, 7)


def test_the_last_training_day_never_moves_back_as_the_window_grows():
    ends = [Window.ending(march(n), WindowSettings.for_history(n)).train[-1] for n in range(1, 60)]
    assert ends == sorted(ends)
