"""Ends every process that this one started, however far down, and whatever became of its parent."""

import ctypes
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36


@contextmanager
def descendants_stopped(grace_seconds: float) -> Iterator[None]:
    """At the end of the block each is asked to stop, and is killed once the grace is over."""
    if sys.platform == "linux":  # an orphan then becomes our child, where we can find it
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    try:
        yield
    finally:
        deadline, asked = time.monotonic() + grace_seconds, set()
        # They are listed again and again, because one that is stopping can still start another.
        while left := psutil.Process().children(recursive=True):
            late = time.monotonic() > deadline
            for process in left:
                if late or process not in asked:
                    with suppress(psutil.NoSuchProcess):
                        process.send_signal(signal.SIGKILL if late else signal.SIGTERM)
            asked.update(left)
            psutil.wait_procs(left, timeout=0.1)
