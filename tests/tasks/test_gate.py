"""The gate as a stage. Candidates are formulas, so their worth is known and none trains."""

import hashlib
import json
import re
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from typer.testing import CliRunner

from rankloop_core.config.gate import GateSettings
from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import RefusedError
from rankloop_core.naming import name_of
from rankloop_core.records import write_record
from rankloop_core.records.models import ModelManifest
from rankloop_core.records.runs import current_run
from rankloop_core.rows import Rows
from rankloop_core.store import layout
from rankloop_model.export.formula import formula_model
from rankloop_sandbox.guests import ETA
from rankloop_sandbox.marketplace import Marketplace
from rankloop_sandbox.site import with_prices_in_cents, write_log
from rankloop_tasks.cli import app
from rankloop_tasks.commands.prune import prune
from rankloop_tasks.stages.check import Checked
from rankloop_tasks.stages.extract import extract
from rankloop_tasks.stages.gate import gate
from rankloop_tasks.stages.push import override, push
from rankloop_tasks.stages.train import Trained
from rankloop_validation.explain import findings
from rankloop_validation.gate import scoring_time
from tests.support.site import Site, march

LOGGED = {
    "rating": {"weight": 1, "missing": 4.3},
    "reviews": {"weight": 0.15, "log": True},
    "price": {"weight": -0.3, "log": True},
}
GOOD = LOGGED | {"distance_km": {"weight": -0.2, "log": True}}
POOR = LOGGED | {"distance_km": {"weight": 2, "log": True}}


def with_candidate(site, day, formula, last_training_day=1):
    extract(site.store, site.config, march(day))
    run = current_run(site.store, march(day))
    model = formula_model(Recipe.model_validate(run.recipe.model_dump() | {"formula": formula}))
    model.version, model.training.kind = name_of(formula, day), "formula"
    model.training.choices.tree_share = day / 10
    site.store.create(layout.MODEL(version=model.version), file := model.SerializeToString())
    manifest = ModelManifest(
        version=model.version,
        sha256=hashlib.sha256(file).hexdigest(),
        day=run.day,
        run=run.id,
        last_training_day=march(last_training_day),
        datasets=(),
    )
    write_record(site.store, layout.MODEL_MANIFEST(version=model.version), manifest)
    passed = Checked(day=run.day, passed=True, expectations=0, failures=())
    write_record(site.store, run.key("check"), passed)
    write_record(site.store, run.key("train"), Trained(day=run.day, candidate=model.version))
    return run


def command(site, *arguments, status=0):
    done = CliRunner().invoke(app, [*map(str, arguments), "--config", str(site.config_file)])
    assert done.exit_code == status, done.exception
    return done


@pytest.fixture(scope="module")
def one_release(tmp_path_factory):
    site = Site.create(tmp_path_factory.mktemp("gate") / "site")
    site.configure(window={"holdout_days": 2}, gate={"margin": 0.005})
    site.log_days(1, 6)
    run = with_candidate(site, 4, GOOD, last_training_day=2)
    gate(site.store, run)
    assert push(site.store, site.config, run, "test").pushed
    return site


@pytest.fixture
def live(one_release, tmp_path):
    return one_release.copy(tmp_path / "site")


def test_an_override_of_one_loss_does_not_let_the_next_model_keep_it(live):
    first = live.pointer.live_version
    assert gate(live.store, with_candidate(live, 5, POOR)).verdict == "reject"
    command(live, "override", "--day", march(5), status=2)
    command(live, "override", "--day", march(5), "--reason", "a trial", "--by", "me")
    assert re.search(r"override +\w+ +by me\n +a trial", command(live, "status").stdout)

    run, next_year = with_candidate(live, 6, POOR), datetime.now(UTC) + timedelta(365)
    no_targets = live.config.retention.model_copy(update={"rollback_targets": 0})
    keep_nothing = live.config.model_copy(update={"retention": no_targets})
    assert prune(live.store, keep_nothing, next_year).models == ()
    verdict = gate(live.store, run)
    assert (verdict.verdict, verdict.reference) == ("reject", first)
    assert verdict.evidence.weighted.change == 0
    assert re.search("against the reference model.*a loss beyond gate.margin", verdict.reasons[0])

    live.store.delete(layout.MODEL(version=first))
    live.configure(gate={"margin": 0.01})
    assert "is missing or damaged" in gate(live.store, with_candidate(live, 6, POOR)).reasons[0]


