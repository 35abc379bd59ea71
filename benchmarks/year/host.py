"""What a real host spends on one look at the registry."""

import re
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import pairwise
from pathlib import Path

from benchmarks.server.processes import running_host
from benchmarks.year.site import Site
from rankloop_core.records.pointer import read_pointer

_ROUNDS, _SECONDS = 8, 5
_POLL_SECONDS = 0.001
"""Only after some 15,000 polls has the JVM compiled them for good."""

Threads = dict[str, tuple[int, int]]
"""For each, how often it has gone to sleep, and its nanoseconds on a processor."""


def poll_costs(sites: Sequence[Site]) -> list[dict[str, float]]:
    """The hosts run side by side. Each one's best round counts, so that its compiler is done."""
    with ExitStack() as stack:
        hosts = [stack.enter_context(running_host(site.folder, _POLL_SECONDS)) for site in sites]
        for host, site in zip(hosts, sites, strict=True):
            host.await_model(read_pointer(site.store).live_version or "")
        rounds = []
        for _ in range(_ROUNDS + 1):
            time.sleep(_SECONDS)
            rounds.append([_threads(host.pid) for host in hosts])
        return [
            {"cpu_seconds": min(_a_poll(*both) for both in pairwise(own)), "mb": _heap(host.pid)}
            for host, own in zip(hosts, zip(*rounds, strict=True), strict=True)
        ]


def _a_poll(before: Threads, after: Threads) -> float:
    """The thread that polls sleeps once between polls, which is how they are counted."""
    polls, nanoseconds = max(
        (after[thread][0] - sleeps, after[thread][1] - spent)
        for thread, (sleeps, spent) in before.items()
        if thread in after
    )
    return nanoseconds / 1e9 / polls


def _threads(pid: int) -> Threads:
    found = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):  # the JVM's threads come and go
            status = (task / "status").read_text()
            if status.startswith("Name:\tpool-"):  # an executor's
                (sleeps,) = re.findall(r"\nvoluntary_ctxt_switches:\s*(\d+)", status)
                found[task.name] = int(sleeps), int((task / "schedstat").read_text().split()[0])
    return found


def _heap(pid: int) -> float:
    """The megabytes that are alive. Resident memory depends on when the collector last ran."""
    objects = subprocess.check_output(["jcmd", str(pid), "GC.class_histogram"], text=True)
    return int(objects.split()[-1]) / 2**20
