"""Leaves clicks out of the labels, on a site with bookings enough to do without them.

Clicks are many, but say less of a listing and more of where it was shown.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rankloop_core.config.metric import BOOKED
from rankloop_core.rows import Columns
from rankloop_model.data.blocks import Block, Day, useful_searches


def without_clicks_if(enough: int | None, days: Sequence[Day]) -> Sequence[Day]:
    """The days with bookings as their only labels, if that leaves enough searches to learn from."""
    if enough is None or useful_searches(days) < enough:
        return days
    booked = [_BookingsOnly(day) for day in days]
    return booked if useful_searches(booked) >= enough else days


class _BookingsOnly:
    def __init__(self, day: Day) -> None:
        self._day = day
        useful = sum(int(block.useful.sum()) for block in self.blocks())
        self.dataset = day.dataset.model_copy(update={"useful_searches": useful})

    def static_columns(self) -> Columns:
        return self._day.static_columns()

    def blocks(self) -> Iterator[Block]:
        for block in self._day.blocks():
            yield replace(block, grades=np.where(block.grades == BOOKED, block.grades, 0))
