"""docker-compose.yml as Compose itself reads it. That needs no Docker engine."""

import json
import subprocess
import sys

from tests.support.servers import ROOT, program

EXAMPLE = ROOT / "examples/cluster"


def write_env(file):
    command = [sys.executable, EXAMPLE / "write_env.py", file]
    return subprocess.run(command, capture_output=True, text=True)


def read_env(file):
    return dict(line.split("=", 1) for line in file.read_text().splitlines())


def compose_config(env_file, **variables):
    """The developer's own variables and .env play no part."""
    files = ["--file", ROOT / "docker-compose.yml", "--env-file", env_file]
    return subprocess.run(
        [program("docker-compose"), *files, "--profile", "*", "config", "--format", "json"],
        env={"HOME": str(env_file.parent), **variables},
        capture_output=True,
        text=True,
    )


def rendered(env_file, **variables):
    done = compose_config(env_file, **variables)
    assert done.returncode == 0, done.stderr
    assert not done.stderr
    return json.loads(done.stdout.replace("$$", "$"))
