"""examples/extension, installed outside the checkout, goes through the whole loop to a host."""

import shutil
import tomllib

import numpy as np
import pytest

from rankloop_core.errors import RefusedError
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.records.datasets import training_datasets
from rankloop_core.records.models import read_model
from rankloop_core.records.runs import current_run
from rankloop_core.records.verdict import latest_verdict
from rankloop_core.rows import Categories
from rankloop_model.export.model_file import export
from rankloop_model.training.candidate import Candidate, train_candidate
from rankloop_tasks.stages.extract import extract
from tests.support.host import host_of
from tests.support.servers import ROOT
from tests.support.site import march

EXAMPLE = ROOT / "examples/extension"
SOURCE = (EXAMPLE / "our_ranking.py").read_text()


def test_it_is_under_60_lines():
    files = [each for each in EXAMPLE.glob("*.*") if each.name != "README.md"]
    assert sum(len(each.read_text().splitlines()) for each in files) < 60


def as_json(rows):
    def cell(column, row):
        if isinstance(column, Categories):
            return column.names[column.codes[row]]
        return None if np.isnan(column[row]) else float(column[row])

    columns = rows.columns.items()
    return [{name: cell(each, row) for name, each in columns} for row in range(rows.sizes.sum())]


@pytest.mark.slow
def test_a_host_without_the_code_scores_as_keras_did(site, install, monkeypatch):
    install(__init__=SOURCE)
    shutil.copy(EXAMPLE / "suite.json", site.folder)
    site.configure(model={"hidden": None})
    site.configure(**tomllib.loads((EXAMPLE / "settings.toml").read_text()))
    site.log_days(1, 3)
    exported = []
    monkeypatch.setattr(
        "rankloop_model.training.train.export", lambda *both: exported.extend(both) or export(*both)
    )
    ran = site.run(3)
    guards = {each.name: each.outcome for each in latest_verdict(site.store, march(3)).guards}
    assert (ran.verdict, ran.live, guards["ratings"]) == ("promote", ran.candidate, "passed")
    assert len(current_run(site.store, march(3)).suites) == 1

    trained, data = exported
    rows = data.statistics.example.first(20)
    scale = Model.FromString(read_model(site.store, ran.live)[1]).training.network_scale
    in_keras = scale * trained.score(data.encode(rows))
    install(__init__="raise SystemExit('Hosts must not import this.')")
    with host_of(site) as host:
        host.await_model(ran.live)
        served = host.http.post("/score", json={"rows": as_json(rows)}).json()["scores"]
    assert in_keras.std() > 0.1
    assert served == pytest.approx(in_keras, abs=1e-4)

    # Other code is another run and another model, and cannot train for the first run.
    first = current_run(site.store, march(3))
    install(__init__=SOURCE.replace("rank=4", "rank=2"))
    extract(site.store, site.config, march(3))
    second = current_run(site.store, march(3))
    assert second.id != first.id
    datasets = training_datasets(site.store, first)
    assert Candidate(first, datasets, b"").version != Candidate(second, datasets, b"").version
    with pytest.raises(RefusedError, match="not what"):
        train_candidate(site.store, Candidate(first, datasets, b""))
