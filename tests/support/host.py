"""A real scorer host, started with `rankloop serve`."""

import re
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

import httpx

from tests.support.servers import eventually, running


@dataclass(frozen=True)
class Host:
    http: httpx.Client
    process: Popen
    log: Path

    @property
    def model(self):
        return self.http.get("/health").json().get("model")

    def await_model(self, version):
        eventually(lambda: self.model == version)


@contextmanager
def host_of(site, *arguments, **options):
    log = site.folder / f"host-{uuid.uuid4().hex}.log"
    command = ["rankloop", "serve", "--config", site.config_file, "--port", "0", *arguments]
    with running(command, log, **options) as process:
        address = eventually(lambda: re.search(r"listening on (\S+)\n", log.read_text()))[1]
        with httpx.Client(base_url=address, trust_env=False, timeout=30) as http:
            yield Host(http, process, log)
