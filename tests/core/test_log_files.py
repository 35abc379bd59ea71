import pytest

from rankloop_core.errors import RefusedError
from rankloop_core.log_files import find_files

FILES = [
    "a.csv",
    "b.jsonl.gz",
    "notes.txt",
    "day=1/part.parquet",
    "day=1/deep/c.csv",
    "out.parquet/no-ending",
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
        (
            "",
            [
                "a.csv",
                "b.jsonl.gz",
                "day=1/deep/c.csv",
                "day=1/part.parquet",
                "notes.txt",
                "out.parquet/no-ending",
            ],
        ),
        ("out.parquet", ["no-ending"]),
        ("out.parquet/no-ending", ["no-ending"]),
    ],
)
def test_a_path_means_the_same_in_a_folder_and_on_s3(site, store, path, expected):
    for name in FILES:
        store.create(f"logs/{name}", b"x")
    site.configure(logs={"path": store.address(f"logs/{path}")})
    assert [
        entry.key for entry in find_files(site.config.logs.path, site.config.store).entries
    ] == expected


@pytest.mark.parametrize("location", ["store", "."])
def test_a_store_among_or_around_the_logs_is_not_read_as_logs(site, location):
    site.configure(store=location, logs={"path": "."})
    site.store.create("impressions/x.parquet", b"x")
    site.log(1, searches=1)
    assert [
        entry.key for entry in find_files(site.config.logs.path, site.config.store).entries
    ] == ["logs/2026-03-01.csv"]


def found_at(site, location):
    site.configure(logs={"path": str(location)})
    return find_files(site.config.logs.path, site.config.store)


def test_whatever_is_not_to_be_read_is_named(site, store):
    others = [".cache/x/y.csv", "a.csv.bak", "b.csv.tmp", "README.md"]
    for name in FILES + others:
        store.create(f"logs/{name}", b"x")
    assert [name for name, _ in found_at(site, store.address("logs")).left_out] == [
        ".cache/",
        "README.md",
        "_SUCCESS",
        "a.csv.bak",
        "b.csv.tmp",
        "day=1/.e.csv",
        "day=1/_temporary/d.csv",
    ]
    assert "does not enter" in dict(found_at(site, store.address("logs/d*")).left_out)["day=1/"]
    assert not found_at(site, store.address("logs")).missing
    assert found_at(site, store.address("lost")).missing


def test_a_linked_folder_is_read_once_and_a_broken_link_is_named(site, tmp_path):
    logs, elsewhere = tmp_path / "linked", tmp_path / "elsewhere"
    for folder in (logs / "day=2", elsewhere):
        folder.mkdir(parents=True)
        (folder / "a.csv").touch()
    for name, target in [("archive", elsewhere), ("current", "day=2"), ("lost.csv", "nothing")]:
        (logs / name).symlink_to(target)
    found = found_at(site, logs)
    assert [entry.key for entry in found.entries] == ["archive/a.csv", "day=2/a.csv"]
    assert [name for name, _ in found.left_out] == ["current/", "lost.csv"]


@pytest.mark.parametrize(
    ("marker", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
def test_a_table_format_is_refused_from_above_within_and_through_a_glob(site, store, marker, kind):
    for name in (f"table/{marker}", "table/data/day=1/a.parquet", "plain/metadata/a.csv"):
        store.create(f"lake/{name}", b"x")
    for path in ("", "table", "table/data/day=1", "table/data/*/*.parquet", "**/*.parquet"):
        with pytest.raises(RefusedError, match=f"lake/table/ is an? {kind} table"):
            found_at(site, store.address(f"lake/{path}"))
    assert len(found_at(site, store.address("lake/**/*.csv")).entries) == 1
