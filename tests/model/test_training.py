import math
import shutil
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

from benchmarks.days import MemoryDay
from rankloop_core.errors import StoreError
from rankloop_core.proto.model_pb2 import Model, Training
from rankloop_core.records.models import read_model
from rankloop_core.records.runs import current_run
from rankloop_core.rows import Rows
from rankloop_model.data import shards
from rankloop_model.data.batches import BatchShape, make_batches
from rankloop_model.data.bookings_only import without_clicks_if
from rankloop_model.data.local_disk import LocalDisk
from rankloop_model.data.raw_searches import training_dataset
from rankloop_model.data.searches import Searches
from rankloop_model.data.stored_day import StoredDay
from rankloop_model.data.training_set import training_set
from rankloop_model.export.reference import keras_scorer
from rankloop_model.features.statistics import feature_statistics
from rankloop_model.training.runtime import Devices
from rankloop_model.training.shard_loader import ShardLoader
from rankloop_model.training.train import train_model
from tests.support.servers import ROOT
from tests.support.site import march

pytestmark = pytest.mark.slow


def test_shards_with_the_static_table_hold_what_the_raw_rows_encode_to(
    bench, tmp_path, monkeypatch
):
    monkeypatch.setattr(shards, "_SHARD_ROWS", 24 * 50)
    days, recipe = bench.days[:2], bench.recipe(pieces=3)
    data = training_set(days, recipe, feature_statistics(days, recipe), 1, LocalDisk(tmp_path))
    stored = Searches.concatenate(list(data.shards)).with_static_inputs(data.static)

    blocks = [(block, day.static_columns()) for day in days for block in day.blocks()]
    direct = Searches.concatenate(
        [data.encode(b.whole_rows(static)).take(b.useful) for b, static in blocks]
    )
    assert len(list(data.shards)) > 3
    assert np.array_equal(stored.dense, direct.dense)
    assert np.array_equal(stored.ids, direct.ids)
    assert stored.ranks.tolist() == list(range(1, 25)) * len(stored)
    assert 0 < stored.long_views.sum() < (stored.grades > 0).sum()
    assert len(data.static.dense) < sum(day.dataset.static_rows for day in days)


def test_clicks_are_left_out_only_where_enough_searches_were_booked(bench):
    def grades(days):
        return np.concatenate([block.grades for day in days for block in day.blocks()])

    days = bench.days[:2]
    logged = grades(days)
    booked = int((logged == 5).sum())  # a simulated guest books once at most
    assert np.array_equal(grades(without_clicks_if(booked + 1, days)), logged)
    assert np.array_equal(grades(without_clicks_if(booked, days)), 5 * (logged == 5))
    assert booked < sum(day.dataset.useful_searches for day in days)
    assert bench.train(days=days, kind="simple", enough_bookings=booked).training.searches == booked


@given(st.lists(st.integers(1, 9), min_size=1, max_size=30), st.integers(1, 5), st.randoms())
def test_a_batch_holds_the_rows_of_its_searches_end_to_end(sizes, batch, random):
    searches = Searches.unlabelled(np.int32(sizes), np.zeros((sum(sizes), 0)), None)
    order = np.array(random.sample(range(len(sizes)), len(sizes)))
    batches = make_batches(searches, order, BatchShape.of(batch, searches.sizes, 1))
    for at, (rows, packed) in enumerate(zip(batches.rows, batches.sizes, strict=True)):
        kept = order[at * batch : (at + 1) * batch][: np.count_nonzero(packed)]
        expected = [row for each in kept for row in np.flatnonzero(searches.search == each)]
        assert len(kept) > 0
        assert rows.tolist() == expected + [
            at % sum(sizes) for at in range(len(rows) - len(expected))
        ]


class Remote:
    """A store whose files must be downloaded, as those on S3 are."""

    def __init__(self, bench):
        self.store, self.down = bench.site.store, False

    def fetch(self, key, scratch):
        if self.down:
            raise StoreError("S3 is down.")
        return Path(shutil.copy(self.store.fetch(key, scratch), scratch))


def test_data_that_fits_neither_device_nor_disk_teaches_what_data_that_stays_does(
    bench, monkeypatch, tmp_path
):
    monkeypatch.setattr(shards, "_SHARD_ROWS", 24 * 200)
    kept = bench.train(kind="lambdarank")
    monkeypatch.setattr(LocalDisk, "reserve", lambda *_: False)
    days = [StoredDay(Remote(bench), day.dataset, LocalDisk(tmp_path)) for day in bench.days[:2]]
    streamed = train_model(days, bench.recipe(kind="lambdarank"), Devices("CPU", 0), tmp_path)
    streamed.version = kept.version
    assert kept == streamed
    assert list(tmp_path.iterdir()) == []


