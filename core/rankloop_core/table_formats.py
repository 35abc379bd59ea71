"""Tells a folder that is really a Delta, Iceberg or Hudi table.

Such a table keeps the files of overwritten and deleted rows, and only its own log says which
files count. Read as a plain folder, it would give stale rows.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Literal

from rankloop_core.errors import RefusedError, StoreError
from rankloop_core.store import Entry, open_store

_FORMATS = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata": "an Iceberg"}
_MARKER = re.compile(r"(.*/|)(_delta_log|\.hoodie|metadata(?=/[^/]*metadata\.json(\.gz)?$))/")

_COMMITS = {
    "delta": ("_delta_log/", re.compile(r"_delta_log/\d+\.(json|checkpoint.*)")),
    "iceberg": ("metadata/", re.compile(r"metadata/[^/]*\.metadata\.json")),
}

TableFormat = Literal["delta", "iceberg"]


def table_format(path: str) -> TableFormat | None:
    """The format of the table whose own folder this is. Iceberg's may be a metadata file too."""
    if commits(path, "delta"):
        return "delta"
    return "iceberg" if path.endswith(".metadata.json") or commits(path, "iceberg") else None


def commits(path: str, kind: TableFormat) -> list[Entry]:
    """The files in which a table of this kind records its versions."""
    if not (path.startswith("s3://") or Path(path).is_dir()):
        return []
    folder, name = _COMMITS[kind]
    return [entry for entry in open_store(path).entries(folder) if name.fullmatch(entry.key)]


def table_folders(keys: Iterable[str]) -> list[str]:
    """Those of the tables to which any of these files belong."""
    return sorted({found[1].rstrip("/") for found in map(_MARKER.match, keys) if found} - {""})


def refuse_table_formats(root: str, names: Iterable[str], listed: Iterable[str] = ()) -> None:
    """Refuse if a table holds any of the files `names` below the folder `root`.

    On S3, `listed` has the keys below `root` that are known already, which saves requests.
    """
    on_s3 = root.startswith("s3://")
    root = root.removeprefix("s3://").rstrip("/") if on_s3 else str(Path(root).resolve())
    above = {PurePosixPath(root), *PurePosixPath(root).parents} - {PurePosixPath()}
    one_a_folder = {name.rpartition("/")[0]: name for name in names}.values()
    folders = above | {
        PurePosixPath(root, up) for n in one_a_folder for up in PurePosixPath(n).parents
    }
    if on_s3:
        keys = [*(f"{root}/{key}" for key in listed), *_markers_on_s3(above)]
    else:
        keys = list(_markers_on_disk(folders))
    for key in keys:
        if (found := _MARKER.match(key)) and PurePosixPath(found[1]) in folders:
            table = ("s3://" if on_s3 else "") + found[1]
            advice = (
                "Export its current rows to a plain folder of Parquet files, and give that path."
                if found[2] == ".hoodie"
                else "Give the table's own folder as the path, with nothing after it."
            )
            raise RefusedError(
                f"{table} is {_FORMATS[found[2]]} table, which also keeps the files of rows that "
                f"were overwritten or deleted. {advice}",
                code="table_format",
                table=table,
            )


def _markers_on_disk(folders: Iterable[PurePosixPath]) -> Iterator[str]:
    for folder in folders:
        for marker in _FORMATS:
            with suppress(OSError):  # most often, there is no such folder
                yield from map(str, Path(folder, marker).iterdir())


def _markers_on_s3(folders: Iterable[PurePosixPath]) -> Iterator[str]:
    bucket, *_ = next(iter(folders)).parts
    store = open_store(f"s3://{bucket}")
    for folder in folders:
        for marker in _FORMATS:
            with suppress(StoreError):  # a role may be allowed to list the logs' prefix only
                prefix = "/".join([*folder.parts[1:], marker, ""])
                yield from (f"{bucket}/{entry.key}" for entry in store.entries(prefix))
