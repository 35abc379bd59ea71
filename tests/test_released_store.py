"""A store that a release wrote opens whole.

stores/c3b171a.tar.xz is the simulated shop of support/shop.py after that commit's own commands:
`run` for days 3 and 4, `rollback`, `resume`, `exclude`, `accept` and `publish`. Its logs are as
pandas on a Mac writes them, and that of day 2 was deleted afterwards. status.json and scores.csv
are what that commit's `status --json` and `score` printed.
"""

import io
import json
import shutil

import pandas as pd
import pytest

from rankloop_core.partitions import open_partition
from rankloop_core.records.decisions import Acceptances, excluded_days
from rankloop_core.records.models import read_model
from rankloop_core.records.pointer_log import read_moves
from rankloop_core.records.runs import current_run
from rankloop_core.records.snapshots import read_snapshot
from rankloop_core.records.verdict import verdicts_latest_first
from rankloop_deploy import registry
from rankloop_ingest.sources.catalog import read_catalog
from rankloop_ingest.sources.stored_rows import sweep
from rankloop_tasks.commands.score import score
from rankloop_tasks.commands.status import status
from rankloop_tasks.scoring import java_ranker
from rankloop_tasks.stages.check import stored_check
from rankloop_tasks.stages.extract import extract
from rankloop_tasks.stages.gate import gate
from rankloop_tasks.stages.train import fit
from tests.support.faults import FaultyStore, Killed
from tests.support.logs import extracted, impressions, stored_table
from tests.support.shop import shop_day
from tests.support.site import march

LOGGED = ["search", "time", "listing", "guest", "booked", "price", "city", "tags"]


@pytest.fixture
def site(shop_of_last_release, tmp_path):
    return shop_of_last_release.copy(tmp_path / "shop")


def scores_then(site):
    return pd.read_csv(site.folder / "scores.csv")


def fields_of(then, now):
    """`now` without the fields that were added since."""
    if isinstance(then, dict):
        return {name: fields_of(value, now[name]) for name, value in then.items()}
    if isinstance(then, list):
        return [fields_of(*both) for both in zip(then, now, strict=True)]
    return now


def test_its_pointer_log_verdicts_and_decisions_are_all_there(site):
    then = json.loads((site.folder / "status.json").read_text())
    now = status(site.store).model_dump(mode="json")
    assert fields_of(then, now) == then
    assert [move["action"] for move in now["history"]] == [
        "promote",
        "promote",
        "rollback",
        "resume",
    ]
    assert [each.verdict for each in verdicts_latest_first(site.store)] == ["promote"] * 2
    assert stored_check(site.store, current_run(site.store, march(4))).passed
    assert gate(site.store, current_run(site.store, march(3))).verdict == "promote"
    assert excluded_days(site.store) == {march(-1)}
    assert [each.reason for each in Acceptances.read(site.store).in_force] == ["a sale"]
    assert len(read_snapshot(site.store, site.pointer.snapshot).listings) == 2


def test_its_live_model_gives_the_scores_that_it_gave(site):
    score(
        site.store, site.config, site.folder / "logs/03-04.csv", None, "java", out := io.BytesIO()
    )
    now = pd.read_csv(io.BytesIO(out.getvalue()))
    pd.testing.assert_frame_equal(now, scores_then(site), atol=1e-5)


def test_its_partitions_of_text_give_those_scores_too(site):
    run, file = (
        current_run(site.store, march(4)),
        read_model(site.store, site.pointer.live_version)[1],
    )
    with (
        open_partition(site.store, run.partitions[-1], run.recipe) as rows,
        java_ranker(file) as ranker,
    ):
        assert ranker.scores(rows.values) == pytest.approx(scores_then(site)["score"], abs=1e-5)


def test_the_rows_of_a_log_file_that_is_gone_are_still_used(site):
    assert not (site.folder / "logs/03-02.csv").exists()
    assert extracted(site, 4).days == 3
    logged = shop_day(2, searches=60).to_pylist()
    kept = [row for row in impressions(site, 4) if row["day"] == 2]
    assert [(row["_rl_listing"], row["price"], row["city"], row["_rl_grade"]) for row in kept] == [
        (str(row["listing"]), row["price"], row["city"], 5 * row["booked"]) for row in logged
    ]


def migrate(site, store):
    """All that changes how the release stored something, or deletes what it left."""
    extract(store, site.config, march(4))
    registry.rollback(store, "a drill", "test", to=site.releases[1].version, request="drill")
    sweep(store, site.config)


def kept(site):
    """What nothing could make again: the catalog with its rows, and the pointer log."""
    catalog = read_catalog(site.store, site.config)
    files = {
        name: (
            file.modified,
            file.standing,
            [stored_table(site, p.key).select(LOGGED) for p in file.source.pieces],
        )
        for name, file in catalog.files.items()
    }
    moves = list(read_moves(site.store, site.pointer))[-4:]
    return files, catalog.index.used_through, moves


@pytest.mark.slow
def test_it_migrates_with_a_kill_at_each_write_and_loses_nothing(shop_of_last_release, site):
    before, others = kept(site), site.stored_files()
    migrate(site, counted := FaultyStore(site.store))
    assert kept(site) == before
    after = impressions(site, 4), site.pointer.live, site.pointer.moves
    now = site.stored_files()
    assert {key.split("/")[0] for key in others if now.get(key) != others[key]} <= {
        "extracted",
        "registry",
        "runs",
    }
    assert not any("/receipts/" in key for key in now)

    for at in range(1, counted.writes + 1):
        shutil.rmtree(site.folder)
        shop_of_last_release.copy(site.folder)
        with pytest.raises(Killed):
            migrate(site, FaultyStore(site.store, at, Killed(), lands=True))
        assert kept(site) == before
        migrate(site, site.store)
        assert kept(site) == before
        assert (impressions(site, 4), site.pointer.live, site.pointer.moves) == after


def test_its_datasets_can_be_trained_on(site):
    run = current_run(site.store, march(4))
    assert fit(site.store, run, run.recipe.model.of_kind("gbdt")).training.searches == 120
