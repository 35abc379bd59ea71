"""Packs bench-train with Keras, and runs it where there is only JAX. Passes on other options."""

import argparse
import shlex
import subprocess
import sys
import tarfile
from pathlib import Path

from rankloop_core.scratch import scratch_folder

ROOT = Path(__file__).parents[2]
_SOURCE = {
    "benchmarks/train": "benchmarks/train",
    "core/rankloop_core": "rankloop_core",
    "model/rankloop_model": "rankloop_model",
}
_LIBRARIES = "keras", "protobuf", "pydantic"
_OF_JAX = "numpy", "ml-dtypes"
_RUN = (
    'folder=$(mktemp -d) && trap \'rm -rf "$folder"\' EXIT && cd "$folder" && tar xzf - && '
    "KERAS_BACKEND=jax python3 -m benchmarks.train"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--shell", default="sh -c", help='runs a command there: "ssh HOST"')
    parser.add_argument("--pack-for", metavar="PYTHON", help="only pack, for a version like 3.12")
    parser.add_argument("--archive", type=Path, default=ROOT / "dist/bench-gpu.tar.gz")
    arguments, others = parser.parse_known_args()
    shell, command = shlex.split(arguments.shell), f"{_RUN} {shlex.join(others)}"
    if arguments.pack_for:
        pack(arguments.archive, arguments.pack_for)
        print(f"Copy {arguments.archive} to the machine, and run there:")
        print(f"({command}) < {arguments.archive.name}")
        return
    version = subprocess.check_output([*shell, "python3 --version"], text=True).split()[-1]
    pack(arguments.archive, version)
    with arguments.archive.open("rb") as archive:
        sys.exit(subprocess.call([*shell, command], stdin=archive))


def pack(archive: Path, python: str) -> None:
    """The source and the libraries for x86-64 Linux, but for those that came with JAX."""
    archive.parent.mkdir(exist_ok=True)
    with scratch_folder() as scratch, tarfile.open(archive, "w:gz", compresslevel=6) as packed:
        install = [
            *(str(Path(sys.executable).with_name("uv")), "pip", "install", "--quiet", *_LIBRARIES),
            *("--target", str(scratch), "--constraints", str(ROOT / "constraints.txt")),
            *("--python-version", python, "--python-platform", "x86_64-manylinux_2_28"),
            *("--only-binary", ":all:", "--excludes", "/dev/stdin"),
        ]
        subprocess.run(install, input="\n".join(_OF_JAX), text=True, check=True)
        packed.add(scratch, ".")
        for folder, name in _SOURCE.items():
            packed.add(ROOT / folder, name, filter=lambda f: None if "__pycache__" in f.name else f)


if __name__ == "__main__":
    main()
