"""A Java host on loopback and on the simulated clock, for as long as the demo needs it."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from rankloop_core.config import Config
from rankloop_core.errors import RankloopError
from rankloop_core.records.pointer import Pointer
from rankloop_deploy.jar import log_tail, start_host
from rankloop_sandbox.client import Client, HostError

_PATIENCE_SECONDS = 90


class Host:
    def __init__(self, process: subprocess.Popen[bytes], url: str, log: Path) -> None:
        self._process = process
        self._log = log
        self.client = Client(urlsplit(url).port or 80)

    def await_pointer(self, pointer: Pointer) -> None:
        """Until the host serves the model, the snapshot and the experiment that are named."""
        wanted = {
            "revision": pointer.revision,
            "snapshot": pointer.snapshot and pointer.snapshot.version,
            "experiment": pointer.experiment and pointer.experiment.id,
        }
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(HostError):  # 503 until its first poll
                ready = self.client.ready()
                if all(ready.get(key) == value for key, value in wanted.items()) and (
                    pointer.live_version in (None, ready["model"])
                ):
                    return
            time.sleep(0.05)
        raise RankloopError(f"The host did not load what the pointer names: {log_tail(self._log)}")


@contextmanager
def running_host(config: Config, folder: Path) -> Iterator[Host]:
    """Its config, log, cache and spool are in `folder`. No RANKLOOP_ variable applies."""
    log = folder / "host.log"
    flags = (
        "--simulated-clock",
        f"--config={folder / 'rankloop.toml'}",
        f"--store={config.store}",
        f"--poll-seconds={config.serve.poll_seconds}",
        f"--cache={folder / 'host' / 'cache'}",
        f"--spool={folder / 'host' / 'spool'}",
    )
    own = {name: value for name, value in os.environ.items() if not name.startswith("RANKLOOP_")}
    process, url = start_host(log, *flags, env=own)
    with process:
        try:
            host = Host(process, url, log)
            with closing(host.client):
                yield host
        except HostError as error:
            raise RankloopError(f"{error}\nIts log is {log}.") from error
        finally:
            process.terminate()
