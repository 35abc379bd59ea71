"""`python -m rankloop_dags.page.stored STORE KEY` prints an object, or nothing if there is none."""

import sys

from rankloop_core.errors import RankloopError
from rankloop_core.store import open_store

if __name__ == "__main__":
    try:
        stored = open_store(sys.argv[1]).read(sys.argv[2])
    except RankloopError as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(stored.data if stored else b"")
