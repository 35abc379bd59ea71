"""Reads NumPy's files, from any thread."""

import io
import threading
from pathlib import Path
from typing import Any

import numpy as np

# NumPy reads a header with Python's parser, which two threads can crash in Python 3.11.5 to 3.11.7.
_PARSER = threading.Lock()


def unpacked(archive: bytes) -> dict[str, Any]:
    with _PARSER:
        return dict(np.load(io.BytesIO(archive)))


def mapped(file: Path) -> np.ndarray:
    with _PARSER:
        return np.asarray(np.load(file, "r"))
