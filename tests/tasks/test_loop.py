"""The stages together: what each lets through, and what reruns may change."""

import os

import pyarrow as pa
import pytest

from rankloop_core.config.model import ModelSettings
from rankloop_core.errors import RefusedError, StoreError
from rankloop_core.records.runs import current_run
from rankloop_core.store import layout
from rankloop_deploy import registry
from rankloop_model.training.candidate import train_candidate
from rankloop_model.training.runtime import hide_unused_gpus
from rankloop_sandbox.site import with_prices_in_cents
from rankloop_tasks.stages.build import build
from rankloop_tasks.stages.check import check
from rankloop_tasks.stages.extract import extract
from rankloop_tasks.stages.gate import gate
from rankloop_tasks.stages.push import push
from rankloop_tasks.stages.train import train
from tests.support.site import march

pytestmark = pytest.mark.slow


def through(site, day, *stages):
    extract(site.store, site.config, march(day))
    run = current_run(site.store, march(day))
    for stage in stages:
        stage(site.store, run)
    return run


def test_running_a_day_again_changes_nothing(released_site):
    released_site.run(4)  # notes that the copied logs are the same logs
    before = released_site.stored_files()
    ran = released_site.run(4)
    assert (ran.verdict, ran.pushed, ran.candidate) == ("promote", False, ran.live)
    assert released_site.stored_files() == before


def test_the_same_logs_and_seed_give_the_same_model_file_anywhere(site, released_site, monkeypatch):
    monkeypatch.setattr("rankloop_tasks.stages.train.train_candidate", train_candidate)  # unshared
    site.log_days(1, 3)
    site.run(3)
    assert site.pointer.live == released_site.releases[0]


def test_an_older_day_repairs_its_data_and_leaves_the_live_model_alone(released_site):
    pointer, models = released_site.pointer, released_site.store.entries("models/")
    released_site.log(2, searches=250)
    ran = released_site.run(3)
    assert (ran.verdict, ran.live) == ("hold", pointer.live_version)
    assert "only repairs its data" in ran.reasons[0]
    assert current_run(released_site.store, march(3)).partitions[1].searches == 250
    assert (released_site.pointer, released_site.store.entries("models/")) == (pointer, models)


def test_too_short_a_history_is_a_hold(site):
    site.log(1)
    ran = site.run(1)
    assert (ran.verdict, ran.candidate, ran.live, ran.failures) == ("hold", None, None, ())
    assert "history is too short" in ran.reasons[0]


def test_a_thin_holdout_is_held_and_told_how_much_it_lacks(released_site):
    released_site.configure(gate={"margin": 0.0001}, model={"seed": 1})
    released_site.log(5, searches=40)
    run = through(released_site, 5, build, check, train)
    verdict = gate(released_site.store, run)
    assert verdict.verdict == "hold"
    assert f"{verdict.searches_needed:,} more searches" in verdict.reasons[0]
    assert not push(released_site.store, released_site.config, run, "test").pushed


def test_a_worse_candidate_is_rejected_and_each_model_is_scored_on_its_own_features(released_site):
    live = released_site.pointer.live_version
    blind = {"numeric": ["capacity"], "categorical": [], "static": []}
    released_site.configure(features=blind, gate={"margin": 0.005})
    ran = released_site.run(4)
    assert (ran.verdict, ran.pushed, ran.live) == ("reject", False, live)


def test_a_failed_check_stops_training_also_if_its_task_is_marked_a_success(released_site):
    released_site.log(5, with_prices_in_cents)
    run = through(released_site, 5, build)
    with pytest.raises(RefusedError, match='"check" has not finished'):
        train(released_site.store, run)
    assert [failure.feature for failure in check(released_site.store, run).failures] == ["price"]
    with pytest.raises(RefusedError, match="price is mostly"):
        train(released_site.store, run)


def test_a_candidate_without_a_verdict_is_not_pushed(released_site):
    released_site.log(5)
    run = through(released_site, 5, build, check, train)
    with pytest.raises(RefusedError, match="has no verdict"):
        push(released_site.store, released_site.config, run, "test")
    gate(released_site.store, run)
    with pytest.raises(RefusedError, match="abc was approved"):
        push(released_site.store, released_site.config, run, "test", approved="abc")
    assert len(released_site.pointer.recent) == 2


