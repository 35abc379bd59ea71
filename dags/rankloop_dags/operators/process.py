"""Runs a call as a child process of the worker."""

import os
import shlex
import subprocess
import sysconfig
import tempfile
from collections import deque
from contextlib import suppress
from pathlib import Path

import psutil
from airflow.sdk import Context

from rankloop_core.errors import UsageError
from rankloop_dags.credentials import command_environment, masked
from rankloop_dags.operators.calls import CallOperator

_LINES_KEPT = 100


class ProcessOperator(CallOperator):
    """Logs the command's progress as it comes."""

    _process: "subprocess.Popen[str] | None" = None

    def run_command(self, arguments: list[str], context: Context) -> tuple[int, list[str]]:
        settings = self.call.loop.settings
        program = settings.command or [str(Path(sysconfig.get_path("scripts"), "rankloop"))]
        command = [*program, *arguments]
        environment = os.environ | command_environment(settings, self.call.words[0])
        self.log.info("Running %s", shlex.join(command))
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
            try:
                self._process = subprocess.Popen(
                    command,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.PIPE,
                    encoding="utf-8",
                    errors="replace",
                )
            except OSError as error:
                raise UsageError(
                    f"The worker cannot start {program[0]}: {error.strerror}. Install rankloop "
                    "there or set airflow.command, then clear this task."
                ) from None
            status, progress = self._follow(self._process)
            output.seek(0)
            return status, [*progress, *output.read().splitlines()]

    def _follow(self, process: "subprocess.Popen[str]") -> tuple[int, deque[str]]:
        assert process.stderr
        last: deque[str] = deque(maxlen=_LINES_KEPT)
        with process:
            try:
                for line in filter(None, map(str.rstrip, process.stderr)):
                    self.log.info("%s", masked(line))
                    last.append(line)
                return process.wait(), last
            finally:
                self.on_kill()

    def on_kill(self) -> None:
        """Kills the scorer that a stage started, too. A stage is safe to kill at any point.

        The child gets no process group of its own, so that it also ends with the worker's.
        """
        if self._process and self._process.returncode is None:
            with suppress(psutil.NoSuchProcess):
                _kill_tree(psutil.Process(self._process.pid))


def _kill_tree(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.suspend()  # so that it starts no child after they are listed
        for child in process.children():
            _kill_tree(child)
        process.kill()
