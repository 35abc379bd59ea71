"""Reads a store for the API server, in a process of its own.

So a connection's credentials stay out of the server's environment, and a read can time out.
"""

import os
import secrets
import subprocess
import sys
from collections.abc import Mapping

from rankloop_core.errors import RankloopError
from rankloop_core.frames import framed, unframed
from rankloop_core.health.overview import read_overview
from rankloop_core.store import open_store
from rankloop_dags.page.source import Source

_SECONDS = 20


def read_in_subprocess(source: Source, credentials: Mapping[str, str], key: str = "") -> str:
    """The text at this key, or "" if there is none. With no key, the overview as JSON."""
    token, store = secrets.token_hex(8), source.store
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, token, source.model_dump_json(), key],
            env={**os.environ, **credentials},
            stdout=subprocess.PIPE,
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise RankloopError(
            f"{store} did not answer in {_SECONDS} s. Check that the API server can reach it."
        ) from None
    result = unframed(done.stdout, token) or {
        "error": f"Reading {store} ended with status {done.returncode}. See the API server's log."
    }
    if "error" in result:
        raise RankloopError(result["error"])
    return str(result["text"])


def _read(source: Source, key: str) -> Mapping[str, object]:
    try:
        store = open_store(source.store)
        if not key:
            return {"text": read_overview(store, source.limits).model_dump_json()}
        stored = store.read(key)
        return {"text": stored.data.decode(errors="replace") if stored else ""}
    except RankloopError as error:
        return error.to_json()


if __name__ == "__main__":
    token, source, key = sys.argv[1:]
    print(*framed(_read(Source.model_validate_json(source), key), token), sep="\n")
