"""Names for outputs, derived from their inputs."""

import hashlib
import json
import sys
from pathlib import Path

from pydantic_core import to_jsonable_python


def name_of(*inputs: object) -> str:
    """Sixteen hex digits that depend on the values given and on nothing else.

    >>> name_of({"a": 1, "b": 2}) == name_of({"b": 2, "a": 1})
    True
    """
    text = json.dumps(to_jsonable_python(inputs), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def sha256_of(path: Path, size: int = sys.maxsize) -> str:
    """Of the file, or of so many of its first bytes."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(min(2**16, size - file.tell())):
            digest.update(chunk)
    return digest.hexdigest()
