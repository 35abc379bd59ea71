"""The engine's rank and score become inputs when the logs have them."""

import io

import pytest

from rankloop_core.proto.model_pb2 import Model
from rankloop_core.records.models import read_model
from rankloop_tasks.commands.score import score
from rankloop_tasks.frozen_run import frozen_run
from rankloop_tasks.stages.extract import extract
from tests.support.site import Site, march


def with_rank(impressions):
    return impressions.append_column("Engine Rank", impressions["position"])


@pytest.mark.parametrize(
    ("settings", "inputs"),
    [
        ({}, ("engine_rank",)),
        ({"model": {"engine_inputs": []}}, ()),
        ({"model": {"loss": "squared"}}, ()),
        ({"logs": {"columns": {"position": "Engine Rank"}}}, ()),
    ],
)
def test_extract_freezes_which_of_the_engines_inputs_a_run_takes(
    tmp_path, caplog, settings, inputs
):
    site = Site.create(tmp_path)
    site.configure(**settings)
    site.log(1, with_rank, searches=5)

    extract(site.store, site.config, march(1))

    assert frozen_run(site.store, site.config, march(1)).recipe.engine_inputs == inputs
    assert "config has changed" not in caplog.text


@pytest.mark.slow
def test_a_model_of_the_engines_rank_scores_a_file_without_it(tmp_path):
    site, out = Site.create(tmp_path), io.BytesIO()
    site.configure(model={"kind": "gbdt", "hidden": None, "trees": {"max_trees": 5}})
    site.log(1)
    site.log_days(2, 3, change=with_rank)
    version = site.run(3).candidate
    plain = site.log(4, searches=1)

    score(site.store, site.config, plain, version, "java", out)

    model = Model.FromString(read_model(site.store, version)[1])
    assert model.numeric[-1].name == "engine_rank"
    assert len({line.split(b",")[2] for line in out.getvalue().splitlines()[1:]}) == 24
