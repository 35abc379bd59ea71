"""How a command ends when it fails: a message for people, data for programs, and an exit status."""

import os
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

import typer

from rankloop_core.errors import DiskFullError, RankloopError, UsageError
from rankloop_tasks.cli.options import print_json

_STAGE_LIBRARIES = {"cramjam", "duckdb", "google", "google_crc32c", "great_expectations",
                    "jinja2", "keras", "lightgbm", "markupsafe", "matplotlib", "numpy", "pandas",
                    "pyarrow", "scipy", "tensorboard", "tensorflow", "tomlkit",
                    "zstandard"}  # fmt: skip


class InterruptedCommandError(RankloopError):
    """Ctrl-C, with the status that a shell gives it."""

    exit_status = 130
    code = "interrupted"


def explained(error: Exception) -> RankloopError:
    """Any exception as an error with a code. Only one that nothing foresaw prints its trace."""
    match error:
        case RankloopError():
            return error
        case typer.TyperException():
            return UsageError(error.format_message())
        case typer.Abort():
            return RankloopError("The question got no answer.", code="interrupted")
        case ModuleNotFoundError(name=str(name)) if name.partition(".")[0] in _STAGE_LIBRARIES:
            message = f'This needs {name}. Install rankloop with its "stages" extra.'
            return UsageError(message, code="missing_extra", extra="stages")
    traceback.print_exception(error)
    cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
    return RankloopError(
        f"Unexpected {cause}\nTry again. If it stays, report the trace above.", code="unexpected"
    )


def fail(error: RankloopError, as_json: bool) -> NoReturn:
    """Report the error, and exit with its status."""
    with suppress(DiskFullError):
        if as_json:
            print_json(error.to_json())
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and change the status
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    print(error, file=sys.stderr)
    sys.exit(error.exit_status)
