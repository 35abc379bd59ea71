"""Starts the jar that the wheel carries."""

import shutil
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

from rankloop_core.errors import RankloopError, UsageError

JAR = Path(__file__).with_name("rankloop.jar")

_START_SECONDS = 90


def jar_command(*arguments: str | Path) -> list[str]:
    """The command line that runs the jar with these arguments, on the PATH's Java."""
    java = shutil.which("java")
    if java is None:
        raise UsageError(
            "The scorer needs Java 17 or later, and there is no java on PATH.", code="no_java"
        )
    return [java, "-jar", str(JAR), *map(str, arguments)]


def start_host(
    log: Path, *flags: str, env: Mapping[str, str] | None = None
) -> tuple[subprocess.Popen[bytes], str]:
    """Start a host on a free port, and return it with its URL once it listens.

    All that the JVM prints goes to `log`. The caller ends the process.
    """
    url_file = log.with_suffix(".url")
    url_file.unlink(missing_ok=True)
    command = jar_command("serve", "--port=0", f"--url-file={url_file}", *flags)
    with log.open("w") as output:
        java = subprocess.Popen(command, stdout=output, stderr=output, env=env)
    deadline = time.monotonic() + _START_SECONDS
    try:
        while not url_file.exists():
            if java.poll() is not None or time.monotonic() > deadline:
                raise RankloopError(f"The host did not start: {log_tail(log)}", code="no_host")
            time.sleep(0.05)
    except BaseException:
        java.kill()
        java.wait()
        raise
    return java, url_file.read_text()


def log_tail(log: Path) -> str:
    """The end of what a JVM printed, to show to a person. No program may rely on its wording."""
    return log.read_text(errors="replace")[-2000:].strip() or "it printed nothing"
