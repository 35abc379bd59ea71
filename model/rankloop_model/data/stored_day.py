"""Reads a day's dataset from the store, which may hold more than the worker's disk does."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rankloop_core.errors import RefusedError
from rankloop_core.naming import name_of, sha256_of
from rankloop_core.records.datasets import Dataset
from rankloop_core.rows import Columns
from rankloop_core.store import Store
from rankloop_model.data.blocks import Block, blocks_in, static_columns_in
from rankloop_model.data.local_disk import LocalDisk


class StoredDay:
    """A `Day`, checked against its digest. A download stays only if the disk has room for it."""

    def __init__(self, store: Store, dataset: Dataset, disk: LocalDisk) -> None:
        self.dataset, self._store, self._disk = dataset, store, disk
        self._kept: dict[str, Path] = {}
        with self._file(dataset.blocks_key) as blocks, self._file(dataset.static_key) as static:
            if name_of(sha256_of(blocks), sha256_of(static)) != dataset.digest:
                raise RefusedError(
                    f"The dataset of {dataset.day} is damaged. Delete the folder that holds "
                    f'{store.address(dataset.blocks_key)}, then clear "build".'
                )

    def static_columns(self) -> Columns:
        with self._file(self.dataset.static_key) as path:
            return static_columns_in(path)

    def blocks(self) -> Iterator[Block]:
        with self._file(self.dataset.blocks_key) as path:
            yield from blocks_in(path)

    @contextmanager
    def _file(self, key: str) -> Iterator[Path]:
        if key in self._kept:
            yield self._kept[key]
            return
        folder = Path(tempfile.mkdtemp(dir=self._disk.folder))
        path = self._store.fetch(key, folder)
        if stays := not path.is_relative_to(folder) or self._disk.reserve(path.stat().st_size):
            self._kept[key] = path
        try:
            yield path
        finally:
            if not stays:
                shutil.rmtree(folder, ignore_errors=True)