def test_every_search_comes_once_however_many_shards_stay_on_the_device(
    bench, monkeypatch, tmp_path
):
    monkeypatch.setattr(shards, "_SHARD_ROWS", 24 * 60)
    days, recipe = bench.days[:2], bench.recipe()
    data = training_set(days, recipe, feature_statistics(days, recipe), 1, LocalDisk(tmp_path))
    stored, random = data.shards, np.random.default_rng(0)
    assert [period.shards > 2 for period in stored.periods] == [True, True]
    for room in range(sum(period.shards for period in stored.periods) + 2):
        loader = ShardLoader(stored, lambda shard: (shard, {}), room * stored.max_bytes)
        trained = sorted(shard.dense.tobytes() for shard, _ in loader.shuffled(random))
        assert trained == sorted(shard.dense.tobytes() for shard in stored)
        validated = sum((shard.folds >= 0).sum() for shard, _ in loader.validation())
        assert validated == math.ceil(data.searches / 5)


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_stores_fault_comes_through_tf_data_as_it_is_unless_all_is_cached(bench, tmp_path, share):
    store, recipe = Remote(bench), bench.recipe()
    days = [StoredDay(store, bench.days[0].dataset, LocalDisk(tmp_path, 0))]
    data = training_set(
        days, recipe, feature_statistics(days, recipe), 1, LocalDisk(tmp_path, share)
    )
    store.down = True
    with nullcontext() if share else pytest.raises(StoreError, match=r"^S3 is down\.$"):
        assert sum(map(len, data.shards)) == data.searches


@given(st.lists(st.integers(0, 12), min_size=1, max_size=8).filter(sum), st.integers(1, 9))
def test_every_search_is_in_one_shard_of_a_bounded_size(days, size):
    edges, found = np.cumsum([0, *days]), []
    for period, count in shards.periods_of(days, size):
        numbers = [np.arange(edges[at], edges[at + 1])[:, None] for at in period]
        parts = [Searches.unlabelled(np.ones(len(each), np.int32), each, each) for each in numbers]
        cut = list(shards._split(parts, sum(map(len, parts)), count))
        assert len(cut) == count
        found += [each.ids.ravel().tolist() for each in cut]
    assert all(0 < len(each) <= size for each in found)
    assert [number for each in found for number in each] == list(range(sum(days)))


def test_a_runs_dataset_has_each_search_once_with_its_raw_values(bench):
    run = current_run(bench.site.store, march(3))
    (day,) = (each for each in bench.days if each.dataset.day == run.window.train[-1])
    dataset = training_dataset(bench.site.store, run)
    searches = list(dataset.as_numpy_iterator())
    logged = sum(part.searches for part in run.partitions_on(run.window.train))
    assert len(dataset) == len(searches) == logged

    block = next(day.blocks())
    columns = block.whole_rows(day.static_columns()).columns
    features, grades = searches[-day.dataset.searches + 1]
    rooms = columns["room_type"][24:48]
    assert grades.tolist() == block.grades[24:48].tolist()
    assert np.array_equal(features["price"], columns["price"][24:48])
    assert features["room_type"].tolist() == [rooms.names[code].encode() for code in rooms.codes]
    assert next(iter(dataset.padded_batch(5)))[0]["price"].shape == (5, 24)


def test_a_warm_start_begins_where_its_parent_ended_though_inputs_have_changed(bench):
    parent = bench.train(kind="lambdarank")
    settings = {"learning_rate": 1e-9, "max_epochs": 1, "pieces": 3, "listing_ids": True}
    child = bench.train(parent, kind="lambdarank", **settings)
    rows, _ = bench.unseen()
    assert child.training.parent == parent.version
    assert keras_scorer(child)(rows) == pytest.approx(keras_scorer(parent)(rows), abs=1e-3)


def test_a_warm_starts_parent_is_frozen_and_never_one_that_learnt_an_excluded_day(released_site):
    site, parent = released_site, released_site.pointer.live_version
    site.configure(model={"warm_start": True})
    site.log(5)
    first = site.run(5)
    assert site.run(5).candidate == first.candidate
    manifest, file = read_model(site.store, first.candidate)
    assert Model.FromString(file).training.parent == parent
    assert manifest.learnt_days == {march(2), march(3), march(4)}

    site.command("exclude", "--day", march(2), "--reason", "test")
    site.command("extract", "--day", march(5))
    assert current_run(site.store, march(5)).parent is None


