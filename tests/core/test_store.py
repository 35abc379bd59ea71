import os
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest

from rankloop_core.errors import RefusedError, StoreError
from rankloop_core.records import Record, read_record, update_record, write_record
from rankloop_core.store import open_store


class Counter(Record):
    writers: tuple[int, ...] = ()


def test_an_object_is_created_once_and_never_overwritten(store):
    assert store.read("a/b") is None
    assert store.create("a/b", b"first")
    assert not store.create("a/b", b"second")
    assert store.read("a/b").data == b"first"


def test_a_file_goes_in_and_comes_out_whole(store, tmp_path):
    (tmp_path / "in").write_bytes(bytes(range(256)) * 20_000)
    store.create("big", tmp_path / "in")
    assert store.fetch("big", tmp_path).read_bytes() == (tmp_path / "in").read_bytes()


def test_a_swap_needs_the_current_tag(store):
    store.create("key", b"1")
    stale = store.read("key").tag
    assert store.swap("key", b"2", stale)
    assert not store.swap("key", b"3", stale)
    assert not store.swap("absent", b"3", stale)
    assert not store.swap("no/folder", b"3", stale)
    assert store.read("key").data == b"2"


def test_entries_list_one_folder_in_order_and_forget_what_is_deleted(store):
    for key in ("a/2", "a/1/deep", "ab/3", "a/gone"):
        store.create(key, b"12345")
    store.delete("a/gone")
    store.delete("a/never")
    assert [(entry.key, entry.size) for entry in store.entries("a/")] == [
        ("a/1/deep", 5),
        ("a/2", 5),
    ]
    assert store.entries("nothing/") == []
    assert store.children("a/") == (["1"], store.entries("a/")[1:])
    assert store.children("nothing/") == ([], [])


def test_racing_updates_lose_nothing(store):
    def add(writer):
        update_record(store, "n", lambda old: Counter(writers=(*old.writers, writer)), Counter())

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(24)))
    assert sorted(read_record(store, "n", Counter).writers) == list(range(24))


@pytest.mark.parametrize("moment", ["a/b", "a/b/c"])
def test_a_writer_outlasts_a_deletion_that_removes_its_empty_folders(tmp_path, monkeypatch, moment):
    store, mkdir = open_store(str(tmp_path)), os.mkdir

    def mkdir_and_lose_it(path, *arguments):
        mkdir(path, *arguments)
        if path == tmp_path / moment:
            monkeypatch.undo()
            store.delete(f"{moment}/other")

    monkeypatch.setattr(os, "mkdir", mkdir_and_lose_it)
    assert store.create("a/b/c/key", b"1")
    assert (os.mkdir, store.read("a/b/c/key").data) == (mkdir, b"1")


def test_a_deletion_leaves_the_folder_that_hosts_may_have_mounted(tmp_path):
    store = open_store(str(tmp_path))
    store.create("events/day/key", b"1")
    store.delete("events/day/key")
    assert [*tmp_path.rglob("*")] == [tmp_path / "events"]


def test_of_two_writers_of_a_record_both_get_the_first_ones(store):
    write_record(store, "n", Counter(writers=(1,)))
    assert write_record(store, "n", Counter(writers=(2,))).writers == (1,)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(b"{", "is damaged"), (b"", "is damaged"), (b'{"format": 2}', "newer")],
)
def test_an_unreadable_record_is_an_error_and_not_an_absent_one(store, content, complaint):
    store.create("n", content)
    with pytest.raises(StoreError, match=complaint):
        read_record(store, "n", Counter)


def test_fetching_what_is_not_there_says_so(store, tmp_path):
    with pytest.raises(StoreError, match="gone is not there") as raised:
        store.fetch("gone", tmp_path)
    assert raised.value.code == "missing"


def test_a_folder_that_cannot_be_read_is_an_error_and_not_an_empty_store(tmp_path):
    (tmp_path / "store").write_text("a file where the folder should be")
    with pytest.raises(StoreError, match="Not a directory"):
        open_store(str(tmp_path / "store")).read("registry/pointer.json")


def test_a_missing_bucket_is_an_error_and_not_an_empty_store(s3_location):
    with pytest.raises(StoreError, match="NoSuchBucket"):
        open_store("s3://no-such-bucket/x").read("registry/pointer.json")


def test_a_refused_key_is_named_in_no_message(s3_location, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "wrong-access-key")
    with pytest.raises(StoreError, match="credentials") as raised:
        open_store(s3_location).read("key")
    assert "wrong-access-key" not in str(raised.value)


@pytest.mark.parametrize("ignored", ["IfNoneMatch", "IfMatch"])
def test_a_store_that_ignores_a_condition_is_refused(s3_location, monkeypatch, ignored):
    session = boto3.Session()
    session.events.register(
        "provide-client-params.s3.PutObject", lambda params, **_: params.pop(ignored, None) and None
    )
    monkeypatch.setattr(boto3, "Session", lambda **_: session)
    store = open_store(s3_location)
    with pytest.raises(RefusedError, match="ignores conditional writes"):
        store.create("key", b"value")
    assert store.read("key") is None
