"""Runs one command on a site, and prints what it cost: `commands.py COMMAND FOLDER DAY`."""

import gc
import json
import re
import sys
import time
from collections.abc import Callable
from datetime import UTC, date, datetime
from pathlib import Path

from rankloop_core.config import Config, load_config
from rankloop_core.store import open_store

_REPEATS = {"extract": 1, "prune": 1, "status": 50, "page": 20}


def _command(name: str, config: Config, day: date) -> Callable[[], object]:
    """Each imports only what it needs, so that the process's memory is its own."""
    store = open_store(config.store)
    if name == "extract":
        from rankloop_tasks.stages.extract import extract

        return lambda: extract(store, config, day)
    if name == "prune":
        from rankloop_tasks.commands.prune import prune

        return lambda: prune(store, config, datetime.now(UTC))
    if name == "status":
        from rankloop_tasks.commands.status import status

        return lambda: str(status(store, config))
    from rankloop_core.health.overview import read_overview
    from rankloop_dags.page.render import Panel, render

    return lambda: render([Panel.of(config.name, read_overview(store))])


def main(name: str, folder: str, day: str) -> None:
    """Imports are left out of the time. They are the same at any age, and would hide growth."""
    command = _command(name, load_config(Path(folder, "rankloop.toml")), date.fromisoformat(day))
    gc.collect()
    times = []
    for _ in range(_REPEATS[name]):
        wall, cpu = time.monotonic(), time.process_time()
        command()
        times.append((time.process_time() - cpu, time.monotonic() - wall))
    cpu_seconds, seconds = min(times)
    # Unlike getrusage's, this peak does not start at the parent's.
    (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(json.dumps({"seconds": seconds, "cpu_seconds": cpu_seconds, "mb": int(peak) / 1024}))


if __name__ == "__main__":
    main(*sys.argv[1:])