def test_tensorboard_shows_each_models_curves(released_site):
    version = released_site.pointer.live_version
    training = Model.FromString(read_model(released_site.store, version)[1]).training
    runs = EventMultiplexer().AddRunsFromDirectory(str(released_site.folder / "store/models"))
    shown = [point.value for point in runs.Reload().Scalars(version, "validation_ndcg")]
    assert shown == pytest.approx(list(training.validation_ndcg))


def test_the_model_file_reproduces_the_trained_networks_scores(released_site):
    model = Model.FromString(read_model(released_site.store, released_site.pointer.live_version)[1])
    scores = keras_scorer(model)(Rows.from_message(model.self_test.rows))
    assert scores == pytest.approx(list(model.self_test.scores), abs=1e-5)
    assert model.training.best_epoch == 1 + np.argmax(model.training.validation_ndcg)


def test_nothing_is_fitted_on_the_holdout(released_site):
    live = released_site.pointer.live_version
    released_site.log(4, searches=280)
    assert released_site.run(4).candidate == live


def test_training_on_two_devices_learns_what_one_does(bench):
    # A member learns from four fifths of the searches, so its batches have 10, which two can share.
    settings = {"kind": "lambdarank", "members": 2, "batch_searches": 12, "max_epochs": 2}
    program = f"""
import sys
from pathlib import Path
import numpy as np
from rankloop_model.training.runtime import choose_devices, load_tensorflow
tf = load_tensorflow()
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from tests.support.site import Site
from tests.support.training import Workbench
assert choose_devices(False, batch_searches=200, kind="CPU").description == "1 x CPU"
devices = choose_devices(False, batch_searches=10_000, kind="CPU")
assert devices.cache_bytes == 64 << 20  # TensorFlow gives a CPU a nominal 256 MB
model = Workbench(Site(Path(sys.argv[1]))).train(devices=devices, **{settings})
from rankloop_model.training.mirrored import MirroredDevices
copies = MirroredDevices(devices.names).copy(np.int32([7])).values
assert [(each.device[-5:], each.dtype) for each in copies] == [
    ("CPU:0", tf.uint32), ("CPU:1", tf.uint32)
]
sys.stdout.buffer.write(model.training.SerializeToString())"""
    output = subprocess.check_output([sys.executable, "-c", program, bench.site.folder], cwd=ROOT)
    one, two = bench.train(**settings).training, Training.FromString(output)
    assert two.device == "2 x CPU"
    assert list(two.loss) == pytest.approx(list(one.loss), rel=1e-3)


def test_trees_do_not_take_the_order_shown_for_their_own_merit(bench):
    """One split ties most rows. Were ties left in the logged order, it would score near 0.6."""
    trees = {"max_trees": 1, "leaves": 2}
    assert bench.train(kind="gbdt", trees=trees).training.validation_ndcg[0] < 0.5


def test_trees_use_the_position(bench):
    assert bench.train(kind="gbdt", position=True).trees != bench.train(kind="gbdt").trees


def test_a_crawlers_search_is_cut_and_keeps_its_booking_and_a_pair():
    grades = np.uint8([0, 1, 0, *[1] * 600, 5, *[0] * 400])
    blank = np.zeros((len(grades), 0))
    searches = replace(Searches.unlabelled(np.int32([3, 1001]), blank, blank), grades=grades)
    short = searches.truncated(10, 4, np.random.default_rng(0))
    assert short.sizes.tolist() == [3, 10]
    assert short.grades.tolist() == [0, 1, 0, 1, 1, 1, 5, *[0] * 6]


def test_the_squared_loss_learns_clicks_where_nothing_is_booked(bench):
    def clicks_only(day):
        blocks = [replace(block, grades=block.grades.clip(max=1)) for block in day.blocks()]
        useful = {"useful_searches": sum(int(block.useful.sum()) for block in blocks)}
        return MemoryDay(day.dataset.model_copy(update=useful), day.static_columns(), blocks)

    model = bench.train(days=[*map(clicks_only, bench.days[:2])], kind="gbdt", loss="squared")
    assert keras_scorer(model)(bench.unseen()[0]).std() > 0.001
