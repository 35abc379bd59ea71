import io
from datetime import date

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from rankloop_core.errors import RefusedError
from rankloop_core.naming import name_of, sha256_of
from rankloop_core.records.datasets import Dataset
from rankloop_core.store import open_store
from rankloop_model.data.local_disk import LocalDisk
from rankloop_model.data.stored_day import StoredDay
from rankloop_model.data.tfrecord import append_record, records_of


def framed(records):
    file = io.BytesIO()
    for record in records:
        append_record(file, record)
    return file.getvalue()


@given(st.lists(st.binary(max_size=300)))
def test_files_are_byte_for_byte_those_of_tensorflow(tmp_path_factory, records):
    path = tmp_path_factory.getbasetemp() / "tensorflows.tfrecord"
    with tf.io.TFRecordWriter(str(path)) as writer:
        for record in records:
            writer.write(record)
    assert framed(records) == path.read_bytes()
    assert list(records_of(path)) == records


def test_any_changed_byte_or_cut_within_a_record_is_refused(tmp_path):
    whole, files = framed([b"a block"]), [tmp_path / "blocks", tmp_path / "static"]
    for file in files:
        file.write_bytes(whole)
    counts = dict.fromkeys(("rows", "searches", "useful_searches", "static_rows"), 1)
    dataset = Dataset(day=date(2026, 3, 1), digest=name_of(*map(sha256_of, files)), **counts)
    store = open_store(str(tmp_path / "store"))
    store.create(dataset.blocks_key, whole)
    store.create(dataset.static_key, whole)
    assert StoredDay(store, dataset, LocalDisk(tmp_path)).dataset == dataset

    changed = [whole[:at] + bytes([whole[at] ^ 64]) + whole[at + 1 :] for at in range(len(whole))]
    for content in [*changed, *(whole[:at] for at in range(len(whole)))]:
        (tmp_path / "store" / dataset.blocks_key).write_bytes(content)
        with pytest.raises(RefusedError, match="damaged"):
            StoredDay(store, dataset, LocalDisk(tmp_path))
        if content:
            (tmp_path / "damaged").write_bytes(content)
            with pytest.raises(RefusedError, match="damaged"):
                list(records_of(tmp_path / "damaged"))
