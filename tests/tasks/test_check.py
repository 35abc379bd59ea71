"""The check stage with a store: on-call's decisions, its memory, its pages and served scores."""

import html
import io
import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from benchmarks.safety.faults_site import Site
from rankloop_core.errors import RefusedError
from rankloop_core.partitions import open_partition
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.records.decisions import Acceptances
from rankloop_core.records.models import read_model
from rankloop_core.records.runs import current_run
from rankloop_deploy.batch import java_scorer
from rankloop_sandbox.site import with_prices_in_cents
from rankloop_tasks.frozen_run import frozen_run
from rankloop_tasks.scoring import ranker_of
from rankloop_tasks.stages.check import Checked, check, checks_section, require_passed
from rankloop_tasks.stages.extract import extract
from rankloop_validation.checks.findings import Failure
from rankloop_validation.checks.inputs.checked_days import (
    read_checked_days,
    remember,
    remembered_profiles,
)
from rankloop_validation.checks.inputs.profiles import read_profile
from rankloop_validation.checks.profile import Profile
from tests.support.decisions import accept, exclude
from tests.support.events import events_layout, search, write_events
from tests.support.site import march


def checked(site, day, extracting=True):
    if extracting:
        extract(site.store, site.config, march(day))
    return check(site.store, frozen_run(site.store, site.config, march(day)))


def named(result):
    return [(one.feature, one.segment, one.day.day) for one in result.failures]


def with_column(table, name, values):
    return table.drop_columns(name).append_column(name, values)


def dearer_in(*cities):
    def change(table):
        there = pc.is_in(table["city"], pa.array(cities))
        return with_column(table, "price", pc.multiply(table["price"], pc.if_else(there, 3.0, 1.0)))

    return change


@pytest.mark.slow
def test_a_change_is_accepted_for_its_market_alone_until_that_is_taken_back(site):
    site.log_days(1, 2)
    site.log(3, dearer_in("Kyoto", "Cape Town"))
    failed = checked(site, 3)
    assert named(failed) == [("price", "Cape Town", 3), ("price", "Kyoto", 3)]
    assert "--feature price --market 'Cape Town' --since 2026-03-03" in failed.failures[0].message

    change = "--feature", "Price", "--market", "Cape Town", "--since", march(3)
    assert site.json("accept", *change, "--reason", "a festival")["feature"] == "price"
    assert Acceptances.read(site.store).in_force[0].reason == "a festival"
    assert named(checked(site, 3, extracting=False)) == [("price", "Kyoto", 3)]
    accept(site, "--feature", "price", "--market", "Kyoto", "--since", march(3))
    assert checked(site, 3, extracting=False).passed

    run = frozen_run(site.store, site.config, march(3))
    accept(site, "--feature", "bookings", "--since", march(2))
    require_passed(site.store, run)
    accept(site, *change, "--undo")
    with pytest.raises(RefusedError, match="has not finished"):
        require_passed(site.store, run)
    assert named(checked(site, 3, extracting=False)) == [("price", "Cape Town", 3)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--feature", "prise"), "one of: price"),
        (("--feature", "price", "--undo"), "no such decision"),
    ],
)
def test_an_acceptance_of_something_unknown_is_refused(site, options, cause):
    assert cause in str(accept(site, *options, "--since", march(1)).exception)
    assert Acceptances.read(site.store).entries == ()


def test_a_day_excluded_after_extract_is_left_out_by_the_later_stages(site):
    site.log_days(1, 3)
    site.log(2, with_prices_in_cents)
    assert named(checked(site, 3)) == [("price", None, 2)]
    exclude(site, march(2))
    assert checked(site, 3, extracting=False).passed
    run = frozen_run(site.store, site.config, march(3))
    assert [partition.day.day for partition in run.partitions] == [1, 3]


def test_a_fault_that_fills_the_whole_window_has_not_become_the_usual(site):
    site.log(1, searches=100)
    site.log_days(2, 5, change=with_prices_in_cents, searches=100)
    assert checked(site, 1).passed
    assert named(checked(site, 3)) == [("price", None, 2)]
    assert named(checked(site, 5)) == [("price", None, 3)]
    assert any("day=2026-03-01" in key for key in remembered_profiles(site.store))


def test_the_pages_plot_each_failure_load_nothing_and_keep_a_markets_name_as_text(site):
    def renamed(table):
        table = table.append_column("<b>$beds", table["capacity"])
        return with_column(table, "city", pc.replace_substring(table["city"], "Kyoto", "<b>$K</b>"))

    site.configure(features={"numeric": ["price", "<b>$beds"], "static": []})
    site.log_days(1, 2, change=renamed)
    site.log(3, lambda table: renamed(dearer_in("Kyoto")(table)))
    docs = site.store.read(checked(site, 3).data_docs).data.decode()
    section = checks_section(site.store, frozen_run(site.store, site.config, march(3)))
    assert section.count("<svg") == docs.count("<svg") == 2
    assert 'href="data-docs.html"' in section
    assert "Bookings are neither lost nor doubled." in docs
    text = html.unescape(re.sub("<[^>]*>", " ", docs))
    assert "price in market <b>$K</b> is mostly" in text
    assert re.search(r"2026-03-03\s+<b>\$K</b>\s+Median\s+4\d\d\.?\d*\s+1\d\d", text)
    assert "<b>$beds" in text.split()
    assert not re.search(r"<b>|<script|<link|(src|href)=\"http", docs)