def test_a_candidate_is_judged_again_if_the_live_model_changed_after_its_verdict(released_site):
    released_site.log_days(5, 6)
    run = through(released_site, 6, build, check, train, gate)
    between = released_site.run(5).live
    assert push(released_site.store, released_site.config, run, "test").pushed
    assert released_site.pointer.live.verdict_key.endswith(f"verdict-{between}.json")


def test_a_late_file_or_an_edit_cannot_split_a_run(released_site):
    released_site.log(5)
    run = through(released_site, 5)
    released_site.log(4, with_prices_in_cents)
    released_site.configure(features={"numeric": ["absent"], "static": []})
    done = released_site.command("check", "--day", march(5))
    assert 'Clear "extract" to use the new one' in done.stderr
    assert current_run(released_site.store, march(5)) == run


def test_a_rolled_back_model_never_returns_whatever_is_rerun(released_site):
    store, first = released_site.store, released_site.releases[0].version
    registry.rollback(store, "odd results", "test")
    released_site.log(5)
    paused = released_site.run(5)
    assert (paused.verdict, paused.live) == ("promote", first)
    assert "paused" in paused.reasons[-1]
    assert "promote. Nothing was pushed. Promotion is paused" in str(paused)

    registry.resume(store, "fixed", "test")
    released_site.configure(gate={"margin": 0.5})
    again = released_site.run(4)
    assert (again.verdict, again.live) == ("reject", first)
    assert released_site.run(5).pushed


@pytest.mark.parametrize("damaged", ["pointer", "live model"])
def test_an_unreadable_registry_is_an_error_and_never_no_baseline(released_site, damaged):
    released_site.log(5)
    run = through(released_site, 5, build, check, train)
    key = (
        layout.POINTER()
        if damaged == "pointer"
        else layout.MODEL(version=released_site.pointer.live_version)
    )
    (released_site.folder / "store" / key).write_text("{")
    with pytest.raises((StoreError, RefusedError), match="damaged"):
        gate(released_site.store, run)


def test_a_diverged_model_is_never_stored(site):
    site.configure(model={"learning_rate": 1e8})
    site.log_days(1, 3)
    with pytest.raises(RefusedError, match="diverged"):
        site.run(3)
    assert site.store.entries("models/") == []


def test_a_missing_gpu_is_an_error_if_one_is_required(site, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    site.configure(model={"require_gpu": True})
    site.log_days(1, 3)
    through(site, 3, build, check)
    assert "sees no GPU" in site.json("train", "--day", march(3), status=3)["error"]


def test_searches_with_one_result_and_logs_with_only_the_required_columns_train(site):
    def with_lone_bookings(table):
        lone = table.filter(table["booked"])
        ids = pa.array([f"lone {at}" for at in lone["search_id"].to_pylist()])
        return pa.concat_tables([table, lone.set_column(0, "search_id", ids)])

    optional = dict.fromkeys(("clicked", "position", "guest", "randomised", "market", "price"))
    site.configure(logs={"columns": optional})
    site.log_days(1, 3, change=with_lone_bookings)
    ran = site.run(3)
    assert ran.verdict == "promote"
    assert "no positions" in ran.reasons[-1]


def test_a_live_model_that_has_lost_an_input_in_the_logs_is_not_beaten_for_it(released_site):
    site = released_site
    site.log(5, lambda table: table.drop_columns("rating"))
    site.configure(features={"numeric": ["price", "reviews"], "static": []})
    held = site.run(5)
    assert (held.verdict, "The live model uses rating" in held.reasons[0]) == ("hold", True)
    site.configure(gate={"gone": ["rating"]})
    assert "against the live model" in site.run(5).reasons[0]


@pytest.mark.parametrize(
    ("model", "visible"),
    [({"kind": "gbdt"}, "-1"), ({"kind": "gbdt", "require_gpu": True}, "0"), ({}, "0")],
)
def test_a_command_that_trains_only_trees_starts_no_gpu(monkeypatch, model, visible):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    hide_unused_gpus(ModelSettings(**model))
    assert os.environ["CUDA_VISIBLE_DEVICES"] == visible
