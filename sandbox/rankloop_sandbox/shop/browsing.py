"""How guests go down a page, and its exact chance of a booking.

Arrays have one row a search and one column a place on the page. `wants` is the chance that a guest
who sees a result wants to open it, and `buys` the chance of then booking it.
"""

from dataclasses import dataclass

import numpy as np

from rankloop_sandbox.cities import Flags, Floats


@dataclass(frozen=True)
class Browsing:
    """A guest goes from the top down, and stops at a booking."""

    eta: float = 0
    """One who gets to rank r sees its result with chance `r ** -eta`."""
    patience: float = 1
    """The chance of going on after each result."""
    stops_at_click: float = 0
    """The chance of stopping after a click that brought no booking."""
    trust: float = 0
    """An unwanted result at rank r is clicked with chance `trust / r`, and never booked."""

    def expected(self, wants: Floats, buys: Floats) -> tuple[Floats, Floats]:
        """Each place's chances of a click and of a booking. Nothing is drawn.

        >>> half = np.full((1, 2), 0.5)
        >>> Browsing(eta=1).expected(half, half)[1].tolist()  # 3/4 go on, and half of those look
        [[0.25, 0.09375]]
        """
        click, booking, stop = self._once_there(wants, buys)
        there = _reached((1 - stop) * self.patience)
        return there * click, there * booking

    def react(
        self, wants: Floats, buys: Floats, random: np.random.Generator
    ) -> tuple[Flags, Flags]:
        """Which results are clicked, and which is booked."""
        click, booking, stop = self._once_there(wants, buys)
        # One draw serves all three, since a booking is a stop and a stop is a click.
        draw = random.random(wants.shape)
        there = _reached((draw >= stop) & (random.random(wants.shape) < self.patience)) > 0
        return there & (draw < click), there & (draw < booking)

    def _once_there(self, wants: Floats, buys: Floats) -> tuple[Floats, Floats, Floats]:
        """The chances of a click, a booking and stopping because of either."""
        ranks = np.arange(1.0, wants.shape[1] + 1)
        seen = ranks**-self.eta
        click, booking = seen * (wants + (1 - wants) * self.trust / ranks), seen * wants * buys
        return click, booking, booking + (click - booking) * self.stops_at_click


def _reached(goes_on: Floats | Flags) -> Floats:
    steps: Floats = np.column_stack([np.ones(len(goes_on)), goes_on[:, :-1]])
    return steps.cumprod(axis=1)


POSITION_BASED = Browsing(eta=0.7)
CASCADE = Browsing(patience=0.9, stops_at_click=0.4, trust=0.12)