def test_served_scores_are_compared_with_those_of_the_model_that_is_named(released_site):
    site, version = released_site, released_site.pointer.live_version
    file, run = read_model(site.store, version)[1], frozen_run(site.store, site.config, march(4))
    with (
        open_partition(site.store, run.partitions[-1], run.recipe) as opened,
        java_scorer(file) as java,
    ):
        scores = ranker_of(Model.FromString(file), java).scores(opened.values)
        served = pa.table({name: opened.values.logged(name) for name in run.partitions[-1].columns})

    def logged(model, scores):
        table = served.append_column("event.model", pa.repeat(model, len(served)))
        site.log(4, lambda _: table.append_column("score", pa.array(scores)))
        return checked(site, 4)

    site.configure(logs={"columns": {"score": "score"}})
    assert logged(version, scores).passed
    scores = scores.copy()
    scores[::100] += 0.1
    (failure,) = logged(version, scores).failures
    assert (failure.feature, failure.size) == ("scores", pytest.approx(0.01))
    assert "their model is not in the store" in logged("../mine", scores).notes[-1]


def test_the_control_is_the_pages_without_a_result_of_a_model_or_of_exploration(site):
    def page(number, *models):
        found = json.loads(search(f"s{number}", 9))
        for result, model in zip(found["search"]["results"], models, strict=True):
            result |= {"model": model, "score": 7}
        return json.dumps(found)

    pages = ("engine", "engine"), ("formula", "formula"), ("engine", "ab12"), ("ab12", "ab12")
    exploring = page(4, "engine", "engine").replace('"score": 7', '"propensity": 0.01', 1)
    lines = [exploring, *(page(at, *models) for at, models in enumerate(pages))]
    write_events(events_layout(site), lines)
    assert checked(site, 9).passed
    (key,) = read_checked_days(site.store).days[march(9)].profiles
    profile = read_profile(site.store, key)
    assert (profile.searches[0], profile.control.searches[0]) == (5, 2)


def test_a_new_site_without_logs_is_held_and_fails_nothing(site):
    events_layout(site).configure(logs={"path": None})
    ran = site.run(9)
    assert (ran.verdict, ran.failures) == ("hold", ())
    assert "The history is too short" in ran.reasons[0]


def test_a_result_that_the_first_release_stored_opens_with_its_whole_message():
    message = "traffic is 9 searches on 2026-03-03. Look for logs. If it is real: rankloop accept"
    failure = {"check": "volume", "feature": "traffic", "day": "2026-03-03", "message": message}
    stored = {"format": 1, "day": "2026-03-03", "passed": False, "expectations": 16}
    opened = Checked.model_validate_json(json.dumps(stored | {"failures": [failure]}))
    assert opened.failures[0].message == message
    assert Checked.model_validate_json(opened.to_bytes()) == opened


def test_the_pages_name_the_days_that_had_logs_and_not_the_window(site):
    site.configure(window={"train_days": 28, "holdout_days": 3, "label_wait_days": 2})
    site.log(1, searches=50)
    assert "Only one day has logs" in str(checked(site, 1))
    site.log_days(2, 5, searches=50)
    docs = site.store.read(checked(site, 5).data_docs).data.decode()
    assert "rows of 2026-03-01 to 2026-03-05." in docs
    assert not re.search("33 days|2026-02|Only one day", docs)


def test_a_profile_that_the_first_release_stored_opens():
    (profile,) = Site(seed=1, searches=10).day(0).profiles()
    arrays, file = dict(np.load(io.BytesIO(profile.to_bytes()))), io.BytesIO()
    head = json.loads(arrays["head"].tobytes()) | {"format": 2}
    del arrays["lower_leaks"], arrays["orders"], head["has_models"]
    head = json.dumps(head).encode()
    np.savez(file, **arrays | {"head": np.frombuffer(head, np.uint8), "prices": np.ones((6, 128))})
    opened = Profile.from_bytes(file.getvalue())
    assert (opened.markets, opened.rows.tolist()) == (profile.markets, profile.rows.tolist())


def test_the_checks_forget_old_days_but_not_those_on_which_a_failing_feature_was_good(site):
    site.log(1, searches=2)
    extract(site.store, site.config, march(1))
    first = current_run(site.store, march(1))
    broken = Failure(check="range", feature="price", cause="It has changed.")
    for day in range(1, 250, 3):
        partition = first.partitions[0].model_copy(update={"day": march(day)})
        run = first.model_copy(update={"day": march(day), "partitions": (partition,)})
        remember(site.store, run, [broken] if day > 1 else [], {})
    assert sorted(read_checked_days(site.store).days) == [march(1), *map(march, range(68, 248))]
