"""Room for a stage's working files. It lies under TMPDIR and is never shared."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="rankloop-") as folder:
        yield Path(folder)
