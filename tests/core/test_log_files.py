import pytest

from rankloop_core.log_files import find_logs

FILES = [
    "a.csv",
    "b.jsonl.gz",
    "notes.txt",
    "day=1/part.parquet",
    "day=1/deep/c.csv",
    "day=1/_temporary/d.csv",
    "day=1/.e.csv",
    "_SUCCESS",
]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("a.csv", ["a.csv"]),
        ("absent.csv", []),
        ("*.csv", ["a.csv"]),
        ("*", ["a.csv", "b.jsonl.gz", "notes.txt"]),
        ("**/*.csv", ["a.csv", "day=1/deep/c.csv"]),
        ("day=*/*", ["day=1/part.parquet"]),
        ("day=1/", ["deep/c.csv", "part.parquet"]),
        ("", ["a.csv", "b.jsonl.gz", "day=1/deep/c.csv", "day=1/part.parquet"]),
    ],
)
def test_a_path_means_the_same_in_a_folder_and_on_s3(site, store, path, expected):
    for name in FILES:
        store.create(f"logs/{name}", b"x")
    site.configure(logs={"path": store.address(f"logs/{path}")})
    assert [entry.key for entry in find_logs(site.config).entries] == expected


@pytest.mark.parametrize("location", ["store", "."])
def test_a_store_among_or_around_the_logs_is_not_read_as_logs(site, location):
    site.configure(store=location, logs={"path": "."})
    site.store.create("impressions/x.parquet", b"x")
    site.log(1, searches=1)
    assert [entry.key for entry in find_logs(site.config).entries] == ["logs/2026-03-01.csv"]
