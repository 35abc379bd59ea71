"""Plots as SVG text, for a page to hold inline."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#8a8f98"
"""Told apart with any kind of colour blindness."""

_STYLE = {
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, RED, GREY]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "rankloop",
    "text.parse_math": False,  # a market may be called "$5-$10"
}


class Chart:
    """Draw on `axes` inside `chart()`. Afterwards, `svg` is the picture."""

    def __init__(self, axes: Any) -> None:
        self.axes = axes
        self.svg = Markup()


@contextmanager
def chart(width: float = 4.4, height: float = 2.4) -> Iterator[Chart]:
    """The size is in inches. Any wider, and its text would be too small on a phone."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text
        figure = Figure((width, height), layout="constrained")
        drawn = Chart(figure.subplots())
        yield drawn
        text = io.StringIO()
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", transparent=True, metadata=no_metadata)
    # What is black takes the colour of the page's text, which is light in dark mode.
    svg = text.getvalue().partition("<svg")[2].replace("stroke: #000000", "stroke: currentColor")
    drawn.svg = Markup(f'<svg fill="currentColor"{svg}')  # matplotlib escapes text
