"""Runs a call as a child process of the worker."""

import os
import shlex
import signal
import subprocess
import sysconfig
import tempfile
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil  # type: ignore[import-untyped]
from airflow.sdk import BaseOperator, Context

from rankloop_core.errors import UsageError
from rankloop_dags.calls import Batch, Call
from rankloop_dags.credentials import aws_environment, masked

_LINES_KEPT = 100


class ProcessOperator(BaseOperator):
    """It has no template fields: users' text reaches the command as it was typed."""

    def __init__(self, *, call: Call, batch: Batch | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.call = call
        self.batch = batch
        self.report: str | None = None
        self._process: subprocess.Popen[str] | None = None

    def execute(self, context: Context) -> Any:
        unwind_on_ctrl_c()
        settings = self.call.loop.settings
        program = settings.command or [str(Path(sysconfig.get_path("scripts"), "rankloop"))]
        command = [*program, *self.call.arguments(context, self.batch)]
        environment = os.environ | aws_environment(settings.connection)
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
            printed = output.read().split("\n")[:-1]
        self.report = self.call.report(printed)
        return self.call.result(self.task_id, status, [*progress, *printed])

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


def unwind_on_ctrl_c() -> None:
    """Airflow passes a worker's Ctrl-C on to the task, which would end with no `on_kill`."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def _kill_tree(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.suspend()  # so that it starts no child after they are listed
        for child in process.children():
            _kill_tree(child)
        process.kill()