def test_days_that_the_candidate_or_the_live_model_trained_on_are_not_judged(live):
    live.configure(window={"holdout_days": 4})
    assert gate(live.store, with_candidate(live, 4, POOR)).judged_on == (march(3), march(4))
    assert gate(live.store, with_candidate(live, 5, POOR, 4)).judged_on == (march(5),)
    held = gate(live.store, with_candidate(live, 6, POOR, 6))
    assert (held.verdict, "trained on days up to 2026-03-06" in held.reasons[0]) == ("hold", True)
    assert held.servable


def test_an_older_days_verdict_stands_once_a_later_model_is_live(live):
    older = current_run(live.store, march(4))
    earned, later = gate(live.store, older), with_candidate(live, 5, GOOD)
    gate(live.store, later)
    assert push(live.store, live.config, later, "test").pushed
    assert (gate(live.store, older), earned.verdict) == (earned, "promote")
    assert "later than 2026-03-04" in push(live.store, live.config, older, "test").reason


def test_nothing_goes_live_once_the_checks_pass_no_longer_stands(live):
    run = with_candidate(live, 5, GOOD)
    assert gate(live.store, run).verdict == "promote"
    live.store.delete(run.key("check"))  # as "accept --undo" leaves the run without a result
    with pytest.raises(RefusedError, match='"check"'):
        push(live.store, live.config, run, "test")
    with pytest.raises(RefusedError, match='"check"'):
        override(live.store, run, "why", "test", as_reference=False)


def test_slices_come_from_the_logs_and_training_days_are_not_read_again(live):
    def with_new_listings(table):
        ids = [f"{id_}+" * 2 if id_[-1] < "3" else id_ for id_ in table["listing_id"].to_pylist()]
        return table.set_column(table.schema.get_field_index("listing_id"), "listing_id", [ids])

    live.log(5, with_new_listings)
    run = with_candidate(live, 5, POOR)
    for partition in run.partitions_on(run.window.train):
        live.store.delete(partition.key)
    units = {one.name: one.units for one in gate(live.store, run).slices}
    assert units["market Lisbon"] > units["market Kyoto"] > 30
    assert 350 < units["new guests"] < 450  # about two searches in three have a click
    assert 60 < units["new listings"] < 150


@pytest.mark.parametrize("known", ["logged", "the baseline's", "not at all"])
@pytest.mark.slow
def test_without_randomised_searches_the_curve_comes_from_the_score_if_that_is_known(site, known):
    table = Marketplace(randomised_share=0).day(march(3), 3_000)
    rating, reviews, price = (table[name].to_numpy() for name in LOGGED)
    score = np.nan_to_num(rating, nan=4.3) + 0.15 * np.log1p(reviews) - 0.3 * np.log(price)
    write_log(site.folder, march(3), table.append_column("served", [score]))
    site.configure(
        formula=LOGGED if known == "the baseline's" else POOR,
        logs={"columns": {"score": "served" if known == "logged" else None}},
    )
    verdict = gate(site.store, with_candidate(site, 3, GOOD))
    assert verdict.evidence.eta == (None if known == "not at all" else pytest.approx(ETA, abs=0.15))
    assert "A little randomised traffic" in verdict.reasons[-1]


