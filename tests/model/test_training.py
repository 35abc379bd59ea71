import subprocess
import sys

import numpy as np
import pytest

from rankloop_core.datasets import Dataset, dataset_key
from rankloop_core.models import read_model
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.records import read_record
from rankloop_core.rows import Rows
from rankloop_core.runs import current_run
from rankloop_model.blocks import DatasetFiles
from rankloop_model.export import keras_scorer
from rankloop_model.network import Ranker
from rankloop_model.pipeline import SearchSource
from rankloop_model.static_table import StaticTable
from rankloop_model.survey import survey
from tests.support.servers import ROOT
from tests.support.site import march


def training_days(site):
    run = current_run(site.store, march(4))
    keys = [dataset_key(part, run.recipe) for part in run.partitions_on(run.window.train)]
    return [
        DatasetFiles(
            dataset, *(site.folder / "store" / k for k in (dataset.blocks_key, dataset.static_key))
        )
        for dataset in (read_record(site.store, key, Dataset) for key in keys)
    ]


def test_batches_with_the_frozen_table_score_as_the_raw_rows_do(released_site, tmp_path):
    days, recipe = training_days(released_site), released_site.config.recipe
    encoder = survey(days, recipe).encoder
    static = StaticTable(days, encoder.part(recipe.features.static, static=True))
    source = SearchSource(
        days, encoder.part(recipe.features.static, static=False), static, tmp_path
    )
    ranker = Ranker([(rows, 2) for rows in encoder.embedding_rows], [8], static.dense, static.ids)
    first = days[0].dataset.useful_searches
    ((inputs, grades),) = source.batches(range(first, first + 5), batch=5)

    block = next(days[1].blocks())
    rows = np.flatnonzero(block.useful[block.rows.search])[: 5 * 24]
    columns = {
        name: values[rows] for name, values in block.columns(days[1].static_columns()).items()
    }
    direct = ranker.score(*encoder.encode(columns, len(rows)))
    assert ranker(inputs).numpy().ravel() == pytest.approx(direct.numpy(), abs=1e-5)
    assert grades.numpy().ravel().tolist() == block.grades[rows].tolist()
    assert len(static.dense) < sum(day.dataset.static_rows for day in days)
    assert not ranker.static_dense.trainable_weights


def test_the_model_file_reproduces_the_trained_networks_scores(released_site):
    model = Model.FromString(read_model(released_site.store, released_site.pointer.live_version)[1])
    scores = keras_scorer(model)(Rows.from_message(model.self_test.rows))
    assert scores == pytest.approx(list(model.self_test.scores), abs=1e-5)
    assert model.training.best_epoch == 1 + np.argmax(model.training.validation_ndcg)


def test_nothing_is_fitted_on_the_holdout(released_site):
    live = released_site.pointer.live_version
    released_site.log(4, searches=280)
    assert released_site.run(4).candidate == live


def test_training_on_two_devices_learns_what_one_does(released_site):
    program = """
import sys
from pathlib import Path
from rankloop_model.runtime import choose_devices, load_tensorflow
tf = load_tensorflow()
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from rankloop_model.training import train_model
from tests.model.test_training import training_days
from tests.support.site import Site
site, devices = Site(Path(sys.argv[1])), choose_devices(require_gpu=False, kind="CPU")
assert devices.strategy.num_replicas_in_sync == 2
model = train_model(training_days(site), site.config.recipe, devices, site.folder)
sys.stdout.buffer.write(model.SerializeToString())"""
    output = subprocess.check_output(
        [sys.executable, "-c", program, released_site.folder], cwd=ROOT
    )
    two = Model.FromString(output).training
    one = Model.FromString(
        read_model(released_site.store, released_site.pointer.live_version)[1]
    ).training
    assert two.device == "2 x CPU"
    assert list(two.validation_ndcg) == pytest.approx(list(one.validation_ndcg), abs=0.02)
