"""Names for outputs, derived from their inputs."""

import hashlib
import json
from pathlib import Path

from pydantic_core import to_jsonable_python


def name_of(*inputs: object) -> str:
    """Sixteen hex digits that depend on the values given and on nothing else.

    >>> name_of({"a": 1, "b": 2}) == name_of({"b": 2, "a": 1})
    True
    """
    text = json.dumps(to_jsonable_python(inputs), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