@pytest.mark.filterwarnings("error:Glyph")
def test_the_report_stands_alone_keeps_text_as_text_and_outlives_a_failed_explanation(
    live, monkeypatch
):
    def with_odd_city(table):
        names = ["<b>$x$ 東京" if name == "Lisbon" else name for name in table["city"].to_pylist()]
        return table.set_column(table.schema.get_field_index("city"), "city", [names])

    monkeypatch.setattr(findings, "explanation_section", lambda *_: 1 / 0)
    live.log(5, with_odd_city)
    with_candidate(live, 5, POOR)
    printed = json.loads(command(live, "gate", "--day", march(5), "--json").stdout)
    page = live.store.read(printed["report_key"]).data.decode()
    assert (printed["verdict"], printed["report"]) == (
        "reject",
        live.store.address(printed["report_key"]),
    )
    for text in (printed["reasons"][0], "Guards", "market &lt;b&gt;$x$", "There is no explanation"):
        assert text in page
    assert "rankloop override --day 2026-03-05" in page
    assert not re.search(r'<(b|script|link)\b|src=|href="http', page)


def test_the_report_follows_the_push_and_names_only_days_that_had_logs(live, monkeypatch):
    def page(key):
        return " ".join(live.store.read(key).data.decode().split())

    monkeypatch.setattr(findings, "explanation_section", lambda *_: "")
    live.configure(window={"train_days": 30})
    first, run = live.pointer.live_version, with_candidate(live, 5, GOOD)
    judged = json.loads(command(live, "gate", "--day", march(5), "--json").stdout)
    before = page(judged["report_key"])
    assert (judged["verdict"], len(judged["evidence"]["curve_doubt"])) == ("promote", 2)
    assert "Nothing has been pushed yet" in before
    assert f"The live model is <code>{first}</code>, of kind formula" in before
    assert re.search("Live now.*give 40% of the score.*Candidate.*give 50% of the score", before)
    assert "2026-03-01 to 2026-03-03: 3 days with logs" in before
    assert "2026-02" not in before

    push(live.store, live.config, run, "test")
    after = page(judged["report_key"])
    assert f"The live model is <code>{judged['candidate']}</code>" in after
    assert "Nothing has been pushed" not in after

    rejected = with_candidate(live, 6, POOR)
    key = json.loads(command(live, "gate", "--day", march(6), "--json").stdout)["report_key"]
    override(live.store, rejected, "meant", "<i>me", as_reference=False)
    assert "&lt;i&gt;me overrode the gate&#39;s reject" in page(key)
    assert "rankloop override" not in page(key)


@pytest.mark.slow
def test_a_run_that_holds_or_fails_its_checks_has_a_report_too(site):
    site.log(1)
    address = command(site, "run", "--day", march(1)).stdout.split()[-1]
    assert "The history is too short" in (site.folder / address).read_text()
    site.log(2)
    site.log(3, with_prices_in_cents)
    failed = command(site, "run", "--day", march(3), "--json", status=1).exception.to_json()
    assert (failed["code"], failed["verdict"]) == ("checks_failed", "hold")
    page = site.store.read(failed["report_key"]).data.decode()
    assert re.search("checks failed.*price", page, re.DOTALL)


def sleeper(*seconds):
    """A scorer whose calls take these times, the last one ever after."""
    times = list(seconds)
    scorer = scoring_time.TimedScorer(lambda _: time.sleep(times.pop(0) if times[1:] else times[0]))
    scorer(Rows(np.full(300, 10, np.int32), {}))
    return scorer


def test_a_scorer_that_is_slow_only_at_first_is_not_too_slow(monkeypatch):
    settings = GateSettings()
    warming = scoring_time.time_scorers(sleeper(*[0.06] * 7, 0), sleeper(0), settings)
    assert not warming.too_slow(settings)
    monkeypatch.setattr(scoring_time, "_spin", lambda seconds: seconds)
    monkeypatch.setattr(scoring_time, "_PATIENCE_SECONDS", 0.5)
    assert scoring_time.time_scorers(sleeper(0.06), sleeper(0), settings).too_slow(settings)
    cold_live = sleeper(*[0.06] * 7, 0)
    assert scoring_time.time_scorers(sleeper(0.1), cold_live, settings).too_slow(settings)


def test_a_scorer_that_gets_a_fifth_of_a_core_is_not_too_slow_for_that(monkeypatch):
    monkeypatch.setattr(scoring_time, "_spin", lambda seconds: 5 * seconds)
    timing = scoring_time.time_scorers(sleeper(0.06), sleeper(0), GateSettings())
    assert not timing.too_slow(GateSettings())
