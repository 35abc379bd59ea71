"""Tries the live model against the formula on the sandbox's guests."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from rankloop_core.records.pointer import FORMULA
from rankloop_demo.loop import BY, ClosedLoop
from rankloop_tasks.commands import experiment as control


@contextmanager
def against_the_formula(loop: ClosedLoop, kind: Literal["ab", "interleave"]) -> Iterator[None]:
    """The formula is the challenger, so the model's gain is a report's `control_lift`."""
    share = 0.5 if kind == "ab" else 1.0
    control.start(loop.store, loop.config, FORMULA, share, kind, "Is the model better?", BY)
    yield
    control.stop(loop.store, loop.config, False, "The trial is over.", BY)
