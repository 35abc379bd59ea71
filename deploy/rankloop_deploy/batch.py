"""Scores rows with the Java scorer, through a pipe to one JVM."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
from google.protobuf.proto import serialize_length_prefixed
from numpy.typing import NDArray

from rankloop_core.errors import RankloopError, RefusedError
from rankloop_core.rows import Rows
from rankloop_core.scratch import scratch_folder
from rankloop_deploy.jar import jar_command

Scorer = Callable[[Rows], NDArray[np.float32]]


@contextmanager
def java_scorer(model_file: bytes) -> Iterator[Scorer]:
    with scratch_folder() as scratch, (scratch / "errors").open("w+") as errors:
        (scratch / "model.pb").write_bytes(model_file)
        java = subprocess.Popen(
            jar_command("batch", scratch / "model.pb"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
        )

        def score(rows: Rows) -> NDArray[np.float32]:
            assert java.stdin
            assert java.stdout
            with suppress(BrokenPipeError):  # the JVM has stopped, and its message says why
                serialize_length_prefixed(rows.to_message(), java.stdin)  # type: ignore[arg-type]
                java.stdin.flush()
            size = 4 * int(rows.sizes.sum())
            if len(reply := java.stdout.read(size)) < size:
                fault = RefusedError if java.wait() == RefusedError.exit_status else RankloopError
                errors.seek(0)
                raise fault(f"The Java scorer stopped: {errors.read().strip() or java.returncode}")
            return np.frombuffer(reply, "<f4")

        try:
            yield score
        finally:
            java.kill()
            java.communicate()
