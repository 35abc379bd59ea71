"""A container of one of the images. It has the site's folder, and a network of loopback alone."""

import json
import secrets
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.images.buildah import Buildah

USER = 50000


@dataclass(frozen=True)
class Container:
    buildah: Buildah
    name: str
    site: Path
    network: str
    entry_point: list[str]

    def command(self, *words: str, options: Sequence[str] = ()) -> list[str]:
        own = (f"--volume={self.site}:/site", "--cap-drop=all", *options)
        run = self.buildah.command("run", *own, self.name, "--", *words)
        return ["nsenter", f"--net=/run/netns/{self.network}", *run]

    def output(self, *words: str, options: Sequence[str] = ()) -> str:
        options = ("--env=RANKLOOP_CONFIG=/site/rankloop.toml", *options)
        return subprocess.check_output(self.command(*words, options=options), text=True).strip()

    def rankloop(self, *words: str) -> Any:
        """With a home that it cannot write, as under a read-only root."""
        return json.loads(self.output("rankloop", *words, "--json", options=["--env=HOME=/home"]))

    def megabytes(self, folder: str) -> int:
        return int(self._as_root("du", "-sxB", "MB", folder).partition("MB")[0])

    def written(self) -> list[str]:
        """The files that its user has made outside its volumes and /tmp."""
        own = (
            "-user",
            str(USER),
            "-type",
            "f",
            "-newer",
            "/opt/rankloop",
            "-not",
            "-path",
            "/tmp/*",
        )
        return self._as_root("find", "/", "-xdev", *own).splitlines()

    def _as_root(self, *words: str) -> str:
        return self.buildah.output("run", "--user=0", self.name, "--", *words)


@contextmanager
def container_of(buildah: Buildah, target: str, site: Path) -> Iterator[Container]:
    network = f"rankloop-{secrets.token_hex(4)}"
    subprocess.run(["ip", "netns", "add", network], check=True)
    try:
        subprocess.run(["ip", "-netns", network, "link", "set", "lo", "up"], check=True)
        with buildah.container(f"rankloop-{target}") as name:
            yield Container(buildah, name, site, network, buildah.entry_point(target))
    finally:
        subprocess.run(["ip", "netns", "delete", network], check=True)
