"""Builds and runs the Dockerfile's images with buildah, in a chroot on this machine's network."""

import json
import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_BASE = "rankloop-base"
_AUTHORITIES = "usr/local/share/ca-certificates"
_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"


@dataclass(frozen=True)
class Buildah:
    """Keeps its images, layers and caches in the folder, so that a second build is quick."""

    folder: Path

    def command(self, verb: str, *arguments: object) -> list[str]:
        storage = (f"--root={self.folder / 'storage'}", f"--runroot={self.folder / 'state'}")
        own = (f"TMPDIR={self.folder}", "BUILDAH_ISOLATION=chroot")
        limits = _own_limits() if verb in ("build", "from") else []
        return ["env", *own, "buildah", *storage, verb, *limits, *map(str, arguments)]

    def output(self, verb: str, *arguments: object) -> str:
        return subprocess.check_output(self.command(verb, *arguments), text=True).strip()

    def make_base(self) -> None:
        """A minimal Debian 12, as Debian's own image is. It trusts what this machine trusts."""
        if _BASE in self.output("images"):
            return
        if not (root := self.folder / "debian").exists():
            debootstrap = ["debootstrap", "--variant=minbase", "--include=ca-certificates"]
            partial = root.with_suffix(".partial")
            subprocess.run([*debootstrap, "bookworm", partial], stdout=sys.stderr, check=True)
            partial.rename(root)
        shutil.copytree(Path("/", _AUTHORITIES), root / _AUTHORITIES, dirs_exist_ok=True)
        (root / "etc/apt/apt.conf.d/clean").write_text(
            'APT::Keep-Downloaded-Packages "false";\nDir::Cache::pkgcache "";\n'
            'Dir::Cache::srcpkgcache "";\n'
        )
        tidy = "update-ca-certificates && apt-get clean && rm -rf /var/lib/apt/lists/*"
        with self.container("scratch") as container:
            self.output("add", container, root, "/")
            self.output("run", container, "sh", "-c", tidy)
            self.output("config", f"--env=SSL_CERT_FILE={_BUNDLE}", container)
            self.output("config", f"--env=PATH=/usr/sbin:/sbin:{os.defpath}", container)
            self.output("commit", container, _BASE)

    def build(self, target: str) -> None:
        options = ("--layers", "--pull=never", f"--build-arg=BASE={_BASE}", f"--target={target}")
        build = self.command("build", *options, f"--tag=rankloop-{target}", _ROOT)
        subprocess.run(build, stdout=sys.stderr, check=True)

    def entry_point(self, target: str) -> list[str]:
        """What an engine would start. `buildah run` has to be told."""
        image = json.loads(self.output("inspect", "--type=image", f"rankloop-{target}"))
        return list(image["OCIv1"]["config"]["Cmd"])

    @contextmanager
    def container(self, image: str) -> Iterator[str]:
        name = self.output("from", "--pull=never", image)
        try:
            yield name
        finally:
            self.output("rm", name)


def _own_limits() -> list[str]:
    """Containers get this process's limits. By default buildah would try to raise them."""
    kinds = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
    limits = {name: resource.getrlimit(kind) for name, kind in kinds.items()}
    return [f"--ulimit={name}={soft}:{hard}" for name, (soft, hard) in limits.items()]
