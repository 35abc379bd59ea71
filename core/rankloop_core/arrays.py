"""NumPy's arrays: names for their usual types, and reading their files from any thread."""

import io
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

# NumPy reads a header with Python's parser, which two threads can crash in Python 3.11.5 to 3.11.7.
_PARSER = threading.Lock()


def unpacked(archive: bytes) -> dict[str, Any]:
    """The arrays of an .npz archive, by name."""
    with _PARSER:
        return dict(np.load(io.BytesIO(archive)))
