"""Times a process's work without its imports."""

import gc
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def printing_its_time() -> Iterator[None]:
    gc.collect()  # of what the imports left
    wall, cpu = time.monotonic(), time.process_time()
    yield
    spent = {"seconds": time.monotonic() - wall, "cpu_seconds": time.process_time() - cpu}
    print(json.dumps({clock: round(value, 2) for clock, value in spent.items()}))
