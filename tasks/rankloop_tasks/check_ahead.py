"""Runs `check` in a second process, since imports and small days keep only one core busy.

The process only gets ahead. `run` still calls `check`, which finds its result in the store, or
else meets the same fault and raises it.
"""

import gc
import logging
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module

from rankloop_core.records import read_record
from rankloop_core.records.runs import Run
from rankloop_core.store import layout, open_store
from rankloop_tasks.stages.check import check

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checker:
    process: subprocess.Popen[bytes]

    @contextmanager
    def checking(self, run: Run) -> Iterator[None]:
        """The block ends when the checks have, and passes on what they printed."""
        assert self.process.stdin
        assert self.process.stdout
        with suppress(BrokenPipeError), self.process.stdin as request:
            request.write(layout.RUN(day=run.day, run=run.id).encode())
        yield
        printed = self.process.stdout.read().decode(errors="replace").strip()
        if self.process.wait() == 0 and printed:
            log.warning("%s", printed)


@contextmanager
def start_checker(address: str) -> Iterator[Checker]:
    """For one run. It imports Great Expectations while it waits for that."""
    command, pipe = [sys.executable, "-P", "-m", __name__, address], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT) as process:
        try:
            yield Checker(process)
        finally:
            process.send_signal(signal.SIGINT)  # so that it removes its scratch files


if __name__ == "__main__":
    gc.set_threshold(20_000, 100)
    import_module("rankloop_validation.checks.suite.validation")
    store, key = open_store(sys.argv[1]), sys.stdin.read()  # no key comes if `run` was killed
    if run := key and read_record(store, key, Run):
        check(store, run)
    gc.freeze()
