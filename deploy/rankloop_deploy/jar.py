"""The command line of the Java scorer that the wheel carries."""

import shutil
from pathlib import Path

from rankloop_core.errors import UsageError

JAR = Path(__file__).with_name("rankloop.jar")


def jar_command(*arguments: str | Path) -> list[str]:
    java = shutil.which("java")
    if java is None:
        raise UsageError("The scorer needs Java 17 or later, and there is no java on PATH.")
    return [java, "-jar", str(JAR), *map(str, arguments)]
