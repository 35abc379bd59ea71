"""The host that is measured, and the load on it. Each is a JVM of its own."""

import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
from numpy.typing import NDArray

from rankloop_deploy.jar import start_host

_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Host:
    pid: int
    port: int
    http: httpx.Client

    def await_model(self, version: str) -> None:
        _await(lambda: self.http.get("/health").json().get("model") == version)

    def flush(self) -> None:
        """Waits until the log is shipped, so that no run pays for the one before."""
        _await(lambda: self.http.post("/flush").is_success)

    def metric(self, name: str) -> float:
        [value] = re.findall(rf"(?m)^{name} (\S+)", self.http.get("/metrics").text)
        return float(value)

    def resident_megabytes(self) -> int:
        """As the system sees it. Forcing a collection would also shrink the heap."""
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.pid)])) // 2**10


@dataclass(frozen=True)
class Run:
    milliseconds: NDArray[np.float64]
    failed: int

    def percentile(self, share: float) -> float:
        return round(float(np.percentile(self.milliseconds, share)), 2)


class Load:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def run(self, rate: float, meanwhile: Callable[[], object]) -> Run:
        """Sends `rate` searches a second until `meanwhile` returns."""
        self._set(rate)
        meanwhile()
        micros = np.array(self._set(0).split(), float)
        return Run(micros[micros >= 0] / 1000, int((micros < 0).sum()))

    def _set(self, rate: float) -> str:
        assert self._process.stdout
        print(rate, file=self._process.stdin, flush=True)
        return self._process.stdout.readline()


@contextmanager
def running_host(folder: Path, poll_seconds: float = 0.1) -> Iterator[Host]:
    """Started as users start it, but that it polls the store in `folder` far more often."""
    folders = [f"--{name}={folder / name}" for name in ("store", "cache", "spool")]
    java, url = start_host(folder / "host.log", *folders, f"--poll-seconds={poll_seconds}")
    with java, httpx.Client(base_url=url, trust_env=False, timeout=30) as http:
        try:
            yield Host(java.pid, int(url.rpartition(":")[2]), http)
        finally:
            java.kill()


@contextmanager
def load_on(host: Host, command: list[str], searches: Path) -> Iterator[Load]:
    arguments = [*command, str(host.port), str(searches)]
    with subprocess.Popen(
        arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as java:
        try:
            yield Load(java)
        finally:
            java.kill()


def _await(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"The host was not ready in {_PATIENCE_SECONDS} s.")
        time.sleep(0.1)
